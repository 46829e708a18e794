"""A game whose hints come from evaluators, so that the one simulation serves them too.

It is plain Python, since evaluators are; the rules inside it still run compiled.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...envs import Game, Position, Traits
from ...envs.core import referee
from ...envs.core.game import MUST_TRY, Actions, Probabilities, Rewards, Scratch, State
from ...envs.core.randomness import random_below, random_unit
from ...envs.core.referee import referee_of
from ..evaluators import Guidance
from ..evaluators.guidance import ranked
from .settings import Tuning

_LEAST_RATING = 1e-9


@dataclass(slots=True)
class Played:
    """A state, and the history that evaluators are shown with it."""

    state: State
    history: tuple[int, ...]
    ranking: tuple[NDArray[np.intp], NDArray[np.float64]] | None = None


class GuidedGame(Game):
    def __init__(self, game: Game, guidance: Guidance, tuning: Tuning) -> None:
        self._game, self._guidance, self._tuning = game, guidance, tuning
        self._referee = referee_of(game.for_search())
        self._call = self._referee.call
        self.prepare(game.traits.weight_vector(), np.random.default_rng(0))

    def prepare(self, weights: NDArray[np.float64], random: np.random.Generator) -> None:
        self._weights, self._random = weights, random
        self._bounds = self.traits.return_bounds(weights)
        self._one_unit = weights / (weights @ weights or 1)  # rewards that weigh 1 in all

    # The hints

    def legal_actions(self, state: Played, actions: Actions) -> int:
        if self._guidance.top_k is None:
            return int(self._call(referee.legal_actions, state.state, actions))
        best, _ = self._ranking(state)
        actions[: len(best)] = best
        return len(best)

    def rate_actions(self, state: Played, actions: Actions, ratings: Probabilities) -> None:
        if self._tuning.ordered:
            self._call(referee.rate_actions, state.state, actions, ratings)
        if self._guidance.policy is not None:
            best, probabilities = self._ranking(state)
            odds = np.zeros(self.traits.actions)
            odds[best] = probabilities * len(best)  # 1 is an average move
            free = ratings < MUST_TRY
            ratings[free] = odds[actions[free]].clip(_LEAST_RATING, MUST_TRY / 2)

    def rollout_action(self, state: Played, scratch: Scratch) -> int:
        policy = self._guidance.rollout_policy
        if policy is None and self._tuning.guided:
            return int(self._call(referee.rollout_action, state.state, scratch))
        if policy is None or random_unit(scratch.rng) < self._guidance.epsilon:
            return self.random_action(state, scratch)
        actions, probabilities = ranked(policy, self._position(state))
        ties = np.count_nonzero(probabilities == probabilities[0])
        return int(actions[random_below(scratch.rng, int(ties))])

    def evaluate(self, state: Played, rewards: Rewards) -> None:
        if self._guidance.evaluator is not None:
            position = self._position(state)
            (value,) = self._guidance.values([position], self._random, *self._bounds)
            for player in range(self.player_count):
                rewards[player] += self._one_unit * (value if player == position.player else -value)
        elif self._tuning.guided:
            rewards += self._referee.evaluate(state.state)

    def _ranking(self, state: Played) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        state.ranking = state.ranking or self._guidance.best_moves(self._position(state))
        return state.ranking

    def _position(self, state: Played) -> Position:
        return Position(self._game, state.state, history=state.history, weights=self._weights)

    # The rules, as they are

    def declare(self) -> Traits:
        return self._game.traits

    def initial_state(self) -> Played:
        return Played(self._game.initial_state(), ())

    def copy_state(self, state: Played) -> Played:
        return Played(self._game.copy_state(state.state), state.history)

    def to_move(self, state: Played) -> int:
        return int(self._call(referee.to_move, state.state))

    def random_action(self, state: Played, scratch: Scratch) -> int:
        return int(self._call(referee.random_action, state.state, scratch))

    def step(self, state: Played, action: int, rewards: Rewards) -> None:
        self._referee.step(state.state, action, rewards)
        state.history, state.ranking = (*state.history, action), None

    def chance_outcomes(
        self, state: Played, outcomes: Actions, probabilities: Probabilities
    ) -> int:
        return int(self._call(referee.list_outcomes, state.state, outcomes, probabilities))

    def resolve_chance(self, state: Played, scratch: Scratch, rewards: Rewards) -> int:
        outcome = self._referee.resolve_chance(state.state, scratch, rewards)
        state.history, state.ranking = (*state.history, outcome), None
        return outcome

    def observe(self, state: Played, player: int, observation: object) -> None:
        self._call(referee.observe, state.state, player, observation)

    def is_playing(self, state: Played, player: int) -> bool:
        return self._referee.is_playing(state.state, player)

    def key(self, state: Played) -> int:
        return self._referee.key(state.state)

    def table_key(self, state: Played) -> int:
        return int(self._call(referee.table_key, state.state))
