"""The yes-or-no classifier on [CLS] that PairCls and SpanR both are."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from eco_llm.extractors.classic.pairs import Pieces, cls_vectors
from eco_llm.extractors.network import Network
from eco_llm.models.manifest import Manifest
from eco_llm.models.tokens import PairReader


class PairClassifier(Network[tuple[Pieces, bool]]):
    def __init__(self, encoder: PairReader, manifest: Manifest) -> None:
        super().__init__(encoder, manifest)
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(encoder.width, 1))

    def logits(self, texts: Sequence[Pieces]) -> Tensor:
        logits: Tensor = self.head(cls_vectors(self.backbone, texts))
        return logits[:, 0]

    def forward(self, batch: Sequence[tuple[Pieces, bool]]) -> Tensor:
        logits = self.logits([pieces for pieces, _ in batch])
        answers = torch.tensor([float(answer) for _, answer in batch], device=logits.device)
        return binary_cross_entropy_with_logits(logits, answers, reduction="sum")
