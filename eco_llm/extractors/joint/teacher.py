"""Distillation: a trained joint model's doubts about each sentence, for another to learn."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from eco_llm.extractors.joint.extractor import JointExtractor
from eco_llm.extractors.joint.head import span_scores
from eco_llm.extractors.joint.windows import Reading
from eco_llm.extractors.protocols import Task
from eco_llm.extractors.segments import Lattice
from eco_llm.models.arrays import like

_TAGGINGS = 32


class Teacher:
    def __init__(self, extractor: JointExtractor) -> None:
        self._extractor = extractor
        self._answers = cache(self._ask)

    def taggings(self, reading: Reading) -> list[list[int]]:
        """Tags for the text, drawn as often as the teacher believes them."""
        lattice, _ = self._answers(Task(tuple(reading.sentences), reading.descriptor.text))
        return lattice.sample(torch.rand(len(reading.sentences), _TAGGINGS).numpy())

    def argument_loss(self, reading: Reading, units: Tensor) -> Tensor:
        """The cross-entropy of each sentence's argument, weighted by its chance of being opinion."""
        lattice, theirs = self._answers(Task(tuple(reading.sentences), reading.descriptor.text))
        weights = np.array([lattice.chance((n, n)) for n in range(len(theirs))])
        wanted = like(units, weights[:, None, None] * np.exp(span_scores(theirs)))
        loss: Tensor = -(wanted * span_scores(units).nan_to_num(neginf=0)).sum()
        return loss

    def _ask(self, task: Task) -> tuple[Lattice, np.ndarray]:
        _, (scores,) = self._extractor.read([task])
        return self._extractor.lattice(scores), scores.units
