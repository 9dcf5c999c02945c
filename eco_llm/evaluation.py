"""Scoring a prediction file or a model against labelled documents."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from eco_llm.errors import InputError, InputTypeError
from eco_llm.extractors.protocols import ArgumentFinder, Task
from eco_llm.formats.ecobank import annotation_file, read_annotations
from eco_llm.formats.files import StrPath
from eco_llm.formats.labelled import read_labelled
from eco_llm.miner import BATCH_SIZE, EcoMiner
from eco_llm.schema import Annotation, LabelledDocument
from eco_llm.scoring.scores import Answers, Gold, score
from eco_llm.text.language import main_language

System = EcoMiner | StrPath
"""A miner, a model's name, or a file of predictions."""

_PREDICTION_FILES = (".json", ".jsonl", ".ndjson", ".txt", ".tsv")


def evaluate(
    gold: StrPath,
    pred: StrPath | None = None,
    *,
    model: System | None = None,
    against: System | None = None,
    save_predictions: StrPath | None = None,
    device: Any = None,
    dtype: Any = None,
) -> dict[str, Any]:
    """Score the file `pred`, or `model`'s answers, against the labelled file `gold`.

    `against` is a second system, to be compared with the first by a paired test.
    """
    system = pred if model is None else model
    if system is None or (pred is not None and model is not None):
        raise InputError("Give either a prediction file or a model.")
    if not isinstance(gold, str | os.PathLike):
        raise InputTypeError(f"gold must be the path of a labelled file, not {type(gold).__name__}.")
    if save_predictions and Path(save_predictions).exists():
        raise InputError(f"{save_predictions} already exists. Choose another name.")
    if save_predictions and not Path(save_predictions).parent.is_dir():
        raise InputError(f"Cannot write {save_predictions}: there is no such folder.")
    reference = _read_gold(gold)
    answers = _answers(system, reference, device, dtype)
    if save_predictions:
        Path(save_predictions).write_bytes(annotation_file(answers.predictions))
    return score(reference, answers, None if against is None else _answers(against, reference, device, dtype))


def predict(miner: EcoMiner, documents: Sequence[LabelledDocument]) -> list[Annotation]:
    """The miner's opinions on the documents' own sentences."""
    results = miner.mine_iter(
        (document.sentences for document in documents),
        (document.event for document in documents),
        language=_language(miner, documents),
    )
    shown = tqdm(results, "Opinions", len(documents), unit="doc", leave=False, disable=None)
    return [
        Annotation(document.event_id, document.id, opinion.first_sentence, opinion.last_sentence, opinion.argument.text)
        for document, result in zip(documents, shown, strict=True)
        for opinion in result.opinions
    ]


def answer(miner: EcoMiner, documents: Sequence[LabelledDocument]) -> Answers:
    """The miner's opinions, and its arguments for the gold ones."""
    predictions = predict(miner, documents)
    if not isinstance(miner.extractor, ArgumentFinder):
        return Answers(predictions)
    labelled = [document for document in documents if document.labels]
    arguments = []
    for at in tqdm(range(0, len(labelled), BATCH_SIZE), "Arguments", unit="batch", leave=False, disable=None):
        batch = labelled[at : at + BATCH_SIZE]
        segments = [[(label.first, label.last) for label in document.labels] for document in batch]
        targets = miner.extractor.find_arguments([Task.of(document) for document in batch], segments)
        arguments += [d.event[slice(*target.span)] for d, row in zip(batch, targets, strict=True) for target in row]
    return Answers(predictions, arguments)


def _language(miner: EcoMiner, documents: Sequence[LabelledDocument]) -> str | None:
    """The corpus's language if the miner knows it, so that one stray page cannot stop a run."""
    language = main_language([sentence for document in documents for sentence in document.sentences])
    return language if language in (miner.languages or ()) else None


def _read_gold(path: StrPath) -> Gold:
    name = os.fspath(path)
    documents = Path(name.removesuffix(".ann.json") + ".doc.json")
    if name.lower().endswith(".json") and not name.endswith(".doc.json") and not documents.exists():
        return Gold(read_annotations(path))
    return Gold.of(read_labelled(path))


def _answers(system: System, gold: Gold, device: Any, dtype: Any) -> Answers:
    if not isinstance(system, EcoMiner | str | os.PathLike):
        raise InputTypeError(f"Expected a miner, a model's name or a prediction file, not {type(system).__name__}.")
    if not isinstance(system, EcoMiner) and (suffix := Path(system).suffix.lower()) in _PREDICTION_FILES:
        return Answers(read_annotations(system) if suffix == ".json" else _aligned(system, gold))
    if not gold.documents:
        raise InputError("A model needs the documents: put SPLIT.doc.json beside SPLIT.ann.json.")
    miner = system if isinstance(system, EcoMiner) else EcoMiner.from_pretrained(system, device=device, dtype=dtype)
    return answer(miner, gold.documents)


def _aligned(path: StrPath, gold: Gold) -> list[Annotation]:
    """Predictions from a file that holds its documents, which are matched to the gold's by position."""
    documents = read_labelled(path)
    if [(d.event, d.sentences) for d in documents] != [(d.event, d.sentences) for d in gold.documents]:
        raise InputError(f"{path} must hold the gold file's events and sentences, in the same order.")
    return [
        Annotation(theirs.event_id, theirs.id, label.first, label.last, label.argument)
        for ours, theirs in zip(documents, gold.documents, strict=True)
        for label in ours.labels
    ]
