"""A trained actor and critic as an agent."""

import math
import threading
from typing import Any

import numpy as np

from ...envs import Game, Position
from ..agent import Plan
from ..networks.inputs import Reader, as_batch
from ..networks.runtime import torch_threads
from ..search.batch import SearchSettings, at_temperature
from ..search.leaves.model import unfit_players
from ..search.leaves.rules_model import unfit_for_rules_search
from .agent import NetworkAgent
from .alphazero import AlphaZero


def unfit_for_actor_critic(game: Game, *, searches: bool) -> str | None:
    if game.hides_choices:
        return "its players move at once"
    return (unfit_for_rules_search(game) if searches else None) or unfit_players(game)


class ActorCritic(AlphaZero):
    """Plays by a learned policy alone, or given a budget searches as `alphazero` does."""

    name = "actor_critic"
    _adopt = NetworkAgent._adopt

    @property
    def searches(self) -> bool:
        return bool(self._given.get("simulations"))

    def _unfit(self, game: Game) -> str | None:
        return unfit_for_actor_critic(game, searches=self.searches)

    def _settings_with(self, trained: dict[str, Any]) -> SearchSettings:
        return super()._settings_with(trained | {"simulations": 0})

    def _think(self, position: Position, stop: threading.Event) -> Plan:
        if self._settings.simulations:
            return super()._think(position, stop)
        network: Any = self.network
        traits, mask = position.game.traits, position.action_mask
        reader = Reader(traits.observation_space, like=network.design.parts)
        seen = as_batch([reader.read(position.observation)])
        with torch_threads(1):
            policy, action_values = (
                each[0].astype(np.float64) for each in network.judge(seen, mask[np.newaxis])
            )
        policy /= policy.sum()
        value, weights = float(policy @ action_values), network.design.weights
        return Plan(
            action=int(at_temperature(policy[np.newaxis], self._temperature, self.random)[0]),
            policy=policy,
            action_values=np.where(mask, action_values, math.nan),
            value=value,
            objectives={traits.objectives[0]: value / weights[0]}
            if len(weights) == 1 and weights[0]
            else {},
        )
