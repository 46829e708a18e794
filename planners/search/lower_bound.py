"""Choosing a move by a lower bound on its value, as Leela Zero and KataGo do.

A move that was found to be good late in a search has had no time to become the most visited.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Of the most visited move's visits. Below that a mean is mostly the network's first guesses.
_LEAST_SHARE = 0.15


def best_by_lower_bound(
    values: NDArray[Any], visits: NDArray[Any], spreads: NDArray[Any]
) -> NDArray[np.int64]:
    """For each row. A value loses half its row's spread over the square root of its visits."""
    is_known = visits >= np.maximum(_LEAST_SHARE * visits.max(axis=1, keepdims=True), 1)
    doubts = spreads[:, np.newaxis] / 2 / np.sqrt(np.maximum(visits, 1))
    best: NDArray[np.int64] = np.where(is_known, values - doubts, -np.inf).argmax(axis=1)
    return best
