"""A document as the joint model reads it: windows of sentences, each headed by the descriptor."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eco_llm.extractors.descriptor import Descriptor
from eco_llm.extractors.joint.features import Lexicon
from eco_llm.models.tokens import Pair, PairTokenizer
from eco_llm.schema import Naming, Segment, Span
from eco_llm.text.windows import pack, split_evenly
from eco_llm.text.words import unit_spans


@dataclass(frozen=True)
class Window:
    """Its pieces are sentences, or parts of a sentence that is longer than a window."""

    pair: Pair
    lengths: list[int]
    """The tokens in each piece."""
    sentences: list[int]
    """The sentence that each piece is from."""

    def masked(self, share: float, mask_id: int, rng: random.Random) -> Window:
        """With about `share` of the text's tokens hidden, and none of the descriptor's."""
        text = range(self.pair.second_at, self.pair.second_at + sum(self.lengths))
        ids = [mask_id if at in text and rng.random() < share else token for at, token in enumerate(self.pair.ids)]
        return replace(self, pair=replace(self.pair, ids=ids))


@dataclass(frozen=True)
class Reading:
    """A text beside a descriptor, ready for the encoder."""

    descriptor: Descriptor
    lexicon: Lexicon
    sentences: Sequence[str]
    windows: list[Window]

    @cached_property
    def mentions(self) -> np.ndarray:
        """`Lexicon.mentions` for each sentence."""
        return np.array(list(map(self.lexicon.mentions, self.sentences)))

    @property
    def tokens(self) -> int:
        return sum(len(window.pair.ids) for window in self.windows)


@dataclass(frozen=True)
class Reader:
    tokenizer: PairTokenizer
    window_tokens: int

    def document(self, sentences: Sequence[str], event: str) -> Reading:
        descriptor = Descriptor.of(event, self.tokenizer)
        return self._reading(descriptor, Lexicon(descriptor), sentences)

    def opinion(self, document: Reading, segment: Segment) -> Reading:
        """One opinion on its own, so that the descriptor's tokens attend to nothing else."""
        return self.excerpt(document, [_text_of(segment, document.sentences)])

    def opinions(self, sentences: Sequence[str], event: str, segments: Sequence[Segment]) -> list[Reading]:
        """Each on its own, where the rest of the document is not to be read."""
        heading = self.document([], event)
        return [self.excerpt(heading, [_text_of(segment, sentences)]) for segment in segments]

    def excerpt(self, document: Reading, sentences: Sequence[str]) -> Reading:
        return self._reading(document.descriptor, document.lexicon, sentences)

    def token_spans(self, sentence: str) -> list[Span]:
        return self.tokenizer.encode_with_offsets(sentence)[1]

    def naming(self, document: Reading, number: int, first_token: int, last_token: int) -> Naming | None:
        """The whole words that these tokens of a sentence touch, without marks at their edges."""
        sentence = document.sentences[number]
        tokens = self.token_spans(sentence)
        start, end = tokens[first_token][0], tokens[last_token][1]
        words = [(a, b) for a, b in unit_spans(sentence) if b > start and sentence[a].isalnum()]
        # Tokens that are only a mark or a space stand for the next word.
        words = [(a, b) for a, b in words if a < end] or words[:1]
        return Naming(number, words[0][0], words[-1][1]) if words else None

    def _reading(self, descriptor: Descriptor, lexicon: Lexicon, sentences: Sequence[str]) -> Reading:
        room = min(self.window_tokens, self.tokenizer.room_beside(descriptor.ids))
        pieces = [
            (number, piece)
            for number, tokens in enumerate(self.tokenizer.encode(sentences))
            for piece in split_evenly(tokens, room)
        ]
        windows = []
        for group in pack([len(piece) for _, piece in pieces], room):
            inside = pieces[group.start : group.stop]
            pair = self.tokenizer.pair(descriptor.ids, [token for _, piece in inside for token in piece])
            windows.append(Window(pair, [len(piece) for _, piece in inside], [number for number, _ in inside]))
        return Reading(descriptor, lexicon, sentences, windows)


def _text_of(segment: Segment, sentences: Sequence[str]) -> str:
    return " ".join(sentences[segment[0] : segment[1] + 1])
