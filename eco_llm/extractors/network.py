"""The shape that every trainable method has: a backbone, a head, examples and a loss."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from eco_llm.errors import ModelError, explain
from eco_llm.extractors.protocols import ScoredSegment, Settings, Task
from eco_llm.models.backbone import Backbone
from eco_llm.models.encoder import Encoder
from eco_llm.models.hardware import choose_device, choose_dtype
from eco_llm.models.lora import load_lora, save_lora, save_weights
from eco_llm.models.manifest import Manifest, write_manifest
from eco_llm.schema import LabelledDocument

T = TypeVar("T")

HEAD_WEIGHTS = "head.safetensors"


@dataclass(frozen=True)
class Example(Generic[T]):
    """One training item, and its cost in tokens."""

    item: T
    tokens: int


class Network(nn.Module, Generic[T]):
    """Subclasses build `head`, and add `find_opinions`, `find_arguments` or `extract`."""

    settings_class: ClassVar[type[Settings]] = Settings
    backbone_class: ClassVar[type[Backbone]] = Encoder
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

    def above_threshold(self, task: Task, segments: list[ScoredSegment]) -> list[ScoredSegment]:
        threshold = task.threshold_or(self.manifest.thresholds)
        return [s for s in segments if s.score is None or s.score >= threshold]

    def save(self, folder: Path) -> None:
        if self.manifest.full_weights:
            self.backbone.model.save_pretrained(folder)
            self.backbone.hub_tokenizer.save_pretrained(folder)
        else:
            save_lora(self.backbone.model, folder)
        if head := self.head.state_dict():
            save_weights(head, folder / HEAD_WEIGHTS)
        write_manifest(folder, self.manifest.model_copy(update={"settings": self.settings.model_dump()}))

    @classmethod
    def load(
        cls, folder: Path, manifest: Manifest, device: Any = None, dtype: Any = None, *, trainable: bool = False
    ) -> Self:
        device = choose_device(device)
        int8 = manifest.int8 and dtype in (None, "auto")
        dtype = choose_dtype(dtype, device)
        finer = torch.float32 if trainable and manifest.full_weights else None
        backbone = cls.backbone_class(
            *manifest.base(folder), layers=manifest.layers, device=device, dtype=dtype, weights_dtype=finer
        )
        try:
            if not manifest.full_weights:
                adapted = load_lora(backbone.model, folder)
                backbone.model = adapted if trainable else adapted.merge_and_unload()
            network = cls(backbone, manifest)
            if network.head.state_dict():
                # Training may add a part to the head.
                network.head.load_state_dict(load_file(folder / HEAD_WEIGHTS), strict=not trainable)
        except (OSError, ValueError, TypeError, RuntimeError, SafetensorError) as error:
            raise ModelError(f"The checkpoint {folder} is damaged: {explain(error)}") from error
        if not trainable and int8:
            backbone.use_int8(training=False)
        return network.to(device).eval()
