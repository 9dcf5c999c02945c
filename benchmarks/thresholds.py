"""What a model's scores mean, and what each threshold costs.

python benchmarks/thresholds.py CORPORA [--model NAME] [--held-out RECIPE]

On the test split, or on the events that a recipe holds out: only there is a calibration fitted.
"""

from dataclasses import replace
from pathlib import Path

import typer
from articles import read

from eco_llm import EcoMiner
from eco_llm.schema import Annotation, LabelledDocument
from eco_llm.scoring.calibration import calibration_error, fit_calibration, reliability
from eco_llm.scoring.metrics import LEVELS, count, f1, precision, recall
from eco_llm.scoring.summary import percent, table
from eco_llm.text.language import main_language
from eco_llm.training.corpus import Corpus
from eco_llm.training.recipe import build_recipe

HEADER = ["threshold", "EOE precision", "EOE recall", "EOE F1", "end to end, segment F1", "sentence F1"]


def report(miner: EcoMiner, documents: list[LabelledDocument], fit: bool) -> None:
    results = miner.mine_batch([d.sentences for d in documents], [d.event for d in documents], threshold=0)
    found = [(d, opinion) for d, result in zip(documents, results, strict=True) for opinion in result.opinions]
    scores = [opinion.score for _, opinion in found]
    right = [any(g.first <= o.last_sentence and o.first_sentence <= g.last for g in d.labels) for d, o in found]
    gold, rows = [row for document in documents for row in document.annotations()], []
    for threshold in (step / 10 for step in range(1, 10)):
        kept = [
            Annotation(d.event_id, d.id, o.first_sentence, o.last_sentence, o.argument.text)
            for d, o in found
            if o.score >= threshold
        ]
        eoe = count(gold, kept, "eoe", "segment")
        figures = precision(eoe), recall(eoe), f1(eoe), *(f1(count(gold, kept, "end_to_end", x)) for x in LEVELS)
        rows.append([threshold, *map(percent, figures)])
    print(table(HEADER, rows), end="\n\n")
    bins = [[size, f"{score:.2f}", percent(share)] for size, score, share in reliability(scores, right)]
    print(table(["opinions", "mean score", "overlap a gold one"], bins), end="\n\n")
    print(f"Expected calibration error: {calibration_error(scores, right):.3f}")
    if fit:
        print("Fitted slope and offset: {:.2f}, {:.2f}".format(*fit_calibration(scores, right)))


def main(corpora: Path, model: str = "eco-base", held_out: Path | None = None) -> None:
    miner = EcoMiner.from_pretrained(model)
    for language in miner.languages or ():
        if held_out:
            everything = Corpus.read(build_recipe(held_out, corpora, {})).held_out
            documents = [replace(d, id=n) for n, d in enumerate(everything) if main_language(d.sentences) == language]
        else:
            documents = read(corpora / "eco-bank", language, "test")
        print(f"\n## {language}\n")
        report(miner, documents, fit=bool(held_out))


if __name__ == "__main__":
    typer.run(main)
