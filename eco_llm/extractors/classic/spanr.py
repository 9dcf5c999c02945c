"""SpanR: score every word span of the descriptor beside the opinion, and take the best."""

import random
from collections.abc import Sequence
from itertools import combinations_with_replacement

import torch
from pydantic import Field, PositiveInt

from eco_llm.extractors.classic.classifier import PairClassifier
from eco_llm.extractors.classic.pairs import Pieces, count_tokens, opinion_tokens, pair_up
from eco_llm.extractors.network import Example
from eco_llm.extractors.protocols import Settings, Target, Task
from eco_llm.schema import LabelledDocument, Segment, Span
from eco_llm.text.language import main_language
from eco_llm.text.words import word_spans


class SpanRSettings(Settings):
    negatives: dict[str, PositiveInt] = Field({"en": 5, "zh": 2})
    """Wrong spans sampled for each right one, by language."""


class SpanR(PairClassifier):
    settings_class = SpanRSettings

    def examples(self, documents: Sequence[LabelledDocument], rng: random.Random) -> list[Example[tuple[Pieces, bool]]]:
        examples = []
        for document in documents:
            task = Task.of(document)
            negatives = self.settings.negatives.get(main_language(task.sentences), 5)
            for label in document.labels:
                if label.span is None:
                    continue
                wrong = [(s, e) for s, e in _every_span(task.event) if task.event[s:e] != label.argument]
                spans = [label.span, *rng.sample(wrong, min(negatives, len(wrong)))]
                for span, pieces in zip(spans, self._pairs(task, (label.first, label.last), spans), strict=True):
                    examples.append(Example((pieces, span == label.span), count_tokens(pieces)))
        return examples

    @torch.inference_mode()
    def find_arguments(self, tasks: Sequence[Task], segments: Sequence[Sequence[Segment]]) -> list[list[Target]]:
        targets = []
        for task, row in zip(tasks, segments, strict=True):
            spans = task.candidates or _every_span(task.event)
            # One opinion's spans already fill a batch.
            targets.append([Target(spans[int(self.logits(self._pairs(task, s, spans)).argmax())]) for s in row])
        return targets

    def _pairs(self, task: Task, segment: Segment, spans: Sequence[Span]) -> list[Pieces]:
        tokenizer = self.backbone.tokenizer
        opinion = opinion_tokens(tokenizer, task, segment)
        candidates = tokenizer.encode([task.event[start:end] for start, end in spans])
        return [pair_up(tokenizer, candidate, opinion) for candidate in candidates]


def _every_span(event: str) -> list[Span]:
    return [(first[0], last[1]) for first, last in combinations_with_replacement(word_spans(event), 2)]
