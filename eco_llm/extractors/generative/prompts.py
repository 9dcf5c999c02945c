"""Versioned Jinja templates, rendered in a sandbox. Users' text is only ever a variable in them."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from eco_llm.errors import InputError, explain
from eco_llm.formats.files import StrPath, read_text
from eco_llm.models.catalogue import bundled
from eco_llm.text.language import main_language

_SANDBOX = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


@dataclass(frozen=True)
class Prompt:
    version: str
    templates: dict[str, str]
    """By language."""

    @classmethod
    def find(cls, name: StrPath) -> Prompt:
        """A shipped prompt such as "verdicts-v1", or the user's own file for every language."""
        files = [path for path in bundled("prompts").glob("*.jinja") if path.name.split(".")[0] == name]
        if files:
            return cls(str(name), {path.name.split(".")[1]: path.read_text("utf-8") for path in sorted(files)})
        text = read_text(name)
        prompt = cls(f"{Path(name).stem}-{hashlib.sha256(text.encode()).hexdigest()[:8]}", {"en": text})
        if "\0" not in prompt.render("\0", ["text"]):
            raise InputError(f"The prompt {name} does not use {{{{ event }}}}.")
        return prompt

    def render(self, event: str, sentences: list[str], **flags: Any) -> str:
        text = self.templates.get(main_language([event]), self.templates["en"])
        try:
            variables = {"event": event, "sentences": sentences, "examples": False, "given": False, "candidates": []}
            return _compile(text).render(variables | flags)
        except TemplateError as error:
            raise InputError(f"The prompt {self.version} cannot be rendered: {explain(error)}") from error


@lru_cache(32)
def _compile(text: str) -> Template:
    return _SANDBOX.from_string(text)
