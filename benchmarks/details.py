"""How well a joint model gives the holder, stance and type of opinions whose sentences it is told.

python benchmarks/details.py CORPORA [--model NAME]
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import typer
from articles import read

from eco_llm import EcoMiner
from eco_llm.extractors.protocols import Prediction, Task
from eco_llm.formats.attributions import add_details, read_newsmtsc, read_polnear
from eco_llm.schema import Details, LabelledDocument
from eco_llm.scoring.summary import percent, table
from eco_llm.text.cleaning import align

DETAILS = Path(__file__).parent.parent / "adapters/data/details"
Judged = list[tuple[Details, Prediction, bool]]


def judge(model: Any, documents: list[LabelledDocument]) -> Judged:
    """Each label's details, the prediction, and whether the holder is right. Stance is towards the gold argument."""
    judged = []
    for document in documents:
        task = Task.of(document)
        for span in {label.span for label in document.labels}:
            labels = [label for label in document.labels if label.span == span]
            aimed = replace(task, candidates=(span or (0, len(task.event)),))
            (predictions,) = model.describe([aimed], [[(label.first, label.last) for label in labels]])
            for label, prediction in zip(labels, predictions, strict=True):
                gold, ours = label.details.holder, prediction.holder
                right = gold == ours is None
                if gold and ours and gold.sentence == ours.sentence:
                    aligned = align(document.sentences[ours.sentence], task.sentences, ours.sentence)
                    right = any(
                        ours.start <= at < ours.end and gold.start <= span[0] < gold.end for at, span in aligned
                    )
                judged.append((label.details, prediction, right))
    return judged


def classes(name: str, judged: Judged, field: str) -> list[object]:
    pairs = Counter((getattr(gold, field), getattr(prediction, field)) for gold, prediction, _ in judged)
    golds, ours = (Counter(pair[side] for pair in pairs.elements()) for side in (0, 1))
    macro = fmean(2 * pairs[value, value] / (golds[value] + ours[value]) for value in golds)
    shares = sum(pairs[value, value] for value in golds) / len(judged), max(golds.values()) / len(judged)
    return [f"{field}, {name}", len(judged), *map(percent, (*shares, macro))]


def holders(name: str, judged: Judged) -> list[object]:
    return [f"holder, {name}", len(judged), percent(fmean(right for *_, right in judged)), "", ""]


def rows(model: Any, corpora: Path) -> Iterator[list[object]]:
    yield holders("PolNeAR test", judge(model, read_polnear(corpora / "polnear/test")))
    yield classes("NewsMTSC devtest_rw", judge(model, read_newsmtsc(corpora / "newsmtsc/devtest_rw.jsonl")), "stance")
    for language in ("en", "zh"):
        documents = add_details(read(corpora / "eco-bank", language, "dev"), DETAILS / f"{language}-dev-held-out.jsonl")
        judged = judge(model, [replace(d, labels=tuple(x for x in d.labels if x.details.type)) for d in documents])
        name = f"{language} model labels"
        yield from (holders(name, judged), classes(name, judged, "stance"), classes(name, judged, "type"))


def main(corpora: Path, model: str = "eco-base") -> None:
    extractor: Any = EcoMiner.from_pretrained(model).extractor
    # With the argument given, a second pass has nothing to choose.
    extractor.settings = extractor.settings.model_copy(update={"second_pass": False})
    print(table(["", "cases", "accuracy", "commonest class", "macro F1"], rows(extractor, corpora)))


if __name__ == "__main__":
    typer.run(main)
