"""A system's full set of scores, and a comparison of two systems."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eco_llm.errors import InputError
from eco_llm.schema import Annotation, LabelledDocument
from eco_llm.scoring import bootstrap
from eco_llm.scoring.metrics import LEVELS, TASKS, Counts, count, f1, overlap_f1, precision, recall


@dataclass(frozen=True)
class Gold:
    """The right answers. `documents` is empty when only an annotation file is at hand."""

    annotations: Sequence[Annotation]
    documents: Sequence[LabelledDocument] = ()

    @classmethod
    def of(cls, documents: Sequence[LabelledDocument]) -> Gold:
        return cls([row for document in documents for row in document.annotations()], documents)


@dataclass(frozen=True)
class Answers:
    """A system's output."""

    predictions: Sequence[Annotation]
    arguments: Sequence[str] | None = None
    """Its argument for each gold segment, in order, if it was asked."""


def score(gold: Gold, answers: Answers, against: Answers | None = None) -> dict[str, Any]:
    """Every metric with its 95% interval; with `against`, also `comparison`."""
    systems = [answers, against] if against else [answers]
    events = _group_by_event(gold, [system.predictions for system in systems])
    scores: dict[str, Any] = {task: {} for task in TASKS}
    comparison: dict[str, Any] = {task: {} for task in TASKS}
    for task in TASKS:
        for level in LEVELS:
            ours, *theirs = (
                np.array([count(rows[0], rows[1 + i], task, level) for rows in events]) for i in range(len(systems))
            )
            scores[task][level] = {metric.__name__: float(metric(ours.sum(0))) for metric in (precision, recall, f1)}
            scores[task][level]["f1_interval"] = bootstrap.interval(ours, f1)
            if theirs:
                comparison[task][level] = bootstrap.compare(ours, theirs[0], f1)
    if answers.arguments:
        scores["ote"] = _argument_scores(gold, answers.arguments)
        if against and against.arguments:
            both = (_argument_counts(gold, arguments) for arguments in (answers.arguments, against.arguments))
            comparison["ote"] = bootstrap.compare(next(both), next(both), _accuracy)
    return scores | {"comparison": comparison} if against else scores


def _group_by_event(gold: Gold, systems: list[Sequence[Annotation]]) -> list[list[list[Annotation]]]:
    """For each event, the gold rows and then each system's. The gold decides a document's event."""
    event_of = {str(row.doc_id): str(row.event_id) for row in gold.annotations}
    event_of |= {str(document.id): str(document.event_id) for document in gold.documents}
    events: dict[str, list[list[Annotation]]] = {
        event: [[] for _ in range(1 + len(systems))] for event in event_of.values()
    }
    for i, rows in enumerate([gold.annotations, *systems]):
        if rows and event_of and all(str(row.doc_id) not in event_of for row in rows):
            raise InputError("No predicted document is in the gold file. Are they from the same split?")
        for row in rows:
            event = event_of.setdefault(str(row.doc_id), str(row.event_id))
            events.setdefault(event, [[] for _ in range(1 + len(systems))])[i].append(row)
    if not gold.annotations:
        raise InputError("The gold file holds no opinions.")
    return [events[event] for event in sorted(events)]


def _argument_scores(gold: Gold, arguments: Sequence[str]) -> dict[str, Any]:
    counts = _argument_counts(gold, arguments)
    whole = _argument_counts(gold, [d.event.strip() for d in gold.documents for _ in d.labels]).sum(0)
    by_kind = defaultdict(list)
    for label, argument in zip((label for d in gold.documents for label in d.labels), arguments, strict=True):
        by_kind[label.kind or "unknown"].append(label.argument == argument)
    return {
        "accuracy": float(_accuracy(counts.sum(0))),
        "accuracy_interval": bootstrap.interval(counts, _accuracy),
        "overlap_f1": float(_overlap(counts.sum(0))),
        "overlap_f1_interval": bootstrap.interval(counts, _overlap),
        "by_kind": {kind: {"accuracy": sum(r) / len(r), "opinions": len(r)} for kind, r in sorted(by_kind.items())},
        "always_whole_event": {"accuracy": float(_accuracy(whole)), "overlap_f1": float(_overlap(whole))},
    }


def _argument_counts(gold: Gold, arguments: Sequence[str]) -> Counts:
    """For each event: exact matches, summed overlap F1, and opinions."""
    events: dict[str | int, Counts] = defaultdict(lambda: np.zeros(3))
    for row, argument in zip(gold.annotations, arguments, strict=True):
        events[row.event_id] += row.argument == argument, overlap_f1(row.argument, argument), 1
    return np.array(list(events.values()))


def _accuracy(counts: Counts) -> Any:
    return counts[..., 0] / counts[..., 2]


def _overlap(counts: Counts) -> Any:
    return counts[..., 1] / counts[..., 2]
