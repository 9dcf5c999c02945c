"""Batches under a token budget."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from eco_llm.text.windows import pack

# A batch is closed early rather than have more than this share of it be padding.
MAX_PADDING = 0.02


def token_batches(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Indices, longest first, in batches whose padded size is at most `budget` (or one input)."""
    batches: list[list[int]] = []
    tokens = 0
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        tokens += lengths[index]
        padded = (len(batches[-1]) + 1) * lengths[batches[-1][0]] if batches else budget + 1
        # Every extra batch reads all the weights again, which costs as much as some padding.
        if padded <= budget and padded - tokens <= max(MAX_PADDING * padded, 24):
            batches[-1].append(index)
        else:
            batches.append([index])
            tokens = lengths[index]
    return batches


def equal_batches(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Indices, longest first, in batches of one length and of at most `budget` tokens (or one input)."""
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        if not batches or lengths[batches[-1][0]] != lengths[index] or (len(batches[-1]) + 1) * lengths[index] > budget:
            batches.append([])
        batches[-1].append(index)
    return batches


def packed_batches(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Indices, in batches of about equal size, for inputs that need no padding."""
    return [list(group) for group in pack(lengths, max([budget, *lengths]))]


def regroup[T](items: Iterable[T], sizes: Iterable[int]) -> Iterator[list[T]]:
    """Undo a flattening: consecutive groups of the given sizes."""
    remaining = iter(items)
    return (list(islice(remaining, size)) for size in sizes)
