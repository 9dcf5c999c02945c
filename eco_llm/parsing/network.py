"""One encoder with a biaffine parser and event heads, trained on corpora that each lack some layer."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from eco_llm.errors import InputError
from eco_llm.extractors.network import Example, Network
from eco_llm.extractors.protocols import Settings
from eco_llm.models.batching import regroup
from eco_llm.models.manifest import Manifest
from eco_llm.models.tokens import Pair, PairReader
from eco_llm.parsing.head import EventHead, TreeHead
from eco_llm.parsing.labels import COLUMNS, known_values
from eco_llm.parsing.schema import NO_ATTRIBUTES, UNKNOWN, Sentence, Token
from eco_llm.parsing.trees import best_tree
from eco_llm.text.cleaning import encodable
from eco_llm.text.windows import pack

_UNLABELLED, _HEAD = -100, "head"
_WEIGHTS = {_HEAD: 1, "deprel": 1, "extent": 1.5, "class": 1}
_OTHER_WEIGHT = 0.4
_LONGEST_WORD = 12
"""In tokens. A word is represented by its first and last, so the middle of a longer one is skipped."""


class ParserSettings(Settings):
    labels: dict[str, list[str]] = Field(default_factory=dict)
    """Each column's values. Training takes them from the data."""


@dataclass(frozen=True)
class Encoded:
    windows: list[Pair]
    firsts: list[int]
    """Where the root and each word begin in the windows' tokens."""
    lasts: list[int]
    columns: Tensor
    """A row for the root and for each word: its head and its value in each of `COLUMNS`."""
    gold: tuple[bool, bool]
    """Whether its tree and its events are to be learnt from, and not just read."""


