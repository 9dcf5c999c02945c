"""What an engine does: continue token ids, greedily, under a grammar."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from eco_llm.errors import EcoError, ModelError

ALTERNATIVES = 5


@dataclass(frozen=True)
class Request:
    ids: list[int]
    grammar: str | None
    """In GBNF."""
    max_tokens: int
    memory: dict[str, Any] = field(default_factory=dict)
    """Shared by the requests on one window, for an engine to keep its KV cache in."""


@dataclass(frozen=True)
class Reply:
    text: str
    complete: bool
    """False if `max_tokens` or anything else cut it off."""
    tokens: Sequence[tuple[str, float]] = ()
    """Each token and its log-probability, where the engine gives them."""
    alternatives: dict[str, float] = field(default_factory=dict)
    """The log-probabilities of the likeliest first tokens."""


class Engine(Protocol):
    max_length: int
    """The most tokens in a request and its reply together."""
    in_flight: int
    """How many windows to work on at once."""

    def generate(self, requests: Sequence[Request]) -> list[Reply | EcoError]: ...


def require_effect(adapted: Reply | EcoError, base: Reply | EcoError) -> None:
    """vLLM can load an adapter and not apply it. The same request, with and without, tells."""
    if isinstance(adapted, EcoError) or isinstance(base, EcoError):
        raise ModelError(f"The engine cannot run the adapter: {adapted if isinstance(adapted, EcoError) else base}")
    if base.alternatives and all(
        abs(logprob - adapted.alternatives.get(token, 1)) < 1e-3 for token, logprob in base.alternatives.items()
    ):
        raise ModelError("The engine ignores the adapter: its output is the base model's. Does the adapter fit it?")
