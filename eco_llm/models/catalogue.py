"""Finding a checkpoint by name: shipped, in a folder, or on the Hugging Face hub."""

import re
import shutil
from pathlib import Path

from eco_llm.errors import ModelError, explain
from eco_llm.models.manifest import MANIFEST

DEFAULT_MODEL = "eco-base"

_PACKAGE = Path(__file__).parent.parent
_REPO_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def bundled(folder: str) -> Path:
    """A wheel holds `adapters`, `prompts` and `examples` inside the package, and a checkout beside it."""
    return _PACKAGE / folder if (_PACKAGE / folder).is_dir() else _PACKAGE.parent / folder


def shipped_models() -> dict[str, Path]:
    return {manifest.parent.name: manifest.parent for manifest in sorted(bundled("adapters").glob(f"*/{MANIFEST}"))}


def find_checkpoints(name: str) -> list[Path]:
    """One folder, or two for "A+B": opinions from A, and their arguments from B."""
    names = [name] if Path(name).is_dir() else name.split("+", 1)
    return [find_checkpoint(each) for each in names]


def find_checkpoint(name: str) -> Path:
    shipped = shipped_models()
    if name in shipped:
        return shipped[name]
    if name and Path(name).is_dir():
        return Path(name).resolve()
    unknown = f"Unknown model {name!r}: it is not a shipped model ({', '.join(shipped)}), a folder or a hub repository."
    # "runs/typo" is a mistaken path, and must not fetch a stranger's repository.
    if not _REPO_ID.fullmatch(name) or Path(name).parent.is_dir():
        raise ModelError(unknown)
    try:
        return _download(name)
    except Exception as error:  # the hub and its HTTP client each have their own
        raise ModelError(f"{unknown} The hub could not provide it: {explain(error)}") from error


def require_vacant(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise ModelError(f"{folder} already exists and is not empty. Choose another folder.")


def copy_checkpoint(source: Path, destination: Path) -> None:
    if destination.resolve() == source.resolve():
        return
    require_vacant(destination)
    if source.resolve() in destination.resolve().parents:
        raise ModelError(f"{destination} is inside the checkpoint that is being saved. Choose another folder.")
    try:
        shutil.copytree(source, destination, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    except OSError as error:
        raise ModelError(f"Cannot save to {destination}: {explain(error)}") from error


def _download(repository: str) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download

    hf_hub_download(repository, MANIFEST)  # fail before fetching a whole model that is not ours
    return Path(snapshot_download(repository, allow_patterns=["*.json", "*.safetensors", "*.md", "*.txt"]))
