"""An agent tied to an env, with the `predict` that Stable-Baselines3's helpers call."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from ..envs import Position, UsageError
from ..envs.core.errors import NotResetError

if TYPE_CHECKING:
    from .agent import Agent


class BoundAgent:
    """Plans in the env's own position, since an observation alone is too little to search from."""

    def __init__(self, agent: "Agent", env: Any) -> None:
        if not hasattr(env, "observation_space") or callable(env.observation_space):
            raise UsageError(
                f"bind() takes a Gymnasium env, a VectorEnv or an SB3 VecEnv, not "
                f"{type(env).__name__}; elsewhere call agent.act(env)"
            )
        self.agent = agent
        self.env = env
        self._by_env: list[Agent] = []

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[NDArray[np.int64], Any]:
        """The agent's action in each env, shaped like the batch of observations.

        With `deterministic=False` the action is drawn from the plan's policy.
        """
        if hasattr(self.env, "env_method"):
            # Envs in this process are asked directly, so they can be another library's.
            sources = getattr(self.env.unwrapped, "envs", None) or self.env.env_method("position")
        elif isinstance(self.env, VectorEnv):
            sources = _open_positions(self.env)
        else:
            action = np.array(self._act_in([self.env], episode_start, deterministic)[0])
            is_batch = _rank(observation) > _rank(self.env.observation_space)
            return action[np.newaxis] if is_batch else action, state
        return np.array(self._act_in(sources, episode_start, deterministic)), state

    def _act_in(self, sources: Any, episode_start: Any, deterministic: bool) -> list[int]:
        while len(self._by_env) < len(sources):
            self._by_env.append(self.agent.for_another_env())
        for index in np.flatnonzero(episode_start):
            if self._by_env[index] is not self.agent:
                self._by_env[index].reset()
        # A vector env ignores the action of an episode that has just ended.
        return [
            0 if source is None else self._act(agent, source, deterministic)
            for agent, source in zip(self._by_env, sources, strict=True)
        ]

    def _act(self, agent: "Agent", source: Any, deterministic: bool) -> int:
        plan = agent.plan(source)
        if deterministic:
            return plan.action
        return int(self.agent.random.choice(len(plan.policy), p=plan.policy / plan.policy.sum()))


def _open_positions(env: Any) -> list[Position | None]:
    while not hasattr(type(env), "call") and hasattr(env, "env"):
        env = env.env
    try:
        return list(env.call("open_position"))
    except NotResetError:
        raise
    except AttributeError as error:
        raise UsageError(
            "bind() can't plan in a vector of another library's envs; bind to a single env"
        ) from error


def _rank(value: Any) -> int:
    """The number of axes of an observation or a space; of its first part, if it has several."""
    if hasattr(value, "values"):
        return _rank(next(iter(value.values())))
    return len(getattr(value, "shape", ()))
