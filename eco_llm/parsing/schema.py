"""Words with their place in a dependency tree and in an event. Any layer may be missing."""

from dataclasses import dataclass, replace
from typing import Literal

from eco_llm.schema import Span

UNKNOWN = "_"
ATTRIBUTES = ("class", "tense", "aspect", "vform", "mood", "polarity")
NO_ATTRIBUTES = (UNKNOWN,) * len(ATTRIBUTES)
SILVER = "# silver"
"""The comment that names the layers which a model filled in."""

Layer = Literal["trees", "events"]


@dataclass(frozen=True, slots=True)
class Token:
    form: str
    head: int | None = None
    """A token's position from 1; 0 is the root."""
    deprel: str = UNKNOWN
    extent: str = UNKNOWN
    """Starts with B on an event's first token, I on its others, and O outside."""
    attributes: tuple[str, ...] = NO_ATTRIBUTES
    lemma: str = UNKNOWN
    upos: str = UNKNOWN
    xpos: str = UNKNOWN
    feats: str = UNKNOWN
    deps: str = UNKNOWN
    misc: str = UNKNOWN
    span: Span | None = None
    """In raw text, its characters. The words of a contraction share them."""

    @property
    def event(self) -> dict[str, str | None] | None:
        """The attributes of the event that this token is in."""
        if self.extent[0] not in "BI":
            return None
        return {
            name: None if value == UNKNOWN else value for name, value in zip(ATTRIBUTES, self.attributes, strict=True)
        }

    def has(self, layer: Layer) -> bool:
        return self.head is not None if layer == "trees" else self.extent != UNKNOWN

    def with_attribute(self, name: str, value: str) -> Token:
        at = ATTRIBUTES.index(name)
        return replace(self, attributes=(*self.attributes[:at], value, *self.attributes[at + 1 :]))


@dataclass(frozen=True)
class Sentence:
    tokens: tuple[Token, ...]
    other_lines: tuple[tuple[int, str], ...] = ()
    """Comments, multiword tokens and empty nodes, each with the number of tokens before it."""

    def comment(self, name: str) -> str | None:
        """The value in a line "# name = value"."""
        pairs = (line[1:].partition("=") for _, line in self.other_lines if line.startswith("#"))
        return next((value.strip() for key, _, value in pairs if key.strip() == name), None)

    def has(self, layer: Layer) -> bool:
        return all(token.has(layer) for token in self.tokens)

    def is_gold(self, layer: Layer) -> bool:
        return self.has(layer) and layer not in (self.comment("silver") or "").split()

    def bare(self) -> Sentence:
        """Without its tree and events."""
        tokens = tuple(
            replace(token, head=None, deprel=UNKNOWN, deps=UNKNOWN, extent=UNKNOWN, attributes=NO_ATTRIBUTES)
            for token in self.tokens
        )
        return Sentence(tokens, tuple(line for line in self.other_lines if not line[1].startswith(SILVER)))

    def events(self) -> list[range]:
        """Each event's tokens, counted from 0. An I that follows no event begins one."""
        found: list[range] = []
        for i, token in enumerate(self.tokens):
            if token.extent[0] == "I" and found and found[-1].stop == i:
                found[-1] = range(found[-1].start, i + 1)
            elif token.extent[0] in "BI":
                found.append(range(i, i + 1))
        return found
