"""Mining with the joint model, which `eco-base` and `eco-fast` are. It needs no torch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat
from safetensors.numpy import load_file

from eco_llm.extractors.joint.details import STANCES, TYPES, best_holder, type_scores
from eco_llm.extractors.joint.head import Scores, best_target, emissions, score_texts, span_scores, stance_scores
from eco_llm.extractors.joint.relevance import chance_related, find_unrelated
from eco_llm.extractors.joint.windows import Reader, Reading
from eco_llm.extractors.protocols import ArgumentFinder, Prediction, ScoredSegment, Settings, Target, Task
from eco_llm.extractors.segments import Lattice
from eco_llm.models.arrays import Array, sigmoid, to_numpy
from eco_llm.models.batching import regroup
from eco_llm.models.cores import turn_on
from eco_llm.models.frozen import freeze_head
from eco_llm.models.loading import load_encoder
from eco_llm.models.manifest import HEAD_WEIGHTS, Manifest, reporting_damage
from eco_llm.models.tokens import PairReader
from eco_llm.schema import Segment
from eco_llm.text.language import main_language

_LOWEST_SCREENED_THRESHOLD = 0.1


class JointSettings(Settings):
    window_tokens: Annotated[int, Field(ge=16)] = 288
    mismatches: Annotated[float, Field(ge=0, le=1)] = 0.3
    """The share of documents that are also trained on under a wrong event."""
    masking: Annotated[float, Field(ge=0, lt=1)] = 0
    """The share of the text's tokens that training hides, so that a model cannot learn its documents by heart."""
    details: bool = False
    """Whether it gives each opinion's type, holder and stance. The data must then label them."""
    second_pass: bool = True
    """Whether an opinion is read again on its own, for its argument."""
    sure_enough: float = 0.55
    """An argument this probable after the first pass needs no second."""
    segment_cost: float = 0.15
    coverage: float = 0.5
    break_even: Annotated[float, Field(ge=0, le=1)] = 0.5
    """These three steer decoding: see `Lattice.best_segments`."""
    language_costs: dict[str, float] = Field(default_factory=dict)
    """In place of `segment_cost`, for these languages."""
    calibration: dict[str, tuple[PositiveFloat, float]] = Field(default_factory=dict)
    """By language, the slope and offset in log-odds that make a score the chance of overlapping a true opinion."""

    @classmethod
    def inherit(cls, earlier: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        return earlier | ({"language_costs": {}} if "segment_cost" in own else {}) | own


class JointExtractor:
    def __init__(self, encoder: PairReader, head_weights: Mapping[str, Array], manifest: Manifest) -> None:
        self.encoder, self.thresholds = encoder, manifest.thresholds
        self.settings = JointSettings.model_validate(manifest.settings)
        self.reader = Reader(encoder.tokenizer, self.settings.window_tokens)
        self._turn = turn_on(encoder.device)
        self.layers = freeze_head(head_weights)
        self.layers.details = self.layers.details if self.settings.details else None

    @classmethod
    def load(cls, folder: Path, manifest: Manifest, device: Any = None, dtype: Any = None) -> JointExtractor:
        encoder = load_encoder(folder, manifest, device, dtype)
        with reporting_damage(folder):
            return cls(encoder, load_file(folder / HEAD_WEIGHTS), manifest)

    def extract(self, tasks: Sequence[Task]) -> list[list[Prediction]]:
        with self._turn():
            related, readings, scores, found = self._find(tasks)
            return _for_each(tasks, related, self._predictions(related, readings, scores, found))

    def extract_with(self, finder: ArgumentFinder, tasks: Sequence[Task]) -> list[list[Prediction]]:
        with self._turn():
            related, readings, scores, found = self._find(tasks)
        targets = finder.find_arguments(related, [[(s.first, s.last) for s in row] for row in found])
        rows = [
            [
                self._prediction(reading, scored, s, target, scored.units[s.first : s.last + 1].mean(0))
                for s, target in zip(segments, row, strict=True)
            ]
            for reading, scored, segments, row in zip(readings, scores, found, targets, strict=True)
        ]
        return _for_each(tasks, related, rows)

    def find_opinions(self, tasks: Sequence[Task]) -> list[list[ScoredSegment]]:
        with self._turn():
            related, _, _, found = self._find(tasks)
        return _for_each(tasks, related, found)

    def find_arguments(self, tasks: Sequence[Task], segments: Sequence[Sequence[Segment]]) -> list[list[Target]]:
        return [[prediction.target for prediction in row] for row in self.describe(tasks, segments)]

    def describe(self, tasks: Sequence[Task], segments: Sequence[Sequence[Segment]]) -> list[list[Prediction]]:
        """The argument, type, holder and stance of given opinions."""
        with self._turn():
            return self._predictions(tasks, *self.read(tasks), [[ScoredSegment(*s) for s in row] for row in segments])

    def read(self, tasks: Sequence[Task]) -> tuple[list[Reading], list[Scores]]:
        readings = [self.reader.document(task.sentences, task.event) for task in tasks]
        return readings, score_texts(self.layers, self.encoder, readings, to_numpy)

    def lattice(self, scores: Scores) -> Lattice:
        return Lattice(emissions(self.layers, scores), self.layers.crf)

    def _find(self, tasks: Sequence[Task]) -> tuple[list[Task], list[Reading], list[Scores], list[list[ScoredSegment]]]:
        related, readings, scores = self._read_related(tasks)
        return related, readings, scores, list(map(self._segments, related, readings, scores, strict=True))

    def _read_related(self, tasks: Sequence[Task]) -> tuple[list[Task], list[Reading], list[Scores]]:
        """Leaves out most of those that could give no opinion. A threshold near 0 asks for everything."""
        readings = {task: self.reader.document(task.sentences, task.event) for task in tasks}
        choosy = {t: r for t, r in readings.items() if t.threshold_or(self.thresholds) >= _LOWEST_SCREENED_THRESHOLD}
        for task in find_unrelated(self.layers, self.encoder, self.reader, choosy):
            del readings[task]
        related = list(readings.values())
        return list(readings), related, score_texts(self.layers, self.encoder, related, to_numpy)

    def _segments(self, task: Task, reading: Reading, scores: Scores) -> list[ScoredSegment]:
        lattice, language = self.lattice(scores), main_language(task.sentences)
        relevance = chance_related(reading, scores.relevance)
        cost = self.settings.language_costs.get(language, self.settings.segment_cost)
        segments = lattice.best_segments(cost, self.settings.coverage, self.settings.break_even)
        slope, offset = self.settings.calibration.get(language, (1, 0))
        raw = np.clip([lattice.chance(segment) for segment in segments], 1e-12, 1 - 1e-12)
        chances = (relevance * sigmoid(slope * np.log(raw / (1 - raw)) + offset)).tolist()
        return task.keep([ScoredSegment(*s, p) for s, p in zip(segments, chances, strict=True)], self.thresholds)

    def _predictions(
        self, tasks: Sequence[Task], readings: list[Reading], scores: list[Scores], found: list[list[ScoredSegment]]
    ) -> list[list[Prediction]]:
        opinions = [(i, segment) for i, row in enumerate(found) for segment in row]
        votes = [scores[i].units[s.first : s.last + 1].mean(0) for i, s in opinions]
        if self.settings.second_pass:
            unsure = [n for n, vote in enumerate(votes) if np.exp(span_scores(vote).max()) < self.settings.sure_enough]
            again = [self.reader.opinion(readings[i], (s.first, s.last)) for i, s in map(opinions.__getitem__, unsure)]
            for n, alone in zip(unsure, score_texts(self.layers, self.encoder, again, to_numpy), strict=True):
                votes[n] = (votes[n] + alone.units[0]) / 2
        predictions = []
        for (i, segment), units in zip(opinions, votes, strict=True):
            target = best_target(units, readings[i].descriptor, tasks[i].candidates)
            predictions.append(self._prediction(readings[i], scores[i], segment, target, units))
        return list(regroup(predictions, map(len, found)))

    def _prediction(
        self, reading: Reading, scores: Scores, found: ScoredSegment, target: Target, units: Array
    ) -> Prediction:
        cell, segment = reading.descriptor.cell(target.span), (found.first, found.last)
        if not scores.voices:
            return Prediction(found, target)
        holder = best_holder(self.layers.details, scores.voices, segment)
        return Prediction(
            found,
            target,
            TYPES[type_scores(self.layers.details, scores.voices, segment).argmax()],
            self.reader.naming(reading, *holder) if holder else None,
            STANCES[stance_scores(units, cell).argmax()],
        )


def _for_each(tasks: Sequence[Task], answered: Sequence[Task], rows: Sequence[list[Any]]) -> list[list[Any]]:
    by_task = dict(zip(answered, rows, strict=True))
    return [list(by_task.get(task, ())) for task in tasks]
