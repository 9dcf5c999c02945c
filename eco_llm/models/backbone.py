"""A pretrained model and its tokenizer, on a device and in a number type."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from eco_llm.models.hub import load_model, load_tokenizer

# On a CPU, small batches stay in the cache; an accelerator needs large ones to be busy.
CPU_BATCH_TOKENS, ACCELERATOR_BATCH_TOKENS = 1024, 16384


class Backbone(nn.Module):
    auto_class: ClassVar[Any]
    default_name: ClassVar[str]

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
        self.batch_tokens = CPU_BATCH_TOKENS if device.type == "cpu" else ACCELERATOR_BATCH_TOKENS

    def finish_loading(self) -> None:
        """Called once when the model will only be run, not trained."""

    def forward(self, **inputs: Any) -> Any:
        # An adapter in training is float32; a merged one is not, and needs no casts.
        mixed = any(weights.dtype != self.dtype for weights in self.model.parameters())
        with torch.autocast(self.device.type, self.dtype, enabled=mixed):
            return self.model(**inputs)

    def padded(self, rows: list[list[int]], filler: int) -> Tensor:
        length = max(map(len, rows))
        return torch.tensor([row + [filler] * (length - len(row)) for row in rows], device=self.device)
