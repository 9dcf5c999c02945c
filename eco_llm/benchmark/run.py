"""Running models on an ECO Bank folder."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eco_llm.benchmark.cache import cached_miner
from eco_llm.benchmark.tables import write_tables
from eco_llm.errors import InputError
from eco_llm.evaluation import answer
from eco_llm.formats.ecobank import read_split
from eco_llm.schema import LabelledDocument
from eco_llm.scoring.mistakes import errors_by_cause, outcomes_by_length
from eco_llm.scoring.scores import Gold, score

CORPORA = {"en": "ECOB-EN", "zh": "ECOB-ZH"}
SPLITS = ("train", "dev", "test")


def run_benchmark(eco_bank: Path, models: Sequence[str], output: Path, split: str = "test", **hardware: Any) -> str:
    """Write tables, plots and scores to `output`, and return the tables. A model may be "LABEL=MODEL"."""
    files = {(lang, s): eco_bank / name / f"{s}.doc.json" for lang, name in CORPORA.items() for s in SPLITS}
    corpora = {key: read_split(path) for key, path in files.items() if path.exists()}
    if not any(name == split for _, name in corpora):
        raise InputError(f"{eco_bank} has neither ECOB-EN/{split}.doc.json nor ECOB-ZH/{split}.doc.json.")
    if output.exists() and any(output.iterdir()) and not (output / "cache").is_dir():
        raise InputError(f"{output} holds other files than a benchmark's. Choose another folder.")
    miners = [(m.partition("=")[0], cached_miner(m.split("=", 1)[-1], output / "cache", **hardware)) for m in models]
    scores: dict[str, dict[str, Any]] = {language: {} for language, name in corpora if name == split}
    while miners:
        label, miner = miners.pop(0)  # so that only one model is in memory
        if not (languages := [language for language in scores if language in (miner.languages or ())]):
            raise InputError(f"{eco_bank} has no {split} split in a language of {miner.name}.")
        for language in languages:
            if label in scores[language]:
                raise InputError(f"Two models for one language are both called {label}.")
            print(f"{label} on {CORPORA[language]}", file=sys.stderr)
            gold = Gold.of(corpora[language, split])
            answers = answer(miner, gold.documents)
            scores[language][label] = score(gold, answers) | {
                "by_length": outcomes_by_length(gold.annotations, answers.predictions),
                "by_cause": errors_by_cause(gold.annotations, answers.predictions),
            }
    scores = {language: rows for language, rows in scores.items() if rows}
    (output / "scores.json").write_text(json.dumps(scores, indent=2), encoding="utf-8")

    from eco_llm.benchmark.plots import write_plots  # imports matplotlib

    write_plots(scores, output)
    statistics = {f"{CORPORA[language]} {name}": _statistics(docs) for (language, name), docs in corpora.items()}
    return write_tables(statistics, scores, output)


def _statistics(documents: Sequence[LabelledDocument]) -> dict[str, object]:
    labels = [label for document in documents for label in document.labels]
    sentences, opinions = sum(len(document.sentences) for document in documents), max(1, len(labels))
    return {
        "events": len({document.event_id for document in documents}),
        "documents": len(documents),
        "sentences": sentences,
        "opinions": len(labels),
        "opinion sentences": f"{sum(label.last - label.first + 1 for label in labels) / max(1, sentences):.0%}",
        "one-sentence opinions": f"{sum(label.last == label.first for label in labels) / opinions:.0%}",
        "on the whole event": f"{sum(label.kind == 'event' for label in labels) / opinions:.0%}",
    }
