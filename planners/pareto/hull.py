"""The corners of a convex front, from a way to find the best return under any weights.

This is Cheng's linear support, as in Roijers, Whiteson and Oliehoek, "Computing convex coverage
sets for faster multi-objective coordination" (2015).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_SOLVES = 2000
_ROUNDING = 1e-6
# No weight is quite 0, so that no return is dominated by one that ties with it.
_LEAST_WEIGHT = 1e-7

Best = tuple[NDArray[np.float64], int]
"""A return, and the first action on the way to it."""


def convex_front(solve: Callable[[NDArray[np.float64]], Best], objectives: int) -> list[Best]:
    """Where the known returns tie is the only place that a better one can hide."""
    found: list[Best] = []
    tried: set[bytes] = set()
    waiting = list(np.eye(objectives))
    while waiting and len(tried) < _MOST_SOLVES:
        weights = waiting.pop()
        tried.add(weights.round(9).tobytes())
        returns, action = solve(weights + _LEAST_WEIGHT)
        known = max((each @ weights for each, _ in found), default=-np.inf)
        if returns @ weights > known + _ROUNDING * np.abs(returns).max():
            found.append((returns, action))
        if not waiting:
            corners = _corner_weights(np.array([each for each, _ in found]))
            waiting = [each for each in corners if each.round(9).tobytes() not in tried]
    return found


def _corner_weights(returns: NDArray[np.float64]) -> Any:
    """The vertices of the region above all the returns' planes, over weights that add up to 1."""
    from scipy.spatial import HalfspaceIntersection

    count, objectives = returns.shape
    returns = (returns - returns.min()) / (np.ptp(returns) or 1)
    # A point is all weights but the last, and then a height. Each row is A and b of Ax + b <= 0.
    above = np.column_stack([returns[:, :-1] - returns[:, -1:], -np.ones(count), returns[:, -1]])
    sides = np.zeros((objectives + 1, objectives + 1))
    sides[:-2, :-2] = -np.eye(objectives - 1)
    sides[-2, :-2], sides[-2, -1] = 1, -1
    sides[-1, -2:] = 1, -2
    inside = np.append(np.full(objectives - 1, 1 / objectives), 1.5)
    free = HalfspaceIntersection(np.vstack([above, sides]), inside).intersections[:, :-1]
    return np.column_stack([free, 1 - free.sum(axis=1)]).clip(0) + 0.0
