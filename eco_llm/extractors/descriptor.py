"""An event descriptor as models see it: tokens, and the units that bound arguments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eco_llm.models.arrays import Array, like
from eco_llm.models.tokens import PairTokenizer
from eco_llm.schema import Span
from eco_llm.text.words import covering, unit_spans


@dataclass(frozen=True)
class Descriptor:
    text: str
    ids: list[int]
    units: list[Span]
    first_tokens: list[int]
    """For each unit, the token that holds its first character."""
    last_tokens: list[int]

    @classmethod
    def of(cls, event: str, tokenizer: PairTokenizer) -> Descriptor:
        # Some tokenizers spend tokens on outer whitespace.
        indent = len(event) - len(event.lstrip())
        ids, offsets = tokenizer.encode_with_offsets(event.strip())
        units = unit_spans(event)

        def token_at(character: int) -> int:
            return max((i for i, (start, _) in enumerate(offsets) if start + indent <= character), default=0)

        return cls(event, ids, units, [token_at(s) for s, _ in units], [token_at(e - 1) for _, e in units])

    def cell(self, span: Span) -> tuple[int, int]:
        """Where `span` stands in a table of scores by first and last unit."""
        return covering(self.units, span)

    def best_span(self, scores: Array, candidates: Sequence[Span] | None) -> Span:
        """The span with the best score in such a table."""
        if candidates:
            return max(candidates, key=lambda span: float(scores[self.cell(span)]))
        first, last = divmod(int(scores.argmax()), len(self.units))
        return self.units[first][0], self.units[last][1]


def span_table(starts: Array, ends: Array) -> Array:
    """Start plus end scores by first and last unit; a span that ends before it starts is impossible."""
    units = starts.shape[-1]
    return starts[..., :, None] + ends[..., None, :] + like(starts, np.tril(np.full((units, units), -np.inf), -1))
