"""The range of values that rules see as -1 to 1. All values are those of the node's mover."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ...envs import CHANCE
from .tree.storage import ROOT, edges_of
from .walk import Walk

Range: TypeAlias = Callable[[Walk, int], tuple[float, float]]
NodeValue: TypeAlias = Callable[[Walk, int], float]


def middle_and_half(low: float, high: float) -> tuple[float, float]:
    if high > low:
        return (low + high) / 2, (high - low) / 2
    return low if low == high else 0.0, 1.0


def by_bounds(walk: Walk, node: int) -> tuple[float, float]:
    """The game's bounds, or if it has none, the extremes that `note_extremes` has seen."""
    valuation, extremes = walk.valuation, walk.tree.extremes
    if valuation.win - valuation.loss < math.inf:
        return valuation.loss, valuation.win
    return extremes[ROOT, 0, 0], extremes[ROOT, 0, 1]


def by_unit(walk: Walk, node: int) -> tuple[float, float]:
    """`by_bounds` where those are -1 and 1, so that the scaling is compiled away."""
    return -1.0, 1.0


def note_extremes(own: Any, walk: Walk, depth: int) -> None:
    tree, extremes = walk.tree, walk.tree.extremes
    for step in range(1, depth + 1):
        if tree.mover[walk.nodes[step - 1]] != CHANCE:
            value = tree.value[walk.edges[step]]
            extremes[ROOT, 0, 0] = min(extremes[ROOT, 0, 0], value)
            extremes[ROOT, 0, 1] = max(extremes[ROOT, 0, 1], value)


def by_search(walk: Walk, node: int) -> tuple[float, float]:
    """The extremes of the mover's values below this root, as in MuZero. A batch notes them."""
    tree, root = walk.tree, walk.nodes[0]
    return tree.extremes[root, tree.mover[node], 0], tree.extremes[root, tree.mover[node], 1]


@functools.cache
def by_siblings(node_value: NodeValue) -> Range:
    def siblings_range(walk: Walk, node: int) -> tuple[float, float]:
        """From the worst of the node's moves to the best. An untried one is worth the node."""
        tree = walk.tree
        low, high, has_untried = math.inf, -math.inf, False
        for edge in edges_of(tree, node):
            if tree.tries[edge]:
                low, high = min(low, tree.value[edge]), max(high, tree.value[edge])
            else:
                has_untried = True
        if has_untried:
            # Rounded as the moves' values are, or rounding alone could make a range.
            value = float(np.float32(node_value(walk, node)))
            low, high = min(low, value), max(high, value)
        return low, high

    return siblings_range


def mean_of_moves(walk: Walk, node: int) -> float:
    """By their visits. Before any, a value in the middle of the range."""
    tree = walk.tree
    total, tries = 0.0, 0
    for edge in edges_of(tree, node):
        total += tree.tries[edge] * tree.value[edge]
        tries += tree.tries[edge]
    return total / tries if tries else middle_and_half(*by_bounds(walk, node))[0]
