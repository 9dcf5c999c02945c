"""Where graphs are kept: one folder for each set of weights, which appears whole or not at all."""

import atexit
import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from eco_llm.errors import ModelError, explain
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
        stamps = [(file.name, file.stat().st_size, file.stat().st_ctime_ns) for file in files]
    facts = GRAPH_VERSION, base, revision, stamps, manifest.layers, adapter
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def graph_folder(key: str) -> Path:
    """It may not exist yet. If it does, it now counts as just used."""
    home = os.environ.get("ECO_LLM_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "eco-llm")
    folder = Path(home, "graphs", key).expanduser()
    with suppress(OSError):
        os.utime(folder)
    return folder


def store(folder: Path, write: Callable[[Path], None]) -> Path:
    """Fill `folder` by `write`. Where that cannot be done, the graph lasts as long as this process."""
    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent.with_suffix(".lock")):
            if not folder.exists():  # another process may have built it meanwhile
                _make_room(folder.parent)
                _write_whole(folder, write)
        return folder
    except OSError:
        atexit.register(shutil.rmtree, scratch := Path(mkdtemp()), ignore_errors=True)
    try:
        write(scratch)
    except OSError as error:
        raise ModelError(f"Cannot write the model's graph to {folder.parent} or {scratch}: {explain(error)}") from error
    return scratch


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


def _make_room(graphs: Path) -> None:
    for killed in graphs.glob(f"*{_UNFINISHED}"):
        shutil.rmtree(killed)
    for stale in sorted(graphs.glob("[0-9a-f]" * 32), key=lambda path: -path.stat().st_mtime)[MOST_GRAPHS - 1 :]:
        shutil.rmtree(stale, ignore_errors=True)
