"""Segments as one tag a sentence: outside, beginning or inside."""

from collections.abc import Iterable, Sequence
from typing import Any

from eco_llm.models.arrays import Array
from eco_llm.schema import Label, Segment

OUTSIDE, BEGIN, INSIDE = range(3)
_FORBIDDEN = -20


def to_tags(labels: Iterable[Label], sentences: int) -> list[int]:
    tags = [OUTSIDE] * sentences
    for label in labels:
        tags[label.first : label.last + 1] = [BEGIN] + [INSIDE] * (label.last - label.first)
    return tags


def tag_loss(crf: Any, emissions: Array, *taggings: Sequence[int]) -> Array:
    """The mean negative log-likelihood of these taggings of one document, under a pytorch-crf `CRF`."""
    wanted = emissions.new_tensor(taggings).long().T
    return -crf(emissions[:, None].expand(-1, len(taggings), -1), wanted, wanted >= 0, reduction="mean")


def forbid_impossible_tags(crf: Any) -> None:
    """An opinion cannot start in its middle. Training alone would leave that some probability."""
    crf.start_transitions.data[INSIDE] = crf.transitions.data[OUTSIDE, INSIDE] = _FORBIDDEN


def to_segments(tags: Sequence[int]) -> list[Segment]:
    """An INSIDE that follows no opinion begins one."""
    segments: list[Segment] = []
    for i, tag in enumerate(tags):
        if tag == INSIDE and segments and segments[-1][1] == i - 1:
            segments[-1] = (segments[-1][0], i)
        elif tag != OUTSIDE:
            segments.append((i, i))
    return segments
