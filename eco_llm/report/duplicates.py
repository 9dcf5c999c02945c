"""Grouping opinions that are near copies of each other, as syndicated quotes are."""

import heapq
import zlib
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import regex

_TOKEN = regex.compile(r"(?V1)\p{Han}|n['’]t\b|(?:(?!n['’]t\b)[\w--\p{Han}])+")
# Two sentences that differ in one of these say different things, however alike they look.
_DECISIVE = regex.compile(r"\d+|not?|never|cannot|n['’]t|[不没未无非]")
_ALIKE = 0.7
_KEYS = 4
_MOST_CANDIDATES = 12


def group_copies(texts: Sequence[str]) -> list[list[int]]:
    """Indices in groups, each led by its earliest text.

    A text is compared only with a few leaders that share one of its smallest hashes, so the
    cost is linear.
    """
    groups: list[list[int]] = []
    leaders: list[tuple[set[int], list[str]]] = []
    by_key: dict[int, list[int]] = defaultdict(list)
    for index, text in enumerate(texts):
        tokens = _TOKEN.findall(text.casefold()) or [text]
        bigrams = {zlib.crc32(f"{a} {b}".encode("utf-8", "replace")) for a, b in pairwise(["", *tokens, ""])}
        decisive = [token for token in tokens if _DECISIVE.fullmatch(token)]
        keys = [*heapq.nsmallest(_KEYS, bigrams), sum(bigrams)]
        for group in dict.fromkeys(group for key in keys for group in by_key[key]):
            theirs, their_decisive = leaders[group]
            if decisive == their_decisive and len(bigrams & theirs) >= _ALIKE * len(bigrams | theirs):
                groups[group].append(index)
                break
        else:
            for key in keys:
                if len(by_key[key]) < _MOST_CANDIDATES:
                    by_key[key].append(len(groups))
            groups.append([index])
            leaders.append((bigrams, decisive))
    return groups
