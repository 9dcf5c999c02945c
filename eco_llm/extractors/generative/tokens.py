"""Token ids for a chat model, in which only its own template can produce a control token."""

import json
from typing import Any

from tokenizers import Tokenizer

from eco_llm.errors import ModelError

_PLACEHOLDER = "ECO-LLM-MESSAGE"


class ChatTokenizer:
    def __init__(self, hub_tokenizer: Any) -> None:
        if not hub_tokenizer.chat_template:
            raise ModelError(f"{hub_tokenizer.name_or_path} has no chat template. Use an instruction-tuned model.")
        frame = hub_tokenizer.apply_chat_template(
            [{"role": "user", "content": _PLACEHOLDER}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
        self._before, self._after = (
            hub_tokenizer.encode(part, add_special_tokens=False) for part in frame.split(_PLACEHOLDER)
        )
        self.end: int = hub_tokenizer.eos_token_id
        definition = json.loads(hub_tokenizer.backend_tokenizer.to_str())
        self._plain = Tokenizer.from_str(
            json.dumps(definition | {"added_tokens": [], "truncation": None, "padding": None})
        )

    def encode(self, text: str) -> list[int]:
        return list(self._plain.encode(text, add_special_tokens=False).ids)

    def count(self, text: str) -> int:
        return len(self.encode(text))

    def turn(self, message: str) -> list[int]:
        """A user's message, up to where the answer begins."""
        return [*self._before, *self.encode(message), *self._after]
