"""PairCls: classify each sentence beside the descriptor; consecutive positives are one opinion."""

import random
from collections.abc import Sequence
from statistics import fmean

import torch

from eco_llm.extractors.classic.classifier import PairClassifier
from eco_llm.extractors.classic.pairs import Pieces, count_tokens, sentence_pairs
from eco_llm.extractors.network import Example
from eco_llm.extractors.protocols import ScoredSegment, Task
from eco_llm.extractors.tags import INSIDE, OUTSIDE, to_segments, to_tags
from eco_llm.models.batching import regroup
from eco_llm.schema import LabelledDocument


class PairCls(PairClassifier):
    def examples(self, documents: Sequence[LabelledDocument], rng: random.Random) -> list[Example[tuple[Pieces, bool]]]:
        return [
            Example((pieces, tag != OUTSIDE), count_tokens(pieces))
            for document in documents
            if not document.arguments_only
            for pieces, tag in zip(
                sentence_pairs(self.backbone.tokenizer, Task.of(document)),
                to_tags(document.labels, len(document.sentences)),
                strict=True,
            )
        ]

    @torch.inference_mode()
    def find_opinions(self, tasks: Sequence[Task]) -> list[list[ScoredSegment]]:
        texts = [pieces for task in tasks for pieces in sentence_pairs(self.backbone.tokenizer, task)]
        chances = regroup(self.logits(texts).sigmoid().tolist(), (len(task.sentences) for task in tasks))
        found = []
        for task, row in zip(tasks, chances, strict=True):
            threshold = 0.5 if task.threshold is None else task.threshold
            segments = to_segments([INSIDE if chance >= threshold else OUTSIDE for chance in row])
            found.append([ScoredSegment(first, last, fmean(row[first : last + 1])) for first, last in segments])
        return found
