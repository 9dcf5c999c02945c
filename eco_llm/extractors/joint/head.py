"""From token states to scores: a tag and an argument for each sentence, and the text's relevance."""

from collections import Counter
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, gelu, pad
from torchcrf import CRF

from eco_llm.extractors.descriptor import span_table
from eco_llm.extractors.joint.details import DetailsHead, Voices
from eco_llm.extractors.joint.features import COVERAGE_FEATURES, MENTION_FEATURES, SHAPE_FEATURES
from eco_llm.extractors.joint.windows import Reading, Window
from eco_llm.models.batching import regroup

SENTENCE_SIZE, UNIT_SIZE = 192, 128
START, END, WITHIN, WHOLE, SUBEVENT = range(5)
STANCE = slice(5, None)
"""The scores that a sentence gives each unit of the descriptor."""


@dataclass(frozen=True)
class Scores:
    """With a row for each piece of a window or, once gathered, each sentence of a text."""

    vectors: Tensor
    units: Tensor
    relevance: Tensor
    voices: Voices | None

    @classmethod
    def gather(cls, reading: Reading, windows: "list[Scores]") -> "Scores":
        """A sentence is the mean of its pieces. A text is as relevant as its best window."""
        pieces = list(Counter(n for window in reading.windows for n in window.sentences).values())

        def by_sentence(parts: list[Tensor]) -> Tensor:
            rows = torch.cat(parts)
            return (
                rows
                if len(rows) == len(pieces)
                else torch.stack([group.mean(0) for group in torch.split(rows, pieces)])
            )

        voices = None
        if heard := [w.voices for w in windows if w.voices]:
            edges = regroup((scores for each in heard for scores in each.edges), pieces)
            voices = Voices(by_sentence([each.vectors for each in heard]), list(map(torch.cat, edges)))
        relevance = torch.stack([w.relevance for w in windows]).max()
        return cls(
            by_sentence([w.vectors for w in windows]), by_sentence([w.units for w in windows]), relevance, voices
        )


class JointHead(nn.Module):
    def __init__(self, width: int, details: bool) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.1)
        self.sentence = nn.Linear(2 * width + COVERAGE_FEATURES, SENTENCE_SIZE)
        self.query = nn.Linear(width, UNIT_SIZE)
        self.token = nn.Linear(width, UNIT_SIZE)
        self.unit = nn.Linear(2 * UNIT_SIZE, UNIT_SIZE)
        self.clues = nn.Linear(SHAPE_FEATURES + MENTION_FEATURES + COVERAGE_FEATURES, UNIT_SIZE)
        self.match = nn.Linear(UNIT_SIZE, UNIT_SIZE)
        self.neighbours = nn.Conv1d(UNIT_SIZE, UNIT_SIZE, 3, padding=1)
        self.unit_scores = nn.Linear(UNIT_SIZE, 5)
        self.topic = nn.Linear(width, 32)
        self.topic_clues = nn.Linear(COVERAGE_FEATURES, 32)
        self.relevance = nn.Linear(32, 1)
        self.same_argument = nn.Linear(2, SENTENCE_SIZE)
        self.context = nn.LSTM(SENTENCE_SIZE, SENTENCE_SIZE // 2, bidirectional=True)
        self.tags = nn.Linear(2 * SENTENCE_SIZE, 3)
        self.crf = CRF(3)
        self.details = DetailsHead(width, SENTENCE_SIZE) if details else None

    def score_window(self, reading: Reading, window: Window, states: Tensor) -> Scores:
        descriptor, lexicon, pair = reading.descriptor, reading.lexicon, window.pair
        found = {n: lexicon.mentions(reading.sentences[n]) for n in window.sentences}
        mentions = states.new_tensor([found[n] for n in window.sentences])
        coverage = states.new_tensor([lexicon.coverage(found[n]) for n in window.sentences])
        pieces = states[pair.second_at : pair.second_at + sum(window.lengths)].split(window.lengths)
        means = self.dropout(torch.stack([piece.mean(0) for piece in pieces]))
        openings = self.dropout(torch.stack([piece[0] for piece in pieces]))
        vectors = gelu(self.sentence(torch.cat([means, openings, coverage], 1)))

        heading = states[pair.first_at : pair.first_at + len(descriptor.ids)]
        tokens = self.token(self.dropout(heading))
        units = self.unit(torch.cat([tokens[descriptor.first_tokens], tokens[descriptor.last_tokens]], 1))
        queries = self.query(means)[:, None]
        shapes = states.new_tensor(lexicon.shapes).expand(len(pieces), -1, -1)
        clues = self.clues(torch.cat([shapes, mentions, coverage[:, None].expand(-1, len(units), -1)], 2))
        hidden = gelu(units + queries + self.match(units * queries) + 3 * clues)
        hidden = hidden + gelu(self.neighbours(hidden.mT).mT)

        overall = states.new_tensor(lexicon.coverage(mentions.amax(0).tolist()))
        topic = gelu(self.topic(heading.mean(0)) + 6 * self.topic_clues(overall - 0.4))
        scores, voices = self.unit_scores(hidden), None
        if self.details:
            voices = self.details.voices(pieces, means)
            vectors = vectors + self.details.to_tagger(voices.vectors)
            scores = torch.cat([scores, self.details.stances(means, heading[descriptor.first_tokens])], 2)
        return Scores(vectors, scores, self.relevance(topic)[0], voices)

    def emissions(self, scores: Scores) -> Tensor:
        """Tag scores for the CRF. Each sentence is told how like its neighbours' its argument is."""
        edges = scores.units[..., [START, END]].detach().softmax(1).flatten(1)
        alike = cosine_similarity(edges[:-1], edges[1:])
        sentences = self.dropout(scores.vectors) + self.same_argument(
            torch.stack([pad(alike, (1, 0)), pad(alike, (0, 1))], 1)
        )
        context = self.context(sentences[:, None])[0][:, 0]
        emissions: Tensor = self.tags(torch.cat([sentences, context], 1))
        return emissions


def span_scores(units: Tensor) -> Tensor:
    """From one row of unit scores, the log-probability of each span, by first and last unit."""
    running = units[:, WITHIN].cumsum(0)
    table = span_table(units[:, START] - running + units[:, WITHIN], units[:, END] + running)
    table[0, -1] += units[:, WHOLE].mean()
    return table - table.logsumexp((0, 1))


def subevent_score(units: Tensor, cell: tuple[int, int]) -> Tensor:
    """The log-odds that a span is a subevent and not an entity."""
    return units[cell[0] : cell[1] + 1, SUBEVENT].sum()


def stance_scores(units: Tensor, cell: tuple[int, int]) -> Tensor:
    return units[cell[0] : cell[1] + 1, STANCE].mean(0)
