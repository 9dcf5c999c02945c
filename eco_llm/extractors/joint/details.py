"""An opinion's type, holder and stance, from the same token states as its segment and argument."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from eco_llm.schema import OpinionType, Segment, Stance

TYPES: tuple[OpinionType, ...] = get_args(OpinionType)
STANCES: tuple[Stance, ...] = get_args(Stance)
VOICE_SIZE = 128
HOLDER_REACH = 8
"""How many sentences before its opinion a holder may be named."""

_LONGEST_HOLDER = 16


@dataclass(frozen=True)
class Voices:
    """Who speaks in a text: a vector for each sentence, and each token's scores as a holder's first and last."""

    vectors: Tensor
    edges: Sequence[Tensor]


class DetailsHead(nn.Module):
    def __init__(self, width: int, sentence_size: int) -> None:
        super().__init__()
        self.edges = nn.Sequential(nn.Linear(width, 64), nn.GELU(), nn.Linear(64, 2))
        self.voice = nn.Linear(2 * width, VOICE_SIZE)
        self.distance = nn.Embedding(HOLDER_REACH + 2, VOICE_SIZE)
        self.link = nn.Sequential(nn.Linear(3 * VOICE_SIZE, VOICE_SIZE), nn.GELU(), nn.Linear(VOICE_SIZE, 1))
        self.author = nn.Linear(VOICE_SIZE, 1)
        self.type_scores = nn.Linear(VOICE_SIZE, len(TYPES))
        self.feeling = nn.Linear(width, VOICE_SIZE)
        self.towards = nn.Linear(width, VOICE_SIZE)
        self.stance = nn.Linear(VOICE_SIZE, len(STANCES))
        # A change of speaker suggests a boundary. From zero, this leaves a trained tagger as it was.
        self.to_tagger = nn.Linear(VOICE_SIZE, sentence_size, bias=False)
        nn.init.zeros_(self.to_tagger.weight)

    def voices(self, pieces: Sequence[Tensor], means: Tensor) -> Voices:
        edges = self.edges(torch.cat(list(pieces))).split([len(piece) for piece in pieces])
        named = torch.stack([scores[:, 0].softmax(0) @ piece for scores, piece in zip(edges, pieces, strict=True)])
        return Voices(gelu(self.voice(torch.cat([means, named], 1))), edges)

    def stances(self, means: Tensor, units: Tensor) -> Tensor:
        """Each sentence's scores towards each unit of the descriptor."""
        scores: Tensor = self.stance(gelu(self.feeling(means)[:, None] + self.towards(units)))
        return scores

    def types(self, voices: Voices, segment: Segment) -> Tensor:
        scores: Tensor = self.type_scores(voices.vectors[segment[0] : segment[1] + 1].mean(0))
        return scores

    def holder_starts(self, voices: Voices, segment: Segment) -> tuple[Tensor, dict[int, Tensor]]:
        """Scores that compete: the author's own voice, and by sentence each token as the holder's first."""
        first, last = segment
        numbers = range(max(0, first - HOLDER_REACH), last + 1)
        keys = voices.vectors[numbers.start : numbers.stop]
        query = voices.vectors[first].expand_as(keys)
        distances = self.distance(torch.tensor([max(0, first - n + 1) for n in numbers], device=keys.device))
        links = self.link(torch.cat([query + distances, keys, query * keys], 1)).unbind()
        return self.author(query[0]), {n: voices.edges[n][:, 0] + link for n, link in zip(numbers, links, strict=True)}

    def holder(self, voices: Voices, segment: Segment) -> tuple[int, int, int] | None:
        """The holder's sentence and its first and last token; None for the author."""
        author, starts = self.holder_starts(voices, segment)
        if author > torch.cat(list(starts.values())).logsumexp(0):
            return None
        number = max(starts, key=lambda n: float(starts[n].logsumexp(0)))
        start = int(starts[number].argmax())
        return number, start, start + int(voices.edges[number][start : start + _LONGEST_HOLDER, 1].argmax())
