"""From a recipe to a checkpoint folder."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs

from eco_llm.errors import InputError
from eco_llm.extractors.checkpoints import Checkpoint
from eco_llm.extractors.joint.extractor import JointExtractor
from eco_llm.extractors.joint.network import Joint
from eco_llm.extractors.joint.teacher import Teacher
from eco_llm.extractors.methods import network_class
from eco_llm.extractors.network import Network
from eco_llm.formats.files import StrPath, blame
from eco_llm.models.backbone import Backbone
from eco_llm.models.catalogue import require_vacant
from eco_llm.models.causal import CausalModel
from eco_llm.models.encoder import Encoder
from eco_llm.models.hardware import choose_device, choose_dtype
from eco_llm.models.hub import cached_revision
from eco_llm.models.lora import add_lora
from eco_llm.models.manifest import MANIFEST, TWO_STEP, Manifest, read_manifest, write_manifest
from eco_llm.training.card import write_card
from eco_llm.training.corpus import Corpus
from eco_llm.training.loop import fit
from eco_llm.training.parsed import ParsedCorpus
from eco_llm.training.recipe import Recipe, build_recipe

UNFINISHED = ".training"
"""The folder, inside the output, that holds a run's state until it ends."""


def run_recipe(recipe: Recipe, output: Path, device: str | None, corpora: StrPath | None = None) -> None:
    """Train into `output`, going on from where an earlier run of the same recipe stopped."""
    corpus = (ParsedCorpus if recipe.method == "parser" else Corpus).read(recipe)
    parts = recipe.parts()
    for part in parts.values() or [recipe]:
        with blame(f"The settings of {part.method}"):
            network_class(part.method).settings_class.model_validate(part.settings)
        if part.teacher and {part.method, *(m.method for _, m in Checkpoint.find(part.teacher).parts)} != {"joint"}:
            raise InputError("A teacher is for the joint method, and is a joint model such as eco-base.")
    distributed = DistributedDataParallelKwargs(find_unused_parameters=True)
    accelerator = Accelerator(device_placement=False, kwargs_handlers=[distributed])
    place = accelerator.device if accelerator.num_processes > 1 else choose_device(device)
    if accelerator.is_main_process:
        _claim(output, recipe.model_dump_json() + corpus.digest())
    accelerator.wait_for_everyone()

    def build(earlier: Recipe, folder: Path) -> str:
        if not (folder / MANIFEST).exists() or (folder / UNFINISHED).exists():
            run_recipe(earlier, folder, device, corpora)
        return str(folder)

    if parts:
        for step, part in parts.items():
            build(part, output / step)
        if accelerator.is_main_process:
            write_card(output, recipe, corpus, None)
            write_manifest(output, Manifest(method=TWO_STEP, languages=read_manifest(output / "eoe").languages))
    else:
        start = recipe.start_from
        if start and start.endswith(".toml"):
            start = build(build_recipe(start, corpora, {}), output / UNFINISHED / "start")
        network = _trained_network(start, recipe, corpus, place) if start else _new_network(recipe, corpus, place)
        if recipe.teacher and isinstance(network, Joint):
            network.teacher = Teacher(JointExtractor.load(*Checkpoint.find(recipe.teacher).parts[0], place))
        trial = fit(network, recipe, corpus, accelerator, output / UNFINISHED / "state.pt")
        if accelerator.is_main_process:
            if trial:
                thresholds = network.manifest.thresholds | trial.thresholds
                network.manifest = network.manifest.model_copy(update={"thresholds": thresholds})
            write_card(output, recipe, corpus, trial)
            network.save(output)
    if accelerator.is_main_process:
        shutil.rmtree(output / UNFINISHED)
    accelerator.wait_for_everyone()


def _claim(output: Path, fingerprint: str) -> None:
    """Refuse a folder that holds anything but an unfinished run of this recipe on this data."""
    record = output / UNFINISHED / "recipe.txt"
    # A run that failed before its first save has nothing to lose.
    if record.exists() and not any(path.suffix in (".pt", ".safetensors") for path in output.rglob("*")):
        for folder in [*output.glob(f"*/{UNFINISHED}"), record.parent]:
            shutil.rmtree(folder)
            with suppress(OSError):
                folder.parent.rmdir()
    if record.exists():
        if record.read_text(encoding="utf-8") != fingerprint:
            raise InputError(f"{output} holds an unfinished run with other options or data. Choose another folder.")
    else:
        require_vacant(output)
        record.parent.mkdir(parents=True)
        record.write_text(fingerprint, encoding="utf-8")


def _trained_network(name: str, recipe: Recipe, corpus: Corpus, device: torch.device) -> Network[Any]:
    parts = {manifest.method: (folder, manifest) for folder, manifest in Checkpoint.find(name).parts}
    if recipe.method not in parts:
        raise InputError(f"{name} holds {'-'.join(parts)}: set that as the method, to train it further.")
    folder, manifest = parts[recipe.method]
    torch.manual_seed(recipe.seed)
    changes = {
        "languages": recipe.languages or sorted({*manifest.languages, *corpus.languages()}),
        "thresholds": manifest.thresholds | recipe.thresholds,
        "settings": manifest.settings | recipe.settings,
        "int8": recipe.int8,
        "layers": recipe.layers or manifest.layers,
    }
    backbone = _backbone_class(recipe).load(folder, manifest, device, trainable=True)
    if recipe.layers:
        backbone.keep_layers(recipe.layers)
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
