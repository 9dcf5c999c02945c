"""A generative checkpoint on the engine that the caller chose."""

import inspect
from pathlib import Path
from typing import Any

from eco_llm.errors import InputError
from eco_llm.extractors.generative.engines.protocol import Engine
from eco_llm.extractors.generative.extractor import GenerativeExtractor, answer_format
from eco_llm.extractors.generative.prompts import Prompt
from eco_llm.formats.files import StrPath
from eco_llm.models.manifest import Manifest

ENGINES = ("transformers", "vllm", "server")


def load_generative(
    folder: Path, manifest: Manifest, engine: str = "transformers", prompt: StrPath | None = None, **options: Any
) -> GenerativeExtractor:
    if engine not in ENGINES:
        raise InputError(f"engine must be one of {', '.join(ENGINES)}, not {engine!r}.")
    if engine == "server" and not options.get("base_url"):
        raise InputError('engine="server" needs base_url, such as "http://127.0.0.1:8000/v1".')

    from eco_llm.models.hub import load_tokenizer  # imports torch

    format = answer_format(manifest, load_tokenizer(*manifest.base(folder)), Prompt.find(prompt) if prompt else None)
    probe = format.tokenizer.turn(format.prompt.render("Harbour reopens after storm", ["It is too soon."]))
    running: Engine
    if engine == "vllm":
        from eco_llm.extractors.generative.engines.offline_vllm import VllmEngine

        running = VllmEngine(folder, manifest, probe, **options)
    elif engine == "server":
        from eco_llm.extractors.generative.engines.server import ServerEngine

        _refuse_unknown(engine, options, *inspect.signature(ServerEngine).parameters)
        options.setdefault("served_model", folder.name)
        running = ServerEngine(probe, **options)
    else:
        from eco_llm.extractors.generative.engines.local import LocalEngine
        from eco_llm.models.causal import CausalModel

        _refuse_unknown(engine, options, "device", "dtype")
        running = LocalEngine(CausalModel.load(folder, manifest, **options))
    return GenerativeExtractor(format, running, manifest.thresholds)


def _refuse_unknown(engine: str, options: dict[str, Any], *known: str) -> None:
    if unknown := options.keys() - known:
        raise InputError(f"The {engine} engine has no option {', '.join(sorted(unknown))}.")
