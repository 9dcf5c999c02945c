"""Uncertainty by resampling events, since the articles on one event are not independent."""

from collections.abc import Callable
from typing import Any

import numpy as np

from eco_llm.scoring.metrics import Counts

RESAMPLES = 2000

Statistic = Callable[[Counts], Any]


def interval(by_event: Counts, statistic: Statistic) -> list[float]:
    """The 95% percentile interval of a statistic of the summed counts."""
    return _middle(statistic(_resample(by_event)))


def compare(ours: Counts, theirs: Counts, statistic: Statistic) -> dict[str, Any]:
    """The difference between two systems, its interval, and a two-sided paired permutation test."""
    totals = ours.sum(0), theirs.sum(0)
    difference = float(statistic(totals[0]) - statistic(totals[1]))
    # If the systems were alike, it would not matter which of them made an event's predictions.
    moved = np.random.default_rng(0).integers(2, size=(RESAMPLES, len(ours))) @ (theirs - ours)
    chance = statistic(totals[0] + moved) - statistic(totals[1] - moved)
    return {
        "difference": difference,
        "difference_interval": _middle(statistic(_resample(ours)) - statistic(_resample(theirs))),
        "p_value": float((1 + (abs(chance) >= abs(difference) - 1e-12).sum()) / (1 + RESAMPLES)),
    }


def _resample(by_event: Counts) -> Counts:
    """The seed is fixed: figures repeat, and two systems get the same draws."""
    events = len(by_event)
    draws = np.random.default_rng(0).multinomial(events, np.full(events, 1 / events), size=RESAMPLES)
    totals: Counts = draws @ by_event
    return totals


def _middle(values: Any) -> list[float]:
    return [float(bound) for bound in np.percentile(values, [2.5, 97.5])]
