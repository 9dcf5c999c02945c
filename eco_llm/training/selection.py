"""Scoring a network on held-out events, to choose its epoch and its thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from eco_llm.extractors.network import Network
from eco_llm.extractors.protocols import ArgumentFinder, Extractor, ScoredSegment, Task
from eco_llm.schema import Annotation, LabelledDocument
from eco_llm.scoring.metrics import LEVELS, TASKS, count, f1
from eco_llm.text.language import main_language

_THRESHOLDS = [step / 20 for step in range(3, 15)]


@dataclass(frozen=True)
class Trial:
    """By language: the main score of the method, and the threshold that gave it."""

    metric: str
    scores: dict[str, float]
    thresholds: dict[str, float]

    @property
    def score(self) -> float:
        return fmean(self.scores.values())


def try_out(network: Network[Any], documents: Sequence[LabelledDocument], fixed: dict[str, float]) -> Trial:
    """Thresholds are tuned for the languages that have none `fixed`."""
    by_language: dict[str, list[LabelledDocument]] = {}
    for number, document in enumerate(documents):
        by_language.setdefault(main_language(document.sentences), []).append(replace(document, id=number))
    if isinstance(network, ArgumentFinder) and not isinstance(network, Extractor):
        return Trial("OTE accuracy", {lang: _accuracy(network, docs) for lang, docs in by_language.items()}, fixed)
    task = "end_to_end" if isinstance(network, Extractor) else "eoe"
    scores, thresholds = {}, dict(fixed)
    for language, docs in by_language.items():
        gold = [row for document in docs for row in document.annotations()]
        tuning = network.tunes_thresholds and language not in fixed
        scored = _predict(network, docs, _THRESHOLDS[0] if tuning else fixed.get(language))
        if tuning:
            thresholds[language] = max(_THRESHOLDS, key=lambda t: _mean_f1(gold, [r for r, s in scored if s >= t]))
        kept = [row for row, score in scored if score >= thresholds.get(language, 0)]
        scores[language] = float(f1(count(gold, kept, task, "segment")))
    return Trial("end-to-end segment F1" if task == "end_to_end" else "EOE segment F1", scores, thresholds)


def _mean_f1(gold: list[Annotation], predicted: list[Annotation]) -> float:
    """Steadier on a few events than any one of the four scores."""
    return fmean(f1(count(gold, predicted, task, level)) for task in TASKS for level in LEVELS)


def _predict(
    network: Any, documents: list[LabelledDocument], threshold: float | None
) -> list[tuple[Annotation, float]]:
    tasks = [Task.of(document, threshold) for document in documents]
    found: list[list[tuple[ScoredSegment, slice]]]
    if hasattr(network, "extract"):
        # A document that fails counts against the epoch, but does not end the run.
        rows = [row if isinstance(row, list) else [] for row in network.extract(tasks)]
        found = [[(p.segment, slice(*p.target.span)) for p in row] for row in rows]
    else:
        found = [[(segment, slice(0)) for segment in row] for row in network.find_opinions(tasks)]
    return [
        (Annotation(d.event_id, d.id, segment.first, segment.last, d.event[argument]), segment.score or 0.0)
        for d, row in zip(documents, found, strict=True)
        for segment, argument in row
    ]


def _accuracy(finder: ArgumentFinder, documents: list[LabelledDocument]) -> float:
    segments = [[(label.first, label.last) for label in document.labels] for document in documents]
    found = finder.find_arguments([Task.of(document) for document in documents], segments)
    right = [
        document.event[slice(*target.span)] == label.argument
        for document, row in zip(documents, found, strict=True)
        for label, target in zip(document.labels, row, strict=True)
    ]
    return sum(right) / max(len(right), 1)
