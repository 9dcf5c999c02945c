"""Token ids for pairs of texts, with any Hugging Face encoder's special tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from tokenizers import Tokenizer

from eco_llm.errors import InputError
from eco_llm.schema import Span

_LEAST_ROOM = 16


@dataclass(frozen=True)
class Pair:
    """One encoder input, and the positions at which its two texts begin."""

    ids: list[int]
    types: list[int]
    first_at: int
    second_at: int


class PairTokenizer:
    """Joins texts that were tokenised apart, so that each is tokenised once and none is cut."""

    def __init__(self, tokenizer: Tokenizer, max_length: int, pad_id: int, unknown_id: int) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # "[SEP]" in an article is text
        self.backend, self.max_length, self.pad_id, self.unknown_id = tokenizer, max_length, pad_id, unknown_id
        sample = tokenizer.encode("a", "a")
        first, second = ([i for i, s in enumerate(sample.sequence_ids) if s == side] for side in (0, 1))
        self._before = sample.ids[: first[0]]
        self._between = sample.ids[first[-1] + 1 : second[0]]
        self._after = sample.ids[second[-1] + 1 :]
        self._types = sample.type_ids[first[0]], sample.type_ids[second[0]]
        self._capacity = max_length - len(self._before + self._between + self._after)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """At least one token for each text."""
        encodings = self.backend.encode_batch_fast(list(texts), add_special_tokens=False)
        return [encoding.ids or [self.unknown_id] for encoding in encodings]

    def encode_with_offsets(self, text: str) -> tuple[list[int], list[Span]]:
        encoding = self.backend.encode(text, add_special_tokens=False)
        return encoding.ids or [self.unknown_id], encoding.offsets or [(0, len(text))]

    def room_beside(self, descriptor: Sequence[int]) -> int:
        """How many tokens fit in one input together with `descriptor`."""
        room = self._capacity - len(descriptor)
        if room < _LEAST_ROOM:
            raise InputError(
                f"The event takes {len(descriptor)} tokens, and this model allows "
                f"{self._capacity - _LEAST_ROOM}. Shorten it."
            )
        return room

    def pair(self, first: list[int], second: list[int]) -> Pair:
        head, tail = self._before + first + self._between, second + self._after
        types = [self._types[0]] * len(head) + [self._types[1]] * len(tail)
        return Pair(head + tail, types, len(self._before), len(head))

    def alone(self, text: list[int]) -> Pair:
        ids = self._before + text + self._after
        return Pair(ids, [self._types[0]] * len(ids), len(self._before), len(ids))


class PairReader(Protocol):
    """An encoder, in torch or as a graph."""

    tokenizer: PairTokenizer
    width: int
    device: Any

    def read[T](self, pairs: Sequence[Pair], keep: Callable[[int, Any], T]) -> list[T]:
        """`keep(index, token states)` for each pair, in order.

        Only what `keep` returns outlives a batch, which bounds memory on long documents.
        """
