"""Segments as one tag a sentence: outside, beginning or inside."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torchcrf import CRF

from eco_llm.schema import Label, Segment

OUTSIDE, BEGIN, INSIDE = range(3)


def to_tags(labels: Iterable[Label], sentences: int) -> list[int]:
    tags = [OUTSIDE] * sentences
    for label in labels:
        tags[label.first : label.last + 1] = [BEGIN] + [INSIDE] * (label.last - label.first)
    return tags


def tag_loss(crf: CRF, emissions: Tensor, tags: Sequence[int]) -> Tensor:
    """The negative log-likelihood of one document's tags."""
    wanted = torch.tensor(tags, device=emissions.device)[:, None]
    likelihood: Tensor = crf(emissions[:, None], wanted, torch.ones_like(wanted, dtype=torch.bool))
    return -likelihood


def to_segments(tags: Sequence[int]) -> list[Segment]:
    """An INSIDE that follows no opinion begins one."""
    segments: list[Segment] = []
    for i, tag in enumerate(tags):
        if tag == INSIDE and segments and segments[-1][1] == i - 1:
            segments[-1] = (segments[-1][0], i)
        elif tag != OUTSIDE:
            segments.append((i, i))
    return segments
