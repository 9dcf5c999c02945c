"""A checkpoint's encoder, ready for inference, on the fastest path that the caller allows."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from eco_llm.models.graph.cache import find, graph_key, store
from eco_llm.models.graph.runtime import GraphEncoder
from eco_llm.models.manifest import Manifest
from eco_llm.models.tokens import PairReader

# NVIDIA's, NVIDIA's under Windows, and AMD's.
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")


def load_encoder(
    folder: Path, manifest: Manifest, device: Any, dtype: Any, convert: Callable[[Any], Any] = lambda states: states
) -> PairReader:
    """A graph's token states are numpy arrays, passed through `convert`. Any others are tensors."""
    if dtype in (None, "auto") and _is_cpu(device) and (graph := _load_graph(folder, manifest, convert)):
        return graph

    from eco_llm.models.encoder import Encoder  # imports torch

    return Encoder.load(folder, manifest, device, dtype)


def _is_cpu(device: Any) -> bool:
    """Torch takes over a second to import, so it is asked only where there may be a GPU."""
    if str(device) == "cpu":
        return True
    if device in (None, "auto") and sys.platform == "linux" and not any(Path(d).exists() for d in _GPU_DRIVERS):
        return True

    from eco_llm.models.hardware import choose_device

    return choose_device(device).type == "cpu"


def _load_graph(folder: Path, manifest: Manifest, convert: Callable[[Any], Any]) -> GraphEncoder | None:
    """None for an architecture that has no graph."""
    key, read = graph_key(folder, manifest), partial(GraphEncoder, convert=convert)
    if cached := find(key, read):
        return cached

    from eco_llm.models.graph.build import build, can_build  # imports torch
    from eco_llm.models.hub import load_config

    return (
        store(key, partial(build, folder, manifest), read) if can_build(load_config(*manifest.base(folder))) else None
    )
