import sys
from pathlib import Path
from typing import Annotated

import typer

import eco_llm
from eco_llm.cli.options import Device, given
from eco_llm.extractors.methods import NETWORKS, TWO_STEP_METHODS


def train(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the checkpoint.")],
    data: Annotated[
        list[Path] | None, typer.Argument(help="ECO Bank's SPLIT.doc.json, or labelled .jsonl files.")
    ] = None,
    recipe: Annotated[Path | None, typer.Option(help="A TOML file of data and options. Flags override it.")] = None,
    corpora: Annotated[Path | None, typer.Option(help="The folder that a recipe calls {corpora}.")] = None,
    method: Annotated[str | None, typer.Option(help=", ".join([*NETWORKS, *TWO_STEP_METHODS]))] = None,
    base: Annotated[str | None, typer.Option(help="The Hugging Face model to adapt.")] = None,
    start_from: Annotated[str | None, typer.Option(help="A checkpoint to train further, such as eco-base.")] = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    rank: Annotated[int | None, typer.Option(help="The LoRA rank.")] = None,
    full: Annotated[bool | None, typer.Option("--full/--lora", help="Tune all weights, or an adapter.")] = None,
    gradient_checkpointing: Annotated[bool | None, typer.Option(help="Less memory, for more time.")] = None,
    holdout: Annotated[float | None, typer.Option(help="The share of events kept for selection.")] = None,
    seed: int | None = None,
    device: Device = None,
) -> None:
    """Train a model. After an interruption, the same command goes on from where it stopped."""
    if not data and not recipe:
        raise typer.BadParameter("Give labelled files, or --recipe.")
    flags = given(
        method=method,
        base=base,
        start_from=start_from,
        epochs=epochs,
        learning_rate=learning_rate,
        rank=rank,
        full=full,
        gradient_checkpointing=gradient_checkpointing,
        holdout=holdout,
        seed=seed,
    )
    folder = eco_llm.train(data or None, output, recipe=recipe, corpora=corpora, device=device, **flags)
    print(f"Saved to {folder}", file=sys.stderr)
