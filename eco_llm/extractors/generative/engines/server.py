"""An OpenAI-compatible server, such as `vllm serve`."""

import os
import random
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from pydantic import BaseModel, Field

from eco_llm.errors import EcoError, ExtractionError, InputError, ModelError, explain
from eco_llm.extractors.generative.engines.protocol import ALTERNATIVES, Reply, Request, require_effect

API_KEY_VARIABLE = "ECO_LLM_API_KEY"
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.5, 120


class _Logprobs(BaseModel):
    tokens: list[str] = []
    token_logprobs: list[float] = []
    top_logprobs: list[dict[str, float]] = []


class _Choice(BaseModel):
    text: str
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class _Model(BaseModel):
    id: str
    parent: str | None = None
    max_model_len: int | None = None


class _Models(BaseModel):
    data: list[_Model]


class ServerEngine:
    in_flight = 512

    def __init__(
        self,
        probe: list[int],
        *,
        base_url: str,
        served_model: str,
        api_key: str | None = None,
        concurrency: int = 16,
        timeout: float = 120,
        retries: int = 4,
    ) -> None:
        """`base_url` ends in /v1, and `served_model` is the server's name for the adapter."""
        self._key = (api_key or os.environ.get(API_KEY_VARIABLE, "")).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("The API key holds characters that a key cannot have.")
        if not base_url.startswith(("http://", "https://")) or concurrency < 1 or retries < 0:
            raise InputError("base_url must start with http:// or https://, and concurrency be at least 1.")
        self._client = httpx.Client(
            base_url=base_url,
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=timeout,
            limits=httpx.Limits(max_connections=concurrency, max_keepalive_connections=concurrency),
        )
        self._workers = ThreadPoolExecutor(concurrency)
        self._retries, self._model = retries, served_model
        listing = self._call("GET", "models", None, _Models.model_validate_json)
        if isinstance(listing, EcoError):
            raise ModelError(str(listing))
        models = {model.id: model for model in listing.data}
        if served_model not in models:
            raise ModelError(f"The server has no model {served_model!r}, only {', '.join(models)}. Set served_model.")
        base = models.get(models[served_model].parent or served_model, models[served_model])
        self.max_length = (base.max_model_len or 2**20) - 1
        if base.id != served_model:
            require_effect(*(self._complete(Request(probe, None, 1), name) for name in (served_model, base.id)))

    def generate(self, requests: Sequence[Request]) -> list[Reply | EcoError]:
        return list(self._workers.map(lambda request: self._complete(request, self._model), requests))

    def _complete(self, request: Request, model: str) -> Reply | EcoError:
        body = {
            "model": model,
            "prompt": request.ids,
            "max_tokens": request.max_tokens,
            "temperature": 0,
            "logprobs": ALTERNATIVES,
            "structured_outputs": {"grammar": request.grammar} if request.grammar else None,
        }
        return self._call("POST", "completions", body, _reply)

    def _call[T](self, method: str, path: str, body: Any, parse: Callable[[bytes], T]) -> T | EcoError:
        for attempt in range(self._retries + 1):
            wait = FIRST_WAIT_SECONDS * 2**attempt * random.uniform(1, 1.5)
            try:
                response = self._client.request(method, path, json=body)
                if response.is_success:
                    return parse(response.content)
                cause = f"status {response.status_code}: {self._redact(response.text)[:300]}"
                if response.status_code not in (408, 429) and not response.is_server_error:
                    break
                wait = max(wait, _retry_after(response))
            except httpx.HTTPError as error:
                cause = f"{type(error).__name__}: {explain(error)}"
            except ValueError as error:
                cause = f"a reply that is not OpenAI's format: {explain(error)}"
            if attempt == self._retries or wait > LONGEST_WAIT_SECONDS:
                break
            time.sleep(wait)
        return ExtractionError(f"The server failed with {self._redact(cause)}")

    def _redact(self, text: str) -> str:
        """Some servers quote a wrong key back."""
        return text.replace(self._key, "[key]") if self._key else text


def _reply(content: bytes) -> Reply:
    choice = _Completion.model_validate_json(content).choices[0]
    logprobs = choice.logprobs or _Logprobs()
    tokens = list(zip(logprobs.tokens, logprobs.token_logprobs, strict=True))
    return Reply(choice.text, choice.finish_reason == "stop", tokens, next(iter(logprobs.top_logprobs), {}))


def _retry_after(response: httpx.Response) -> float:
    """The header holds seconds or a date."""
    value = response.headers.get("Retry-After", "0")
    try:
        return float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return 0
