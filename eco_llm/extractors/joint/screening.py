"""Telling from a few sentences that an article is not about an event, so that the rest need not be read."""

from collections.abc import Sequence
from heapq import nlargest
from typing import Any

import numpy as np

from eco_llm.extractors.joint.head import score_texts
from eco_llm.extractors.joint.windows import Reader, Reading
from eco_llm.extractors.protocols import Task
from eco_llm.models.arrays import to_numpy
from eco_llm.models.tokens import PairReader

_SENTENCES = 3
_SURELY_WORTH_READING = 0.25
"""The share of the descriptor's words and word pairs in those sentences."""
_SURELY_UNRELATED = -4
"""In log-odds of relevance."""


def find_unrelated(layers: Any, encoder: PairReader, reader: Reader, tasks: Sequence[Task]) -> set[Task]:
    """Those whose sentences that are most like the descriptor are unlike it, in words and to the model."""
    samples = {task: sample for task in tasks if (sample := _doubtful_sample(reader, task))}
    scores = score_texts(layers, encoder, list(samples.values()), to_numpy)
    return {task for task, each in zip(samples, scores, strict=True) if each.relevance < _SURELY_UNRELATED}


def _doubtful_sample(reader: Reader, task: Task) -> Reading | None:
    if len(task.sentences) < 2 * _SENTENCES:
        return None
    lexicon = reader.document((), task.event).lexicon

    def likeness(mentions: list[list[bool]]) -> float:
        return sum(lexicon.coverage(mentions)[:2]) / 2

    mentions = list(map(lexicon.mentions, task.sentences))
    best = sorted(nlargest(_SENTENCES, range(len(mentions)), key=lambda n: likeness(mentions[n])))
    if likeness(np.any([mentions[n] for n in best], 0).tolist()) >= _SURELY_WORTH_READING:
        return None
    return reader.document([task.sentences[n] for n in best], task.event)
