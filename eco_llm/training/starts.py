"""The network that a run starts with: new, or from earlier checkpoints."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from eco_llm.errors import InputError
from eco_llm.extractors.methods import network_class
from eco_llm.extractors.network import Network
from eco_llm.models.backbone import Backbone
from eco_llm.models.causal import CausalModel
from eco_llm.models.encoder import Encoder
from eco_llm.models.hardware import choose_dtype
from eco_llm.models.hub import cached_revision
from eco_llm.models.lora import add_lora, restart_lora
from eco_llm.models.manifest import Manifest
from eco_llm.training.averaging import average_checkpoints
from eco_llm.training.corpus import Corpus
from eco_llm.training.recipe import Recipe


def starting_network(
    starts: list[tuple[Path, Manifest]], recipe: Recipe, corpus: Corpus, device: torch.device
) -> Network[Any]:
    if not starts:
        return _new_network(recipe, corpus, device)
    folder, manifest = starts[0]
    if len(starts) == 1:
        return _trained_network(folder, manifest, recipe, corpus, device)
    with TemporaryDirectory() as mean:
        average_checkpoints(starts, Path(mean))
        return _trained_network(Path(mean), manifest, recipe, corpus, device)


def _trained_network(
    folder: Path, manifest: Manifest, recipe: Recipe, corpus: Corpus, device: torch.device
) -> Network[Any]:
    if recipe.restart_adapter and manifest.full_weights:
        raise InputError(f"restart_adapter needs an adapter, and {folder} holds full weights.")
    torch.manual_seed(recipe.seed)
    changes = {
        "languages": recipe.languages or sorted({*manifest.languages, *corpus.languages()}),
        "thresholds": manifest.thresholds | recipe.thresholds,
        "settings": network_class(recipe.method).settings_class.inherit(manifest.settings, recipe.settings),
        "int8": recipe.int8,
        "layers": recipe.layers or manifest.layers,
    }
    backbone = _backbone_class(recipe).load(folder, manifest, device, trainable=True)
    if recipe.layers:
        backbone.keep_layers(recipe.layers)
    if recipe.restart_adapter:
        restart_lora(backbone.model)
    manifest = manifest.model_copy(update=changes)
    return network_class(recipe.method).with_saved_head(backbone, folder, manifest, strict=False)


def _backbone_class(recipe: Recipe) -> type[Backbone]:
    return CausalModel if recipe.method == "generative" else Encoder


def _new_network(recipe: Recipe, corpus: Corpus, device: torch.device) -> Network[Any]:
    torch.manual_seed(recipe.seed)
    method = network_class(recipe.method)
    base = recipe.base or _backbone_class(recipe).default_name
    if Path(base).is_dir():
        base = str(Path(base).resolve())
    backbone = _backbone_class(recipe)(
        base,
        recipe.revision,
        layers=recipe.layers,
        device=device,
        dtype=choose_dtype(None, device),
        weights_dtype=torch.float32 if recipe.full else None,
    )
    if not recipe.full:
        backbone.model = add_lora(backbone.model, recipe.rank, recipe.frozen_layers)
    languages = recipe.languages or corpus.languages()
    manifest = Manifest(
        method=recipe.method,
        languages=languages,
        base_model=base,
        base_revision=cached_revision(base, recipe.revision),
        layers=recipe.layers,
        full_weights=recipe.full,
        int8=recipe.int8,
        thresholds=(dict.fromkeys(languages, 0.4) if method.tunes_thresholds else {}) | recipe.thresholds,
        settings=corpus.settings() | recipe.settings,
    )
    network = method(backbone, manifest)
    network.start_training()
    return network.to(device)
