"""From token states to scores: a tag and an argument for each sentence, and the text's relevance.

`layers` is a `JointLayers` in training, and its frozen form in mining.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from eco_llm.extractors.descriptor import Descriptor, span_table
from eco_llm.extractors.joint.details import Voices, hear_voices, unit_stances
from eco_llm.extractors.joint.windows import Reading, Window
from eco_llm.extractors.protocols import Target
from eco_llm.models.arrays import Array, detached, gelu, library, like, logsumexp, softmax, split
from eco_llm.models.batching import regroup
from eco_llm.models.tokens import PairReader
from eco_llm.schema import Span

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


def score_opinions(
    layers: Any, encoder: PairReader, opinions: Sequence[Reading], convert: Callable[[Array], Array] = lambda x: x
) -> list[Array]:
    """A row of unit scores for each opinion, read on its own. `layers` need only be `ArgumentLayers`."""
    windows = [(opinion, window) for opinion in opinions for window in opinion.windows]

    def score(index: int, states: Array) -> Array:
        heading, _, means = _split_window(layers, *windows[index], convert(states))
        return _score_units(layers, *windows[index], heading, means)

    scores = encoder.read([window.pair for _, window in windows], score)
    return [library(rows[0]).concat(rows).mean(0) for rows in regroup(scores, (len(o.windows) for o in opinions))]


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


def best_target(units: Array, descriptor: Descriptor, candidates: Sequence[Span] | None) -> Target:
    span = descriptor.best_span(span_scores(units), candidates)
    return Target(span, "subevent" if subevent_score(units, descriptor.cell(span)) > 0 else "entity")


def stance_scores(units: Array, cell: tuple[int, int]) -> Array:
    return units[cell[0] : cell[1] + 1, STANCE].mean(0)


def _score_window(layers: Any, reading: Reading, window: Window, states: Array) -> Scores:
    xp, found = library(states), reading.mentions[window.sentences]
    heading, pieces, means = _split_window(layers, reading, window, states)
    openings = layers.dropout(xp.stack([piece[0] for piece in pieces]))
    vectors = gelu(layers.sentence(xp.concat([means, openings, like(states, reading.lexicon.coverage(found))], 1)))
    scores, voices = _score_units(layers, reading, window, heading, means), None

    overall = like(states, reading.lexicon.coverage(found.any(0)))
    topic = gelu(layers.topic(heading.mean(0)) + 6 * layers.topic_clues(overall - 0.4))
    if layers.details:
        voices = hear_voices(layers.details, pieces, means)
        vectors = vectors + layers.details.to_tagger(voices.vectors)
        scores = xp.concat([scores, unit_stances(layers.details, means, heading[reading.descriptor.first_tokens])], 2)
    return Scores(vectors, scores, layers.relevance(topic)[0], voices)


def _split_window(layers: Any, reading: Reading, window: Window, states: Array) -> tuple[Array, Sequence[Array], Array]:
    """The descriptor's token states, each piece's, and each piece's mean."""
    pair = window.pair
    pieces = split(states[pair.second_at : pair.second_at + sum(window.lengths)], window.lengths)
    means = layers.dropout(library(states).stack([piece.mean(0) for piece in pieces]))
    return states[pair.first_at : pair.first_at + len(reading.descriptor.ids)], pieces, means


def _score_units(layers: Any, reading: Reading, window: Window, heading: Array, means: Array) -> Array:
    xp, descriptor, lexicon = library(means), reading.descriptor, reading.lexicon
    found = reading.mentions[window.sentences]
    tokens = layers.token(layers.dropout(heading))
    units = layers.unit(xp.concat([tokens[descriptor.first_tokens], tokens[descriptor.last_tokens]], 1))
    queries = layers.query(means)[:, None]
    parts = like(means, lexicon.shapes), like(means, found), like(means, lexicon.coverage(found))[:, None]
    clues = layers.clues(xp.concat([xp.broadcast_to(x, (len(means), len(units), x.shape[-1])) for x in parts], 2))
    hidden = gelu(units + queries + layers.match(units * queries) + 3 * clues)
    return layers.unit_scores(hidden + gelu(layers.neighbours(hidden.mT).mT))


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
