"""Which edge a simulation follows."""

import math

import numpy as np

from ...envs.core.randomness import Rng, mix, random_unit, unit_of
from .storage import NONE, Tree, edges_of

_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
# Roots and logarithms were much of a simulation in a small game, and most counts are small.
_TABULATED = 16_384
_COUNTS = np.arange(_TABULATED).clip(min=1)
_OVER_ROOT, _ROOT_OF_LOG = 1 / np.sqrt(_COUNTS), np.sqrt(np.log(_COUNTS))


def select_by_ucb(
    tree: Tree, node: int, reach: float, loss: float, rng: Rng, can_grow: bool
) -> int:
    """UCB1: mean + `reach` * sqrt(ln N / n), after each edge has been tried once.

    A proven edge has nothing left to explore, and one proven as bad as `loss` is the last resort.
    """
    tries, value, proven = tree.tries, tree.value, tree.proven
    bonus = reach * _root_of_log(tree.visits[node])
    best, best_score = NONE, -math.inf
    edges = edges_of(tree, node)
    for edge in range(edges.stop - 1, edges.start - 1, -1):  # backwards, so the first wins a tie
        if tries[edge] == 0:
            if can_grow:
                return select_untried(tree, node, rng)
            continue
        if proven[edge]:
            score = value[edge] if value[edge] > loss else -math.inf
        else:
            score = value[edge] + bonus * _over_root(tries[edge])
        # Arithmetic instead of a branch, which the processor would often guess wrong.
        is_better = not score < best_score
        best, best_score = best + is_better * (edge - best), max(score, best_score)
    return best


def _root_of_log(count: int) -> float:
    return float(_ROOT_OF_LOG[count]) if count < _TABULATED else math.sqrt(math.log(count))


def _over_root(count: int) -> float:
    return float(_OVER_ROOT[count]) if count < _TABULATED else 1 / math.sqrt(count)


def select_untried(tree: Tree, node: int, rng: Rng) -> int:
    """One of the edges not tried yet, drawn in proportion to the priors."""
    tries, prior = tree.tries, tree.prior
    total = 0.0
    for edge in edges_of(tree, node):
        total += prior[edge] * (tries[edge] == 0)
    remaining = total * random_unit(rng)
    chosen = tree.first_edge[node]  # stands only if another thread has just taken the last one
    for edge in edges_of(tree, node):
        if tries[edge] == 0:
            chosen = edge
            remaining -= prior[edge]
            if remaining < 0:
                break
    return int(chosen)


def select_outcome(tree: Tree, node: int, salt: int) -> int:
    """A listed chance outcome.

    Successive visits step around [0, 1) by the golden ratio from a random start. Each draw is
    fair, and together they match the probabilities far sooner than independent draws would.
    """
    fraction = (unit_of(mix(salt ^ node)) + tree.visits[node] * _GOLDEN_RATIO) % 1
    return outcome_at(tree, node, fraction)


def outcome_at(tree: Tree, node: int, fraction: float) -> int:
    """The outcome whose share of [0, 1) holds `fraction`."""
    chosen = NONE
    for edge in edges_of(tree, node):
        chosen = edge
        fraction -= tree.prior[edge]
        if fraction < 0:
            break
    return chosen


def sibling_spread(tree: Tree, node: int) -> float:
    """The gap between the best and the worst of a node's tried edges."""
    low, high = math.inf, -math.inf
    for edge in edges_of(tree, node):
        if tree.tries[edge]:
            low, high = min(low, tree.value[edge]), max(high, tree.value[edge])
    return high - low
