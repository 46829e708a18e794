"""Selection by a rule that scores each move: the door for our rules and for users' alike."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ....envs import UsageError
from ....envs.compiling import by_reference, whole
from ....envs.compiling.parts import Pinned, part
from ....envs.core.randomness import Rng, random_unit
from ...buffers import Column
from ..descent import Select
from ..leaves.rules import Rules
from ..scales import NodeValue, Range, by_bounds, by_unit, mean_of_moves, middle_and_half
from ..tree.storage import NONE, Tree, edges_of, has_room, visits_of
from ..user_rules import NotANumberError, Rule, not_a_number
from ..walk import Walk
from .arithmetic import with_tables
from .interface import Selection, Selector
from .rules import Move, Node
from .statistics import Rave, Spread, credit_later_moves, note_spread


@by_reference
class Scoring(NamedTuple):
    exploration: float
    rave: float
    bias: float
    variance: Column
    rave_visits: Column
    rave_mean: Column
    failed_at: Column  # the node, its depth and the edge that gave NaN


@dataclass(kw_only=True, eq=False)
class ByRule(Selection):
    rule: Rule = field()
    value_range: Range
    node_value: NodeValue = mean_of_moves
    tries_all: bool = True
    """Whether each move is tried once first, in an order drawn from the priors."""
    spreads_out: bool = False
    """Whether simulations still under way count as losses, so that a batch's leaves differ."""
    exploration: float = 1.0
    rave: float = 0.0
    bias: float = 0.0

    def __post_init__(self) -> None:
        self._has_variance = "variance" in self.rule.reads
        self.reads_log = bool(self.rule.reads & {"rave_visits", "rave_mean"})
        self.edge_columns = 2 * self._has_variance + 2 * self.reads_log
        self._failed_at = np.full(3, NONE)

    def attach(self, walk: Pinned, rules: Rules | None) -> Selector:
        columns, unkept = iter(walk.record.tree.edge_notes), np.zeros(0, np.float32)
        spread, rave, learners = Spread(unkept, unkept), Rave(unkept, unkept, None), []
        if self._has_variance:
            spread = Spread(next(columns), next(columns))
            learners.append(part(note_spread, spread, walk))
        if self.reads_log:
            rave = Rave(next(columns), next(columns), np.zeros(len(walk.record.actions), np.int8))
            learners.append(part(credit_later_moves, rave, walk))
        settings = self.exploration, self.rave, self.bias
        own = Scoring(*settings, spread.variance, rave.visits, rave.mean, self._failed_at)
        value_range, valuation = self.value_range, walk.record.valuation
        if value_range is by_bounds and (valuation.loss, valuation.win) == (-1, 1):
            value_range = by_unit
        views = _views(self.rule.reads, value_range, self.node_value, self.spreads_out)
        self._attached = own, walk.record, views
        select = _scorer(self.rule, views, self.tries_all)
        return Selector(select, own, tuple(learners))

    def failure(self) -> UsageError | None:
        node, depth, edge = self._failed_at.tolist()
        if node == NONE:
            return None
        own, walk, (show_node, show_move) = self._attached
        shown, edges = show_node(own, walk, node, depth)
        return not_a_number(self.rule, shown, show_move(own, walk, edge, shown.mean, edges))


class Edges(NamedTuple):
    """What is read for each of a node's moves, fetched once."""

    tries: Column
    value: Column
    proven: Column
    middle: float
    per_unit: float
    per_prior: float


