"""The ECO Bank paper's metrics, micro-averaged over sets of items."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eco_llm.schema import Annotation
from eco_llm.text.words import word_spans

Counts = NDArray[np.float64]
"""In its last axis: right, predicted and gold items."""

TASKS = ("end_to_end", "eoe")
LEVELS = ("segment", "sentence")


def items(annotations: Iterable[Annotation], task: str, level: str) -> set[Hashable]:
    found: set[Hashable] = set()
    for row in annotations:
        argument = row.argument if task == "end_to_end" else None
        if level == "segment":
            found.add((str(row.doc_id), row.start_sent_idx, row.end_sent_idx, argument))
        else:
            found.update((str(row.doc_id), i, argument) for i in range(row.start_sent_idx, row.end_sent_idx + 1))
    return found


def count(gold: Iterable[Annotation], predicted: Iterable[Annotation], task: str, level: str) -> Counts:
    wanted, given = items(gold, task, level), items(predicted, task, level)
    return np.array([len(wanted & given), len(given), len(wanted)], dtype=float)


def precision(counts: Counts) -> Any:
    return counts[..., 0] / np.maximum(counts[..., 1], 1)


def recall(counts: Counts) -> Any:
    return counts[..., 0] / np.maximum(counts[..., 2], 1)


def f1(counts: Counts) -> Any:
    return 2 * counts[..., 0] / np.maximum(counts[..., 1] + counts[..., 2], 1)


def overlap_f1(gold: str, predicted: str) -> float:
    """F1 over the words of two arguments."""
    wanted, given = (Counter(text[start:end] for start, end in word_spans(text)) for text in (gold, predicted))
    return 2 * (wanted & given).total() / max(wanted.total() + given.total(), 1)
