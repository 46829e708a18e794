"""Selection by a rule that scores each move: the door for our rules and for users' alike."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ....envs import UsageError
from ....envs.compiling import by_reference
from ....envs.compiling.parts import Pinned, part
from ....envs.core.randomness import Rng, random_unit
from ...buffers import Column, whole
from ..descent import Select
from ..leaves.rules import Rules
from ..scales import NodeValue, Range, mean_of_moves, middle_and_half
from ..tree.storage import NONE, Tree, edges_of, has_room, visits_of
from ..user_rules import NotANumberError, Rule, not_a_number
from ..walk import Walk
from .interface import Selection, Selector
from .rules import Move, Node
from .statistics import Rave, Spread, credit_later_moves, note_spread

_NODE_NUMBERS = len(Node._fields) - 1


@by_reference
class Scoring(NamedTuple):
    exploration: float
    rave: float
    variance: Column
    rave_visits: Column
    rave_mean: Column
    failed_with: Column  # the numbers of the node and the move that gave NaN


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

    def __post_init__(self) -> None:
        self._has_variance = "variance" in self.rule.reads
        self.reads_log = bool(self.rule.reads & {"rave_visits", "rave_mean"})
        self.edge_columns = 2 * self._has_variance + 2 * self.reads_log
        self._failed_with = np.zeros(_NODE_NUMBERS + len(Move._fields))

    def attach(self, walk: Pinned, rules: Rules | None) -> Selector:
        columns, unkept = iter(walk.record.tree.edge_notes), np.zeros(0, np.float32)
        spread, rave, learners = Spread(unkept, unkept), Rave(unkept, unkept, None), []
        if self._has_variance:
            spread = Spread(next(columns), next(columns))
            learners.append(part(note_spread, spread, walk))
        if self.reads_log:
            rave = Rave(next(columns), next(columns), np.zeros(len(walk.record.actions), np.int8))
            learners.append(part(credit_later_moves, rave, walk))
        own = Scoring(
            self.exploration, self.rave, spread.variance, rave.visits, rave.mean, self._failed_with
        )
        select = scorer(
            self.rule, self.value_range, self.node_value, self.tries_all, self.spreads_out
        )
        return Selector(select, own, tuple(learners))

    def failure(self) -> UsageError | None:
        numbers = [*self._failed_with]
        if not numbers[0]:
            return None
        self._failed_with[:] = 0
        node = _typed(Node, [*numbers[:_NODE_NUMBERS], np.zeros(1, np.int64)])
        return not_a_number(self.rule, node, _typed(Move, numbers[_NODE_NUMBERS:]))


def _typed(record: Any, numbers: list[Any]) -> Any:
    kinds = {int: np.int64, bool: bool}
    pairs = zip(record.__annotations__.values(), numbers, strict=True)
    return record(*(kinds[kind](each) if kind in kinds else each for kind, each in pairs))


@functools.cache
def scorer(
    rule: Rule, value_range: Range, node_value: NodeValue, tries_all: bool, spreads_out: bool
) -> Select:
    """What follows from the arguments is constant, so the compiler drops what isn't needed."""
    score_of, reads = rule.function, rule.reads
    has_variance, has_prior = "variance" in reads, "prior" in reads
    has_rave = bool(reads & {"rave_visits", "rave_mean"})
    # Numba counts references to an array in users' code, at a cost for each move.
    generator_of = _generator if "rng" in reads else _no_generator

    def select(own: Scoring, walk: Walk, node: int, depth: int) -> int:
        tree, edges = walk.tree, edges_of(walk.tree, node)
        middle, half = middle_and_half(*value_range(walk, node))
        unit, can_grow = 1 / half, has_room(tree, 1, 0)
        mean = (node_value(walk, node) - middle) * unit
        visits = max(whole(tree.visits[node]), 1)
        (rng,) = generator_of(walk)
        shown = Node(visits, mean, edges.stop - edges.start, depth, own.exploration, own.rave, rng)
        per_prior = 1 / _total_prior(tree, node) if has_prior else 0.0
        best, best_score = NONE, -math.inf
        for edge in range(edges.stop - 1, edges.start - 1, -1):  # so that the first wins a tie
            tries, value = whole(tree.tries[edge]), (tree.value[edge] - middle) * unit
            if tries == 0:
                if not can_grow:
                    continue
                if tries_all:
                    return select_untried(tree, node, walk.rng)
                value = mean
            elif spreads_out:
                value = (value + 1) * visits_of(tree, edge) / tries - 1
            move = Move(
                visits=tries,
                mean=value,
                variance=own.variance[edge] * unit * unit if has_variance else 0.0,
                prior=tree.prior[edge] * per_prior,
                rating=np.float64(tree.prior[edge]),
                proven=tree.proven[edge] != 0,
                action=whole(tree.action[edge]),
                rave_visits=own.rave_visits[edge] if has_rave else 0.0,
                rave_mean=(own.rave_mean[edge] - middle) * unit if has_rave else 0.0,
            )
            score = np.float64(score_of(shown, move))
            if move.proven and tree.value[edge] <= walk.valuation.sure_loss:
                score = -math.inf  # the last resort
            if math.isnan(score):
                _note_failure(own.failed_with, shown, move)
                raise NotANumberError
            # Arithmetic instead of a branch, which the processor would often guess wrong.
            is_better = score >= best_score
            best, best_score = best + is_better * (edge - best), max(score, best_score)
        return best

    return select


def _generator(walk: Walk) -> tuple[Any]:
    return (walk.rng,)  # without reference counts, Numba returns no bare array


def _no_generator(walk: Walk) -> tuple[Any]:
    return (None,)


def _total_prior(tree: Tree, node: int) -> float:
    total = 0.0
    for edge in edges_of(tree, node):
        total += tree.prior[edge]
    return total if total > 0 else 1.0


def _note_failure(numbers: Column, node: Node, move: Move) -> None:
    numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5] = node[:6]
    numbers[6], numbers[7], numbers[8], numbers[9], numbers[10] = move[:5]
    numbers[11], numbers[12], numbers[13], numbers[14] = move[5:]


def select_untried(tree: Tree, node: int, rng: Rng) -> int:
    """One of the edges not tried yet, drawn in proportion to the priors."""
    tries, prior = tree.tries, tree.prior
    total = 0.0
    for edge in edges_of(tree, node):
        total += prior[edge] * (tries[edge] == 0)
    remaining = total * random_unit(rng)
    chosen = whole(tree.first_edge[node])  # stands only if another thread has just taken the last
    for edge in edges_of(tree, node):
        if tries[edge] == 0:
            chosen = edge
            remaining -= prior[edge]
            if remaining < 0:
                break
    return chosen
