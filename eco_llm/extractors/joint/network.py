"""Training the joint model."""

import random
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from eco_llm.errors import EcoError
from eco_llm.extractors.joint.extractor import JointExtractor, JointSettings
from eco_llm.extractors.joint.head import score_texts
from eco_llm.extractors.joint.layers import JointLayers
from eco_llm.extractors.joint.lessons import Lesson, plan_lessons
from eco_llm.extractors.joint.teacher import Teacher
from eco_llm.extractors.joint.windows import Reader
from eco_llm.extractors.network import Example, Network
from eco_llm.extractors.protocols import Prediction, Task
from eco_llm.models.manifest import Manifest
from eco_llm.models.tokens import PairReader
from eco_llm.schema import LabelledDocument


class Joint(Network[list[Lesson]]):
    settings_class = JointSettings
    tunes_thresholds = True
    head: JointLayers

    def __init__(self, encoder: PairReader, manifest: Manifest) -> None:
        super().__init__(encoder, manifest)
        self.head = JointLayers(encoder.width, self.settings.details)
        self.reader = Reader(encoder.tokenizer, self.settings.window_tokens)
        self.teacher: Teacher | None = None

    def examples(self, documents: Sequence[LabelledDocument], rng: random.Random) -> list[Example[list[Lesson]]]:
        planned = plan_lessons(self.reader, documents, self.settings.mismatches, self.settings.second_pass, rng)
        if self.settings.masking:
            planned = ([self._masked(lesson, rng) for lesson in lessons] for lessons in planned)
        return [Example(lessons, sum(lesson.reading.tokens for lesson in lessons)) for lessons in planned]

    def _masked(self, lesson: Lesson, rng: random.Random) -> Lesson:
        mask_id = self.backbone.hub_tokenizer.mask_token_id or self.backbone.tokenizer.unknown_id
        windows = [window.masked(self.settings.masking, mask_id, rng) for window in lesson.reading.windows]
        return replace(lesson, reading=replace(lesson.reading, windows=windows))

    def forward(self, batch: Sequence[list[Lesson]]) -> Tensor:
        lessons = [lesson for lessons in batch for lesson in lessons]
        scored = zip(lessons, score_texts(self.head, self.backbone, [each.reading for each in lessons]), strict=True)
        return torch.stack([lesson.loss(self.head, scores, self.teacher) for lesson, scores in scored]).sum()

    @torch.inference_mode()
    def extract(self, tasks: Sequence[Task]) -> Sequence[list[Prediction] | EcoError]:
        """For held-out scores during training."""
        return JointExtractor(self.backbone, self.head.state_dict(), self.manifest).extract(tasks)
