"""Surface clues that a few hundred events are too few for an encoder to learn."""

import re
from itertools import pairwise

import numpy as np

from eco_llm.extractors.descriptor import Descriptor
from eco_llm.models.arrays import Array
from eco_llm.text.words import word_spans

SHAPE_FEATURES, MENTION_FEATURES, COVERAGE_FEATURES = 8, 3, 3

_STEM = 5
_MINOR_WORDS = frozenset(
    """a an the of to in on for at by as and or with from over is are has it its s 的 了 在 被""".split()
)


class Lexicon:
    """The shape of each unit of a descriptor, and a search for the units in a sentence."""

    def __init__(self, descriptor: Descriptor) -> None:
        text, units = descriptor.text, descriptor.units
        words = word_spans(text)
        starts, ends = {start for start, _ in words}, {end for _, end in words}
        firsts, lasts = descriptor.first_tokens, descriptor.last_tokens
        self.shapes = [
            [
                start in starts,
                end in ends,
                i == 0,
                i == len(units) - 1,
                text[start].isupper(),
                text[start].isalnum(),
                i > 0 and lasts[i - 1] == firsts[i],
                i + 1 < len(units) and lasts[i] == firsts[i + 1],
            ]
            for i, (start, end) in enumerate(units)
        ]
        folded = [text[start:end].lower() for start, end in units]
        self._units = [
            _stem_pattern(unit) if unit[0].isalnum() and unit not in _MINOR_WORDS else None for unit in folded
        ]
        self._bigrams = [text[left[0] : right[1]].lower() for left, right in pairwise(units)]
        self._names = [i for i, shape in enumerate(self.shapes) if shape[4] and self._units[i]]
        self._totals = np.maximum(1, [sum(map(bool, self._units)), len(self._bigrams), len(self._names)])

    def mentions(self, sentence: str) -> list[list[bool]]:
        """For each unit: whether `sentence` has it, has it with the unit before, and with the next."""
        sentence = sentence.lower()
        bigrams = [False, *(bigram in sentence for bigram in self._bigrams), False]
        return [
            [bool(unit and unit.search(sentence)), bigrams[i], bigrams[i + 1]] for i, unit in enumerate(self._units)
        ]

    def coverage(self, mentions: Array) -> Array:
        """The shares of the descriptor's main units, bigrams and names in a sentence's mentions, or in each one's."""
        found = [mentions[..., 0].sum(-1), mentions[..., 1].sum(-1), mentions[..., self._names, 0].sum(-1)]
        return np.stack(found, -1) / self._totals


def _stem_pattern(unit: str) -> re.Pattern[str]:
    if not unit.isascii():
        return re.compile(re.escape(unit[:_STEM]))
    stem = unit.removesuffix("s")[:_STEM] if len(unit) > 3 else unit
    return re.compile(rf"(?<![a-z]){re.escape(stem)}" + ("" if len(unit) > 3 else "(?![a-z])"))
