"""The joint model, which `eco-base` is."""

import random
from collections.abc import Sequence
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from eco_llm.extractors.joint.head import JointHead, Scores, span_scores, subevent_score
from eco_llm.extractors.joint.lessons import Lesson, plan_lessons
from eco_llm.extractors.joint.windows import Reader, Reading
from eco_llm.extractors.network import Example, Network
from eco_llm.extractors.protocols import Prediction, ScoredSegment, Settings, Target, Task
from eco_llm.extractors.segments import Lattice
from eco_llm.models.batching import regroup
from eco_llm.models.encoder import Encoder
from eco_llm.models.manifest import Manifest
from eco_llm.schema import LabelledDocument, Segment

# On held-out events, an article that is about its event seldom has log-odds under 2: doubt means no.
_RELEVANCE_MARGIN, _RELEVANCE_SLOPE = 1.2, 2


class JointSettings(Settings):
    window_tokens: Annotated[int, Field(ge=16)] = 288
    mismatches: Annotated[float, Field(ge=0, le=1)] = 0.3
    """The share of documents that are also trained on under a wrong event."""
    second_pass: bool = True
    """Whether an opinion is read again on its own, for its argument."""
    sure_enough: float = 0.55
    """An argument this probable after the first pass needs no second."""
    segment_cost: float = 0.15
    coverage: float = 0.5
    """This and the cost steer decoding: see `Lattice.best_segments`."""


class Joint(Network[list[Lesson]]):
    settings_class = JointSettings
    tunes_thresholds = True
    head: JointHead

    def __init__(self, encoder: Encoder, manifest: Manifest) -> None:
        super().__init__(encoder, manifest)
        self.head = JointHead(encoder.width)
        self.reader = Reader(encoder.tokenizer, self.settings.window_tokens)

    def examples(self, documents: Sequence[LabelledDocument], rng: random.Random) -> list[Example[list[Lesson]]]:
        planned = plan_lessons(self.reader, documents, self.settings.mismatches, self.settings.second_pass, rng)
        return [Example(lessons, sum(lesson.reading.tokens for lesson in lessons)) for lessons in planned]

    def forward(self, batch: Sequence[list[Lesson]]) -> Tensor:
        lessons = [lesson for lessons in batch for lesson in lessons]
        scored = zip(lessons, self._score([lesson.reading for lesson in lessons]), strict=True)
        return torch.stack([lesson.loss(self.head, scores) for lesson, scores in scored]).sum()

    @torch.inference_mode()
    def extract(self, tasks: Sequence[Task]) -> list[list[Prediction]]:
        readings, scores = self._read(tasks)
        found = [self._segments(task, each) for task, each in zip(tasks, scores, strict=True)]
        targets = self._targets(tasks, readings, scores, [[(s.first, s.last) for s in row] for row in found])
        return [list(map(Prediction, *rows)) for rows in zip(found, targets, strict=True)]

    @torch.inference_mode()
    def find_opinions(self, tasks: Sequence[Task]) -> list[list[ScoredSegment]]:
        return [self._segments(task, each) for task, each in zip(tasks, self._read(tasks)[1], strict=True)]

    @torch.inference_mode()
    def find_arguments(self, tasks: Sequence[Task], segments: Sequence[Sequence[Segment]]) -> list[list[Target]]:
        return self._targets(tasks, *self._read(tasks), segments)

    def _read(self, tasks: Sequence[Task]) -> tuple[list[Reading], list[Scores]]:
        readings = [self.reader.document(task.sentences, task.event) for task in tasks]
        return readings, self._score(readings)

    def _score(self, readings: Sequence[Reading]) -> list[Scores]:
        windows = [(reading, window) for reading in readings for window in reading.windows]
        scores = self.backbone.read(
            [window.pair for _, window in windows], lambda i, states: self.head.score_window(*windows[i], states)
        )
        return list(map(Scores.gather, readings, regroup(scores, (len(reading.windows) for reading in readings))))

    def _segments(self, task: Task, scores: Scores) -> list[ScoredSegment]:
        lattice = Lattice(self.head.emissions(scores), self.head.crf)
        relevance = float((_RELEVANCE_SLOPE * (scores.relevance - _RELEVANCE_MARGIN)).sigmoid())
        segments = lattice.best_segments(self.settings.segment_cost, self.settings.coverage)
        return self.above_threshold(task, [lattice.scored(segment, relevance) for segment in segments])

    def _targets(
        self,
        tasks: Sequence[Task],
        readings: list[Reading],
        scores: list[Scores],
        segments: Sequence[Sequence[Segment]],
    ) -> list[list[Target]]:
        opinions = [(i, segment) for i, row in enumerate(segments) for segment in row]
        votes = [scores[i].units[first : last + 1].mean(0) for i, (first, last) in opinions]
        if self.settings.second_pass:
            unsure = [n for n, vote in enumerate(votes) if span_scores(vote).max().exp() < self.settings.sure_enough]
            alone = self._score([self.reader.opinion(readings[opinions[n][0]], opinions[n][1]) for n in unsure])
            for n, again in zip(unsure, alone, strict=True):
                votes[n] = (votes[n] + again.units[0]) / 2
        targets = []
        for (i, _), units in zip(opinions, votes, strict=True):
            descriptor = readings[i].descriptor
            span = descriptor.best_span(span_scores(units), tasks[i].candidates)
            targets.append(Target(span, "subevent" if subevent_score(units, descriptor.cell(span)) > 0 else "entity"))
        return list(regroup(targets, map(len, segments)))
