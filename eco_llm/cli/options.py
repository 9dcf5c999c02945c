"""Options that several commands take."""

from enum import StrEnum
from typing import Annotated, Any

import typer

MODEL_HELP = (
    'A shipped name, a checkpoint folder or a hub repository; "A+B" takes opinions from A and arguments from B.'
)

Model = Annotated[str, typer.Option("--model", "-m", help=MODEL_HELP)]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:1, mps ... By default, the best there is.")]
Dtype = Annotated[str | None, typer.Option(help="float32, bfloat16 or float16. By default, the fastest safe one.")]


class TableFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def given(**options: Any) -> dict[str, Any]:
    """Only the options that were set, so that the library's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}
