"""Reads a plan off a searched tree."""

import math
from operator import attrgetter, mul
from typing import NamedTuple

import numpy as np

from ...envs import Game
from ..agent import Plan, not_a_number
from .tree.storage import NODES, NONE, ROOT, Tree, edges_of
from .walk import Valuation


class _Move(NamedTuple):
    action: int
    visits: int
    gains: list[float]  # by objective
    value: float
    prior: float
    proven: bool


def read_plan(
    game: Game, tree: Tree, valuation: Valuation, by_value: bool, simulations: int
) -> Plan:
    moves = _tried_moves(tree, valuation)
    if any(math.isnan(move.value) for move in moves):
        raise not_a_number(game)
    proven = [move.value for move in moves if move.proven]
    best_proven = max(proven, default=-math.inf)
    exact = len(proven) == int(tree.edge_count[ROOT]) or best_proven >= valuation.sure_win

    # A move is out once it is proven lost, or no better in the mean than one that is proven.
    candidates = [move for move in moves if move.value >= best_proven]
    if exact:
        candidates = [move for move in candidates if move.proven]
    else:
        loss = valuation.sure_loss
        hopeful = [move for move in candidates if not (move.proven and move.value <= loss)]
        candidates = hopeful or candidates
    order = attrgetter("value", "prior", "visits") if by_value else attrgetter("visits", "value")
    chosen = max(reversed(candidates), key=order)

    actions, total = game.traits.actions, sum(move.visits for move in candidates)
    policy, values, visits = [0.0] * actions, [math.nan] * actions, [0] * actions
    for move in moves:
        values[move.action], visits[move.action] = move.value, move.visits
    for move in candidates:
        policy[move.action] = move.visits / total
    return Plan(
        action=chosen.action,
        value=chosen.value,
        policy=np.array(policy),
        action_values=np.array(values),
        objectives=dict(zip(game.traits.objectives, chosen.gains, strict=True)),
        exact=exact,
        visits=np.array(visits, np.int64),
        simulations=simulations,
        nodes=int(tree.counters[NODES]),
    )


def _tried_moves(tree: Tree, valuation: Valuation) -> list[_Move]:
    """As plain numbers: after a search has emptied the caches, each of NumPy's functions costs as
    much as a hundred simulations of a small game."""
    mover, weights, moves = tree.mover.item(ROOT), valuation.weights.tolist(), []
    for edge in edges_of(tree, ROOT):
        if (child := tree.child.item(edge)) != NONE:
            gains = tree.returns[child, mover].tolist()
            move = _Move(
                action=tree.action.item(edge),
                visits=tree.visits.item(child),
                gains=gains,
                value=sum(map(mul, weights, gains)),
                prior=tree.prior.item(edge),
                proven=bool(tree.proven.item(edge)),
            )
            moves.append(move)
    return moves
