import sys
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from eco_llm.formats.results import ResultFile
from eco_llm.report.page import render_report, write_report


def report(
    results: Annotated[list[Path], typer.Argument(help="Result files from eco-llm mine (.jsonl).")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The page to write, such as report.html.")
    ] = None,
) -> None:
    """Turn results into one self-contained HTML page."""
    rows = chain.from_iterable(map(ResultFile, results))
    if output:
        write_report(rows, output)
        print(f"Wrote {output}", file=sys.stderr)
    else:
        sys.stdout.buffer.write(render_report(rows))
