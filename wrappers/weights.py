"""Pays a weighted sum of a game's objectives, with weights that can change between steps."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorWrapper

from ..envs import Game, Position, UsageError, position_of
from ..envs.adapters.rewards import Floats
from ..envs.adapters.wrapped import layers_of
from ..envs.core.episode import forfeit_reward
from ..envs.core.traits import Weights
from .vector import BatchedEnv, BatchedParallelEnv


class _Weighing:
    """What the single and the batched wrapper share."""

    game: Game
    objective_weights: Floats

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
        return dict(zip(self.game.traits.objectives, self.objective_weights.tolist(), strict=True))

    @weights.setter
    def weights(self, weights: Weights) -> None:
        self.set_weights(weights)

    def set_weights(self, weights: Weights) -> None:
        """A preset's name, a mapping in which unnamed objectives weigh 0, or a number for each."""
        self.objective_weights = self.game.traits.weight_vector(weights)

    def _rewards(self, meter: Floats) -> Any:
        rewards, forfeits = meter[..., :-1] @ self.objective_weights, meter[..., -1]
        if forfeits.any():
            return rewards + forfeits * forfeit_reward(self.game, self.objective_weights)
        return rewards

    def _weighed(self, position: Position | None) -> Position | None:
        return None if position is None else position.with_weights(self.objective_weights)


class ObjectiveWeights(_Weighing, gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Pays `weights` times the objectives gained in a step, in place of the reward below.

    Planners that are given this env plan by these weights, unless they have their own.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], weights: Weights) -> None:
        RecordConstructorArgs.__init__(self, weights=weights)
        gymnasium.Wrapper.__init__(self, env)
        self._start_weighing(getattr(env.unwrapped, "game", None), weights)
        self._reader = len(layers_of(self))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        game_env: Any = self.unwrapped
        game_env.read_meter(self._reader)
        observation, _, terminated, truncated, info = self.env.step(action)
        reward = float(self._rewards(game_env.read_meter(self._reader)))
        return observation, reward, terminated, truncated, info

    def position(self) -> Position:
        return position_of(self.env).with_weights(self.objective_weights)

    def open_position(self) -> Position | None:
        return self._weighed(self.env.get_wrapper_attr("open_position")())


class VectorObjectiveWeights(_Weighing, VectorWrapper):
    """`ObjectiveWeights` for all the games of a vector env."""

    def __init__(self, env: Any, weights: Weights) -> None:
        VectorWrapper.__init__(self, env)
        if isinstance(env.unwrapped, BatchedParallelEnv):
            raise UsageError("BatchedParallelEnv takes weights itself, also for each player")
        call = getattr(env.unwrapped, "call", None)
        try:
            game = call("game")[0] if call else None
        except AttributeError:
            game = None
        self._start_weighing(game, weights)
        self._reader = -len(layers_of(self))  # apart from the wrappers of its single envs
        self._read_meters()

    def reset(self, **keywords: Any) -> tuple[Any, dict[str, Any]]:
        first = self.env.reset(**keywords)
        self._read_meters()
        return first

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, _, terminated, truncated, infos = self.env.step(actions)
        return observations, self._rewards(self._read_meters()), terminated, truncated, infos

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        inner: Any = self.unwrapped
        results = inner.call(name, *arguments, **keywords)
        is_positions = name in ("position", "open_position")
        return tuple(map(self._weighed, results) if is_positions else results)

    def _read_meters(self) -> Floats:
        inner: Any = self.unwrapped
        if isinstance(inner, BatchedEnv):
            return inner.read_meter(self._reader)
        return np.array(inner.call("read_meter", self._reader))
