"""Go as users get it: the rules, with hints for planners, a picture and a file format."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from numpy.typing import NDArray

from ..core.abilities import Ending
from ..core.game import MUST_TRY, Actions, Probabilities, Rewards, Scratch, State
from ..core.traits import Traits
from . import features, learned_playouts, playouts, priors, scoring
from .board import BLACK, PASSES, WHITE
from .presets import PRESETS
from .rules import GoRules
from .settling import settled_gains


class Go(GoRules):
    """Go on square boards. Every stone that is on the board at the end counts as alive.

    Args:
        board_size: 2 to 25 lines.
        komi: the points that White adds to its score.
        ko: `positional` or `situational` superko, or `simple` ko.
        scoring: `area` counts stones and empty points; `territory`, empty points and prisoners.
        handicap: 0, or 2 to 9 black stones on the star points. White then moves first.
        max_moves: the game is scored after so many moves; by default, three times the points.
    """

    name = "go"
    view_class = f"{__package__}.view:GoView"
    record_formats: ClassVar[Mapping[str, str]] = {".sgf": f"{__package__}.sgf:SgfGame"}
    input_features = features.InputFeatures
    training_presets = PRESETS

    def declare(self) -> Traits:
        bias = 0.25 if self.board_size >= priors.LARGE_BOARD else 0
        defaults = {"rave": 3000, "exploration": 0, "bias": bias}
        return dataclasses.replace(super().declare(), search_defaults=defaults)

    @cached_property
    def places(self) -> priors.Places:
        return priors.places_of(self.board_size)

    def rollout_action(self, state: State, scratch: Scratch) -> int:
        return playouts.choose(self, state, scratch)

    def rollout_step(self, state: State, action: int, rewards: Rewards) -> None:
        playouts.step(self, state, action, rewards)

    def rate_actions(self, state: State, actions: Actions, ratings: Probabilities) -> None:
        for index in range(len(actions)):
            if actions[index] != self.pass_action:
                point = self.points[actions[index]]
                ratings[index] *= priors.odds_of(self.layout, self.places, state, point)
            else:  # a second pass ends the game, so one visit gives its exact worth
                ratings[index] *= MUST_TRY if state[PASSES] else 0.2

    def evaluate(self, state: State, rewards: Rewards) -> None:
        """The lead, squashed, if each side owned just the empty points that it alone touches."""
        lead = self.lead(state, scoring.bordering_lead(self.layout, state))
        value = lead / (abs(lead) + 2 * self.board_size)
        rewards[BLACK, 0] += value
        rewards[WHITE, 0] -= value

    def ending(self, state: State) -> Ending:
        return Ending(self.pass_action, settled_gains(self, state))

    def with_rollout_policy(self, weights: NDArray[Any]) -> "Go":
        """The same game, whose rollouts follow these weights of `learned_playouts`."""
        return GoWithLearnedRollouts(self, weights)


class GoWithLearnedRollouts(Go):
    name = Go.name
    learned_odds: learned_playouts.Odds

    def __init__(self, game: Go, weights: NDArray[Any]) -> None:
        super().__init__(**game.settings)
        self._store(learned_odds=learned_playouts.odds_from(weights))

    def rollout_action(self, state: State, scratch: Scratch) -> int:
        return learned_playouts.choose(self, self.learned_odds, state, scratch)
