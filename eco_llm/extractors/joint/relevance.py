"""Whether an article is about an event at all: from a few sentences where they suffice, or from all of it."""

from typing import Any

import numpy as np

from eco_llm.extractors.joint.head import score_texts
from eco_llm.extractors.joint.windows import Reader, Reading
from eco_llm.extractors.protocols import Task
from eco_llm.models.arrays import sigmoid, to_numpy
from eco_llm.models.tokens import PairReader

_SENTENCES = 3
# Shares of the descriptor's words and word pairs in those sentences. One random event in 200 reaches the second.
_WORTH_READING, _WORDS_AGREE = 0.25, 0.45
# In log-odds of relevance. On held-out events, an article that is about its event is seldom under 2.
_SURELY_UNRELATED, _DOUBT, _SLOPE = -4, 1.2, 2


def chance_related(reading: Reading, log_odds: float) -> float:
    """The model's doubt means no, unless the article says the event in nearly its own words."""
    margin = _DOUBT if _likeness(reading, _likest_sentences(reading)) < _WORDS_AGREE else -_DOUBT
    return float(sigmoid(np.float64(_SLOPE * (log_odds - margin))))


def find_unrelated(layers: Any, encoder: PairReader, reader: Reader, readings: dict[Task, Reading]) -> list[Task]:
    """Those whose sentences that are most like the descriptor are unlike it, in words and to the model."""
    samples = {}
    for task, reading in readings.items():
        likest = _likest_sentences(reading)
        if len(reading.sentences) >= 2 * _SENTENCES and _likeness(reading, likest) < _WORTH_READING:
            samples[task] = reader.excerpt(reading, [reading.sentences[n] for n in likest])
    scores = score_texts(layers, encoder, list(samples.values()), to_numpy)
    return [task for task, each in zip(samples, scores, strict=True) if each.relevance < _SURELY_UNRELATED]


def _likest_sentences(reading: Reading) -> list[int]:
    shares = reading.lexicon.coverage(reading.mentions)[:, :2].sum(1)
    return sorted(np.argsort(-shares, kind="stable")[:_SENTENCES].tolist())


def _likeness(reading: Reading, sentences: list[int]) -> float:
    return float(reading.lexicon.coverage(reading.mentions[sentences].any(0))[:2].mean())
