"""Carries a simulation's result from its leaf to the root, and proofs along with it.

Returns are kept per player and objective, so no sign depends on depth.
"""

import math
from typing import NamedTuple

from ...envs import CHANCE
from ...envs.compiling import by_reference
from ...envs.core.game import Rewards
from ..buffers import Column, Shape, weigh
from .storage import NONE, Tree, edges_of, lock, unlock


@by_reference
class Trail(NamedTuple):
    """One simulation's way down. Step 0 is the root, and has no edge or reward."""

    nodes: Column
    edges: Column
    rewards: Column  # (step, player, objective)
    gains: Column  # by step, once backed up: the weighted return for the player who chose it
    returns: Column  # (player, objective): what was gained after the last step


@by_reference
class Valuation(NamedTuple):
    weights: Column
    discount: float
    keeps_best: bool  # whether a node is worth its best child, instead of the mean of its visits
    loss: float  # the least weighted return that there can be
    win: float  # and the greatest
    sure_loss: float  # the same, or infinite where discounting could carry a return past them
    sure_win: float


def back_up(
    shape: Shape, tree: Tree, valuation: Valuation, trail: Trail, depth: int, proves: bool
) -> None:
    """`proves` says that the leaf's returns are exact."""
    lock(tree)
    for step in range(depth, 0, -1):
        node, edge = trail.nodes[step], trail.edges[step]
        chooser = tree.mover[trail.nodes[step - 1]]
        tree.visits[node] += 1
        if tree.proven[edge]:
            _copy_returns(shape, tree, node, trail.returns)
        else:
            proves = proves and (step == depth or _is_settled(shape, tree, valuation, node))
            if step < depth and (proves or valuation.keeps_best):
                _from_children(shape, tree, valuation, node, proves, trail.returns)
            # Discounting counts players' moves: chance takes no time.
            discount = 1.0 if tree.mover[node] == CHANCE else valuation.discount
            share = 1.0 if proves or valuation.keeps_best else 1.0 / tree.visits[node]
            _blend(shape, tree, node, trail, step, discount, share)
            if chooser != CHANCE:
                _set_value(tree, edge, weighted_return(shape, tree, valuation, node, chooser))
            tree.proven[edge] = proves
        if len(tree.rave_visits) and chooser != CHANCE:
            trail.gains[step] = weigh(shape, valuation.weights, trail.returns, chooser)
    tree.visits[trail.nodes[0]] += 1
    unlock(tree)


def _set_value(tree: Tree, edge: int, value: float) -> None:
    tree.value[edge] = value
    if value < tree.extremes[0]:
        tree.extremes[0] = value
    if value > tree.extremes[1]:
        tree.extremes[1] = value


def _blend(
    shape: Shape, tree: Tree, node: int, trail: Trail, step: int, discount: float, share: float
) -> None:
    """Add the step's reward to the trail's returns, and move the node's mean towards them."""
    for player in range(shape.player_count):
        for objective in range(shape.objective_count):
            gain = (
                trail.rewards[step, player, objective] + discount * trail.returns[player, objective]
            )
            trail.returns[player, objective] = gain
            mean = tree.returns[node, player, objective]
            tree.returns[node, player, objective] = (
                gain if share == 1 else mean + share * (gain - mean)
            )


def _from_children(
    shape: Shape, tree: Tree, valuation: Valuation, node: int, proves: bool, returns: Rewards
) -> None:
    """Write a node's future: its best child's, or at chance the mean of its children's."""
    if tree.mover[node] == CHANCE:
        _average_outcomes(shape, tree, node, returns)
    else:
        edge = proven_best(shape, tree, valuation, node) if proves else _best_edge(tree, node)
        _copy_returns(shape, tree, tree.child[edge], returns)


def _average_outcomes(shape: Shape, tree: Tree, node: int, returns: Rewards) -> None:
    for player in range(shape.player_count):
        for objective in range(shape.objective_count):
            expected = total = 0.0
            for edge in edges_of(tree, node):
                if _is_valued(tree, edge):
                    # A sampled outcome has no probability, so its frequency stands in.
                    share = tree.prior[edge] if tree.prior[edge] > 0 else tree.tries[edge]
                    expected += share * tree.returns[tree.child[edge], player, objective]
                    total += share
            # Untried outcomes, and the rounding of stored probabilities, keep the total from 1.
            returns[player, objective] = expected / total


def _is_valued(tree: Tree, edge: int) -> bool:
    return bool(tree.child[edge] != NONE and tree.visits[tree.child[edge]] > 0)


def _best_edge(tree: Tree, node: int) -> int:
    best, best_value = NONE, -math.inf
    for edge in edges_of(tree, node):
        if _is_valued(tree, edge) and (best == NONE or tree.value[edge] >= best_value):
            best, best_value = edge, tree.value[edge]
    return best


def _copy_returns(shape: Shape, tree: Tree, node: int, returns: Rewards) -> None:
    for player in range(shape.player_count):
        for objective in range(shape.objective_count):
            returns[player, objective] = tree.returns[node, player, objective]


def weighted_return(
    shape: Shape, tree: Tree, valuation: Valuation, node: int, player: int
) -> float:
    total = 0.0
    for objective in range(shape.objective_count):
        total += valuation.weights[objective] * tree.returns[node, player, objective]
    return total


def proven_best(shape: Shape, tree: Tree, valuation: Valuation, node: int) -> int:
    """The edge that a player is proven to do best by: a sure win, or the best of all proven."""
    best, best_value, all_proven = NONE, -math.inf, True
    for edge in edges_of(tree, node):
        if not tree.proven[edge]:
            all_proven = False
            continue
        value = weighted_return(shape, tree, valuation, tree.child[edge], tree.mover[node])
        if value > best_value or best == NONE:
            best, best_value = edge, value
    return best if all_proven or best_value >= valuation.sure_win else NONE


def _is_settled(shape: Shape, tree: Tree, valuation: Valuation, node: int) -> bool:
    """Whether the node's proven children fix its future."""
    if tree.mover[node] != CHANCE:
        return proven_best(shape, tree, valuation, node) != NONE
    unproven = 0
    for edge in edges_of(tree, node):
        unproven += tree.proven[edge] == 0
    return unproven == 0
