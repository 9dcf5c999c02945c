"""What each kind of model-made data adds: small models that differ only in it, scored on held-out events.

python benchmarks/ablation.py CORPORA FOLDER [--only NAME]

FOLDER keeps the models, so a stopped run goes on.
"""

from pathlib import Path
from typing import Any

import typer

import eco_llm
from eco_llm.evaluation import answer
from eco_llm.formats.labelled import read_labelled
from eco_llm.scoring.scores import Gold, score
from eco_llm.scoring.summary import percent, table, with_interval
from eco_llm.training.corpus import Corpus
from eco_llm.training.recipe import Recipe

DATA = Path(__file__).parents[1] / "adapters/data"
SMALL: dict[str, Any] = {
    "layers": 4,
    "int8": True,
    "epochs": 2,
    "learning_rate": 6e-4,
    "batch_tokens": 800,
    "holdout": 0,
    "thresholds": {"en": 0.3, "zh": 0.3},
    "settings": {"mismatches": 0.05, "second_pass": False},
}


def runs(corpora: Path) -> dict[str, list[dict[str, Any]]]:
    """Each run's data. Model-made articles are read early, and human labels late."""
    english, chinese = corpora / "eco-bank/ECOB-EN", corpora / "eco-bank/ECOB-ZH"

    def files(pattern: str, passes: list[float], **more: Any) -> list[dict[str, Any]]:
        return [{"path": path, "passes": passes, **more} for path in sorted(DATA.glob(pattern))]

    en = {"path": english / "dev.doc.json", "holdout": 0.3, "passes": [1, 2]}
    zh = {"path": chinese / "train.doc.json", "passes": [1, 1.5]}
    return {
        "zh": [zh],
        "zh+rewordings": [zh | {"rewordings": DATA / "rewordings/zh.jsonl"}],
        "zh+subjects": [zh | {"subjects": DATA / "subjects/zh-train.jsonl"}],
        "zh+passages+opinions": [
            zh,
            *files("passages/zh-*", [1, 0]),
            *files("opinions/zh*", [0.5, 0.5], events=chinese),
        ],
        "en": [en],
        "en+rewordings": [en | {"rewordings": DATA / "rewordings/en.jsonl"}],
        "en+passages": [en, *files("passages/en-*", [1, 0])],
        "en+opinions": [en, *files("opinions/en-*", [0.5, 0.5], events=english)],
        "en+polnear": [en, *files("polnear/*", [0.5, 0], texts=corpora / "polnear/train/text")],
    }


def main(corpora: Path, folder: Path, only: list[str] | None = None) -> None:
    every = runs(corpora)
    held_out = {
        "en": Corpus.read(Recipe(data=every["en"], **SMALL)).held_out,
        "zh": read_labelled(corpora / "eco-bank/ECOB-ZH/dev.doc.json"),
    }
    answers, rows = {}, []
    for name in only or every:
        if not (folder / name / "eco_llm.json").exists():
            eco_llm.train(every[name], folder / name, **SMALL)
        language = name[:2]
        answers[name] = answer(eco_llm.EcoMiner.from_pretrained(folder / name), held_out[language])
        scores = score(Gold.of(held_out[language]), answers[name], answers.get(language))
        figures = scores["eoe"]["segment"]["f1"], scores["ote"]["accuracy"], scores["end_to_end"]["segment"]["f1"]
        gain = scores.get("comparison") if name != language else None
        change = with_interval(gain["end_to_end"]["segment"], "difference") if gain else ""
        rows.append([name, *map(percent, figures), change])
    print(table(["data", "EOE", "OTE", "end to end", "its change (95% interval)"], rows))


if __name__ == "__main__":
    typer.run(main)
