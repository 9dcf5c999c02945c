"""The mean of several checkpoints that share a start: much of an ensemble's gain, at the cost of one model."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from eco_llm.errors import InputError
from eco_llm.models.lora import save_weights
from eco_llm.models.manifest import ADAPTER_CONFIG, ADAPTER_WEIGHTS, HEAD_WEIGHTS, Manifest, write_manifest


def average_checkpoints(parts: Sequence[tuple[Path, Manifest]], output: Path) -> None:
    """Into `output`, with the settings of the first."""
    first, manifest = parts[0]
    if any(each.full_weights for _, each in parts):
        raise InputError("start_from can average only adapters, not full weights.")
    for folder, each in parts:
        if _build(folder, each) != _build(first, manifest):
            raise InputError(f"start_from cannot average {first} and {folder}: their bases, shapes or labels differ.")
    output.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(first / ADAPTER_CONFIG, output / ADAPTER_CONFIG)
    save_weights(_mean_adapter([_weights(folder / ADAPTER_WEIGHTS) for folder, _ in parts]), output / ADAPTER_WEIGHTS)
    heads = [_weights(folder / HEAD_WEIGHTS) for folder, _ in parts]
    if heads[0]:
        save_weights(
            {name: torch.stack([head[name] for head in heads]).mean(0) for name in heads[0]}, output / HEAD_WEIGHTS
        )
    write_manifest(output, manifest)


def _build(folder: Path, manifest: Manifest) -> tuple[Any, ...]:
    shapes = [
        {name: w.shape for name, w in _weights(folder / file).items()} for file in (ADAPTER_WEIGHTS, HEAD_WEIGHTS)
    ]
    scale = json.loads((folder / ADAPTER_CONFIG).read_bytes())["lora_alpha"]
    return manifest.base_model, manifest.base_revision, manifest.layers, manifest.settings.get("labels"), shapes, scale


def _weights(path: Path) -> dict[str, Tensor]:
    return {name: value.float() for name, value in load_file(path).items()} if path.exists() else {}


def _mean_adapter(adapters: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    """The nearest of their rank to their mean update. The mean of each factor would add products that none learnt."""
    mean = {}
    for down in (name for name in adapters[0] if "lora_A" in name):
        up, rank = down.replace("lora_A", "lora_B"), len(adapters[0][down])
        basis, downs = torch.linalg.qr(torch.cat([adapter[down] for adapter in adapters]).T)
        update = torch.cat([adapter[up] for adapter in adapters], 1) @ downs.T / len(adapters)
        directions = torch.linalg.svd(update, full_matrices=False).Vh[:rank]
        mean[down], mean[up] = directions @ basis.T, update @ directions.T
    return mean
