import json
from pathlib import Path
from typing import Annotated

import typer

import eco_llm
from eco_llm.cli.options import MODEL_HELP, Device, Dtype, TableFormat
from eco_llm.scoring.summary import summarise


def evaluate(
    gold: Annotated[Path, typer.Option(help="SPLIT.ann.json, the older SPLIT.txt, or a labelled .jsonl file.")],
    pred: Annotated[Path | None, typer.Option(help="A prediction file to score.")] = None,
    model: Annotated[str | None, typer.Option(help=f"A model to run and score. {MODEL_HELP}")] = None,
    against: Annotated[str | None, typer.Option(help="A second prediction file or model, for a paired test.")] = None,
    save_predictions: Annotated[Path | None, typer.Option(help="Write the predictions as ECO Bank JSON.")] = None,
    format: Annotated[TableFormat, typer.Option(case_sensitive=False)] = TableFormat.TEXT,
    device: Device = None,
    dtype: Dtype = None,
) -> None:
    """Score a prediction file or a model, with 95% intervals."""
    scores = eco_llm.evaluate(
        gold, pred, model=model, against=against, save_predictions=save_predictions, device=device, dtype=dtype
    )
    print(json.dumps(scores, indent=2) if format is TableFormat.JSON else summarise(scores))
