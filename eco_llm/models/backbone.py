"""A pretrained model and its tokenizer, on a device and in a number type."""

from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from eco_llm.errors import InputError
from eco_llm.models.hardware import choose_device, choose_dtype, cpu_has_avx2, cpu_has_bfloat16
from eco_llm.models.hub import load_model, load_tokenizer
from eco_llm.models.int8 import quantise_layers
from eco_llm.models.lora import load_lora, save_lora
from eco_llm.models.manifest import Manifest, reporting_damage
from eco_llm.models.memory import reuse_freed_memory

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

    @classmethod
    def load(
        cls, folder: Path, manifest: Manifest, device: Any = None, dtype: Any = None, *, trainable: bool = False
    ) -> Self:
        """A checkpoint's base model with its adapter, which is merged unless it is to be trained."""
        device = choose_device(device)
        backbone = cls(
            *manifest.base(folder),
            layers=manifest.layers,
            device=device,
            dtype=choose_dtype(dtype, device),
            weights_dtype=torch.float32 if trainable and manifest.full_weights else None,
        )
        if not manifest.full_weights:
            with reporting_damage(folder):
                adapted = load_lora(backbone.model, folder)
                backbone.model = adapted if trainable else adapted.merge_and_unload()
        if trainable:
            return backbone
        if manifest.int8 and dtype in (None, "auto"):
            backbone.use_int8(training=False)
        return backbone.eval().requires_grad_(False)

    def save(self, folder: Path, full_weights: bool) -> None:
        if full_weights:
            self.model.save_pretrained(folder)
            self.hub_tokenizer.save_pretrained(folder)
        else:
            save_lora(self.model, folder)

    def keep_layers(self, count: int) -> None:
        """Drop the layers above the first `count`, with their part of the adapter."""
        present = self.model.config.num_hidden_layers
        if count > present:
            raise InputError(f"`layers` is {count}, but the model to start from has only {present}.")
        stack = next(part for part in self.model.modules() if isinstance(part, nn.ModuleList) and len(part) == present)
        del stack[count:]
        self.model.config.num_hidden_layers = count
        if not any(weights.requires_grad for weights in self.model.parameters()):
            raise InputError(f"`layers` is {count}, but the model to start from has its adapter above that.")

    def use_int8(self, *, training: bool) -> None:
        """Where the hardware gains by it. Any adapter must be in place or merged first."""
        # Older CPUs leave weights 7 bits. An adapter in training makes up for that; a trained one may not.
        if self.device.type == "cpu" and (cpu_has_bfloat16() or (training and cpu_has_avx2())):
            quantise_layers(self.sample_inputs(), keep_weights=training)

    @torch.no_grad()
    def sample_inputs(self) -> dict[Any, Tensor]:
        """What each of the base model's linear layers is fed on an ordinary text, a row for each token."""
        seen: dict[Any, Tensor] = {}
        hooks = [
            layer.register_forward_pre_hook(
                lambda layer, inputs: seen.update({layer: inputs[0].flatten(0, -2).float()})
            )
            for name, layer in self.model.eval().named_modules()
            if isinstance(layer, nn.Linear) and not name.endswith("lm_head") and "lora_" not in name
        ]
        self.read_sample(_SAMPLE)
        for hook in hooks:
            hook.remove()
        return seen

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
