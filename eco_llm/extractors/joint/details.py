"""An opinion's type, holder and stance, from the same token states as its segment and argument.

`layers` is a `DetailLayers`, or its frozen form.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

from eco_llm.models.arrays import Array, gelu, library, logsumexp, softmax, split
from eco_llm.schema import OpinionType, Segment, Stance

TYPES: tuple[OpinionType, ...] = get_args(OpinionType)
STANCES: tuple[Stance, ...] = get_args(Stance)
HOLDER_REACH = 8
"""How many sentences before its opinion a holder may be named."""

_LONGEST_HOLDER = 16


@dataclass(frozen=True)
class Voices:
    """Who speaks in a text: a vector for each sentence, and each token's scores as a holder's first and last."""

    vectors: Array
    edges: Sequence[Array]


def hear_voices(layers: Any, pieces: Sequence[Array], means: Array) -> Voices:
    xp = library(means)
    edges = split(layers.edges(xp.concat(list(pieces))), [len(piece) for piece in pieces])
    named = xp.stack([softmax(scores[:, 0]) @ piece for scores, piece in zip(edges, pieces, strict=True)])
    return Voices(gelu(layers.voice(xp.concat([means, named], 1))), edges)


def unit_stances(layers: Any, means: Array, units: Array) -> Array:
    """Each sentence's scores towards each unit of the descriptor."""
    return layers.stance(gelu(layers.feeling(means)[:, None] + layers.towards(units)))


def type_scores(layers: Any, voices: Voices, segment: Segment) -> Array:
    return layers.type_scores(voices.vectors[segment[0] : segment[1] + 1].mean(0))


def holder_starts(layers: Any, voices: Voices, segment: Segment) -> tuple[Array, dict[int, Array]]:
    """Scores that compete: the author's own voice, and by sentence each token as the holder's first."""
    first, last = segment
    numbers = range(max(0, first - HOLDER_REACH), last + 1)
    query, keys = voices.vectors[first], voices.vectors[numbers.start : numbers.stop]
    distances = layers.distance.weight[[max(0, first - n + 1) for n in numbers], :]
    links = layers.link(library(keys).concat([query + distances, keys, query * keys], 1))
    return layers.author(query), {n: voices.edges[n][:, 0] + link for n, link in zip(numbers, links, strict=True)}


def best_holder(layers: Any, voices: Voices, segment: Segment) -> tuple[int, int, int] | None:
    """The holder's sentence and its first and last token; None for the author."""
    author, starts = holder_starts(layers, voices, segment)
    if author > logsumexp(library(author).concat(list(starts.values()))):
        return None
    number = max(starts, key=lambda n: logsumexp(starts[n]).item())
    start = int(starts[number].argmax())
    return number, start, start + int(voices.edges[number][start : start + _LONGEST_HOLDER, 1].argmax())
