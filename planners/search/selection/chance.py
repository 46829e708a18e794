"""Which listed outcome a simulation follows at a chance node."""

import math

from ....envs.compiling import whole
from ....envs.core.randomness import index_at, mix, unit_of
from ..tree.storage import Tree, edges_of
from ..walk import SALT, Walk

_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


def spread_outcome(walk: Walk, node: int) -> int:
    """Successive visits step around [0, 1) by the golden ratio from a random start.

    Each draw is fair, and together they match the probabilities far sooner than independent ones.
    """
    place = unit_of(mix(walk.counts[SALT] ^ node)) + walk.tree.visits[node] * _GOLDEN_RATIO
    return outcome_at(walk.tree, node, place - int(place))


def outcome_at(tree: Tree, node: int, fraction: float) -> int:
    """The outcome whose share of [0, 1) holds `fraction`."""
    edges = edges_of(tree, node)
    return edges.start + index_at(tree.prior[edges.start :], edges.stop - edges.start, fraction)


def most_owed_outcome(walk: Walk, node: int) -> int:
    """Visits follow the odds with no luck, so the search needs no generator."""
    tree = walk.tree
    best, best_score = whole(tree.first_edge[node]), 0.0
    for edge in edges_of(tree, node):
        score = tree.prior[edge] / (tree.tries[edge] + 0.5)
        if score > best_score:
            best, best_score = edge, score
    return best
