"""Values and policies from evaluators, for a search by rollouts. Leaves wait for their batch."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....envs import CHANCE, Position
from ....envs.compiling.parts import Part, PythonPart
from ....envs.core import referee
from ....envs.core.game import MUST_TRY
from ....envs.core.randomness import random_below, random_unit
from ...evaluators import Guidance
from ...evaluators.guidance import Ranking, ranked
from ..walk import AFTER, logged_moves
from .rollouts import Policy, asked_move
from .rules import CURRENT, Rules

_LEAST_RATING = 1e-9


class Adviser:
    """Asks about each position once. It knows one by a hash of its history.

    `leaves_are_nodes` says that no rollout comes before a value, so the policy there is worth
    asking for in the same call.
    """

    def __init__(self, guidance: Guidance, lanes: int, leaves_are_nodes: bool, room: int) -> None:
        self._guidance, self.lanes, self._room = guidance, lanes, room
        self._asks_both = leaves_are_nodes and guidance.policy is guidance.evaluator
        self._values: dict[int, float] = {}
        self._rankings: dict[int, Ranking] = {}
        self._expected: dict[int, Position] = {}
        self._drawn: dict[int, float] = {}  # a value that rests on luck is good for one use
        self._policies: list[Part] = []

    def start(
        self,
        root: Position,
        weights: NDArray[np.float64],
        random: np.random.Generator,
        reused: bool,
    ) -> None:
        self._root, self._weights, self._random = root, weights, random
        self._bounds = root.game.traits.return_bounds(weights)
        self._one_unit = weights / (weights @ weights or 1)  # rewards that weigh 1 in all
        self._expected, self._drawn = {}, {}
        if not reused:
            self._values, self._rankings = {}, {}

    # Parts for one walk

    def guess(self, rules: Rules) -> Part | None:
        if self._guidance.evaluator is None:
            return None
        return PythonPart(functools.partial(self._add_guess, rules), 0)

    def list_moves(self, rules: Rules, games_own: Part) -> Part:
        if self._guidance.policy is None:
            return games_own
        return PythonPart(functools.partial(self._list_moves, rules, games_own), 1)

    def steer_rollouts(self, rules: Rules) -> Policy | None:
        if self._guidance.rollout_policy is None:
            return None
        self._policies.append(PythonPart(functools.partial(self._rollout_move, rules), 0))
        rules.record.policy[0] = self._policies[-1].handle
        return asked_move

    # Values

    def expect(self, rules: Rules) -> bool:
        """Put the walk's position into the next batch. False if its value is known."""
        history = self._history(rules)
        if (key := hash(history)) in self._values or key in self._drawn:
            return False
        if key not in self._expected:
            self._expected[key] = self._position(rules, history)
        return True

    def _add_guess(self, rules: Rules) -> None:
        if self.expect(rules):
            self._ask()
        key = hash(self._history(rules))
        value = self._values[key] if key in self._values else self._drawn.pop(key)
        gains = self._one_unit * (value * rules.walk.onward[0])
        rules.walk.rewards[AFTER, 0] += gains
        rules.walk.rewards[AFTER, 1:] -= gains

    def _ask(self) -> None:
        expected, self._expected = self._expected, {}
        positions, luck = list(expected.values()), self._random.bit_generator.state
        values, rankings = self._guidance.judge(
            positions, self._random, *self._bounds, with_policies=self._asks_both
        )
        _make_room(self._values, self._room)
        _make_room(self._rankings, self._room)
        kept = self._values if luck == self._random.bit_generator.state else self._drawn
        for key, position, value in zip(expected, positions, values, strict=True):
            kept[key] = value if position.player == 0 else -value
        self._rankings.update(zip(expected, rankings, strict=False))

    # Policies

    def _list_moves(self, rules: Rules, games_own: Part, mover: int) -> int:
        count, walk = games_own(mover), rules.walk
        if mover == CHANCE:
            return count
        history = self._history(rules)
        if self._asks_both and hash(history) in self._expected:
            self._ask()
        if (ranking := self._rankings.get(hash(history))) is None:
            ranking = self._guidance.best_moves(self._position(rules, history))
            _make_room(self._rankings, self._room)
            self._rankings[hash(history)] = ranking
        best, probabilities = ranking
        odds = (probabilities * len(best)).clip(_LEAST_RATING, MUST_TRY / 2)  # 1 is average
        ratings = np.zeros(len(walk.actions))
        ratings[walk.actions[:count]] = walk.odds[:count]
        walk.actions[: len(best)] = best
        walk.odds[: len(best)] = np.where(ratings[best] < MUST_TRY, odds, ratings[best])
        return len(best)

    def _rollout_move(self, rules: Rules) -> int:
        policy, rng = self._guidance.rollout_policy, rules.walk.rng
        assert policy is not None
        if random_unit(rng) < self._guidance.epsilon:
            arguments = rules.states[CURRENT], rules.record.scratch
            return int(referee.referee_of(rules.game).call(referee.random_action, *arguments))
        actions, probabilities = ranked(policy, self._position(rules, self._history(rules)))
        ties = np.count_nonzero(probabilities == probabilities[0])
        return int(actions[random_below(rng, int(ties))])

    def _history(self, rules: Rules) -> tuple[int, ...]:
        return (*self._root.history, *logged_moves(rules.walk)[:, 0].tolist())

    def _position(self, rules: Rules, history: Sequence[int]) -> Position:
        game, state = self._root.game, rules.states[CURRENT]
        return Position(game, state, history=tuple(history), weights=self._weights)


def _make_room(answers: dict[int, Any], most: int) -> None:
    """Forget the older half of a full store."""
    if len(answers) >= most:
        for key in list(itertools.islice(answers, most // 2)):
            del answers[key]
