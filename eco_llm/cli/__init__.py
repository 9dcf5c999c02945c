"""The eco-llm command: arguments in, library calls out."""

import sys

import typer

from eco_llm.cli import benchmark, evaluate, mcp, mine, models, parsing, report, train
from eco_llm.errors import EcoError, ExtractionError

app = typer.Typer(
    help="Find the opinions on an event in English or Chinese news, and the part of the event that each targets.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
MINING = mine.mine, report.report, evaluate.evaluate, train.train, benchmark.benchmark, models.models, mcp.mcp
for command in (*MINING, parsing.events, parsing.parse, parsing.parse_score, parsing.parse_runs):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="eco-llm")
    except (EcoError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, ExtractionError) else 2)
