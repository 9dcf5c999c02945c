"""Recipes and the one loop that trains every method."""

from pathlib import Path
from typing import Any

from eco_llm.formats.files import StrPath
from eco_llm.training.recipe import build_recipe


def train(
    data: Any = None,
    output: StrPath = "eco-model",
    *,
    recipe: StrPath | None = None,
    corpora: StrPath | None = None,
    device: str | None = None,
    **options: Any,
) -> Path:
    """Train on a labelled file, or a list of them, and return the checkpoint folder.

    `options` are the keys of a recipe, and override those in the `recipe` file. A run that was
    killed goes on when it is called again in the same way.
    """
    plan = build_recipe(recipe, corpora, options if data is None else options | {"data": data})

    from eco_llm.training.run import run_recipe  # imports torch

    run_recipe(plan, Path(output), device, corpora)
    return Path(output)
