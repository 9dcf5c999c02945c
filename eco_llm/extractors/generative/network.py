"""Training a causal model on an answer format, with loss on the answers only."""

import random
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from eco_llm.errors import EcoError
from eco_llm.extractors.generative.arguments import Arguments
from eco_llm.extractors.generative.engines.local import LocalEngine
from eco_llm.extractors.generative.extractor import FORMATS, GenerativeExtractor, GenerativeSettings, answer_format
from eco_llm.extractors.generative.prompts import Prompt
from eco_llm.extractors.mismatches import mismatch
from eco_llm.extractors.network import Example, Network
from eco_llm.extractors.protocols import Prediction, Task
from eco_llm.models.batching import token_batches
from eco_llm.models.causal import CausalModel
from eco_llm.models.manifest import Manifest
from eco_llm.schema import LabelledDocument

Text = tuple[list[int], list[int]]
"""Token ids, and at each position the next one if it is taught."""

_UNTAUGHT = -100
_VERDICT_THRESHOLD = 0.35


class Generative(Network[Text]):
    settings_class = GenerativeSettings

    def __init__(self, backbone: CausalModel, manifest: Manifest) -> None:
        super().__init__(backbone, manifest)
        self.head = nn.Identity()
        if self.settings.prompt or not manifest.prompts:
            prompt = Prompt.find(self.settings.prompt or FORMATS[self.settings.format].default_prompt)
            # A list's scores are not chances of being an opinion, so by default none is too low.
            default = _VERDICT_THRESHOLD if self.settings.format == "verdicts" else 0.0
            thresholds = dict.fromkeys(manifest.languages, default) | manifest.thresholds
            recorded = {"prompt_version": prompt.version, "prompts": prompt.templates, "thresholds": thresholds}
            self.manifest = manifest.model_copy(update=recorded)
            self.settings = self.settings.model_copy(update={"prompt": None})
        self.format = answer_format(self.manifest, backbone.hub_tokenizer)

    def examples(self, documents: Sequence[LabelledDocument], rng: random.Random) -> list[Example[Text]]:
        mismatched = mismatch([d for d in documents if not d.arguments_only], self.settings.mismatches, rng)
        return [Example(text, len(text[0])) for document in (*documents, *mismatched) for text in self._texts(document)]

    def forward(self, batch: Sequence[Text]) -> Tensor:
        losses = []
        for group in token_batches([len(ids) for ids, _ in batch], self.backbone.batch_tokens):
            # Padding comes last, where causal attention never looks, so there is no mask.
            ids = self.backbone.padded([batch[i][0] for i in group], self.format.tokenizer.end)
            answers = self.backbone.padded([batch[i][1] for i in group], _UNTAUGHT)
            taught = (answers != _UNTAUGHT).any(0).nonzero()[:, 0]
            logits = self.backbone(input_ids=ids, logits_to_keep=taught, use_cache=False).logits
            if logits.shape[1] != len(taught):  # a model that ignores logits_to_keep
                logits = logits[:, taught]
            wanted = answers[:, taught]
            losses.append(
                cross_entropy(logits[wanted != _UNTAUGHT].float(), wanted[wanted != _UNTAUGHT], reduction="sum")
            )
        return torch.stack(losses).sum()

    def extract(self, tasks: Sequence[Task]) -> list[list[Prediction] | EcoError]:
        """For held-out scores during training; a loaded checkpoint keeps one engine instead."""
        attention = self.backbone.model.config._attn_implementation
        try:
            return GenerativeExtractor(self.format, LocalEngine(self.backbone), self.manifest.thresholds).extract(tasks)
        finally:
            self.backbone.model.set_attn_implementation(attention)

    def _texts(self, document: LabelledDocument) -> Iterator[Text]:
        task = Task.of(document)
        arguments = Arguments(task.event)
        for window in self.format.windows(task.sentences, arguments, self.backbone.max_length):
            runs = self.format.teach(window, arguments, window.labelled(document.labels), document.arguments_only)
            if any(taught for _, taught in runs):
                ids = [token for run, _ in runs for token in run]
                yield ids[:-1], [token if taught else _UNTAUGHT for run, taught in runs for token in run][1:]