class Parser(Network[Encoded]):
    settings_class = ParserSettings

    def __init__(self, encoder: PairReader, manifest: Manifest) -> None:
        super().__init__(encoder, manifest)
        self.labels: dict[str, list[str]] = self.settings.labels
        sizes = {name: len(self.labels[name]) for name in COLUMNS}
        relations = sizes.pop("deprel")
        self.head: Any = nn.ModuleDict(
            {
                "tree": TreeHead(encoder.width, relations, sizes["class"]),
                "event": EventHead(encoder.width, relations, sizes),
            }
        )

    def examples(self, documents: Sequence[Any], rng: random.Random) -> list[Example[Encoded]]:
        encoded = self._encode(documents, strict=True)
        return [Example(each, sum(len(window.ids) for window in each.windows)) for each in encoded]

    def forward(self, batch: Sequence[Encoded]) -> Tensor:
        """Each half learns alone, and when told the other layer: the file's, or else the other half's guess."""
        words, sizes, roots, known = self._read(batch)
        tree, event = self.head["tree"], self.head["event"]
        gold = roots.new_tensor([each.gold for each in batch]).repeat_interleave(roots.new_tensor(sizes), 0).bool()
        wanted = {
            name: values.where(
                gold[:, 0 if name in (_HEAD, "deprel") else 1] | (name in ("upos", "vform")), _UNLABELLED
            )
            for name, values in known.items()
        }
        tree_states, event_states = tree.states(words), event.states(words)
        arcs = tree.arcs(tree_states, sizes)
        head_rows = roots + _or_else(known[_HEAD], arcs.argmax(1))
        alone = {_HEAD: arcs, "deprel": tree.relations(tree_states, head_rows)} | event.scores(event_states)
        tree_states = tree_states + tree.event(_event_codes(known, alone))
        told = {_HEAD: tree.arcs(tree_states, sizes), "deprel": tree.relations(tree_states, head_rows)}
        relations = _or_else(known["deprel"], alone["deprel"].argmax(1))
        told |= event.scores(event.with_tree(event_states, head_rows, relations))
        losses = [
            _WEIGHTS.get(name, _OTHER_WEIGHT) * cross_entropy(scores, wanted[name], reduction="sum")
            for name, scores in (*alone.items(), *told.items())
        ]
        return torch.stack(losses).sum() / 2

    @torch.inference_mode()
    def analyse(self, sentences: Sequence[Sentence], together: bool = True) -> list[Sentence]:
        """Both layers, anew. With `together`, each half is told the other layer: a sentence's own, or a guess."""
        words, sizes, roots, known = self._read(self._encode(sentences, strict=False))
        tree, event = self.head["tree"], self.head["event"]
        tree_states, event_states = tree.states(words), event.states(words)
        scores = event.scores(event_states)
        if together:
            tree_states = tree_states + tree.event(_event_codes(known, scores))
        arcs = tree.arcs(tree_states, sizes).log_softmax(1).cpu().split(sizes)
        heads = roots.new_tensor([head for rows in arcs for head in (0, *best_tree(rows[:, : len(rows)].numpy()))])
        # The first relation is the root's, and no other word's.
        relations = (tree.relations(tree_states, roots + heads)[:, 1:].argmax(1) + 1).where(heads > 0, 0)
        if together:
            given = roots + _or_else(known[_HEAD], heads), _or_else(known["deprel"], relations)
            scores = event.scores(event.with_tree(event_states, *given))
        chosen = {"deprel": relations} | {name: values.argmax(1) for name, values in scores.items()}
        columns = ([self.labels[name][i] for i in chosen[name].tolist()] for name in COLUMNS)
        rows = regroup(zip(heads.tolist(), *columns, strict=True), sizes)
        return [_annotated(sentence, values[1:]) for sentence, values in zip(sentences, rows, strict=True)]

    def _encode(self, sentences: Sequence[Sentence], *, strict: bool) -> list[Encoded]:
        """Each distinct word is tokenised once."""
        forms, half = list({token.form for sentence in sentences for token in sentence.tokens}), _LONGEST_WORD // 2
        whole = zip(forms, self.backbone.tokenizer.encode(list(map(encodable, forms))), strict=True)
        kept = {form: ids if len(ids) <= _LONGEST_WORD else ids[:half] + ids[-half:] for form, ids in whole}
        return [self._encode_one(each, [kept[token.form] for token in each.tokens], strict) for each in sentences]

    def _encode_one(self, sentence: Sentence, words: list[list[int]], strict: bool) -> Encoded:
        tokenizer = self.backbone.tokenizer
        windows: list[Pair] = []
        firsts, lasts = [0], [0]
        for group in pack(list(map(len, words)), tokenizer.room_beside([])):
            window = tokenizer.alone(list(chain(*words[group.start : group.stop])))
            offset = sum(len(earlier.ids) for earlier in windows) + window.first_at
            edges = list(accumulate((len(words[i]) for i in group), initial=offset))
            firsts += edges[:-1]
            lasts += [edge - 1 for edge in edges[1:]]
            windows.append(window)
        rows = np.full((len(firsts), 1 + len(COLUMNS)), _UNLABELLED)
        rows[1:, 0] = [_UNLABELLED if token.head is None else token.head for token in sentence.tokens]
        for row, values in enumerate(known_values(sentence), 1):
            for name, value in values.items():
                rows[row, 1 + COLUMNS.index(name)] = self._number(name, value, strict)
        gold = sentence.is_gold("trees"), sentence.is_gold("events")
        return Encoded(windows, firsts, lasts, torch.from_numpy(rows), gold)

    def _number(self, column: str, value: str, strict: bool) -> int:
        if value in self.labels[column]:
            return self.labels[column].index(value)
        if strict:
            raise InputError(f"The model has no {column} {value!r}. Train a new one, without start_from.")
        return _UNLABELLED

    def _read(self, batch: Sequence[Encoded]) -> tuple[Tensor, list[int], Tensor, dict[str, Tensor]]:
        """The rows' vectors, the rows in each sentence, the row of each row's root, and what is known of them."""
        states = self.backbone.read([window for each in batch for window in each.windows], lambda _, states: states)
        starts = [0, *accumulate(sum(len(window.ids) for window in each.windows) for each in batch)]
        firsts = [start + at for each, start in zip(batch, starts, strict=False) for at in each.firsts]
        lasts = [start + at for each, start in zip(batch, starts, strict=False) for at in each.lasts]
        tokens, sizes = torch.cat(states), [len(each.firsts) for each in batch]
        columns = torch.cat([each.columns for each in batch]).to(tokens.device)
        counts = columns.new_tensor(sizes)
        roots = (counts.cumsum(0) - counts).repeat_interleave(counts)
        return (tokens[firsts] + tokens[lasts]) / 2, sizes, roots, dict(zip((_HEAD, *COLUMNS), columns.T, strict=True))


def _or_else(known: Tensor, guess: Tensor) -> Tensor:
    return known.where(known != _UNLABELLED, guess)


def _event_codes(known: dict[str, Tensor], scores: dict[str, Tensor]) -> Tensor:
    """0 outside events, and otherwise 1 more than the class."""
    extents, classes = (_or_else(known[name], scores[name].argmax(1)) for name in ("extent", "class"))
    return (classes + 1) * (extents > 0)


def _annotated(sentence: Sentence, rows: list[tuple[Any, ...]]) -> Sentence:
    tokens: list[Token] = []
    for token, (head, deprel, upos, extent, *attributes) in zip(sentence.tokens, rows, strict=True):
        values = NO_ATTRIBUTES if extent == "O" else tuple(attributes)
        if extent == "I" and tokens and tokens[-1].extent != "O":
            values = tokens[-1].attributes
        elif extent == "I":
            extent = "B"
        upos = upos if token.upos == UNKNOWN else token.upos
        tokens.append(replace(token, head=head, deprel=deprel, upos=upos, extent=extent, attributes=values))
    return replace(sentence, tokens=tuple(tokens))
