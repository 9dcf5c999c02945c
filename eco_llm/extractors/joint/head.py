"""From token states to scores: a tag and an argument for each sentence, and the text's relevance.

`layers` is a `JointLayers` in training, and its frozen form in mining.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from eco_llm.extractors.descriptor import span_table
from eco_llm.extractors.joint.details import Voices, hear_voices, unit_stances
from eco_llm.extractors.joint.windows import Reading, Window
from eco_llm.models.arrays import Array, detached, gelu, library, like, logsumexp, softmax, split
from eco_llm.models.batching import regroup
from eco_llm.models.tokens import PairReader

START, END, WITHIN, WHOLE, SUBEVENT = range(5)
STANCE = slice(5, None)
"""The scores that a sentence gives each unit of the descriptor."""


@dataclass(frozen=True)
class Scores:
    """With a row for each piece of a window or, once gathered, each sentence of a text."""

    vectors: Array
    units: Array
    relevance: Array
    voices: Voices | None


def score_texts(
    layers: Any, encoder: PairReader, readings: Sequence[Reading], convert: Callable[[Array], Array] = lambda x: x
) -> list[Scores]:
    """`convert` turns the encoder's token states into the kind of array that `layers` take."""
    windows = [(reading, window) for reading in readings for window in reading.windows]
    scores = encoder.read(
        [window.pair for _, window in windows], lambda i, states: _score_window(layers, *windows[i], convert(states))
    )
    return list(map(_gather, readings, regroup(scores, (len(reading.windows) for reading in readings)), strict=True))


def emissions(layers: Any, scores: Scores) -> Array:
    """Tag scores for the CRF. Each sentence is told how like its neighbours' its argument is."""
    xp = library(scores.units)
    edges = softmax(detached(scores.units[..., [START, END]]), 1).reshape(len(scores.units), -1)
    edges = edges / xp.sqrt((edges * edges).sum(1))[:, None]
    alike, end = (edges[:-1] * edges[1:]).sum(1), like(edges, [0])
    neighbours = xp.stack([xp.concat([end, alike]), xp.concat([alike, end])], 1)
    sentences = layers.dropout(scores.vectors) + layers.same_argument(neighbours)
    return layers.tags(xp.concat([sentences, layers.context(sentences)[0]], 1))


def span_scores(units: Array) -> Array:
    """From a row of unit scores, or from each row, the log-probability of each span, by first and last unit."""
    running = units[..., WITHIN].cumsum(-1)
    table = span_table(units[..., START] - running + units[..., WITHIN], units[..., END] + running)
    table[..., 0, -1] += units[..., WHOLE].mean(-1)
    return table - logsumexp(table, (-2, -1))


def subevent_score(units: Array, cell: tuple[int, int]) -> Array:
    """The log-odds that a span is a subevent and not an entity."""
    return units[cell[0] : cell[1] + 1, SUBEVENT].sum()


def stance_scores(units: Array, cell: tuple[int, int]) -> Array:
    return units[cell[0] : cell[1] + 1, STANCE].mean(0)


def _score_window(layers: Any, reading: Reading, window: Window, states: Array) -> Scores:
    xp, descriptor, lexicon, pair = library(states), reading.descriptor, reading.lexicon, window.pair
    found = reading.mentions[window.sentences]
    mentions, coverage = like(states, found), like(states, lexicon.coverage(found))
    pieces = split(states[pair.second_at : pair.second_at + sum(window.lengths)], window.lengths)
    means = layers.dropout(xp.stack([piece.mean(0) for piece in pieces]))
    openings = layers.dropout(xp.stack([piece[0] for piece in pieces]))
    vectors = gelu(layers.sentence(xp.concat([means, openings, coverage], 1)))

    heading = states[pair.first_at : pair.first_at + len(descriptor.ids)]
    tokens = layers.token(layers.dropout(heading))
    units = layers.unit(xp.concat([tokens[descriptor.first_tokens], tokens[descriptor.last_tokens]], 1))
    queries = layers.query(means)[:, None]
    parts = like(states, lexicon.shapes), mentions, coverage[:, None]
    clues = layers.clues(xp.concat([xp.broadcast_to(x, (len(pieces), len(units), x.shape[-1])) for x in parts], 2))
    hidden = gelu(units + queries + layers.match(units * queries) + 3 * clues)
    hidden = hidden + gelu(layers.neighbours(hidden.mT).mT)

    overall = like(states, lexicon.coverage(found.any(0)))
    topic = gelu(layers.topic(heading.mean(0)) + 6 * layers.topic_clues(overall - 0.4))
    scores, voices = layers.unit_scores(hidden), None
    if layers.details:
        voices = hear_voices(layers.details, pieces, means)
        vectors = vectors + layers.details.to_tagger(voices.vectors)
        scores = xp.concat([scores, unit_stances(layers.details, means, heading[descriptor.first_tokens])], 2)
    return Scores(vectors, scores, layers.relevance(topic)[0], voices)


def _gather(reading: Reading, windows: list[Scores]) -> Scores:
    """A sentence is the mean of its pieces. A text is as relevant as its best window."""
    xp = library(windows[0].vectors)
    pieces = list(Counter(n for window in reading.windows for n in window.sentences).values())

    def by_sentence(parts: list[Array]) -> Array:
        rows = xp.concat(parts)
        return rows if len(rows) == len(pieces) else xp.stack([group.mean(0) for group in split(rows, pieces)])

    voices = None
    if heard := [w.voices for w in windows if w.voices]:
        edges = regroup((scores for each in heard for scores in each.edges), pieces)
        voices = Voices(by_sentence([each.vectors for each in heard]), list(map(xp.concat, edges)))
    relevance = xp.stack([w.relevance for w in windows]).max()
    return Scores(by_sentence([w.vectors for w in windows]), by_sentence([w.units for w in windows]), relevance, voices)
