"""Any LangChain chat model as an extractor, with no training."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from eco_llm.errors import EcoError, ExtractionError, InputError, explain
from eco_llm.extractors.generative.arguments import Arguments, MalformedReply
from eco_llm.extractors.generative.dialogue import ATTEMPTS
from eco_llm.extractors.generative.extractor import elect
from eco_llm.extractors.generative.listing import read_list, unnumbered
from eco_llm.extractors.generative.prompts import Prompt
from eco_llm.extractors.generative.windows import Window, cut, stitch
from eco_llm.extractors.protocols import Prediction, Target, Task
from eco_llm.models.batching import regroup
from eco_llm.schema import Naming, OpinionType, Segment, Stance

# The provider tokenises, so whatever looks like a control token has its bracket changed.
_CONTROL_TOKEN = re.compile(r"<(?=[|｜]|/?[\w▁]+\|?>|<SYS)|\[(?=/?[A-Z_]{4,}\])")
_DETAILS = re.compile(
    rf"\| *({'|'.join(get_args(OpinionType))}|judgment) *\| *({'|'.join(get_args(Stance))}) *\| *(\S.*)", re.IGNORECASE
)
_AUTHOR = "-"
_ABNORMAL_ENDS = {"length", "max_tokens", "content_filter", "refusal", "safety"}


@dataclass
class _Question:
    messages: list[BaseMessage]
    task: Task
    window: Window
    arguments: Arguments
    given: bool


@dataclass(frozen=True)
class ChatExtractor:
    model: BaseChatModel
    prompt: Prompt
    examples: bool
    window_tokens: int
    concurrency: int

    def extract(self, tasks: Sequence[Task]) -> list[list[Prediction] | EcoError]:
        if any(task.threshold is not None for task in tasks):
            raise InputError("A chat model gives no scores, so it takes no threshold.")
        plans = [self._windows(task.sentences) for task in tasks]
        questions = [
            self._question(task, w, given=False) for task, plan in zip(tasks, plans, strict=True) for w in plan
        ]
        return list(map(stitch, plans, regroup(self._ask(questions), map(len, plans)), strict=True))

    def find_arguments(self, tasks: Sequence[Task], segments: Sequence[Sequence[Segment]]) -> list[list[Target]]:
        opinions = [
            [self._question(task, w, given=True) for w in self._windows([" ".join(task.sentences[first : last + 1])])]
            for task, row in zip(tasks, segments, strict=True)
            for first, last in row
        ]
        answers = self._ask([question for pieces in opinions for question in pieces])
        votes = (answer if isinstance(answer, EcoError) else answer[0].target for answer in answers)
        return list(regroup(map(elect, regroup(votes, map(len, opinions))), map(len, segments)))

    def _windows(self, sentences: Sequence[str]) -> list[Window]:
        # With no tokenizer at hand, three bytes a token errs on the safe side in both languages.
        return cut(sentences, lambda line: len(line.encode()) // 3 + 6, self.window_tokens)

    def _question(self, task: Task, window: Window, *, given: bool) -> _Question:
        arguments = Arguments(_defuse(task.event), task.candidates)
        text = self.prompt.render(
            arguments.descriptor,
            unnumbered([_defuse(line) for line in window.lines]),
            examples=self.examples,
            given=given,
            candidates=[arguments.write(span) for span in task.candidates or ()],
        )
        return _Question([HumanMessage(text)], task, window, arguments, given)

    def _ask(self, questions: list[_Question]) -> list[list[Prediction] | EcoError]:
        """A malformed reply is shown to the model with its fault. The client retries its own errors."""
        answers: dict[int, list[Prediction] | EcoError] = {}
        for _ in range(ATTEMPTS):
            pending = [i for i in range(len(questions)) if i not in answers or isinstance(answers[i], MalformedReply)]
            replies: Sequence[AIMessage | Exception] = self.model.batch(
                [questions[i].messages for i in pending], {"max_concurrency": self.concurrency}, return_exceptions=True
            )
            for i, reply in zip(pending, replies, strict=True):
                if isinstance(reply, Exception):
                    answers[i] = ExtractionError(f"The chat model failed: {type(reply).__name__}: {explain(reply)}")
                    continue
                try:
                    answers[i] = _read(reply, questions[i])
                except MalformedReply as error:
                    answers[i] = error
                    correction = HumanMessage(
                        f"{error} Answer again, in the format that was asked for and nothing else."
                    )
                    questions[i].messages = [questions[i].messages[0], AIMessage(reply.text or "..."), correction]
        return [answers[i] for i in range(len(questions))]


def _read(reply: AIMessage, question: _Question) -> list[Prediction]:
    ends = {str(reply.response_metadata.get(key)).lower() for key in ("finish_reason", "stop_reason", "done_reason")}
    if abnormal := ends & _ABNORMAL_ENDS:
        raise MalformedReply(f"The reply was cut off or refused ({abnormal.pop()}).")
    answer = reply.text.rpartition("</think>")[2]
    found = read_list(_DETAILS.sub("", answer), len(question.window.lines), question.arguments)
    if question.given and not found:
        raise MalformedReply("The reply has no argument for the given opinion.")
    details = _DETAILS.findall(answer)
    if question.given or not details:  # a prompt need not ask for them
        return found
    if len(details) != len(found):
        raise MalformedReply("Some lines lack a type, a stance or a holder.")
    return [
        replace(
            each,
            type=kind.lower().replace("judgm", "judgem"),
            stance=stance.lower(),
            holder=_find(holder.strip(), each, question),
        )
        for each, (kind, stance, holder) in zip(found, details, strict=True)
    ]


def _find(holder: str, prediction: Prediction, question: _Question) -> Naming | None:
    """The holder's first mention in the opinion, or else in the nearest earlier sentence."""
    if holder == _AUTHOR:
        return None
    numbers, segment = question.window.sentences, prediction.segment
    for number in [*numbers[segment.first : segment.last + 1], *reversed(numbers[: segment.first])]:
        sentence = question.task.sentences[number]
        if match := re.search(
            rf"(?<![a-z]){re.escape(holder)}(?![a-z])" if holder.isascii() else re.escape(holder),
            sentence,
            re.IGNORECASE,
        ):
            return Naming(number, *match.span())
    raise MalformedReply(f"The holder {holder[:80]!r} is not copied from the opinion or an earlier sentence.")


def _defuse(text: str) -> str:
    return _CONTROL_TOKEN.sub("‹", text)
