"""Any opinion finder followed by any argument finder."""

from collections.abc import Sequence
from dataclasses import dataclass

from eco_llm.extractors.protocols import ArgumentFinder, OpinionDescriber, OpinionFinder, Prediction, Target, Task
from eco_llm.schema import Segment


@dataclass(frozen=True)
class TwoStepExtractor:
    eoe: OpinionFinder
    ote: ArgumentFinder

    def extract(self, tasks: Sequence[Task]) -> list[list[Prediction]]:
        if isinstance(self.eoe, OpinionDescriber):
            return self.eoe.extract_with(self.ote, tasks)
        found = self.eoe.find_opinions(tasks)
        targets = self.find_arguments(tasks, [[(s.first, s.last) for s in row] for row in found])
        return [list(map(Prediction, *rows, strict=True)) for rows in zip(found, targets, strict=True)]

    def find_arguments(self, tasks: Sequence[Task], segments: Sequence[Sequence[Segment]]) -> list[list[Target]]:
        return self.ote.find_arguments(tasks, segments)
