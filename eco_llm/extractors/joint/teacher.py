"""Distillation: trained joint models' doubts about each sentence, for another to learn."""

from collections.abc import Sequence
from functools import cache
from math import ceil

import numpy as np
import torch
from torch import Tensor

from eco_llm.extractors.joint.extractor import JointExtractor
from eco_llm.extractors.joint.head import SUBEVENT, span_scores
from eco_llm.extractors.joint.windows import Reading
from eco_llm.extractors.protocols import Task
from eco_llm.extractors.segments import Lattice
from eco_llm.models.arrays import like

_TAGGINGS = 32


class Teacher:
    """One model, or several with equal say."""

    def __init__(self, extractors: Sequence[JointExtractor]) -> None:
        self._extractors = extractors
        self._answers = cache(self._ask)

    def taggings(self, reading: Reading) -> list[list[int]]:
        """Tags for the text, drawn as often as the teacher believes them."""
        lattices, _ = self._answers(Task(tuple(reading.sentences), reading.descriptor.text))
        shape = len(reading.sentences), ceil(_TAGGINGS / len(lattices))
        return [tags for lattice in lattices for tags in lattice.sample(torch.rand(shape).numpy())]

    def argument_loss(self, reading: Reading, units: Tensor) -> Tensor:
        """The cross-entropy of each sentence's argument, weighted by its chance of being opinion."""
        lattices, theirs = self._answers(Task(tuple(reading.sentences), reading.descriptor.text))
        weights = np.mean([[lattice.chance((n, n)) for n in range(len(units))] for lattice in lattices], 0)
        wanted = like(units, weights[:, None, None] * np.exp(span_scores(theirs)).mean(0))
        loss: Tensor = -(wanted * span_scores(units).nan_to_num(neginf=0)).sum()
        return loss

    def _ask(self, task: Task) -> tuple[list[Lattice], np.ndarray]:
        """Each model's lattice, and the unit scores that decide arguments."""
        answers = [(extractor, extractor.read([task])[1][0]) for extractor in self._extractors]
        units = np.stack([scores.units[..., :SUBEVENT] for _, scores in answers])
        return [extractor.lattice(scores) for extractor, scores in answers], units
