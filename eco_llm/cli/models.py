import json
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from eco_llm.cli.options import TableFormat
from eco_llm.extractors.checkpoints import Checkpoint
from eco_llm.models.catalogue import DEFAULT_MODEL, shipped_models


def models(format: Annotated[TableFormat, typer.Option(case_sensitive=False)] = TableFormat.TEXT) -> None:
    """List the shipped models."""
    checkpoints = {name: Checkpoint.find(name) for name in shipped_models()}
    rows = [
        {
            "name": name,
            "method": "-".join(manifest.method for _, manifest in checkpoint.parts),
            "languages": checkpoint.languages,
            "base_models": list(dict.fromkeys(str(manifest.base_model) for _, manifest in checkpoint.parts)),
            "card": str(checkpoint.folders[-1] / "README.md"),
        }
        for name, checkpoint in checkpoints.items()
    ]
    if format is TableFormat.JSON:
        print(json.dumps(rows, indent=2))
        return
    table = Table("name", "method", "languages", "base models", box=None, pad_edge=False)
    for row in rows:
        table.add_row(str(row["name"]), str(row["method"]), " ".join(row["languages"]), "\n".join(row["base_models"]))
    Console().print(table)
    print(f"\nThe default is {DEFAULT_MODEL}. All are for non-commercial use only: see their cards.")
