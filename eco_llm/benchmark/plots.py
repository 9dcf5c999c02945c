"""The benchmark's two plots, as stacked bars with a row of panels for each language."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from eco_llm.scoring.mistakes import LENGTHS
from eco_llm.text.language import language_name

_COLOURS = ("#2a6f97", "#89c2d9", "#e9a15b", "#b5533c")

Panel = tuple[str, dict[str, dict[str, float]]]
"""A title, and for each model the size of each part of its bar."""


def write_plots(scores: dict[str, dict[str, Any]], output: Path) -> None:
    by_length = [
        [
            (
                f"{language_name(language)}, {length} sentence{'' if length == '1' else 's'}",
                {model: _shares(s["by_length"][length]) for model, s in models.items()},
            )
            for length in LENGTHS
        ]
        for language, models in scores.items()
    ]
    _draw(by_length, "% of gold opinions", output / "by-length.png")
    by_cause = [
        [(language_name(language), {model: s["by_cause"] for model, s in models.items()})]
        for language, models in scores.items()
    ]
    _draw(by_cause, "errors", output / "by-cause.png")


def _shares(counts: dict[str, int]) -> dict[str, float]:
    return {name: 100 * count / max(1, sum(counts.values())) for name, count in counts.items()}


def _draw(rows: list[list[Panel]], unit: str, path: Path) -> None:
    figure = Figure((10, 0.6 + sum(0.9 + 0.3 * len(row[0][1]) for row in rows)), dpi=110, layout="constrained")
    for panels, row in zip(figure.subplots(len(rows), len(rows[0]), sharey="row", squeeze=False), rows, strict=True):
        for axes, (title, bars) in zip(panels, row, strict=True):
            left = [0.0] * len(bars)
            for part, colour in zip(next(iter(bars.values())), _COLOURS, strict=False):
                sizes = [bar[part] for bar in bars.values()]
                axes.barh([name.replace("$", r"\$") for name in bars], sizes, left=left, color=colour, label=part)
                left = [a + b for a, b in zip(left, sizes, strict=True)]
            axes.set(title=title, xlabel=unit, ylim=(len(bars) - 0.5, -0.5))
            axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path)
