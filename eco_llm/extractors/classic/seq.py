"""Seq: a [CLS] vector for each (descriptor, sentence), then a BiLSTM and a CRF over the document."""

import random
from collections.abc import Sequence

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torchcrf import CRF

from eco_llm.extractors.classic.pairs import Pieces, cls_vectors, count_tokens, sentence_pairs
from eco_llm.extractors.network import Example, Network
from eco_llm.extractors.protocols import ScoredSegment, Settings, Task
from eco_llm.extractors.segments import Lattice
from eco_llm.extractors.tags import tag_loss, to_segments, to_tags
from eco_llm.models.manifest import Manifest
from eco_llm.models.tokens import PairReader
from eco_llm.schema import LabelledDocument

Tagged = tuple[list[Pieces], list[int]]


class SeqSettings(Settings):
    lstm_size: PositiveInt = 128
    segment_cost: float | None = None
    """None decodes by Viterbi, as the paper does. For a number, see `Lattice.best_segments`."""
    coverage: float = 0.25


class SeqHead(nn.Module):
    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.1)
        self.lstm = nn.LSTM(width, size, num_layers=2, bidirectional=True)
        self.tags = nn.Linear(2 * size, 3)
        self.crf = CRF(3)

    def forward(self, sentences: Tensor) -> Tensor:
        emissions: Tensor = self.tags(self.lstm(self.dropout(sentences)[:, None])[0][:, 0])
        return emissions


class Seq(Network[Tagged]):
    settings_class = SeqSettings
    head: SeqHead

    def __init__(self, encoder: PairReader, manifest: Manifest) -> None:
        super().__init__(encoder, manifest)
        self.head = SeqHead(encoder.width, self.settings.lstm_size)

    def examples(self, documents: Sequence[LabelledDocument], rng: random.Random) -> list[Example[Tagged]]:
        examples = []
        for document in documents:
            if not document.arguments_only:
                texts = sentence_pairs(self.backbone.tokenizer, Task.of(document))
                examples.append(Example((texts, to_tags(document.labels, len(texts))), count_tokens(*texts)))
        return examples

    def forward(self, batch: Sequence[Tagged]) -> Tensor:
        losses = [
            tag_loss(self.head.crf, emissions, tags)
            for emissions, (_, tags) in zip(self._emissions([texts for texts, _ in batch]), batch, strict=True)
        ]
        return torch.stack(losses).sum()

    @torch.inference_mode()
    def find_opinions(self, tasks: Sequence[Task]) -> list[list[ScoredSegment]]:
        documents = [sentence_pairs(self.backbone.tokenizer, task) for task in tasks]
        found = []
        for task, emissions in zip(tasks, self._emissions(documents), strict=True):
            lattice = Lattice(emissions, self.head.crf)
            if self.settings.segment_cost is None:
                mask = torch.ones_like(emissions[:, :1], dtype=torch.bool)
                segments = to_segments(self.head.crf.decode(emissions[:, None], mask)[0])
            else:
                segments = lattice.best_segments(self.settings.segment_cost, self.settings.coverage)
            scored = [ScoredSegment(*segment, lattice.chance(segment)) for segment in segments]
            found.append(task.keep(scored, self.manifest.thresholds))
        return found

    def _emissions(self, documents: Sequence[list[Pieces]]) -> list[Tensor]:
        vectors = cls_vectors(self.backbone, [pieces for texts in documents for pieces in texts])
        return [self.head(sentences) for sentences in vectors.split([len(texts) for texts in documents])]
