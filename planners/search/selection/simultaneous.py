"""Selection where players move at once.

A turn is one step for each player. All of a turn's statistics are kept at its first node, by
player and action, so no choice can depend on another of the same turn.

Regret matching and Exp3 converge to an equilibrium of a two-player zero-sum game: Lisý, Kovařík,
Lanctot and Bošanský, "Convergence of Monte Carlo tree search in simultaneous move games" (2013).
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ....envs import CHANCE, Game, UsageError
from ....envs.compiling import by_reference, whole
from ....envs.compiling.parts import Pinned, part
from ....envs.core.randomness import index_at, random_unit
from ...agent import Plan, not_a_number
from ...buffers import Column
from ..descent import Select
from ..leaves.rules import Rules
from ..scales import by_bounds, middle_and_half
from ..tree.storage import NODES, NONE, ROOT, Tree, edges_of
from ..walk import Valuation, Walk, goes_on_with_turn
from .interface import Selection, Selector

# What is kept for each player and action.
_TABLES = 4
VISITS, MEAN, SCORE, AVERAGE = range(_TABLES)


@by_reference
class Turn(NamedTuple):
    actions: int
    exploration: float
    strategy: Column  # by a node's edges, like the next
    shares: Column
    chances: Column  # by step: the probability with which its move was drawn


Strategy = Callable[[Turn, Walk, int, Column], None]
"""Writes the mover's present strategy at a node, given their statistics."""
Update = Callable[[Turn, Walk, int, int, Column], None]
"""Learns from a step of a walk with that depth."""


def _statistics(turn: Turn, walk: Walk, step: int) -> tuple[Column]:
    """Those of the mover at the step's node, as one row of all tables. Without reference counts,
    Numba returns no bare array."""
    tree, first = walk.tree, step
    while first > 0 and _shares_turn(walk, first):
        first -= 1
    start = tree.mover[walk.nodes[step]] * _TABLES * turn.actions
    return (tree.node_notes[walk.nodes[first], start : start + _TABLES * turn.actions],)


def _shares_turn(walk: Walk, step: int) -> bool:
    """Whether the mover at the step's node chooses together with the one before."""
    before, mover = walk.tree.mover[walk.nodes[step - 1]], walk.tree.mover[walk.nodes[step]]
    return goes_on_with_turn(walk.valuation, whole(before), whole(mover))


def _at(turn: Turn, tree: Tree, table: int, edge: int) -> int:
    return table * turn.actions + whole(tree.action[edge])


def _total(turn: Turn, tree: Tree, node: int, statistics: Column, table: int) -> float:
    total = 0.0
    for edge in edges_of(tree, node):
        total += statistics[_at(turn, tree, table, edge)]
    return total


def _normalise(shares: Column, count: int) -> None:
    total = 0.0
    for index in range(count):
        total += shares[index]
    for index in range(count):
        shares[index] /= total


# Regret matching


def _by_regrets(turn: Turn, walk: Walk, node: int, statistics: Column) -> None:
    tree = walk.tree
    regrets = _total(turn, tree, node, statistics, SCORE)
    for index, edge in enumerate(edges_of(tree, node)):
        regret = statistics[_at(turn, tree, SCORE, edge)]
        turn.strategy[index] = regret if regrets > 0 else tree.prior[edge]
    _normalise(turn.strategy, tree.edge_count[node])


def _add_regrets(turn: Turn, walk: Walk, step: int, depth: int, statistics: Column) -> None:
    """Of each move against what the others chose. None falls below 0, as in CFR+."""
    tree, node, expected = walk.tree, walk.nodes[step - 1], 0.0
    for index, edge in enumerate(edges_of(tree, node)):
        turn.shares[index] = _value_instead(walk, step, depth, edge)
        expected += turn.strategy[index] * turn.shares[index]
    for index, edge in enumerate(edges_of(tree, node)):
        regret = _at(turn, tree, SCORE, edge)
        statistics[regret] = max(statistics[regret] + turn.shares[index] - expected, 0.0)


def _value_instead(walk: Walk, step: int, depth: int, edge: int) -> float:
    """The chooser's, had they taken this edge. Where that is unknown, what they did gain."""
    tree, chooser = walk.tree, walk.tree.mover[walk.nodes[step - 1]]
    node, later = whole(tree.child[edge]), step
    while node != NONE and later < depth and _shares_turn(walk, later):
        place = walk.edges[later + 1] - tree.first_edge[walk.nodes[later]]
        has_move = place < tree.edge_count[node]
        node, later = (
            whole(tree.child[tree.first_edge[node] + place]) if has_move else NONE,
            later + 1,
        )
    if node == NONE or tree.visits[node] == 0:
        return float(walk.gains[step])
    value = 0.0
    for objective, weight in enumerate(walk.valuation.weights):
        value += weight * tree.returns[node, chooser, objective]
    return value


# Exp3


def _by_losses(turn: Turn, walk: Walk, node: int, statistics: Column) -> None:
    tree, count = walk.tree, walk.tree.edge_count[node]
    visits, least = _total(turn, tree, node, statistics, VISITS), math.inf
    rate = math.sqrt(2 * math.log(count) / (count * (visits + 1)))
    for edge in edges_of(tree, node):
        least = min(least, statistics[_at(turn, tree, SCORE, edge)])
    for index, edge in enumerate(edges_of(tree, node)):
        turn.strategy[index] = math.exp(rate * (least - statistics[_at(turn, tree, SCORE, edge)]))
    _normalise(turn.strategy, count)


