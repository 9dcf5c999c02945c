"""From word vectors to a tree and to events. Each half can be told the other's layer."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu
from torch.nn.utils.rnn import pad_sequence

_ARC_SIZE, _RELATION_SIZE, _EVENT_SIZE, _FARTHEST = 256, 128, 256, 24
_IMPOSSIBLE = -1e4


class TreeHead(nn.Module):
    """Rows are the words of all sentences in turn, each sentence headed by a row for its root."""

    def __init__(self, width: int, relations: int, classes: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.1)
        self.roles = nn.Linear(width, 2 * (_ARC_SIZE + _RELATION_SIZE))
        self.event = nn.Embedding(classes + 1, self.roles.out_features)
        self.biaffine = nn.Linear(_ARC_SIZE, _ARC_SIZE)
        self.distance = nn.Linear(_ARC_SIZE, 2 * _FARTHEST + 1)
        self.relation = nn.Linear(3 * _RELATION_SIZE, relations)
        nn.init.zeros_(self.event.weight)

    def states(self, words: Tensor) -> Tensor:
        states: Tensor = self.roles(self.dropout(words))
        return states

    def arcs(self, states: Tensor, sizes: Sequence[int]) -> Tensor:
        """For each row, the scores of its sentence's rows as its head."""
        dependents, heads = gelu(states[:, : 2 * _ARC_SIZE]).chunk(2, 1)
        queries, keys = (
            pad_sequence(list(rows.split(list(sizes))), True) for rows in (self.biaffine(dependents), heads)
        )
        places = torch.arange(max(sizes), device=states.device)
        real = places < places.new_tensor(sizes)[:, None]
        sentence, place = real.nonzero().T
        offsets = (places - place[:, None]).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
        scores: Tensor = (queries @ keys.mT)[real] / 4 + self.distance(dependents).gather(1, offsets)
        return scores.masked_fill(~real[sentence], _IMPOSSIBLE)

    def relations(self, states: Tensor, head_rows: Tensor) -> Tensor:
        dependents, heads = gelu(states[:, 2 * _ARC_SIZE :]).chunk(2, 1)
        heads = heads[head_rows]
        scores: Tensor = self.relation(torch.cat([dependents, heads, dependents * heads], 1))
        return scores


class EventHead(nn.Module):
    def __init__(self, width: int, relations: int, sizes: Mapping[str, int]) -> None:
        super().__init__()
        self.sizes = sizes
        self.dropout = nn.Dropout(0.1)
        self.word = nn.Linear(width, _EVENT_SIZE)
        self.as_dependent = nn.Embedding(relations, _EVENT_SIZE)
        self.as_head = nn.Embedding(relations, _EVENT_SIZE)
        self.governor = nn.Linear(_EVENT_SIZE, _EVENT_SIZE, bias=False)
        self.labels = nn.Linear(_EVENT_SIZE, sum(sizes.values()))
        for part in (self.as_dependent, self.as_head, self.governor):
            nn.init.zeros_(part.weight)

    def states(self, words: Tensor) -> Tensor:
        states: Tensor = self.word(self.dropout(words))
        return states

    def with_tree(self, states: Tensor, head_rows: Tensor, relations: Tensor) -> Tensor:
        """A word is told its relation, its head, and the relations of its dependents."""
        told: Tensor = states + self.as_dependent(relations) + self.governor(gelu(states)[head_rows])
        return told.index_add(0, head_rows, self.as_head(relations))

    def scores(self, states: Tensor) -> dict[str, Tensor]:
        return dict(zip(self.sizes, self.labels(gelu(states)).split(list(self.sizes.values()), 1), strict=True))
