"""Pareto search as a selection and a backup, and the front that they leave in the tree."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...envs import Game
from ...envs.compiling.parts import Part, Pinned, part
from ..search.backup.path import Backup
from ..search.leaves.rules import Rules
from ..search.selection.interface import Selection, Selector
from ..search.tree.storage import ROOT, Tree
from ..search.walk import LONGEST_LOG
from . import sets
from .hull import Best, convex_front

_MIXED_DIRECTIONS = 12
MOST_POINTS, _MOST_MOVES_IN_ALL = 10_000, 2**27


class Point(NamedTuple):
    returns: NDArray[np.float64]
    line: list[int]
    """Every move to the end, or with chance the first."""


class ParetoParts(Selection):
    """It serves one walk at a time."""

    reads_extremes = False

    def __init__(self, game: Game, exploration: float) -> None:
        self._game, self._exploration, objectives = game, exploration, game.objective_count
        mixed = np.random.default_rng(0).dirichlet(np.ones(objectives), _MIXED_DIRECTIONS)
        self._directions = np.vstack([np.eye(objectives), mixed])
        self.node_columns, self.reads_log = self._directions.size, not game.has_chance
        self.backup = _SetsBackup(self, game.has_chance)

    def attach(self, walk: Pinned, rules: Rules | None) -> Selector:
        notes, objectives = walk.record.tree.node_notes, self._game.objective_count
        longest = min(self._game.traits.max_moves, LONGEST_LOG)
        points = min(MOST_POINTS, _MOST_MOVES_IN_ALL // longest)
        archive = sets.Archive(
            np.zeros(1, np.int64),
            np.empty((points, objectives)),
            np.empty((points, longest * self.reads_log), np.int32),
            np.empty(points, np.int64),
        )
        self.sets = sets.Sets(
            directions=self._directions.copy(),
            is_linear=self._game.has_chance,
            exploration=self._exploration,
            best=notes.reshape(len(notes), *self._directions.shape),
            low=np.empty(objectives),
            high=np.empty(objectives),
            sample=np.empty(objectives),
            archive=archive,
        )
        if self._game.has_chance:
            self._solve = part(sets.solve_first_direction, self.sets, walk)
        return Selector(sets.select, self.sets)

    def start(self, tree: Tree) -> None:
        self.sets.archive.count[0], self.sets.low[:], self.sets.high[:] = 0, np.inf, -np.inf
        self.sets.directions[:] = self._directions

    def front(self) -> list[Point]:
        if self._game.has_chance:
            self.sets.low[:], self.sets.high[:] = 0, 1  # so that weights mean what they say
            corners = convex_front(self._best_for, self._game.objective_count)
            return [Point(returns, [action]) for returns, action in corners]
        archive = self.sets.archive
        return [
            Point(archive.returns[row].copy(), archive.lines[row, : archive.lengths[row]].tolist())
            for row in range(archive.count[0])
        ]

    def _best_for(self, weights: NDArray[np.float64]) -> Best:
        self.sets.directions[0] = weights
        action = self._solve()
        return self.sets.best[ROOT, 0].copy(), action


class _SetsBackup(Backup):
    def __init__(self, parts: ParetoParts, has_chance: bool) -> None:
        super().__init__()
        self._parts, self._has_chance = parts, has_chance

    @property
    def keeps_rollouts(self) -> bool:
        return not self._has_chance

    def attach(self, walk: Pinned, notes_gains: bool) -> Part:
        means = super().attach(walk, notes_gains)
        return part(sets.back_up, sets.SetsBackup(self._parts.sets, means.handle), walk, means)
