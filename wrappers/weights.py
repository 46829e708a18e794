"""Pays a weighted sum of a game's objectives, with weights that can change between steps."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorWrapper
from numpy.typing import NDArray

from ..envs import Game, Position, UsageError, position_of
from ..envs.core.episode import forfeit_reward
from ..envs.core.traits import Weights


class _Weighing:
    """What the single and the batched wrapper share."""

    game: Game
    _weights: NDArray[np.float64]

    def _start_weighing(self, game: object, weights: Weights) -> None:
        if not isinstance(game, Game) or game.objective_count < 2:
            raise UsageError(
                "objective weights need a planzoo Gymnasium env of a game with several objectives; "
                "for MO-Gymnasium's own envs, use its LinearReward"
            )
        self.game = game
        self.set_weights(weights)

    @property
    def weights(self) -> dict[str, float]:
        return dict(zip(self.game.traits.objectives, self._weights.tolist(), strict=True))

    def set_weights(self, weights: Weights) -> None:
        """A preset's name, a mapping in which unnamed objectives weigh 0, or a number for each."""
        self._weights = self.game.traits.weight_vector(weights)

    def _rewards(self, info: dict[str, Any]) -> Any:
        """One step's reward, or rewards, from its info."""
        if "objectives" not in info:
            return 0.0
        forfeited = info.get("_illegal_action", "illegal_action" in info)
        rewards = info["objectives"] @ self._weights
        if np.any(forfeited):
            return np.where(forfeited, forfeit_reward(self.game, self._weights), rewards)
        return rewards

    def _weighed(self, position: Position | None) -> Position | None:
        return None if position is None else position.with_weights(self._weights)


class ObjectiveWeights(_Weighing, gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Planners that are given this env plan by these weights, unless they have their own."""

    def __init__(self, env: gymnasium.Env[Any, Any], weights: Weights) -> None:
        RecordConstructorArgs.__init__(self, weights=weights)
        gymnasium.Wrapper.__init__(self, env)
        self._start_weighing(getattr(env.unwrapped, "game", None), weights)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = self.env.step(action)
        return observation, float(self._rewards(info)), terminated, truncated, info

    def position(self) -> Position:
        return position_of(self.env).with_weights(self._weights)

    def open_position(self) -> Position | None:
        return self._weighed(self.env.get_wrapper_attr("open_position")())


class VectorObjectiveWeights(_Weighing, VectorWrapper):
    """`ObjectiveWeights` for all the games of a vector env."""

    def __init__(self, env: Any, weights: Weights) -> None:
        VectorWrapper.__init__(self, env)
        call = getattr(env.unwrapped, "call", None)
        try:
            game = call("game")[0] if call else None
        except AttributeError:
            game = None
        self._start_weighing(game, weights)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, _, terminated, truncated, infos = self.env.step(actions)
        rewards = np.zeros(self.num_envs) + self._rewards(infos)
        rewards += self._rewards(infos.get("final_info", {}))
        return observations, rewards, terminated, truncated, infos

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        inner: Any = self.unwrapped
        results = inner.call(name, *arguments, **keywords)
        is_positions = name in ("position", "open_position")
        return tuple(map(self._weighed, results) if is_positions else results)
