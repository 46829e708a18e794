"""Gumbel's search: sequential halving at the root, and the improved policy below it.

Danihelka, Guez, Schrittwieser and Silver, "Policy improvement by planning with Gumbel" (2022).
"""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

from ....envs.compiling import by_reference, whole
from ....envs.compiling.parts import Pinned
from ...buffers import Column
from ..backup.guesses import mixed_value
from ..descent import Select
from ..leaves.rules import Rules
from ..scales import Range, middle_and_half
from ..tree.storage import Tree, edges_of, visits_of
from ..walk import Walk
from .interface import Selection, Selector

_VISITS_AHEAD = 50


@by_reference
class Halving(NamedTuple):
    simulations: int
    considered: int  # the most actions that sequential halving starts with
    sharpness: float  # how far values move the improved policy from the prior
    noise: Column  # (root, action)


class Completion(NamedTuple):
    """What turns a node's values into the improved policy."""

    untried: float  # the value of a move with no visit
    best: float  # the greatest value, which keeps exponentials from overflowing
    logits: float  # for each unit of value: more as the values get surer


@dataclass(eq=False)
class Gumbel(Selection):
    halving: Halving
    value_range: Range

    def attach(self, walk: Pinned, rules: Rules | None) -> Selector:
        return Selector(_selector(self.value_range), self.halving)


@functools.cache
def _selector(value_range: Range) -> Select:
    def select(own: Halving, walk: Walk, node: int, depth: int) -> int:
        tree, completion = walk.tree, complete(own, walk, node, value_range(walk, node))
        if depth > 0:
            return _most_owed_move(tree, node, completion)
        considered = min(own.considered, whole(tree.edge_count[node]))
        due = _visits_due(considered, own.simulations, tree.visits[node] - 1)
        return best_by_gumbel(own, tree, node, completion, due, due)

    return select


def complete(own: Halving, walk: Walk, node: int, value_range: tuple[float, float]) -> Completion:
    tree, untried = walk.tree, mixed_value(walk, node)
    best, most = -math.inf, 0
    for edge in edges_of(tree, node):
        best, most = max(best, completed_value(tree, edge, untried)), max(most, tree.tries[edge])
    spread = 2 * middle_and_half(*value_range)[1]
    return Completion(untried, best, (_VISITS_AHEAD + most) * own.sharpness / spread)


def completed_value(tree: Tree, edge: int, untried: float) -> float:
    return float(tree.value[edge]) if visits_of(tree, edge) else untried


def improved_share(tree: Tree, edge: int, completion: Completion) -> float:
    """In proportion to the improved policy."""
    gain = completed_value(tree, edge, completion.untried) - completion.best
    return float(tree.prior[edge] * math.exp(completion.logits * gain))


def _most_owed_move(tree: Tree, node: int, completion: Completion) -> int:
    """The one whose share of the visits lags most behind the improved policy."""
    total = 0.0
    for edge in edges_of(tree, node):
        total += improved_share(tree, edge, completion)
    best, best_score = whole(tree.first_edge[node]), -math.inf
    for edge in edges_of(tree, node):
        share = improved_share(tree, edge, completion) / total
        score = share - tree.tries[edge] / tree.visits[node]
        if score > best_score:
            best, best_score = edge, score
    return best


def _visits_due(considered: int, simulations: int, done: int) -> int:
    """How many visits the next action to visit has had. Each phase keeps the better half."""
    if considered == 1:
        return done
    phases, visits = math.ceil(math.log2(considered)), 0
    while True:
        rounds = max(1, simulations // (phases * considered))
        if done < rounds * considered:
            return visits + done // considered
        done -= rounds * considered
        visits += rounds
        considered = max(2, considered // 2)


def best_by_gumbel(
    own: Halving, tree: Tree, root: int, completion: Completion, fewest: int, most: int
) -> int:
    """By noise, prior and value, among the edges with from `fewest` to `most` visits."""
    best, best_score = whole(tree.first_edge[root]), -math.inf
    for edge in edges_of(tree, root):
        if fewest <= tree.tries[edge] <= most:
            gain = completed_value(tree, edge, completion.untried) - completion.best
            score = own.noise[root, tree.action[edge]] + math.log(tree.prior[edge])
            score += completion.logits * gain
            if score > best_score:
                best, best_score = edge, score
    return best
