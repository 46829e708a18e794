"""Backup by a user's rule, which values a node from its tried moves."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ....envs import UsageError
from ....envs.compiling import by_reference, whole
from ....envs.compiling.parts import Part, Pinned
from ...buffers import Column
from ..scales import Range, middle_and_half
from ..tree.storage import edges_of, visits_of
from ..user_rules import NotANumberError, Rule, compiling, not_a_number
from ..walk import AFTER, Shape, Walk
from .path import Backup, Future
from .values import average_children, average_outcomes


@by_reference
class Tried(NamedTuple):
    values: Column
    visits: Column  # as floats, which neither overflow nor clash with the values
    failed_with: Column  # one number: how many moves the rule was shown when it gave NaN
    others_share: float  # of the mover's gain, what each other player gains with it


class BackupByRule(Backup):
    def __init__(
        self, rule: Rule, value_range: Range, zero_sum: bool, at_chance: Future = average_outcomes
    ) -> None:
        super().__init__(_valuer(rule, value_range), at_chance, rule)
        self._rule, self._zero_sum = rule, zero_sum
        self._tried: Tried | None = None

    def attach(self, walk: Pinned, notes_gains: bool) -> Part:
        with compiling(self._rule):
            return super().attach(walk, notes_gains)

    def own(self, walk: Walk) -> Tried:
        """All walks share one, since they back up under the tree's lock."""
        if self._tried is None:
            width, others = len(walk.actions), max(walk.rewards.shape[1] - 1, 1)
            arrays = np.zeros(width), np.zeros(width), np.zeros(1, np.int64)
            self._tried = Tried(*arrays, -1 / others if self._zero_sum else 0.0)
        return self._tried

    def failure(self) -> UsageError | None:
        if self._tried is None or not (count := self._tried.failed_with[0]):
            return None
        return not_a_number(self._rule, self._tried.values[:count], self._tried.visits[:count])


@functools.cache
def _valuer(rule: Rule, value_range: Range) -> Future:
    value_of = rule.function

    def by_rule(own: Tried, shape: Shape, walk: Walk, node: int) -> None:
        tree, count = walk.tree, 0
        low, high = value_range(walk, node)
        for edge in edges_of(tree, node):
            visits = visits_of(tree, edge)
            if visits:
                own.values[count], own.visits[count] = tree.value[edge], visits
                low, high = min(low, own.values[count]), max(high, own.values[count])
                count += 1
        middle, half = middle_and_half(low, high)
        for index in range(count):
            own.values[index] = min(max((own.values[index] - middle) / half, -1.0), 1.0)
        value = middle + half * float(value_of(own.values[:count], own.visits[:count]))
        if not math.isfinite(value):
            own.failed_with[0] = count
            raise NotANumberError
        average_children(shape, walk, node)
        _shift(own, shape, walk, whole(tree.mover[node]), value)

    return by_rule


def _shift(own: Any, shape: Shape, walk: Walk, mover: int, value: float) -> None:
    """Move the walk's returns along the weights, until the mover's weigh `value`."""
    weights, returns = walk.valuation.weights, walk.rewards[AFTER]
    length = 0.0
    for objective in range(shape.objective_count):
        value -= weights[objective] * returns[mover, objective]
        length += weights[objective] ** 2
    for player in range(shape.player_count * (length > 0)):
        change = value / length * (1.0 if player == mover else own.others_share)
        for objective in range(shape.objective_count):
            returns[player, objective] += change * weights[objective]
