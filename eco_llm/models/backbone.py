"""A pretrained model and its tokenizer, on a device and in a number type."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from eco_llm.models.cores import reuse_freed_memory
from eco_llm.models.hardware import cpu_has_int8
from eco_llm.models.hub import load_model, load_tokenizer
from eco_llm.models.int8 import quantise_layers

# On a CPU, small batches stay in the cache; an accelerator needs large ones to be busy.
CPU_BATCH_TOKENS, ACCELERATOR_BATCH_TOKENS = 1024, 16384

_SAMPLE = (
    'The ferry company raised its fares by 12% on Monday. "Islanders will feel cheated," said Mayor Ines Okafor, '
    "who thinks that the state should step in. Shares fell, and analysts expect more losses (about $40 million). "
    "轮渡公司周一将票价上调12%。市长林岚表示：“岛上居民难以接受，政府应当尽快介入。”有专家认为，亏损或将继续扩大。"
)


class Backbone(nn.Module):
    auto_class: ClassVar[Any]
    default_name: ClassVar[str]
    packs = False
    """Whether inputs of different lengths are read together without padding."""

    def __init__(
        self,
        name: str,
        revision: str | None,
        *,
        layers: int | None,
        device: torch.device,
        dtype: torch.dtype,
        weights_dtype: torch.dtype | None = None,
    ) -> None:
        """Computes in `dtype`; full fine-tuning needs a finer `weights_dtype` than that."""
        super().__init__()
        options: dict[str, Any] = {"dtype": weights_dtype or dtype}
        if layers:
            options["num_hidden_layers"] = layers
        if device.type == "cpu" and dtype == torch.bfloat16:
            options["attn_implementation"] = "eager"  # the fused kernel is slower in bfloat16
        self.model = load_model(self.auto_class, name, revision, **options).to(device)
        # Loaded second, so that it does not add to the peak while the weights file is mapped.
        self.hub_tokenizer = load_tokenizer(name, revision)
        self.device, self.dtype = device, dtype
        if device.type == "cpu":
            reuse_freed_memory()
        self.batch_tokens = CPU_BATCH_TOKENS if device.type == "cpu" else ACCELERATOR_BATCH_TOKENS

    def use_int8(self, *, training: bool) -> None:
        """Where the hardware gains by it. Any adapter must be in place or merged first."""
        if self.device.type == "cpu" and cpu_has_int8():
            quantise_layers(self.model.eval(), lambda: self.read_sample(_SAMPLE), keep_weights=training)

    def read_sample(self, text: str) -> None:
        raise NotImplementedError

    def forward(self, **inputs: Any) -> Any:
        # An adapter in training is float32; a merged one is not, and needs no casts.
        mixed = any(weights.dtype != self.dtype for weights in self.model.parameters())
        with torch.autocast(self.device.type, self.dtype, enabled=mixed):
            return self.model(**inputs)

    def padded(self, rows: list[list[int]], filler: int) -> Tensor:
        length = max(map(len, rows))
        return torch.tensor([row + [filler] * (length - len(row)) for row in rows], device=self.device)
