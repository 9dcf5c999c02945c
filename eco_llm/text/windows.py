"""Cutting a document into windows that fit an encoder, so that nothing is truncated."""

from collections.abc import Sequence
from math import ceil


def split_evenly(tokens: list[int], room: int) -> list[list[int]]:
    """The fewest pieces of at most `room` tokens, of about the same length."""
    count = max(1, ceil(len(tokens) / room))
    return [tokens[len(tokens) * i // count : len(tokens) * (i + 1) // count] for i in range(count)]


def pack(lengths: Sequence[int], room: int) -> list[range]:
    """Group consecutive pieces into windows of at most `room` tokens, with no stub at the end."""
    windows = []
    start, left = 0, sum(lengths)
    while start < len(lengths):
        share = left / max(1, ceil(left / room))
        end, size = start + 1, lengths[start]
        while end < len(lengths) and size < share and size + lengths[end] <= room:
            size += lengths[end]
            end += 1
        windows.append(range(start, end))
        start, left = end, left - size
    return windows