def _add_loss(turn: Turn, walk: Walk, step: int, depth: int, statistics: Column) -> None:
    """Measured from the node's mean, which shifts all moves alike and makes the estimate steady."""
    tree, node, mean, visits = walk.tree, walk.nodes[step - 1], 0.0, 0.0
    for edge in edges_of(tree, node):
        count = statistics[_at(turn, tree, VISITS, edge)]
        mean, visits = mean + count * statistics[_at(turn, tree, MEAN, edge)], visits + count
    loss = (mean / visits - walk.gains[step]) / middle_and_half(*by_bounds(walk, node))[1]
    statistics[_at(turn, tree, SCORE, walk.edges[step])] += loss / turn.chances[step]


# Decoupled UCT


def _by_ucb(turn: Turn, walk: Walk, node: int, statistics: Column) -> None:
    """All the weight on the best by UCB1, or while some are untried, on those by their priors."""
    tree, best = walk.tree, -math.inf
    visits = _total(turn, tree, node, statistics, VISITS)
    reach = turn.exploration * middle_and_half(*by_bounds(walk, node))[1]
    # Some luck in it, or players with like payoffs would explore in step for ever.
    reach *= math.sqrt(math.log(max(visits, 1))) * (0.5 + random_unit(walk.rng))
    for index, edge in enumerate(edges_of(tree, node)):
        count, mean = (
            statistics[_at(turn, tree, VISITS, edge)],
            statistics[_at(turn, tree, MEAN, edge)],
        )
        turn.shares[index] = mean + reach / math.sqrt(count) if count else math.inf
        best = max(best, turn.shares[index])
    for index, edge in enumerate(edges_of(tree, node)):
        turn.strategy[index] = tree.prior[edge] * (not turn.shares[index] < best)
    _normalise(turn.strategy, tree.edge_count[node])


def _no_update(turn: Turn, walk: Walk, step: int, depth: int, statistics: Column) -> None:
    pass


METHODS: dict[str, tuple[Strategy, Update]] = {
    "regret_matching": (_by_regrets, _add_regrets),
    "exp3": (_by_losses, _add_loss),
    "decoupled": (_by_ucb, _no_update),
}


@functools.cache
def _kernels(method: str) -> tuple[Select, Callable[[Turn, Walk, int], None]]:
    (strategy, update), mixes = METHODS[method], method != "decoupled"

    def select(turn: Turn, walk: Walk, node: int, depth: int) -> int:
        tree, count = walk.tree, walk.tree.edge_count[node]
        (statistics,) = _statistics(turn, walk, depth)
        strategy(turn, walk, node, statistics)
        uniform = 0.0
        if mixes:  # fading, so that the values tend to those of the equilibrium
            visits = _total(turn, tree, node, statistics, VISITS)
            uniform = min(1.0, turn.exploration * (count / (visits + 1)) ** 0.5)
        for index in range(count):
            turn.shares[index] = uniform / count + (1 - uniform) * turn.strategy[index]
        chosen = index_at(turn.shares, count, random_unit(walk.rng))
        turn.chances[depth + 1] = turn.shares[chosen]
        return whole(tree.first_edge[node] + chosen)

    def learn(turn: Turn, walk: Walk, depth: int) -> None:
        tree = walk.tree
        for step in range(1, depth + 1):
            node, edge = walk.nodes[step - 1], walk.edges[step]
            if tree.mover[node] == CHANCE:
                continue
            (statistics,) = _statistics(turn, walk, step - 1)
            if mixes:  # later strategies count for more in the average
                strategy(turn, walk, node, statistics)
                visits = _total(turn, tree, node, statistics, VISITS) + 1
                for index, each in enumerate(edges_of(tree, node)):
                    statistics[_at(turn, tree, AVERAGE, each)] += visits * turn.strategy[index]
            count, mean = _at(turn, tree, VISITS, edge), _at(turn, tree, MEAN, edge)
            statistics[count] += 1
            statistics[mean] += (walk.gains[step] - statistics[mean]) / statistics[count]
            update(turn, walk, step, depth, statistics)

    return select, learn


class AtOnce(Selection):
    def __init__(self, game: Game, method: str, exploration: float) -> None:
        self._game, self._method, self._exploration = game, method, exploration
        self.node_columns = game.player_count * _TABLES * game.traits.actions

    def attach(self, walk: Pinned, rules: Rules | None) -> Selector:
        actions, (select, learn) = self._game.traits.actions, _kernels(self._method)
        rows = np.zeros(actions), np.zeros(actions), np.zeros(len(walk.record.nodes))
        turn = Turn(actions, self._exploration, *rows)
        return Selector(select, turn, (part(learn, turn, walk),))

    def plan(
        self, tree: Tree, valuation: Valuation, player: int, random: np.random.Generator
    ) -> Plan:
        game = self._game
        tables = tree.node_notes[ROOT].reshape(game.player_count, _TABLES, -1)[player]
        if not tables[VISITS].any():
            raise UsageError(f"player {player} has already chosen in this turn")
        children: Any = [each for each in tree.child[edges_of(tree, ROOT)] if each != NONE]
        gains = np.average(tree.returns[children, player], 0, tree.visits[children])
        if np.isnan(tables).any() or np.isnan(gains).any():
            raise not_a_number(game)
        is_mixed = self._method != "decoupled"
        shares = tables[AVERAGE if is_mixed else VISITS]
        policy = shares / shares.sum()
        return Plan(
            action=int(random.choice(len(policy), p=policy) if is_mixed else policy.argmax()),
            policy=policy,
            action_values=np.where(tables[VISITS] > 0, tables[MEAN], math.nan),
            value=float(gains @ valuation.weights),
            objectives=dict(zip(game.traits.objectives, gains.tolist(), strict=True)),
            visits=tables[VISITS].astype(np.int64),
            nodes=int(tree.counters[NODES]),
        )
