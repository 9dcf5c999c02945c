from pathlib import Path
from typing import Annotated

import typer

from eco_llm.benchmark.run import run_benchmark
from eco_llm.cli.options import MODEL_HELP, Device, Dtype, given


def benchmark(
    eco_bank: Annotated[Path, typer.Argument(help="The folder that holds ECOB-EN and ECOB-ZH.")],
    model: Annotated[list[str], typer.Option(help=f"Repeatable; LABEL=MODEL names its row. {MODEL_HELP}")],
    output: Annotated[Path, typer.Option("--output", "-o", help="For tables, plots and cached predictions.")] = Path(
        "eco-benchmark"
    ),
    split: str = "test",
    device: Device = None,
    dtype: Dtype = None,
) -> None:
    """Produce the ECO Bank paper's tables and error plots for any models."""
    print(run_benchmark(eco_bank, model, output, split, **given(device=device, dtype=dtype)), end="")
