"""Training a model that rereads opinions."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from eco_llm.extractors.joint.head import score_opinions
from eco_llm.extractors.joint.layers import ArgumentLayers
from eco_llm.extractors.joint.lessons import argument_loss
from eco_llm.extractors.joint.windows import Reader, Reading
from eco_llm.extractors.network import Example, Network
from eco_llm.extractors.protocols import Target, Task
from eco_llm.extractors.reread.finder import Rereader, RereadSettings
from eco_llm.models.manifest import Manifest
from eco_llm.models.tokens import PairReader
from eco_llm.schema import Kind, LabelledDocument, Segment


@dataclass(frozen=True)
class _Lesson:
    opinion: Reading
    cell: tuple[int, int]
    kind: Kind | None


class Reread(Network[_Lesson]):
    settings_class = RereadSettings

    def __init__(self, encoder: PairReader, manifest: Manifest) -> None:
        super().__init__(encoder, manifest)
        self.head = ArgumentLayers(encoder.width)
        self.reader = Reader(encoder.tokenizer, self.settings.window_tokens)

    def examples(self, documents: Sequence[LabelledDocument], rng: random.Random) -> list[Example[_Lesson]]:
        examples = []
        for document in documents:
            task, segments = Task.of(document), [(label.first, label.last) for label in document.labels]
            opinions = self.reader.opinions(task.sentences, task.event, segments)
            examples += [
                Example(_Lesson(opinion, opinion.descriptor.cell(label.span), label.kind), opinion.tokens)
                for opinion, label in zip(opinions, document.labels, strict=True)
                if label.span
            ]
        return examples

    def forward(self, batch: Sequence[_Lesson]) -> Tensor:
        scored = zip(batch, score_opinions(self.head, self.backbone, [each.opinion for each in batch]), strict=True)
        return torch.stack([argument_loss(units, lesson.cell, lesson.kind) for lesson, units in scored]).sum()

    @torch.inference_mode()
    def find_arguments(self, tasks: Sequence[Task], segments: Sequence[Sequence[Segment]]) -> list[list[Target]]:
        """For held-out scores during training."""
        return Rereader(self.backbone, self.head.state_dict(), self.manifest).find_arguments(tasks, segments)
