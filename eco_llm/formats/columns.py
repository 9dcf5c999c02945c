"""Which columns of a table hold the text, the event, the id and the title."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from eco_llm.errors import InputError

_USUAL_NAMES = {
    "text": "text content body article fulltext articletext articlebody maintext document sentences "
    "正文 内容 文本 全文 文章 新闻内容",
    "event": "event descriptor 事件",
    "id": "id docid documentid articleid 编号",
    "title": "title headline 标题",
}


class ColumnError(InputError):
    """The caller has to say which column is meant."""


@dataclass(frozen=True)
class Columns:
    """The names that the caller gave; the others are looked for under their usual names."""

    text: str | None = None
    event: str | None = None
    id: str | None = None
    title: str | None = None

    def matches(self, role: str, names: Iterable[Any]) -> list[str]:
        chosen, names = getattr(self, role), [name for name in names if isinstance(name, str)]
        wanted = [_fold(chosen)] if chosen else _USUAL_NAMES[role].split()
        return [chosen] if chosen in names else [name for name in names if len(name) < 100 and _fold(name) in wanted]

    def find(self, role: str, names: Sequence[Any], place: str) -> str | None:
        """None only for a column that was not asked for and is not needed."""
        found = self.matches(role, names)
        if role in ("id", "title") and len(found) > 1:
            return found[0]  # the others are carried through
        if len(found) > 1:
            raise ColumnError(f"{place}: the {role} could be in {' or '.join(map(repr, found))}. {_advice(role)}")
        if not found and (role == "text" or getattr(self, role)):
            wanted = repr(getattr(self, role)) if getattr(self, role) else f"for the {role}"
            listing = ", ".join(repr(str(name)[:40]) for name in names[:40])
            raise ColumnError(f"{place} has no column {wanted}. Its columns are {listing}. {_advice(role)}")
        return found[0] if found else None


def _fold(name: str) -> str:
    return "".join(character for character in name.casefold() if character.isalnum()) or name


def _advice(role: str) -> str:
    return f"Choose one with --{role}-column ({role}_column= in Python)."
