"""A Hugging Face encoder that reads pairs of texts in tight batches."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModel

from eco_llm.models.backbone import Backbone
from eco_llm.models.batching import packed_batches, token_batches
from eco_llm.models.packed import PACKED, PLAIN_ATTENTION_MODELS, first_position
from eco_llm.models.tokens import Pair, PairTokenizer

MAX_LENGTH = 512
# oneDNN compiles and keeps kernels for each length of row that it meets.
_ROW_STEP = 32


class Encoder(Backbone):
    auto_class = AutoModel
    default_name = "FacebookAI/xlm-roberta-base"

    def __init__(self, name: str, revision: str | None, **options: Any) -> None:
        super().__init__(name, revision, **options)
        if hasattr(self.model, "pooler"):
            self.model.pooler = None
        config = self.model.config
        self.width: int = config.hidden_size
        self.takes_types = getattr(config, "type_vocab_size", 0) > 1
        self.packs = self.device.type == "cpu" and config.model_type in PLAIN_ATTENTION_MODELS
        if self.packs:
            self.model.set_attn_implementation(PACKED)
        positions = getattr(config, "max_position_embeddings", MAX_LENGTH + 2) - 2  # RoBERTa reserves two
        self.tokenizer = PairTokenizer(
            self.hub_tokenizer.backend_tokenizer,
            max_length=min(MAX_LENGTH, positions),
            pad_id=self.hub_tokenizer.pad_token_id or 0,
            unknown_id=self.hub_tokenizer.unk_token_id or 0,
        )

    def read_sample(self, text: str) -> None:
        heading, body = self.tokenizer.encode([text[:30], text])
        self._states([self.tokenizer.pair(heading[:8], body[: self.tokenizer.room_beside(heading[:8])])])

    def read[T](self, pairs: Sequence[Pair], keep: Callable[[int, Tensor], T]) -> list[T]:
        kept: dict[int, T] = {}
        lengths = [len(pair.ids) for pair in pairs]
        for batch in (packed_batches if self.packs else token_batches)(lengths, self.batch_tokens):
            inputs = [pairs[index] for index in batch]
            if self.packs and (spare := -sum(len(pair.ids) for pair in inputs) % _ROW_STEP):
                inputs.append(Pair([self.tokenizer.pad_id] * spare, [0] * spare, 0, 0))
            for index, states in zip(batch, self._states(inputs), strict=False):
                kept[index] = keep(index, states)
        return [kept[index] for index in range(len(pairs))]

    def _states(self, pairs: Sequence[Pair]) -> Sequence[Tensor]:
        lengths = [len(pair.ids) for pair in pairs]
        rows = {"input_ids": [pair.ids for pair in pairs]}
        if self.takes_types:
            rows["token_type_ids"] = [pair.types for pair in pairs]
        if self.packs:
            first = first_position(self.model.config)
            rows["position_ids"] = [list(range(first, first + length)) for length in lengths]
            inputs = {name: torch.tensor([list(chain(*values))]) for name, values in rows.items()}
            packed: Tensor = self(**inputs, lengths=lengths).last_hidden_state
            return torch.split(packed.squeeze(0).float(), lengths)
        rows["attention_mask"] = [[1] * length for length in lengths]
        inputs = {
            name: self.padded(values, self.tokenizer.pad_id * (name == "input_ids")) for name, values in rows.items()
        }
        states = self(**inputs).last_hidden_state.float()
        return [row[:length] for row, length in zip(states.unbind(), lengths, strict=True)]
