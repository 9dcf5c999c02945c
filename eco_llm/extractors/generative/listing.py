"""Numbered sentences in, a list out, in one request:

2-3: pilots' strike
7-7: *
end
"""

import re
from dataclasses import replace
from math import exp

from eco_llm.extractors.generative.arguments import Arguments, MalformedReply
from eco_llm.extractors.generative.dialogue import AnswerFormat, Dialogue, Transcript, ask, require_complete
from eco_llm.extractors.generative.engines.protocol import Reply, Request
from eco_llm.extractors.generative.windows import Window
from eco_llm.extractors.protocols import Prediction, ScoredSegment, Target
from eco_llm.schema import Label

END = "end"
_ROW = re.compile(r"\[?(\d{1,6})\]?(?:\s*[-–]\s*\[?(\d{1,6})\]?)?\s*[:：](.+)")


class Listing(AnswerFormat):
    default_prompt = "list-v1"

    def mine(self, window: Window, arguments: Arguments, threshold: float) -> Dialogue[list[Prediction]]:
        count = len(window.lines)

        def read(reply: Reply) -> list[Prediction]:
            found = read_list(require_complete(reply), count, arguments)
            scores = _row_scores(reply)
            if len(scores) != len(found):
                return found
            scored = zip(found, scores, strict=True)
            return [replace(p, segment=replace(p.segment, score=score)) for p, score in scored if score >= threshold]

        request = Request(
            self._question(window.lines, arguments),
            list_grammar(count, arguments),
            count * self.longest_answer(arguments),
        )
        return ask(request, read)

    def aim(self, opinion: str, arguments: Arguments) -> Dialogue[Target]:
        ids = self._question([opinion], arguments) + self.tokenizer.encode("1-1:")
        request = Request(ids, f'root ::= " " argument "\\n"\n{arguments.rules}', self.longest_answer(arguments) - 4)
        return ask(request, lambda reply: arguments.read(require_complete(reply)))

    def teach(self, window: Window, arguments: Arguments, labels: list[Label], arguments_only: bool) -> Transcript:
        encode = self.tokenizer.encode
        transcript = [(self._question(window.lines, arguments), False)]
        for label in labels:
            if label.span:
                transcript.append((encode(f"{label.first + 1}-{label.last + 1}:"), not arguments_only))
                transcript.append((encode(f" {arguments.write(label.span)}\n"), True))
        return [*transcript, ([*encode(END), self.tokenizer.end], not arguments_only)]

    def _question(self, lines: list[str], arguments: Arguments) -> list[int]:
        return self.tokenizer.turn(self.prompt.render(arguments.descriptor, unnumbered(lines)))


def unnumbered(lines: list[str]) -> list[str]:
    """An article's own "[3]" must not pass for one of our sentence numbers."""
    return [re.sub(r"\[(\d+)\]", r"(\1)", line) for line in lines]


def read_list(text: str, lines: int, arguments: Arguments) -> list[Prediction]:
    """The closing word tells "no opinions" from a reply that is empty, cut off or a refusal."""
    rows = [row.strip() for row in text.split("\n") if row.strip() and not row.lstrip().startswith("```")]
    if not rows or rows.pop().lower().rstrip(".") != END:
        raise MalformedReply(f'The reply does not close with the line "{END}": {text[-120:]!r}')
    found: list[Prediction] = []
    for row in rows:
        if not (match := _ROW.fullmatch(row)):
            raise MalformedReply(f'The line {row[:80]!r} is not "first-last: argument".')
        segment = ScoredSegment(int(match[1]) - 1, int(match[2] or match[1]) - 1)
        free = found[-1].segment.last + 1 if found else 0
        if not free <= segment.first <= segment.last < lines:
            raise MalformedReply(f"The sentences of {row[:80]!r} are out of order, overlap or do not exist.")
        found.append(Prediction(segment, arguments.read(match[3])))
    return found


def list_grammar(lines: int, arguments: Arguments) -> str:
    """`from3` is any list that starts at line 3 or later, so positions exist and are in order."""
    rules = ['root ::= " "? from1', f'from{lines + 1} ::= "{END}"']
    for n in range(1, lines + 1):
        rules.append(f'from{n} ::= "{n}-" to{n} | from{n + 1}')
        rules.append(f'to{n} ::= "{n}: " argument "\\n" from{n + 1}' + (f" | to{n + 1}" if n < lines else ""))
    return "\n".join([*rules, arguments.rules])


def _row_scores(reply: Reply) -> list[float]:
    """For each row, the probability of its first sentence number."""
    scores, logprob, counting = [], 0.0, True
    for token, token_logprob in reply.tokens:
        if counting:
            logprob += token_logprob
            if "-" in token:
                scores.append(min(1.0, exp(logprob)))
                counting = False
        elif "\n" in token:
            logprob, counting = 0.0, True
    return scores
