"""An extractor from an answer format and an engine."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from eco_llm.errors import EcoError
from eco_llm.extractors.generative.arguments import Arguments
from eco_llm.extractors.generative.dialogue import AnswerFormat, converse
from eco_llm.extractors.generative.engines.protocol import Engine
from eco_llm.extractors.generative.listing import Listing
from eco_llm.extractors.generative.prompts import Prompt
from eco_llm.extractors.generative.tokens import ChatTokenizer
from eco_llm.extractors.generative.verdicts import Verdicts
from eco_llm.extractors.generative.windows import Window, stitch
from eco_llm.extractors.protocols import Prediction, Settings, Target, Task
from eco_llm.models.batching import regroup
from eco_llm.models.manifest import Manifest
from eco_llm.schema import Segment

FORMATS: dict[str, type[AnswerFormat]] = {"verdicts": Verdicts, "list": Listing}


class GenerativeSettings(Settings):
    format: Literal["verdicts", "list"] = "verdicts"
    prompt: str | None = None
    """A shipped prompt's name or a template file, to train with. The manifest keeps its text."""
    window_tokens: Annotated[int, Field(ge=64)] = 512
    mismatches: Annotated[float, Field(ge=0, le=1)] = 0.2


def answer_format(manifest: Manifest, hub_tokenizer: Any, prompt: Prompt | None = None) -> AnswerFormat:
    settings = GenerativeSettings.model_validate(manifest.settings)
    prompt = prompt or Prompt(str(manifest.prompt_version), manifest.prompts)
    return FORMATS[settings.format](ChatTokenizer(hub_tokenizer), prompt, settings.window_tokens)


class GenerativeExtractor:
    def __init__(self, format: AnswerFormat, engine: Engine, thresholds: dict[str, float]) -> None:
        self.format, self.engine, self.thresholds = format, engine, thresholds
        self.batch_size = engine.in_flight

    def extract(self, tasks: Sequence[Task]) -> list[list[Prediction] | EcoError]:
        plans: list[list[Window] | EcoError] = []
        dialogues = []
        for task in tasks:
            arguments, threshold = Arguments(task.event, task.candidates), task.threshold_or(self.thresholds)
            try:
                plans.append(windows := self.format.windows(task.sentences, arguments, self.engine.max_length))
                dialogues += [self.format.mine(window, arguments, threshold) for window in windows]
            except EcoError as error:
                plans.append(error)
        answers = regroup(converse(self.engine, dialogues), (len(p) if isinstance(p, list) else 0 for p in plans))
        return [
            plan if isinstance(plan, EcoError) else stitch(plan, row) for plan, row in zip(plans, answers, strict=True)
        ]

    def find_arguments(self, tasks: Sequence[Task], segments: Sequence[Sequence[Segment]]) -> list[list[Target]]:
        opinions = []
        for task, row in zip(tasks, segments, strict=True):
            arguments = Arguments(task.event, task.candidates)
            for first, last in row:
                windows = self.format.windows(
                    [" ".join(task.sentences[first : last + 1])], arguments, self.engine.max_length
                )
                opinions.append([self.format.aim(line, arguments) for window in windows for line in window.lines])
        answers = converse(self.engine, [dialogue for pieces in opinions for dialogue in pieces])
        targets = map(elect, regroup(answers, map(len, opinions)))
        return list(regroup(targets, map(len, segments)))


def elect(votes: Sequence[Target | EcoError]) -> Target:
    """The argument that most pieces of a long opinion give."""
    counts: Counter[Target] = Counter()
    for vote in votes:
        if isinstance(vote, EcoError):
            raise vote
        counts[vote] += 1
    return counts.most_common(1)[0][0]
