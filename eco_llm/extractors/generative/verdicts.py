"""A verdict after each sentence. The sentences are fed in; the model writes only what follows "=>".

The airline grounded 212 flights. => no
"The walkout is indefensible," she said. => yes pilots' strike
"Families are paying for it." => same
"""

from dataclasses import replace
from math import exp
from typing import Any

from eco_llm.extractors.generative.arguments import WHOLE, Arguments, MalformedReply, literal
from eco_llm.extractors.generative.dialogue import AnswerFormat, Dialogue, Transcript, ask, require_complete
from eco_llm.extractors.generative.engines.protocol import Reply, Request
from eco_llm.extractors.generative.windows import Window
from eco_llm.extractors.protocols import Prediction, ScoredSegment, Target
from eco_llm.schema import Label

NO, YES, SAME = "no", "yes", "same"


class Verdicts(AnswerFormat):
    default_prompt = "verdicts-v1"

    def mine(self, window: Window, arguments: Arguments, threshold: float) -> Dialogue[list[Prediction]]:
        ids = self._heading(arguments)
        memory: dict[str, Any] = {}
        found: list[Prediction] = []
        for i, line in enumerate(window.lines):
            allowed = [NO, YES, SAME] if found and found[-1].segment.last == i - 1 else [NO, YES]
            grammar = f"root ::= {' | '.join(literal(' ' + verdict) for verdict in allowed)}"
            ids = ids + self._line(line)
            verdict, score = yield from ask(Request(ids, grammar, 1, memory), _verdict_reader(allowed, threshold))
            ids = ids + self._verdict(verdict)
            if verdict == YES:
                target = yield from self._argument(ids, arguments, memory)
                found.append(Prediction(ScoredSegment(i, i, score), target))
                ids = ids + self._answer(arguments.write(target.span))
            else:
                ids = ids + self.tokenizer.encode("\n")
            if verdict == SAME:
                found[-1] = replace(found[-1], segment=replace(found[-1].segment, last=i))
        return found

    def aim(self, opinion: str, arguments: Arguments) -> Dialogue[Target]:
        return self._argument(self._heading(arguments) + self._line(opinion) + self._verdict(YES), arguments, {})

    def teach(self, window: Window, arguments: Arguments, labels: list[Label], arguments_only: bool) -> Transcript:
        transcript = [(self._heading(arguments), False)]
        label_at = {i: label for label in labels for i in range(label.first, label.last + 1)}
        for i, line in enumerate(window.lines):
            label = label_at.get(i)
            verdict = NO if label is None else YES if label.first == i else SAME
            transcript += [(self._line(line), False), (self._verdict(verdict), not arguments_only)]
            if label and verdict == YES:
                transcript.append(
                    (self._answer(arguments.write(label.span) if label.span else WHOLE), bool(label.span))
                )
            else:
                transcript.append((self.tokenizer.encode("\n"), False))
        return transcript

    def _argument(self, ids: list[int], arguments: Arguments, memory: dict[str, Any]) -> Dialogue[Target]:
        grammar = f'root ::= " "? " "? argument "\\n"\n{arguments.rules}'
        request = Request(ids, grammar, self.longest_answer(arguments) - 2, memory)
        return ask(request, lambda reply: arguments.read(require_complete(reply)))

    def _heading(self, arguments: Arguments) -> list[int]:
        return self.tokenizer.turn(self.prompt.render(arguments.descriptor, []))

    def _line(self, line: str) -> list[int]:
        return self.tokenizer.encode(f"{line.replace('=>', '->')} =>")

    def _verdict(self, verdict: str) -> list[int]:
        return self.tokenizer.encode(f" {verdict}")[-1:]

    def _answer(self, argument: str) -> list[int]:
        # Chinese is copied best with the tokens that it has in the descriptor, where no space precedes it.
        return self.tokenizer.encode(f"{' ' if argument[0].isascii() else ''}{argument}\n")


def _verdict_reader(allowed: list[str], threshold: float) -> Any:
    def read(reply: Reply) -> tuple[str, float | None]:
        """The verdict, and the probability that the sentence is opinion."""
        if reply.text.strip() not in allowed:
            raise MalformedReply(f"The model gave the verdict {reply.text[:80]!r}, which is none of {allowed}.")
        odds = {v: sum(exp(p) for token, p in reply.alternatives.items() if token.strip() == v) for v in allowed}
        if not (total := sum(odds.values())):
            return reply.text.strip(), None
        score = 1 - odds.pop(NO) / total
        return max(odds, key=odds.__getitem__) if score >= threshold else NO, score

    return read
