"""What the joint model is trained on, and its loss."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import softplus

from eco_llm.extractors.joint.head import JointHead, Scores, span_scores, subevent_score
from eco_llm.extractors.joint.windows import Reader, Reading
from eco_llm.extractors.mismatches import mismatch
from eco_llm.extractors.protocols import Task
from eco_llm.extractors.tags import tag_loss, to_tags
from eco_llm.schema import Label, LabelledDocument

_KIND_WEIGHT = 0.3


@dataclass(frozen=True)
class Lesson:
    """A text with its answers. `relevant` is None for an opinion on its own, which has no tags."""

    reading: Reading
    labels: Sequence[Label]
    relevant: bool | None

    def loss(self, head: JointHead, scores: Scores) -> Tensor:
        losses = [scores.relevance * 0]
        if self.relevant is not None:
            losses.append(tag_loss(head.crf, head.emissions(scores), to_tags(self.labels, len(scores.vectors))))
            losses.append(softplus(-scores.relevance if self.relevant else scores.relevance))
        for label in self.labels:
            if label.span is None:
                continue
            units = scores.units[label.first : label.last + 1].mean(0)
            cell = self.reading.descriptor.cell(label.span)
            losses.append(-span_scores(units)[cell])
            if label.kind in ("subevent", "entity"):
                odds = subevent_score(units, cell)
                losses.append(_KIND_WEIGHT * softplus(-odds if label.kind == "subevent" else odds))
        return torch.stack(losses).sum()


def plan_lessons(
    reader: Reader, documents: Sequence[LabelledDocument], mismatches: float, second_pass: bool, rng: random.Random
) -> Iterator[list[Lesson]]:
    """For each document, the lessons that are learnt from it in one step."""

    def read(document: LabelledDocument) -> Reading:
        task = Task.of(document)
        return reader.document(task.sentences, task.event)

    for document in documents:
        reading = read(document)
        lessons = [] if document.arguments_only else [Lesson(reading, document.labels, True)]
        if second_pass or document.arguments_only:
            lessons += [
                Lesson(reader.opinion(reading, (label.first, label.last)), [replace(label, first=0, last=0)], None)
                for label in document.labels
                if label.span
            ]
        if lessons:
            yield lessons
    for document in mismatch([d for d in documents if not d.arguments_only], mismatches, rng):
        yield [Lesson(read(document), (), False)]
