"""The shape that every trainable method has: a backbone, a head, examples and a loss."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from eco_llm.extractors.protocols import Settings
from eco_llm.models.loading import load_encoder
from eco_llm.models.manifest import HEAD_WEIGHTS, Manifest, reporting_damage, write_manifest
from eco_llm.schema import LabelledDocument


@dataclass(frozen=True)
class Example[T]:
    """One training item, and its cost in tokens."""

    item: T
    tokens: int


class Network[T](nn.Module):
    """Subclasses build `head`, and add `find_opinions`, `find_arguments` or `extract`."""

    settings_class: ClassVar[type[Settings]] = Settings
    tunes_thresholds: ClassVar[bool] = False
    head: nn.Module

    def __init__(self, backbone: Any, manifest: Manifest) -> None:
        super().__init__()
        self.backbone = backbone
        self.manifest = manifest
        self.settings: Any = self.settings_class.model_validate(manifest.settings)

    def start_training(self) -> None:
        """Give the head its first weights, where random ones will not do."""

    def examples(self, documents: Sequence[LabelledDocument], rng: random.Random) -> list[Example[T]]:
        """One epoch's examples."""
        raise NotImplementedError

    def forward(self, batch: Sequence[T]) -> Tensor:
        """The loss, summed over the batch."""
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        from eco_llm.models.lora import save_weights  # imports PEFT, which inference does without

        self.backbone.save(folder, self.manifest.full_weights)
        if head := self.head.state_dict():
            save_weights(head, folder / HEAD_WEIGHTS)
        write_manifest(folder, self.manifest.model_copy(update={"settings": self.settings.model_dump()}))

    @classmethod
    def load(cls, folder: Path, manifest: Manifest, device: Any = None, dtype: Any = None) -> Self:
        """For inference, where the method is an encoder with a head in torch."""
        encoder = load_encoder(folder, manifest, device, dtype, torch.from_numpy)
        return cls.with_saved_head(encoder, folder, manifest, strict=True).eval().requires_grad_(False)

    @classmethod
    def with_saved_head(cls, backbone: Any, folder: Path, manifest: Manifest, *, strict: bool) -> Self:
        """Unless `strict`, the head may have parts that the checkpoint lacks."""
        with reporting_damage(folder):
            network = cls(backbone, manifest)
            if network.head.state_dict():
                network.head.load_state_dict(load_file(folder / HEAD_WEIGHTS), strict=strict)
        return network.to(backbone.device)
