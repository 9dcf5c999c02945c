"""An argument as a model writes it: the grammar that allows only true ones, and the way back to a span."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from eco_llm.errors import ExtractionError
from eco_llm.extractors.protocols import Target
from eco_llm.schema import Span
from eco_llm.text.words import covering, locate, strip_span, unit_spans

WHOLE = "*"
_CONTROL = re.compile(r"[\s\x00-\x1f\x7f]")


class MalformedReply(ExtractionError):
    """Worth asking again."""


@dataclass(frozen=True)
class Arguments:
    event: str
    candidates: Sequence[Span] | None = None

    @cached_property
    def _flat(self) -> str:
        """On one line, with every offset kept."""
        return _CONTROL.sub(" ", self.event)

    @property
    def descriptor(self) -> str:
        return self._flat.strip()

    def write(self, span: Span) -> str:
        """Widened to whole units, as the grammar would."""
        if self.candidates is None:
            units = unit_spans(self._flat)
            first, last = covering(units, span)
            span = units[first][0], units[last][1]
        text = self._flat[span[0] : span[1]]
        return WHOLE if text == self.descriptor else text

    @cached_property
    def rules(self) -> str:
        """GBNF for `argument`. Each unit may be followed by the next, so the size is linear."""
        if self.candidates:
            return f"argument ::= {' | '.join(literal(self.write(span)) for span in self.candidates)}\n"
        units = unit_spans(self._flat)
        rules = [f"argument ::= {literal(WHOLE)} | {' | '.join(f'unit{i}' for i in range(len(units)))}"]
        for i, (start, end) in enumerate(units):
            gap = self._flat[end : units[i + 1][0]] if i + 1 < len(units) else None
            onward = "" if gap is None else f" ({literal(gap) if gap else ''} unit{i + 1})?"
            rules.append(f"unit{i} ::= {literal(self._flat[start:end])}{onward}")
        return "\n".join(rules) + "\n"

    def read(self, text: str) -> Target:
        """Whatever was asked for, the engine may not have enforced it."""
        text = text.strip()
        if self.candidates:
            span = next((s for s in self.candidates if text in (self.write(s), self._flat[s[0] : s[1]])), None)
        else:
            span = strip_span(self._flat, (0, len(self._flat))) if text == WHOLE else locate(self._flat, text)
        if span is None:
            raise MalformedReply(
                f"The model gave the argument {text[:80]!r}, which is not an allowed part of the event."
            )
        return Target(span)


def literal(text: str) -> str:
    """`text` as a GBNF string, in which nothing is syntax."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
