"""The best tree with one root (Chu-Liu-Edmonds)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def best_tree(scores: NDArray[Any]) -> list[int]:
    """Each word's head, from `scores[dependent, head]`, in which 0 is the root."""
    scores = scores.astype(float)
    np.fill_diagonal(scores, -np.inf)
    heads = _arborescence(scores)
    if heads[1:].tolist().count(0) != 1:
        # At this price, one arc from the root is all that a best tree can afford.
        scores[:, 0] -= len(scores) * (1 + np.ptp(scores[np.isfinite(scores)]))
        heads = _arborescence(scores)
    return [int(head) for head in heads[1:]]


def _arborescence(scores: NDArray[Any]) -> NDArray[Any]:
    """Contracts one cycle at a time into a last node, and then expands them in reverse."""
    contracted = []
    heads: NDArray[Any]
    while (cycle := _cycle(heads := scores.argmax(1))) is not None:
        rest = np.delete(np.arange(len(scores)), cycle)
        outward = scores[np.ix_(rest, cycle)]
        inward = scores[np.ix_(cycle, rest)] - scores[cycle, heads[cycle]][:, None]
        contracted.append((heads, rest, cycle[outward.argmax(1)], cycle[inward.argmax(0)]))
        scores = np.block([[scores[np.ix_(rest, rest)], outward.max(1)[:, None]], [inward.max(0), -np.inf]])
    for expanded, rest, exits, entries in reversed(contracted):
        expanded[rest] = np.where(heads[:-1] == len(rest), exits, np.append(rest, 0)[heads[:-1]])
        expanded[entries[heads[-1]]] = rest[heads[-1]]
        heads = expanded
    return heads


def _cycle(heads: NDArray[Any]) -> NDArray[Any] | None:
    parents, reached = heads.tolist(), {0}
    for node in range(1, len(parents)):
        path: dict[int, None] = {}
        while node not in reached and node not in path:
            path[node] = None
            node = parents[node]
        if node in path:
            return np.array(list(path)[list(path).index(node) :])
        reached.update(path)
    return None
