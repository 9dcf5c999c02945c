"""An answer format is a dialogue on one window: it yields requests and is sent their replies."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from eco_llm.errors import EcoError, ExtractionError
from eco_llm.extractors.generative.arguments import Arguments, MalformedReply
from eco_llm.extractors.generative.engines.protocol import Engine, Reply, Request
from eco_llm.extractors.generative.prompts import Prompt
from eco_llm.extractors.generative.tokens import ChatTokenizer
from eco_llm.extractors.generative.windows import Window, cut
from eco_llm.extractors.protocols import Prediction, Target
from eco_llm.schema import Label

type Dialogue[T] = Generator[Request, Reply, T]
Transcript = list[tuple[list[int], bool]]
"""Runs of tokens, each with whether the model is taught to write it."""

ATTEMPTS = 3


@dataclass(frozen=True)
class AnswerFormat:
    default_prompt: ClassVar[str]

    tokenizer: ChatTokenizer
    prompt: Prompt
    window_tokens: int

    def windows(self, sentences: Iterable[str], arguments: Arguments, max_length: int) -> list[Window]:
        """Each fits `max_length` with the prompt and the longest answer that it allows."""
        heading = len(self.tokenizer.turn(self.prompt.render(arguments.descriptor, [])))
        answer = self.longest_answer(arguments)
        # Answers are seldom long, so they count against the model's length but not the window's.
        windows = cut(list(sentences), self.line_tokens, self.window_tokens)
        if all(sum(self.line_tokens(line) + answer for line in w.lines) <= max_length - heading for w in windows):
            return windows
        return cut(
            list(sentences),
            lambda line: self.line_tokens(line) + answer,
            min(max_length - heading, 2 * self.window_tokens),
        )

    def longest_answer(self, arguments: Arguments) -> int:
        """For one line, in tokens. A span may be tokenised less well than the descriptor."""
        return self.tokenizer.count(arguments.descriptor) * 5 // 4 + 12

    def line_tokens(self, line: str) -> int:
        return self.tokenizer.count(line) + 6

    def mine(self, window: Window, arguments: Arguments, threshold: float) -> Dialogue[list[Prediction]]:
        """The opinions in `window`, counted in its lines."""
        raise NotImplementedError

    def aim(self, opinion: str, arguments: Arguments) -> Dialogue[Target]:
        """The argument of a given opinion."""
        raise NotImplementedError

    def teach(self, window: Window, arguments: Arguments, labels: list[Label], arguments_only: bool) -> Transcript:
        """The dialogue as it should go."""
        raise NotImplementedError


def ask[T](request: Request, read: Callable[[Reply], T]) -> Dialogue[T]:
    """The reply as `read` understands it. One that is malformed each time is an error."""
    for _ in range(ATTEMPTS - 1):
        try:
            return read((yield request))
        except MalformedReply:
            continue
    return read((yield request))


def require_complete(reply: Reply) -> str:
    if not reply.complete:
        raise MalformedReply(f"The model's reply was cut off: {reply.text[-80:]!r}")
    return reply.text


def converse[T](engine: Engine, dialogues: list[Dialogue[T]]) -> list[T | EcoError]:
    """Run the dialogues together, a round of requests at a time. One that fails stops no other."""
    outcomes: dict[int, T | EcoError] = {}
    waiting: dict[int, Request] = {}

    def advance(index: int, reply: Any) -> None:
        waiting.pop(index, None)
        try:
            request = dialogues[index].throw(reply) if isinstance(reply, EcoError) else dialogues[index].send(reply)
            if len(request.ids) + request.max_tokens > engine.max_length:
                raise ExtractionError(f"A request of {len(request.ids)} tokens is too long for the engine.")
            waiting[index] = request
        except StopIteration as finished:
            outcomes[index] = finished.value
        except EcoError as error:
            outcomes[index] = error

    while len(outcomes) < len(dialogues):
        if len(waiting) < engine.in_flight and (unstarted := len(outcomes) + len(waiting)) < len(dialogues):
            advance(unstarted, None)
        else:
            for index, reply in zip(list(waiting), engine.generate(list(waiting.values())), strict=True):
                advance(index, reply)
    return [outcomes[index] for index in range(len(dialogues))]
