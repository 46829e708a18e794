"""The way back up. Returns are kept per player and objective, so no sign depends on depth."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from ....envs import CHANCE, UsageError
from ....envs.compiling import by_reference, whole
from ....envs.compiling.parts import Part, Pinned, part
from ..tree.storage import NONE, ROOT, lock, unlock
from ..user_rules import Rule
from ..walk import AFTER, HOLDS_LOCK, Shape, Walk, discount_at
from .proofs import is_settled, proven_best
from .values import average_outcomes, best_child, take_returns, weighted_return

Future: TypeAlias = Callable[[Any, Shape, Walk, int], None]
"""`future(own, shape, walk, node)` writes what follows the node to the walk's row `AFTER`."""


@by_reference
class Nothing(NamedTuple):
    """The record of a part that keeps nothing of its own."""

    unused: int = 0


@dataclass(eq=False)
class Backup:
    """A node is worth the mean of the returns through it, or given `at_choice`, what that says."""

    at_choice: Future | None = None
    at_chance: Future = average_outcomes
    rule: Rule | None = None
    """The user's, if `at_choice` calls one."""

    @property
    def keeps_rollouts(self) -> bool:
        return self.at_choice is best_child

    def attach(self, walk: Pinned, notes_gains: bool) -> Part:
        """The part takes the leaf's step and whether its returns are exact. It says whether the
        root is then solved. `notes_gains` fills in `Walk.gains`, for the selection's learners."""
        shape = Shape(*walk.record.rewards.shape[1:])
        kernel = backup(shape, self.at_choice, self.at_chance, notes_gains)
        return part(kernel, self.own(walk.record), walk)

    def own(self, walk: Walk) -> Any:
        return Nothing()

    def failure(self) -> UsageError | None:
        """After a `NotANumberError`, what went wrong, if it was here."""
        return None


@functools.cache
def backup(
    shape: Shape, at_choice: Future | None, at_chance: Future, notes_gains: bool
) -> Callable[[Any, Walk, int, int], int]:
    averages = at_choice is None
    choose, expect = (_keep, _keep) if at_choice is None else (at_choice, at_chance)

    def back_up(own: Any, walk: Walk, depth: int, is_exact: int) -> int:
        tree, proves = walk.tree, is_exact != 0
        if notes_gains and not averages:
            _note_own_gains(shape, walk, depth)
        lock(tree)
        walk.counts[HOLDS_LOCK] = True
        for step in range(depth, 0, -1):
            node, edge = walk.nodes[step], walk.edges[step]
            chooser, mover = whole(tree.mover[walk.nodes[step - 1]]), whole(tree.mover[node])
            tree.visits[node] += 1
            if tree.proven[edge]:
                take_returns(shape, walk, node)
            else:
                if step < depth:
                    proves = proves and is_settled(shape, walk, node)
                    if proves:
                        _from_proofs(shape, walk, node)
                    elif mover == CHANCE:
                        expect(own, shape, walk, node)
                    else:
                        choose(own, shape, walk, node)
                share = 1.0 / tree.visits[node] if averages and not proves else 1.0
                discount = discount_at(walk.valuation, chooser, mover)
                value = _blend(shape, walk, step, discount, share, chooser)
                if chooser != CHANCE:
                    tree.value[edge] = value
                tree.proven[edge] = proves
            if notes_gains and averages and chooser != CHANCE:
                walk.gains[step] = _gain(shape, walk, chooser)
        tree.visits[walk.nodes[0]] += 1
        walk.counts[HOLDS_LOCK] = False
        unlock(tree)
        is_news = depth > 0 and tree.proven[walk.edges[1]] != 0
        return whole(is_news and proven_best(shape, walk, ROOT) != NONE)

    return back_up


def _keep(own: Any, shape: Shape, walk: Walk, node: int) -> None:
    """The simulation's own returns go on up."""


def _from_proofs(shape: Shape, walk: Walk, node: int) -> None:
    if walk.tree.mover[node] == CHANCE:
        average_outcomes(None, shape, walk, node)
    else:
        take_returns(shape, walk, whole(walk.tree.child[proven_best(shape, walk, node)]))


def _blend(
    shape: Shape, walk: Walk, step: int, discount: float, share: float, chooser: int
) -> float:
    """Add the step's reward to the walk's returns, and move the node's mean towards them.

    Returns the chooser's weighted mean.
    """
    rewards, returns, node, value = walk.rewards, walk.tree.returns, walk.nodes[step], 0.0
    for player in range(shape.player_count):
        weighted = 0.0
        for objective in range(shape.objective_count):
            gain = rewards[step, player, objective] + discount * rewards[AFTER, player, objective]
            rewards[AFTER, player, objective] = gain
            mean = returns[node, player, objective]
            mean = returns[node, player, objective] = (
                gain if share == 1 else mean + share * (gain - mean)
            )
            weighted += walk.valuation.weights[objective] * mean
        value = weighted if player == chooser else value
    return value


def _gain(shape: Shape, walk: Walk, player: int) -> float:
    total = 0.0
    for objective in range(shape.objective_count):
        total += walk.valuation.weights[objective] * walk.rewards[AFTER, player, objective]
    return total


def _note_own_gains(shape: Shape, walk: Walk, depth: int) -> None:
    """What this simulation gained, before a backup puts the nodes' values in its place."""
    tree, weights = walk.tree, walk.valuation.weights
    for player in range(shape.player_count):
        gain = _gain(shape, walk, player)
        for step in range(depth, 0, -1):
            chooser, node = whole(tree.mover[walk.nodes[step - 1]]), walk.nodes[step]
            gain *= discount_at(walk.valuation, chooser, whole(tree.mover[node]))
            for objective in range(shape.objective_count):
                gain += weights[objective] * walk.rewards[step, player, objective]
            if tree.proven[walk.edges[step]]:
                gain = weighted_return(shape, walk, node, player)
            if chooser == player:
                walk.gains[step] = gain
