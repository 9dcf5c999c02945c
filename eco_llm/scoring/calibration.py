"""Whether scores mean what they say."""

from collections.abc import Sequence

import numpy as np

_BINS = 10


def reliability(scores: Sequence[float], right: Sequence[bool]) -> list[tuple[int, float, float]]:
    """For each tenth of the scale that has any: how many opinions, their mean score, and the share that is right."""
    values, outcomes = np.array(scores), np.array(right)
    bins = np.minimum((values * _BINS).astype(int), _BINS - 1)
    members = (bins == number for number in np.unique(bins))
    return [(int(each.sum()), float(values[each].mean()), float(outcomes[each].mean())) for each in members]


def calibration_error(scores: Sequence[float], right: Sequence[bool]) -> float:
    """The expected calibration error: the mean gap between score and share right, over opinions."""
    return sum(count * abs(score - share) for count, score, share in reliability(scores, right)) / len(scores)


def fit_calibration(scores: Sequence[float], right: Sequence[bool]) -> tuple[float, float]:
    """Platt scaling by Newton's method: the slope and offset to apply to the scores' log-odds."""
    values = np.clip(scores, 1e-4, 1 - 1e-4)
    inputs = np.stack([np.log(values / (1 - values)), np.ones(len(values))], 1)
    weights = np.zeros(2)
    for _ in range(20):
        chances = 1 / (1 + np.exp(-inputs @ weights))
        weights += np.linalg.solve(inputs.T * chances * (1 - chances) @ inputs, inputs.T @ (np.array(right) - chances))
    return float(weights[0]), float(weights[1])
