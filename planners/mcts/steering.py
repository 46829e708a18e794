"""The steps of a simulation that need no rules, and so run compiled even for a Python game."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...envs import CHANCE, Game
from ...envs.compiling import native, specialise
from ...envs.core.randomness import Rng
from ..tree.backup import Trail, Valuation, back_up
from ..tree.rave import select_by_rave
from ..tree.selection import select_by_ucb, select_outcome, sibling_spread
from ..tree.storage import Tree, has_room, prefetch_node
from .options import Options, Worker


def _choose_edge(tree: Tree, valuation: Valuation, options: Options, rng: Rng, node: int) -> int:
    prefetch_node(tree, node)
    if tree.mover[node] == CHANCE:
        return select_outcome(tree, node, options.salt)
    spread = valuation.win - valuation.loss
    if options.scales_by_siblings:
        spread = sibling_spread(tree, node)
    elif spread == math.inf:
        spread = tree.extremes[1] - tree.extremes[0]
    # Widening the bonus by half the spread equals scaling the values to [-1, 1].
    reach = options.exploration * (spread / 2 if spread > 0 else 1.0)
    can_grow = has_room(tree, 1, 0)
    if options.rave:
        return select_by_rave(tree, valuation, node, reach, options.rave, can_grow)
    return select_by_ucb(tree, node, reach, valuation.sure_loss, rng, can_grow)


def _select_inline(
    tree: Tree, valuation: Valuation, options: Options, worker: Worker, node: int
) -> int:
    return _choose_edge(tree, valuation, options, worker.scratch.rng, node)


@native(_select_inline)
def select(tree: Tree, valuation: Valuation, options: Options, worker: Worker, node: int) -> int:
    """The edge to follow; `NONE` if the tree is full and the node has no child yet."""
    edge: int = worker.shortcuts.select(node)
    return edge


def _report_inline(
    game: Game, tree: Tree, valuation: Valuation, worker: Worker, depth: int, proves: bool
) -> None:
    back_up(game, tree, valuation, worker.trail, depth, proves)


@native(_report_inline)
def report(
    game: Game, tree: Tree, valuation: Valuation, worker: Worker, depth: int, proves: bool
) -> None:
    """Back the worker's trail up."""
    worker.shortcuts.report(depth, proves)


class Shortcuts(NamedTuple):
    select: Callable[[int], int]
    report: Callable[[int, bool], None]


@dataclass(frozen=True, eq=False)
class TreeSide:
    """All of a search but its game, in a form that the compiler takes in place of one."""

    tree: Tree
    valuation: Valuation
    options: Options
    trail: Trail
    rng: Rng
    player_count: int
    objective_count: int

    name = "the search tree"
    compiled = True
    RULES = ()

    def shortcuts(self) -> Shortcuts:
        return Shortcuts(specialise(_select_in, self, 0), specialise(_report_in, self, 0, False))


def _select_in(side: Any, node: int) -> int:
    return _choose_edge(side.tree, side.valuation, side.options, side.rng, node)


def _report_in(side: Any, depth: int, proves: bool) -> None:
    back_up(side, side.tree, side.valuation, side.trail, depth, proves)
