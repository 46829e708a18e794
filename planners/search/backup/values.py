"""Ways to value a node by its children. Each writes the node's future to the walk's row `AFTER`."""

import math
from typing import Any

from ....envs.compiling import whole
from ..tree.storage import NONE, edges_of, visits_of
from ..walk import AFTER, Shape, Walk


def weighted_return(shape: Shape, walk: Walk, node: int, player: int) -> float:
    total = 0.0
    for objective in range(shape.objective_count):
        total += walk.valuation.weights[objective] * walk.tree.returns[node, player, objective]
    return total


def take_returns(shape: Shape, walk: Walk, node: int) -> None:
    for player in range(shape.player_count):
        for objective in range(shape.objective_count):
            walk.rewards[AFTER, player, objective] = walk.tree.returns[node, player, objective]


def best_child(own: Any, shape: Shape, walk: Walk, node: int) -> None:
    tree = walk.tree
    best, best_value = NONE, -math.inf
    for edge in edges_of(tree, node):
        if visits_of(tree, edge) and (best == NONE or tree.value[edge] >= best_value):
            best, best_value = edge, tree.value[edge]
    take_returns(shape, walk, whole(tree.child[best]))


def average_outcomes(own: Any, shape: Shape, walk: Walk, node: int) -> None:
    tree = walk.tree
    for player in range(shape.player_count):
        for objective in range(shape.objective_count):
            expected = total = 0.0
            for edge in edges_of(tree, node):
                if visits_of(tree, edge):
                    # A sampled outcome has no probability, so its frequency stands in.
                    share = tree.prior[edge] if tree.prior[edge] > 0 else tree.tries[edge]
                    expected += share * tree.returns[tree.child[edge], player, objective]
                    total += share
            # Untried outcomes, and the rounding of stored probabilities, keep the total from 1.
            walk.rewards[AFTER, player, objective] = expected / total


def average_children(shape: Shape, walk: Walk, node: int) -> int:
    """By their visits, whose sum it returns."""
    tree, all_visits = walk.tree, 0
    for player in range(shape.player_count):
        for objective in range(shape.objective_count):
            total, all_visits = 0.0, 0
            for edge in edges_of(tree, node):
                visits = visits_of(tree, edge)
                if visits:
                    total += visits * tree.returns[tree.child[edge], player, objective]
                    all_visits += visits
            walk.rewards[AFTER, player, objective] = total / all_visits
    return all_visits
