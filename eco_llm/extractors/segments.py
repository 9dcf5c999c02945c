"""Probabilities of segments under a CRF, and the segmentation that expects the best F1."""

from typing import Any

import numpy as np

from eco_llm.extractors.tags import BEGIN, INSIDE, OUTSIDE
from eco_llm.models.arrays import Array, to_numpy
from eco_llm.schema import Segment

_NEGLIGIBLE = 0.01


class Lattice:
    """Forward-backward over one document's tag scores; pytorch-crf gives no marginals."""

    def __init__(self, emissions: Array, crf: Any) -> None:
        scores, moves, start, end = (
            to_numpy(weights).astype(np.float64)
            for weights in (emissions, crf.transitions, crf.start_transitions, crf.end_transitions)
        )
        scores[0] += start
        scores[-1] += end
        # Given the whole document the tags are a Markov chain: `steps[i]` leads from tag i to i + 1.
        steps = np.exp(moves + (scores[1:] - scores[1:].max(1, keepdims=True))[:, None, :])
        ahead = np.ones(3)
        for step in steps[::-1]:
            step *= ahead
            ahead = step.sum(1)
            step /= ahead[:, None]
            ahead /= ahead.sum()
        tags = np.empty_like(scores)
        tags[0] = np.exp(scores[0] - scores[0].max()) * ahead
        tags[0] /= tags[0].sum()
        for i, step in enumerate(steps):
            tags[i + 1] = tags[i] @ step
        self._first_tag, self._steps = tags[0], steps
        self._in_opinion = np.clip(1 - tags[:, OUTSIDE], 0, 1)
        self._begins: list[float] = tags[:, BEGIN].tolist()
        self._goes_on_after_first: list[float] = [*steps[:, BEGIN, INSIDE].tolist(), 0.0]
        self._goes_on_later: list[float] = [*steps[:, INSIDE, INSIDE].tolist(), 0.0]

    def chance(self, segment: Segment) -> float:
        """The mean probability that its sentences are opinion."""
        return float(self._in_opinion[segment[0] : segment[1] + 1].mean())

    def sample(self, uniform: np.ndarray) -> list[list[int]]:
        """A tagging for each column of `uniform`, which has a row of random numbers under 1 for each sentence."""
        tags = [(uniform[0, :, None] > self._first_tag.cumsum()[:-1]).sum(1)]
        for step, row in zip(self._steps, uniform[1:], strict=True):
            tags.append((row[:, None] > step.cumsum(1)[tags[-1], :-1]).sum(1))
        taggings: list[list[int]] = np.stack(tags, 1).tolist()
        return taggings

    def probabilities(self, first: int) -> list[float]:
        """How likely an opinion is to be exactly the 1, 2, 3 ... sentences from `first`."""
        probabilities = []
        reach, last = self._begins[first], first
        while reach > _NEGLIGIBLE:
            goes_on = (self._goes_on_after_first if last == first else self._goes_on_later)[last]
            probabilities.append(reach * (1 - goes_on))
            reach, last = reach * goes_on, last + 1
        return probabilities

    def best_segments(self, cost: float, coverage: float, break_even: float = 0.5) -> list[Segment]:
        """The disjoint segments with the greatest gain.

        A segment gains its probability of being exactly right, less `cost`. Each sentence adds
        `coverage` times its chance's lead over `break_even`, lest long opinions shrink to their surest sentence.
        """
        count = len(self._begins)
        covered = [0.0, *(coverage * (self._in_opinion - break_even)).cumsum().tolist()]
        gain, length = [0.0] * (count + 1), [0] * count
        for first in reversed(range(count)):
            gain[first] = gain[first + 1]
            for size, probability in enumerate(self.probabilities(first), 1):
                bonus = max(0.0, covered[first + size] - covered[first])
                if (total := probability - cost + bonus + gain[first + size]) > gain[first]:
                    gain[first], length[first] = total, size
        segments, first = [], 0
        while first < count:
            if length[first]:
                segments.append((first, first + length[first] - 1))
            first += length[first] or 1
        return segments
