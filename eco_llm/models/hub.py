"""Base models from the Hugging Face hub or a folder. Once cached, nothing needs the network."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import transformers
from huggingface_hub import hf_hub_download

from eco_llm.errors import ModelError, explain


def load_model(auto_class: Any, name: str, revision: str | None, **options: Any) -> Any:
    def load(**source: Any) -> Any:
        # Unless told apart, the search for an adapter goes online, and without a network retries for 20 seconds.
        adapter = {"local_files_only": source.get("local_files_only", False)}
        return auto_class.from_pretrained(name, adapter_kwargs=adapter, **source, **options)

    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # it would list the unused pretraining head
    hook = transformers.logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        return _cached_first(load, name, revision)
    finally:
        transformers.logging.set_verbosity(verbosity)
        transformers.logging.set_tqdm_hook(hook)


def load_config(name: str, revision: str | None) -> Any:
    return _cached_first(lambda **source: transformers.AutoConfig.from_pretrained(name, **source), name, revision)


def load_tokenizer(name: str, revision: str | None) -> Any:
    def load(**source: Any) -> Any:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **source)
        # After an interrupted download, transformers builds an empty tokenizer without complaint.
        if tokenizer.vocab_size <= len(tokenizer.all_special_ids) + 1:
            raise OSError("its tokenizer files are missing")
        return tokenizer

    return _cached_first(load, name, revision)


def cached_revision(name: str, revision: str | None) -> str | None:
    """The commit of a base model that was just loaded; None for a folder."""
    if Path(name).is_dir():
        return None
    return Path(hf_hub_download(name, "config.json", revision=revision, local_files_only=True)).parent.name


def _cached_first(load: Callable[..., Any], name: str, revision: str | None) -> Any:
    source = {"revision": revision, "trust_remote_code": False}
    try:
        try:
            return load(local_files_only=True, **source)
        except OSError, ValueError:
            if Path(name).is_dir():
                raise
            return load(**source)
    except Exception as error:  # the hub, the HTTP client and the file readers each have their own
        raise ModelError(
            f"Cannot load the base model {name!r}. Its first use needs a network connection to "
            f"huggingface.co, or a folder of that name. Cause: {explain(error)}"
        ) from error