@functools.cache
def _views(
    reads: frozenset[str], value_range: Range, node_value: NodeValue, spreads_out: bool
) -> tuple[Any, Any]:
    """How a rule is shown a node and a move. The compiler drops what the rule doesn't read."""
    has_variance, has_prior = "variance" in reads, "prior" in reads
    has_rave = bool(reads & {"rave_visits", "rave_mean"})
    is_scaled = value_range is not by_unit
    # Numba counts references to an array in users' code, at a cost for each move.
    generator_of = _generator if "rng" in reads else _no_generator

    def show_node(own: Scoring, walk: Walk, node: int, depth: int) -> tuple[Node, Edges]:
        tree, (rng,) = walk.tree, generator_of(walk)
        middle, half = middle_and_half(*value_range(walk, node))
        per_prior = 1 / _total_prior(tree, node) if has_prior else 0.0
        edges = Edges(tree.tries, tree.value, tree.proven, middle, 1 / half, per_prior)
        mean = (node_value(walk, node) - middle) * edges.per_unit
        visits, moves = max(whole(tree.visits[node]), 1), whole(tree.edge_count[node])
        return Node(visits, mean, moves, depth, own.exploration, own.rave, own.bias, rng), edges

    def show_move(own: Scoring, walk: Walk, edge: int, untried: float, edges: Edges) -> Move:
        tree, middle, per_unit = walk.tree, edges.middle, edges.per_unit
        tries, mean = whole(edges.tries[edge]), (edges.value[edge] - middle) * per_unit
        if is_scaled:  # rounding can carry it just past the range
            mean = min(max(mean, -1.0), 1.0)
        if spreads_out and tries:
            mean = (mean + 1) * visits_of(tree, edge) / tries - 1
        return Move(
            visits=tries,
            mean=mean if tries else untried,
            variance=own.variance[edge] * per_unit * per_unit if has_variance else 0.0,
            prior=tree.prior[edge] * edges.per_prior,
            rating=np.float64(tree.prior[edge]),
            proven=edges.proven[edge] != 0,
            action=whole(tree.action[edge]),
            rave_visits=own.rave_visits[edge] if has_rave else 0.0,
            rave_mean=(own.rave_mean[edge] - middle) * per_unit if has_rave else 0.0,
        )

    return show_node, show_move


@functools.cache
def _scorer(rule: Rule, views: tuple[Any, Any], tries_all: bool) -> Select:
    score_of, (show_node, show_move) = with_tables(rule.function), views

    def select(own: Scoring, walk: Walk, node: int, depth: int) -> int:
        tree, span = walk.tree, edges_of(walk.tree, node)
        shown, edges = show_node(own, walk, node, depth)
        can_grow = tries_all or has_room(tree, 1, 0)
        best, best_score = NONE, -math.inf
        for edge in range(span.stop - 1, span.start - 1, -1):  # so that the first wins a tie
            if edges.tries[edge] == 0:
                if tries_all and has_room(tree, 1, 0):
                    return select_untried(tree, node, walk.rng)
                if tries_all or not can_grow:
                    continue
            move = show_move(own, walk, edge, 0.0 if tries_all else shown.mean, edges)
            score: float = np.float64(score_of(shown, move))
            if move.proven and edges.value[edge] <= walk.valuation.sure_loss:
                score = -math.inf  # the last resort
            if math.isnan(score):
                if tries_all and has_room(tree, 1, 0) and _has_untried(tree, node):
                    return select_untried(tree, node, walk.rng)  # so the rule isn't due yet
                own.failed_at[0], own.failed_at[1], own.failed_at[2] = node, depth, edge
                raise NotANumberError
            # Arithmetic instead of a branch, which the processor would often guess wrong.
            is_better = score >= best_score
            best, best_score = best + is_better * (edge - best), max(score, best_score)
        return best

    return select


def _has_untried(tree: Tree, node: int) -> bool:
    untried = 0
    for edge in edges_of(tree, node):
        untried += tree.tries[edge] == 0
    return untried > 0


def _generator(walk: Walk) -> tuple[Any]:
    return (walk.rng,)  # without reference counts, Numba returns no bare array


def _no_generator(walk: Walk) -> tuple[Any]:
    return (None,)


def _total_prior(tree: Tree, node: int) -> float:
    total = 0.0
    for edge in edges_of(tree, node):
        total += tree.prior[edge]
    return total if total > 0 else 1.0


def select_untried(tree: Tree, node: int, rng: Rng) -> int:
    """One of the edges not tried yet, drawn in proportion to the priors."""
    tries, prior = tree.tries, tree.prior
    # With no branch on an edge being tried, which the processor would often guess wrong.
    total, last = 0.0, whole(tree.first_edge[node])
    for edge in edges_of(tree, node):
        total += prior[edge] * (1 - min(tries[edge], 1))
        last = max(last, edge * (1 - min(tries[edge], 1)))
    remaining, chosen = total * random_unit(rng), whole(tree.first_edge[node])
    for edge in edges_of(tree, node):
        remaining -= prior[edge] * (1 - min(tries[edge], 1))
        chosen += remaining >= 0
    return min(chosen, last)
