"""The file that says what a checkpoint folder holds."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict
from safetensors import SafetensorError

from eco_llm.errors import ModelError, explain

MANIFEST = "eco_llm.json"
ADAPTER_CONFIG, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
HEAD_WEIGHTS = "head.safetensors"
CHECKPOINT_FORMAT_VERSION = 1
TWO_STEP = "two-step"
"""The method of a checkpoint that is two others, in the folders `eoe` and `ote`."""


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = CHECKPOINT_FORMAT_VERSION
    method: str
    languages: list[str]
    base_model: str | None = None
    base_revision: str | None = None
    layers: int | None = None
    """How many of the base model's layers are used; None is all."""
    full_weights: bool = False
    int8: bool = False
    """Whether it was trained on 8-bit layers, which torch then runs it on by default where the CPU can."""
    prompt_version: str | None = None
    prompts: dict[str, str] = {}
    """The templates that a generative model was trained with, by language."""
    thresholds: dict[str, float] = {}
    """The default lowest score, by language."""
    settings: dict[str, Any] = {}
    """The method's own settings."""
    sha256: dict[str, str] = {}

    def base(self, folder: Path) -> tuple[str, str | None]:
        """The name and revision to load, for the checkpoint in `folder`."""
        return (str(folder), None) if self.full_weights else (str(self.base_model), self.base_revision)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Write it last: it records a digest of each weights file."""
    digests = {path.name: file_digest(path) for path in sorted(folder.glob("*.safetensors"))}
    text = manifest.model_copy(update={"sha256": digests}).model_dump_json(indent=2)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def read_manifest(folder: Path) -> Manifest:
    """The manifest, once the weights are known to be the ones it was written for."""
    if not (folder / MANIFEST).is_file():
        raise ModelError(f"{folder} is not an eco-llm checkpoint: it has no {MANIFEST}.")
    with reporting_damage(folder):
        fields = json.loads((folder / MANIFEST).read_bytes())
        if fields["format_version"] > CHECKPOINT_FORMAT_VERSION:
            raise ModelError(f"The checkpoint {folder} is from a later release. Upgrade eco-llm.")
        manifest = Manifest.model_validate(fields)
        for name, digest in manifest.sha256.items():
            if file_digest(folder / name) != digest:
                raise ValueError(f"{name} has changed since it was saved")
    return manifest


@contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RuntimeError, SafetensorError) as error:
        raise ModelError(f"The checkpoint {folder} is damaged: {explain(error)}") from error


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
