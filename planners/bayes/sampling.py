"""Draws of a node's value, with true maxima and minima in place of Gaussian ones.

Once the line of best play has likely been seen, the belief is a spike with a thin tail. A mean and
a deviation can't show that, and an interval made from them is far wider than it need be.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..search.tree.storage import NONE, Tree, edges_of
from .beliefs import STEP, Beliefs, Model
from .values import is_known, side_of, untried_gain

DRAWS = 1000
# Past these a node's Gaussian stands in for its subtree, which bounds the work in any tree.
_LEAST_SHARE_OF_VISITS, _DEEPEST = 1 / 256, 64


def draw_values(
    tree: Tree,
    beliefs: Beliefs,
    model: Model,
    top: int,
    top_scores: NDArray[np.float64],
    random: np.random.Generator,
) -> NDArray[np.float64]:
    """One for each draw of the node's score."""
    least_visits = tree.visits[top] * _LEAST_SHARE_OF_VISITS

    def around(means: NDArray[np.float64], variance: float) -> NDArray[np.float64]:
        return means + math.sqrt(variance) * random.standard_normal(len(means))

    def values(node: int, scores: NDArray[np.float64], depth: int) -> NDArray[np.float64]:
        is_open = tree.edge_count[node] and not is_known(beliefs, model, node)
        if not is_open or tree.visits[node] < least_visits or depth == _DEEPEST:
            means = beliefs.offset[node] + beliefs.slope[node] * scores
            return around(means, beliefs.variance[node])
        side, children = side_of(tree, node), tree.child[edges_of(tree, node)]
        best = np.full(len(scores), -math.inf)
        for child in children[children != NONE].tolist():
            kept = 1 / (1 + beliefs.precision[child])
            own = around(kept * (scores + beliefs.shift[child]), kept * beliefs.tallies[STEP] ** 2)
            best = np.maximum(best, side * values(child, own, depth + 1))
        if untried := int(np.sum(children == NONE)):
            mean, variance = untried_gain(tree, beliefs, node, untried)
            best = np.maximum(best, around(side * scores + mean, variance))
        return np.asarray(side * best)

    return values(top, top_scores, 0)


def shortest_interval(draws: NDArray[np.float64], share: float) -> tuple[float, float]:
    draws, inside = np.sort(draws), max(math.ceil(share * len(draws)), 1)
    first = int(np.argmin(draws[inside - 1 :] - draws[: len(draws) - inside + 1]))
    return float(draws[first]), float(draws[first + inside - 1])
