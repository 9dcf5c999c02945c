"""The benchmark's tables, in Markdown."""

from pathlib import Path
from typing import Any, get_args

from eco_llm.schema import Kind
from eco_llm.scoring.metrics import LEVELS
from eco_llm.scoring.summary import TASK_NAMES, percent, table, with_interval
from eco_llm.text.language import language_name


def write_tables(statistics: dict[str, dict[str, object]], scores: dict[str, dict[str, Any]], output: Path) -> str:
    columns = next(iter(statistics.values()))
    parts = ["## Corpus", table(["split", *columns], ([name, *row.values()] for name, row in statistics.items()))]
    for language, models in scores.items():
        parts.append(f"## {language_name(language)}")
        for task, name in TASK_NAMES.items():
            rows = ([model, *(with_interval(s[task][level], "f1") for level in LEVELS)] for model, s in models.items())
            parts.append(table([name, *(f"{level} F1" for level in LEVELS)], rows))
        parts.append(_argument_table({model: s["ote"] for model, s in models.items()}))
    text = "\n\n".join(parts) + "\n"
    (output / "tables.md").write_text(text, encoding="utf-8")
    return text


def _argument_table(models: dict[str, Any]) -> str:
    first = next(iter(models.values()))
    kinds = [kind for kind in get_args(Kind) if kind in first["by_kind"]]
    rows = [
        [model, with_interval(s, "accuracy"), with_interval(s, "overlap_f1")]
        + [percent(s["by_kind"][kind]["accuracy"]) for kind in kinds]
        for model, s in models.items()
    ]
    rows.append(["always the whole event", *map(percent, first["always_whole_event"].values()), *[""] * len(kinds)])
    return table(["OTE", "accuracy", "overlap F1", *(f"{k} ({first['by_kind'][k]['opinions']})" for k in kinds)], rows)
