"""Results for people to read in a terminal."""

import regex
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from eco_llm.schema import MiningResult, Opinion

_CONTROL = regex.compile(r"[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]")


def plain(text: object, style: str = "") -> Text:
    """On one line, and unable to act as markup or as a terminal command."""
    return Text(_CONTROL.sub("\ufffd", " ".join(str(text).split())), style)


def render_result(result: MiningResult) -> RenderableType:
    count = len(result.opinions)
    summary = "failed" if result.error else f"{count or 'no'} opinion{'' if count == 1 else 's'}"
    source = "" if result.document.id is None else f"{result.document.id}: "
    lines: list[RenderableType] = [plain(result.event, "bold"), plain(source + summary, "dim")]
    if result.error:
        lines.append(Padding(plain(result.error, "red"), (0, 0, 0, 2), expand=False))
    for opinion in result.opinions:
        lines += ["", _heading(opinion), Padding(plain(opinion.text), (0, 0, 0, 2), expand=False)]
    return Group(*lines, "")


def _heading(opinion: Opinion) -> Text:
    details = plain(", ".join(filter(None, [opinion.argument.kind, *opinion.notes()]))).plain
    return Text.assemble("> ", plain(opinion.argument.text, "bold cyan"), (f" ({details})" if details else "", "dim"))
