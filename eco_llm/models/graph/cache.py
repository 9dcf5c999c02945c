"""Where graphs are kept: one folder for each set of weights, which appears whole or not at all."""

import atexit
import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from eco_llm.errors import ModelError
from eco_llm.models.manifest import ADAPTER_CONFIG, ADAPTER_WEIGHTS, Manifest, file_digest, reporting_damage

GRAPH_VERSION = 1
"""Raise it when `build` writes anything else."""
MOST_GRAPHS = 12

_UNFINISHED = ".part"


def graph_key(checkpoint: Path, manifest: Manifest) -> str:
    """A digest of everything that decides the encoder's weights and tokens."""
    base, revision = manifest.base(checkpoint)
    with reporting_damage(checkpoint):
        adapter = (
            [] if manifest.full_weights else [file_digest(checkpoint / n) for n in (ADAPTER_CONFIG, ADAPTER_WEIGHTS)]
        )
        files = sorted(Path(base).iterdir()) if Path(base).is_dir() else []
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    facts = GRAPH_VERSION, base, revision, stamps, manifest.layers, adapter, manifest.sha256
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def find[T](key: str, read: Callable[[Path], T]) -> T | None:
    """None if the graph is missing or damaged."""
    try:
        folder = _graphs() / key
        with suppress(OSError):
            os.utime(folder)  # it now counts as just used
        return read(folder)
    except Exception:  # each of its readers has its own errors
        return None


def store[T](key: str, write: Callable[[Path], None], read: Callable[[Path], T]) -> T:
    """Where the cache cannot be written, the graph lasts as long as this process."""
    from filelock import FileLock

    with suppress(OSError):
        (graphs := _graphs()).mkdir(parents=True, exist_ok=True)
        with FileLock(graphs.with_suffix(".lock")):
            if built_meanwhile := find(key, read):
                return built_meanwhile
            _make_room(graphs / key)
            _write_whole(graphs / key, write)
            return read(graphs / key)
    try:
        atexit.register(shutil.rmtree, scratch := Path(mkdtemp()), ignore_errors=True)
        write(scratch)
    except OSError as error:
        raise ModelError(f"Cannot write the model's graph. Set ECO_LLM_CACHE to a folder with room. {error}") from error
    return read(scratch)


def _graphs() -> Path:
    home = os.environ.get("ECO_LLM_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "eco-llm")
    try:
        return Path(home, "graphs").expanduser()
    except RuntimeError as error:
        raise OSError("there is no home folder") from error


def _write_whole(folder: Path, write: Callable[[Path], None]) -> None:
    (unfinished := folder.with_suffix(_UNFINISHED)).mkdir()
    try:
        write(unfinished)
        for path in unfinished.iterdir():
            with path.open("ab") as file:
                os.fsync(file.fileno())
        unfinished.rename(folder)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def _make_room(folder: Path) -> None:
    """Remove a damaged copy of this graph, what killed builds left, and the least recently used graphs."""
    name = "[0-9a-f]" * len(folder.name)
    others = sorted(set(folder.parent.glob(name)) - {folder}, key=lambda path: -path.stat().st_mtime)
    for stale in (folder, *folder.parent.glob(name + _UNFINISHED), *others[MOST_GRAPHS - 1 :]):
        shutil.rmtree(stale, ignore_errors=True)
