"""From checkpoint folders to a running extractor, and back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eco_llm.errors import InputError, ModelError
from eco_llm.extractors.methods import NETWORKS, network_class
from eco_llm.extractors.protocols import ArgumentFinder, Extractor, OpinionFinder
from eco_llm.extractors.two_step import TwoStepExtractor
from eco_llm.models.catalogue import DEFAULT_MODEL, copy_checkpoint, find_checkpoint, find_checkpoints, require_vacant
from eco_llm.models.manifest import TWO_STEP, Manifest, read_manifest, write_manifest

STEPS = ("eoe", "ote")


@dataclass(frozen=True)
class Checkpoint:
    """A model on disk, found and verified but not yet loaded."""

    folders: list[Path]
    parts: list[tuple[Path, Manifest]]
    """One network, or one for each of the two steps."""

    @classmethod
    def find(cls, name: str) -> Checkpoint:
        folders = find_checkpoints(name)
        manifest = read_manifest(folders[0])
        if len(folders) == 1 and manifest.method == "reread":
            folders.insert(0, find_checkpoint(DEFAULT_MODEL))  # it only finds arguments
        elif len(folders) == 1 and manifest.method != TWO_STEP:
            return cls(folders, [(folders[0], manifest)])
        return cls(folders, [_step(folders[0], "eoe"), _step(folders[-1], "ote")])

    @property
    def languages(self) -> list[str]:
        return sorted(set.intersection(*(set(manifest.languages) for _, manifest in self.parts)))

    def load(self, **options: Any) -> Extractor:
        if not self.languages:
            raise ModelError("These two models were trained for different languages.")
        loaded = [load_part(*part, role, options) for part, role in zip(self.parts, roles(self), strict=True)]
        return TwoStepExtractor(*loaded) if len(loaded) == 2 else loaded[0]

    def save(self, destination: Path) -> None:
        """Copy the files, since the loaded weights are merged into the base model."""
        if any(read_manifest(folder) != manifest for folder, manifest in self.parts):
            raise ModelError("The checkpoint has changed on disk since it was loaded.")
        if len(self.folders) == 1:
            copy_checkpoint(self.folders[0], destination)
            return
        require_vacant(destination)
        for step, (folder, _) in zip(STEPS, self.parts, strict=True):
            copy_checkpoint(folder, destination / step)
        write_manifest(destination, Manifest(method=TWO_STEP, languages=self.languages))


def _step(folder: Path, step: str) -> tuple[Path, Manifest]:
    manifest = read_manifest(folder)
    return (folder / step, read_manifest(folder / step)) if manifest.method == TWO_STEP else (folder, manifest)


def roles(checkpoint: Checkpoint) -> list[type]:
    """The protocol that each part must meet."""
    return [Extractor] if len(checkpoint.parts) == 1 else [OpinionFinder, ArgumentFinder]


def load_part(folder: Path, manifest: Manifest, role: type, options: dict[str, Any]) -> Any:
    if manifest.method not in NETWORKS:
        raise ModelError(f"The checkpoint {folder} has an unknown method, {manifest.method!r}.")
    if manifest.method == "parser":
        raise ModelError(f"{folder} is a parser. Use it with EventParser, or the commands parse and events.")
    if manifest.method == "generative" and role is not OpinionFinder:
        from eco_llm.extractors.generative.loading import load_generative

        return load_generative(folder, manifest, **options)
    hardware = {name: value for name, value in options.items() if (name, value) != ("engine", "transformers")}
    if unknown := hardware.keys() - {"device", "dtype"}:
        raise InputError(f"A {manifest.method} model takes device and dtype, not {', '.join(sorted(unknown))}.")
    if manifest.method == "joint":
        from eco_llm.extractors.joint.extractor import JointExtractor

        return JointExtractor.load(folder, manifest, **hardware)
    if manifest.method == "reread" and role is ArgumentFinder:
        from eco_llm.extractors.reread.finder import Rereader

        return Rereader.load(folder, manifest, **hardware)
    network = network_class(manifest.method)
    if not issubclass(network, role):
        raise ModelError(
            f"{folder} holds {manifest.method}, which cannot be used this way. "
            'Name a model that finds opinions and one that finds arguments, as "FIRST+SECOND".'
        )
    return network.load(folder, manifest, **hardware)
