"""What each kind of model-made data adds in English, in short runs of a half-depth joint model.

python benchmarks/ablation.py CORPORA OUTPUT [--run NAME]...

Every run reads one kind of data in its first epoch, and human labels in both. It is scored on the events that
eco-base's first stages hold out. Finished runs are kept in OUTPUT.
"""

from pathlib import Path

import typer

from eco_llm import EcoMiner, train
from eco_llm.evaluation import answer
from eco_llm.scoring.scores import Gold, score
from eco_llm.scoring.summary import percent, table
from eco_llm.training.corpus import Corpus
from eco_llm.training.recipe import Recipe

DATA = Path(__file__).parent.parent / "adapters/data"
OPTIONS = {"layers": 6, "epochs": 2, "int8": True, "learning_rate": 8e-4, "batch_tokens": 700, "holdout": 0}


def extras(corpora: Path) -> dict[str, list[dict[str, object]]]:
    """About 100,000 tokens each, as much as one pass over the human labels."""
    bank = corpora / "eco-bank"
    return {
        "human": [],
        "opinions": [{"path": DATA / f"opinions/en-{n}.jsonl", "events": bank / "ECOB-EN"} for n in (1, 2)],
        "passages": [{"path": DATA / f"passages/en-{name}.jsonl"} for name in ("articles", "world")],
        "polnear": [
            {"path": DATA / "polnear/labels-1.jsonl", "texts": corpora / "polnear/train/text", "passes": [0.6, 0]}
        ],
        "chinese": [{"path": bank / "ECOB-ZH/train.doc.json", "passes": [0.25, 0]}],
    }


def main(corpora: Path, output: Path, run: list[str] | None = None) -> None:
    human = {"path": corpora / "eco-bank/ECOB-EN/dev.doc.json", "holdout": 0.3}
    gold, rows = Gold.of(Corpus.read(Recipe(data=[human])).held_out), []
    for name in run or extras(corpora):
        if not (output / name / "eco_llm.json").exists():
            data = [human, *({"passes": [1, 0]} | source for source in extras(corpora)[name])]
            train(data, output / name, thresholds={"en": 0.25}, settings={"mismatches": 0.1}, **OPTIONS)
        scores = score(gold, answer(EcoMiner.from_pretrained(output / name), gold.documents))
        figures = scores["eoe"]["segment"]["f1"], scores["ote"]["accuracy"], scores["end_to_end"]["segment"]["f1"]
        rows.append([name, *map(percent, figures)])
    print(table(["data", "EOE segment F1", "OTE accuracy", "end to end"], rows))


if __name__ == "__main__":
    typer.run(main)
