"""vLLM in this process."""

import json
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eco_llm.errors import EcoError, ExtractionError, ModelError, explain
from eco_llm.extractors.generative.engines.protocol import ALTERNATIVES, Reply, Request, require_effect
from eco_llm.models.manifest import ADAPTER_CONFIG, ADAPTER_WEIGHTS, Manifest

_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
# An LLM is not safe to share between threads, and several miners may be given the same one.
_LOCK = threading.Lock()


class VllmEngine:
    in_flight = 4096

    def __init__(self, folder: Path, manifest: Manifest, probe: list[int], llm: Any = None, **options: Any) -> None:
        """Uses `llm`, or else builds `vllm.LLM(**options)` on the checkpoint's base model."""
        os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")  # standard output is for results
        try:
            from vllm import LLM
            from vllm.lora.request import LoRARequest
        except ImportError as error:
            raise ModelError(f'engine="vllm" needs the extra eco-llm[vllm]: {explain(error)}') from error
        if llm is not None and options:
            raise ModelError(f"An LLM that is already built cannot take the options {', '.join(options)}.")
        name, revision = manifest.base(folder)
        defaults: dict[str, Any] = {
            "model": name,
            "revision": revision,
            "tokenizer_revision": revision,
            "enable_prefix_caching": True,
        }
        self._adapter = None
        if not manifest.full_weights:
            rank = json.loads((folder / ADAPTER_CONFIG).read_bytes())["r"]
            defaults |= {
                "enable_lora": True,
                "max_loras": 2,
                "max_lora_rank": next((r for r in _RANKS if r >= rank), rank),
            }
            # vLLM caches adapters by number, so the number must follow the weights.
            digest = manifest.sha256[ADAPTER_WEIGHTS]
            self._adapter = LoRARequest(digest, int(digest[:7], 16) + 1, str(folder))
        try:
            self.llm = LLM(**defaults | options) if llm is None else llm
        except Exception as error:  # vLLM's own errors share no base class
            raise ModelError(f"vLLM did not start: {explain(error)}") from error
        config = self.llm.llm_engine.vllm_config
        self.max_length: int = config.model_config.max_model_len - 1
        if self._adapter:
            # An adapter that vLLM fails to load takes the whole engine down.
            if config.lora_config is None or config.lora_config.max_lora_rank < rank:
                raise ModelError(f"Build the LLM with enable_lora=True and a max_lora_rank of at least {rank}.")
            request = [Request(probe, None, 1)]
            require_effect(self.generate(request)[0], self._run(request, None)[0])

    def generate(self, requests: Sequence[Request]) -> list[Reply | EcoError]:
        return self._run(requests, self._adapter)

    def _run(self, requests: Sequence[Request], adapter: Any) -> list[Reply | EcoError]:
        from vllm import SamplingParams
        from vllm.sampling_params import StructuredOutputsParams

        sampling = [
            SamplingParams(
                temperature=0,
                max_tokens=request.max_tokens,
                logprobs=ALTERNATIVES,
                structured_outputs=StructuredOutputsParams(grammar=request.grammar) if request.grammar else None,
            )
            for request in requests
        ]
        prompts = [{"prompt_token_ids": request.ids} for request in requests]
        try:
            with _LOCK:
                outputs = self.llm.generate(prompts, sampling, lora_request=adapter, use_tqdm=False)
        except Exception as error:  # it refuses a whole batch without naming the request at fault
            if len(requests) == 1:
                return [ExtractionError(f"vLLM failed: {explain(error)}")]
            middle = len(requests) // 2
            return self._run(requests[:middle], adapter) + self._run(requests[middle:], adapter)
        return [_reply(output.outputs[0]) for output in outputs]


def _reply(output: Any) -> Reply:
    steps = output.logprobs or [{}]
    chosen = [step[token] for token, step in zip(output.token_ids, steps, strict=False) if token in step]
    return Reply(
        output.text,
        output.finish_reason == "stop",
        [(token.decoded_token, token.logprob) for token in chosen],
        {token.decoded_token: token.logprob for token in steps[0].values()},
    )
