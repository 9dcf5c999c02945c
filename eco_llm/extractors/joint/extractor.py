"""The joint model, which `eco-base` is."""

import random
from collections.abc import Sequence
from typing import Annotated

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor

from eco_llm.extractors.joint.details import STANCES, TYPES
from eco_llm.extractors.joint.head import JointHead, Scores, span_scores, stance_scores, subevent_score
from eco_llm.extractors.joint.lessons import Lesson, plan_lessons
from eco_llm.extractors.joint.windows import Reader, Reading
from eco_llm.extractors.network import Example, Network
from eco_llm.extractors.protocols import Prediction, ScoredSegment, Settings, Target, Task
from eco_llm.extractors.segments import Lattice
from eco_llm.models.batching import regroup
from eco_llm.models.encoder import Encoder
from eco_llm.models.manifest import Manifest
from eco_llm.schema import LabelledDocument, Segment
from eco_llm.text.language import main_language

# On held-out events, an article that is about its event seldom has log-odds under 2: doubt means no.
_RELEVANCE_MARGIN, _RELEVANCE_SLOPE = 1.2, 2


class JointSettings(Settings):
    window_tokens: Annotated[int, Field(ge=16)] = 288
    mismatches: Annotated[float, Field(ge=0, le=1)] = 0.3
    """The share of documents that are also trained on under a wrong event."""
    details: bool = False
    """Whether it gives each opinion's type, holder and stance. The data must then label them."""
    second_pass: bool = True
    """Whether an opinion is read again on its own, for its argument."""
    sure_enough: float = 0.55
    """An argument this probable after the first pass needs no second."""
    segment_cost: float = 0.15
    coverage: float = 0.5
    """This and the cost steer decoding: see `Lattice.best_segments`."""
    calibration: dict[str, tuple[PositiveFloat, float]] = Field(default_factory=dict)
    """By language, the slope and offset in log-odds that make a score the chance of overlapping a true opinion."""


class Joint(Network[list[Lesson]]):
    settings_class = JointSettings
    tunes_thresholds = True
    head: JointHead

    def __init__(self, encoder: Encoder, manifest: Manifest) -> None:
        super().__init__(encoder, manifest)
        self.head = JointHead(encoder.width, self.settings.details)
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
        return self._predictions(tasks, readings, scores, found)

    @torch.inference_mode()
    def find_opinions(self, tasks: Sequence[Task]) -> list[list[ScoredSegment]]:
        return [self._segments(task, each) for task, each in zip(tasks, self._read(tasks)[1], strict=True)]

    def find_arguments(self, tasks: Sequence[Task], segments: Sequence[Sequence[Segment]]) -> list[list[Target]]:
        return [[prediction.target for prediction in row] for row in self.describe(tasks, segments)]

    @torch.inference_mode()
    def describe(self, tasks: Sequence[Task], segments: Sequence[Sequence[Segment]]) -> list[list[Prediction]]:
        """The argument, type, holder and stance of given opinions."""
        return self._predictions(tasks, *self._read(tasks), [[ScoredSegment(*s) for s in row] for row in segments])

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
        slope, offset = self.settings.calibration.get(main_language(task.sentences), (1, 0))
        odds = torch.tensor([lattice.chance(segment) for segment in segments], dtype=torch.double).logit()
        chances = (relevance * (slope * odds + offset).sigmoid()).tolist()
        return self.above_threshold(task, [ScoredSegment(*s, p) for s, p in zip(segments, chances, strict=True)])

    def _predictions(
        self, tasks: Sequence[Task], readings: list[Reading], scores: list[Scores], found: list[list[ScoredSegment]]
    ) -> list[list[Prediction]]:
        opinions = [(i, segment) for i, row in enumerate(found) for segment in row]
        votes = [scores[i].units[s.first : s.last + 1].mean(0) for i, s in opinions]
        if self.settings.second_pass:
            unsure = [n for n, vote in enumerate(votes) if span_scores(vote).max().exp() < self.settings.sure_enough]
            again = [self.reader.opinion(readings[i], (s.first, s.last)) for i, s in map(opinions.__getitem__, unsure)]
            for n, alone in zip(unsure, self._score(again), strict=True):
                votes[n] = (votes[n] + alone.units[0]) / 2
        predictions = [
            self._prediction(tasks[i], readings[i], scores[i], segment, units)
            for (i, segment), units in zip(opinions, votes, strict=True)
        ]
        return list(regroup(predictions, map(len, found)))

    def _prediction(
        self, task: Task, reading: Reading, scores: Scores, found: ScoredSegment, units: Tensor
    ) -> Prediction:
        span = reading.descriptor.best_span(span_scores(units), task.candidates)
        cell, segment = reading.descriptor.cell(span), (found.first, found.last)
        target = Target(span, "subevent" if subevent_score(units, cell) > 0 else "entity")
        if not (self.head.details and scores.voices):
            return Prediction(found, target)
        holder = self.head.details.holder(scores.voices, segment)
        return Prediction(
            found,
            target,
            TYPES[self.head.details.types(scores.voices, segment).argmax()],
            self.reader.naming(reading, *holder) if holder else None,
            STANCES[stance_scores(units, cell).argmax()],
        )
