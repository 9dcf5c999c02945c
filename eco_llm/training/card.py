"""The model card that training leaves in a checkpoint."""

from pathlib import Path

from eco_llm.training.corpus import Corpus
from eco_llm.training.recipe import Recipe
from eco_llm.training.selection import Trial


def write_card(folder: Path, recipe: Recipe, corpus: Corpus, trial: Trial | None) -> None:
    data = "\n".join(f"- {source.path.name}: {len(documents)} {corpus.unit}" for source, documents in corpus.sources)
    data = data or "That of the checkpoints that it starts from."
    scores = "No events were held out."
    if trial:
        figures = ", ".join(f"{language} {100 * score:.1f}" for language, score in trial.scores.items())
        scores = f"{trial.metric} on the {corpus.describe_held_out()} that chose the epoch: {figures}."
    options = recipe.model_dump_json(indent=2, exclude={"data", "terms"}, exclude_defaults=True)
    card = f"""# An eco-llm checkpoint: {recipe.method}

## Data

{data}

## Terms

{recipe.terms}

## Scores

{scores}

## Training

`eco_llm.train(data, output, **options)`, with the data above and these options:

```json
{options}
```
"""
    (folder / "README.md").write_text(card, encoding="utf-8")
