"""Answers a paused search's questions from its evaluator and its policy."""

import math

import numpy as np
from numpy.typing import NDArray

from ...envs import CHANCE, Position
from ..buffers import States
from ..evaluators import Guidance
from .records import Options, Stack

_MOST_RANKINGS_KEPT = 20_000


class Adviser:
    """Serves one plan. Positions are known by their histories."""

    def __init__(
        self,
        guidance: Guidance,
        root: Position,
        options: Options,
        stack: Stack,
        states: States,
        random: np.random.Generator,
    ) -> None:
        self._guidance, self._root, self._random = guidance, root, random
        self._options, self._stack, self._states = options, stack, states
        self._values: dict[tuple[int, ...], float] = {}
        # Each pass of a deepening search opens the same positions again.
        self._rankings: dict[tuple[int, ...], tuple[NDArray[np.intp], NDArray[np.float64]]] = {}

    def give_value(self, ply: int) -> None:
        stack, options, history = self._stack, self._options, self._history(ply)
        if history not in self._values:
            positions = [self._position(ply), *self._later_siblings(ply)]
            values, _ = self._guidance.judge(positions, self._random, options.loss, options.win)
            self._values = dict(zip((each.history for each in positions), values, strict=True))
        value = self._values.pop(history)
        stack.value[ply] = value if stack.mover[ply] == options.player else -value
        stack.value_parts[ply] = math.nan  # one number can't be split by objective

    def give_order(self, ply: int) -> None:
        """By the policy, after any move that an earlier pass found best."""
        stack, history = self._stack, self._history(ply)
        ranking = self._rankings.get(history) or self._guidance.best_moves(self._position(ply))
        if len(self._rankings) < _MOST_RANKINGS_KEPT:
            self._rankings[history] = ranking
        actions, probabilities = ranking
        order = np.argsort(actions != stack.first_action[ply], kind="stable")
        if len(actions) < stack.count[ply]:
            stack.count[ply], stack.proven[ply] = len(actions), 0
        stack.actions[ply, : len(actions)] = actions[order]
        stack.shares[ply, : len(actions)] = probabilities[order]

    def _later_siblings(self, ply: int) -> list[Position]:
        """Those worth valuing in the same batch. A cutoff mostly comes from the first child."""
        stack, evaluator = self._stack, self._guidance.evaluator
        assert evaluator is not None
        index = int(stack.next_child[ply - 1])
        if evaluator.batch_size == 1 or (index == 0 and self._options.prunes):
            return []
        parent = self._position(ply - 1)
        end = min(stack.count[ply - 1], index + evaluator.batch_size)
        siblings = (parent.step(action)[0] for action in stack.actions[ply - 1, index + 1 : end])
        return [each for each in siblings if not each.is_over and each.player != CHANCE]

    def _history(self, ply: int) -> tuple[int, ...]:
        line = self._stack.actions[np.arange(ply), self._stack.next_child[:ply]]
        return (*self._root.history, *line.tolist())

    def _position(self, ply: int) -> Position:
        history, weights = self._history(ply), self._options.weights
        return Position(self._root.game, self._states[ply], history=history, weights=weights)
