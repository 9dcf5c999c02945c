"""Scores as Markdown tables, which also read well in a terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

from eco_llm.scoring.metrics import LEVELS

TASK_NAMES = {"end_to_end": "end to end", "eoe": "EOE"}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[str(cell).replace("|", "\\|") for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in cells)


def percent(value: float) -> str:
    return f"{100 * value:.1f}"


def with_interval(scores: dict[str, Any], metric: str) -> str:
    low, high = scores[f"{metric}_interval"]
    return f"{percent(scores[metric])} ({percent(low)} to {percent(high)})"


def summarise(scores: dict[str, Any]) -> str:
    """What `evaluate` returns, in percent."""
    cells = {f"{name}, {level}": (task, level) for task, name in TASK_NAMES.items() for level in LEVELS}
    rows = {name: scores[task][level] for name, (task, level) in cells.items()}
    tables = [
        table(
            ["", "precision", "recall", "F1 (95% interval)"],
            ([name, percent(s["precision"]), percent(s["recall"]), with_interval(s, "f1")] for name, s in rows.items()),
        )
    ]
    if ote := scores.get("ote"):
        whole = ote["always_whole_event"]
        ote_rows = [
            ["the model", with_interval(ote, "accuracy"), with_interval(ote, "overlap_f1")],
            ["always the whole event", percent(whole["accuracy"]), percent(whole["overlap_f1"])],
            *([f"kind {kind} ({s['opinions']})", percent(s["accuracy"]), ""] for kind, s in ote["by_kind"].items()),
        ]
        tables.append(table(["OTE on gold segments", "accuracy", "overlap F1"], ote_rows))
    if comparison := scores.get("comparison"):
        tests = {f"{name} F1": comparison[task][level] for name, (task, level) in cells.items()}
        tests |= {"OTE accuracy": comparison["ote"]} if "ote" in comparison else {}
        tables.append(
            table(
                ["against the second system", "difference (95% interval)", "p"],
                ([name, with_interval(test, "difference"), f"{test['p_value']:.3f}"] for name, test in tests.items()),
            )
        )
    return "\n\n".join(tables)
