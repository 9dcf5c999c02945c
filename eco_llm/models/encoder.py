"""A Hugging Face encoder that reads pairs of texts in tight batches."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor
from transformers import AutoModel

from eco_llm.models.backbone import Backbone
from eco_llm.models.batching import token_batches
from eco_llm.models.cores import reuse_freed_memory, run_on_cores
from eco_llm.models.tokens import Pair, PairTokenizer
from eco_llm.models.unpadded import PLAIN_ATTENTION_MODELS, UNPADDED

T = TypeVar("T")

MAX_LENGTH = 512


class Encoder(Backbone):
    auto_class = AutoModel
    default_name = "FacebookAI/xlm-roberta-base"

    def __init__(self, name: str, revision: str | None, **options: Any) -> None:
        super().__init__(name, revision, **options)
        if hasattr(self.model, "pooler"):
            self.model.pooler = None
        config = self.model.config
        self.width: int = config.hidden_size
        self._takes_types = getattr(config, "type_vocab_size", 0) > 1
        self._unpadded = False
        positions = getattr(config, "max_position_embeddings", MAX_LENGTH + 2) - 2  # RoBERTa reserves two
        self.tokenizer = PairTokenizer(
            self.hub_tokenizer.backend_tokenizer,
            max_length=min(MAX_LENGTH, positions),
            pad_id=self.hub_tokenizer.pad_token_id or 0,
            unknown_id=self.hub_tokenizer.unk_token_id or 0,
        )

    def finish_loading(self) -> None:
        if self.device.type == "cpu" and self.model.config.model_type in PLAIN_ATTENTION_MODELS:
            self.model.set_attn_implementation(UNPADDED)
            self._unpadded = True
            reuse_freed_memory()

    def read(self, pairs: Sequence[Pair], keep: Callable[[int, Tensor], T]) -> list[T]:
        """`keep(index, token states)` for each pair, in order.

        Only what `keep` returns outlives a batch, which bounds memory on long documents.
        """
        kept: dict[int, T] = {}

        def read_batch(batch: list[int]) -> None:
            states = self._states([pairs[index] for index in batch])
            for index, row in zip(batch, states.unbind(), strict=True):
                kept[index] = keep(index, row[: len(pairs[index].ids)])

        batches = token_batches([len(pair.ids) for pair in pairs], self.batch_tokens)
        if self.device.type == "cpu" and torch.is_inference_mode_enabled():
            run_on_cores(read_batch, batches)
        else:
            for batch in batches:
                read_batch(batch)
        return [kept[index] for index in range(len(pairs))]

    def read_first_tokens(self, pairs: Sequence[Pair]) -> Tensor:
        """The [CLS] vector of each pair."""
        return torch.stack(self.read(pairs, lambda _, states: states[0].clone()))

    def _states(self, pairs: Sequence[Pair]) -> Tensor:
        inputs: dict[str, Any] = {"input_ids": self.padded([pair.ids for pair in pairs], self.tokenizer.pad_id)}
        if self._unpadded:
            inputs["lengths"] = [len(pair.ids) for pair in pairs]
        else:
            inputs["attention_mask"] = self.padded([[1] * len(pair.ids) for pair in pairs], 0)
        if self._takes_types:
            inputs["token_type_ids"] = self.padded([pair.types for pair in pairs], 0)
        states: Tensor = self(**inputs).last_hidden_state
        return states.float()
