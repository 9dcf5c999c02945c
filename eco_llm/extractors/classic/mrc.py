"""MRC: the opinion is the question, and its argument is the answer span in the descriptor."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from eco_llm.extractors.classic.pairs import Pieces, count_tokens, opinion_tokens, pair_up
from eco_llm.extractors.descriptor import Descriptor, span_table
from eco_llm.extractors.network import Example, Network
from eco_llm.extractors.protocols import Target, Task
from eco_llm.models.batching import regroup
from eco_llm.models.manifest import Manifest
from eco_llm.models.tokens import PairReader
from eco_llm.schema import LabelledDocument, Segment, Span

Question = tuple[Descriptor, Pieces]
Answered = tuple[Question, Span]


class Mrc(Network[Answered]):
    def __init__(self, encoder: PairReader, manifest: Manifest) -> None:
        super().__init__(encoder, manifest)
        self.head = nn.Linear(encoder.width, 2)

    def start_training(self) -> None:
        """A base that was trained on SQuAD brings its start and end vectors."""
        from transformers import AutoModelForQuestionAnswering  # slow to import, and mining does without

        from eco_llm.models.hub import load_model

        if any(name.endswith("ForQuestionAnswering") for name in self.backbone.model.config.architectures or ()):
            base = load_model(AutoModelForQuestionAnswering, str(self.manifest.base_model), self.manifest.base_revision)
            self.head.load_state_dict(base.qa_outputs.state_dict())

    def examples(self, documents: Sequence[LabelledDocument], rng: random.Random) -> list[Example[Answered]]:
        examples = []
        for document in documents:
            spans = {(label.first, label.last): label.span for label in document.labels if label.span}
            for question, span in zip(self._questions(Task.of(document), list(spans)), spans.values(), strict=True):
                examples.append(Example((question, span), count_tokens(question[1])))
        return examples

    def forward(self, batch: Sequence[Answered]) -> Tensor:
        losses = []
        for (starts, ends), ((descriptor, _), span) in zip(self._edges([q for q, _ in batch]), batch, strict=True):
            first, last = descriptor.cell(span)
            losses.append(-starts.log_softmax(0)[first] - ends.log_softmax(0)[last])
        return torch.stack(losses).sum()

    @torch.inference_mode()
    def find_arguments(self, tasks: Sequence[Task], segments: Sequence[Sequence[Segment]]) -> list[list[Target]]:
        asked = [(task, q) for task, row in zip(tasks, segments, strict=True) for q in self._questions(task, row)]
        targets = (
            Target(descriptor.best_span(span_table(*edges), task.candidates))
            for (task, (descriptor, _)), edges in zip(asked, self._edges([q for _, q in asked]), strict=True)
        )
        return list(regroup(targets, map(len, segments)))

    def _questions(self, task: Task, segments: Sequence[Segment]) -> list[Question]:
        tokenizer = self.backbone.tokenizer
        descriptor = Descriptor.of(task.event, tokenizer)
        return [
            (descriptor, pair_up(tokenizer, descriptor.ids, opinion_tokens(tokenizer, task, segment), text_first=True))
            for segment in segments
        ]

    def _edges(self, questions: Sequence[Question]) -> list[tuple[Tensor, Tensor]]:
        """Start and end scores for each unit of the descriptor, averaged over a long opinion's pieces."""
        pairs = [pair for _, pieces in questions for pair in pieces]
        scores = self.backbone.read(pairs, lambda i, states: self.head(states[pairs[i].second_at :]))
        means = (torch.stack(group).mean(0) for group in regroup(scores, (len(pieces) for _, pieces in questions)))
        return [
            (mean[descriptor.first_tokens, 0], mean[descriptor.last_tokens, 1])
            for (descriptor, _), mean in zip(questions, means, strict=True)
        ]
