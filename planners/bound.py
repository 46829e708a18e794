"""An agent tied to an env, with the `predict` that Stable-Baselines3's helpers call."""

from typing import Any, Protocol, Self

import numpy as np
from gymnasium.vector import VectorEnv
from pettingzoo import AECEnv, ParallelEnv

from ..envs import Position, UsageError
from ..envs.adapters.wrapped import behind, layers_of, position_to_plan


class _Agent(Protocol):
    """What is asked of an `Agent`, whose module imports this one."""

    random: np.random.Generator

    @property
    def searches(self) -> bool: ...
    def plan(self, env: Any) -> Any: ...
    def reset(self) -> None: ...
    def for_another_env(self) -> Self: ...


class BoundAgent:
    """Plans in the env's own position, since an observation alone is too little to search from."""

    def __init__(self, agent: _Agent, env: Any) -> None:
        if not hasattr(env, "observation_space") or isinstance(env, AECEnv):
            raise UsageError(
                f"bind() takes a Gymnasium env, a VectorEnv, an SB3 VecEnv or a parallel env, not "
                f"{type(env).__name__}; elsewhere call agent.act(env)"
            )
        self.agent = agent
        self.env = env
        self._by_env: list[_Agent] = []

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """The agent's action in each env, shaped like the batch of observations; in a
        PettingZoo parallel env, a dict of every agent's action.

        With `deterministic=False` the action is drawn from the plan's policy.
        """
        env, searches = self.env, self.agent.searches
        if isinstance(env, ParallelEnv):
            seats = [
                position_to_plan(env, name, searches=searches) if _is_choosing(env, name) else None
                for name in env.possible_agents
            ]
            actions = self._act_in(seats, None, deterministic)
            return {name: actions[env.possible_agents.index(name)] for name in env.agents}, state
        if isinstance(env, VectorEnv) or hasattr(env, "env_method"):
            batch = np.array(self._act_in(_sources(env, searches), episode_start, deterministic))
            shape: Any = env.action_space.shape if isinstance(env, VectorEnv) else batch.shape
            return batch.reshape(shape), state
        action = np.array(self._act_in([env], episode_start, deterministic)[0])
        is_batch = _rank(observation) > _rank(env.observation_space)
        return action[np.newaxis] if is_batch else action, state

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

    def _act(self, agent: _Agent, source: Any, deterministic: bool) -> int:
        plan = agent.plan(source)
        if deterministic:
            return int(plan.action)
        return int(self.agent.random.choice(len(plan.policy), p=plan.policy / plan.policy.sum()))


def _is_choosing(env: Any, agent: str) -> bool:
    inner = env.unwrapped
    takes_turns = isinstance(inner, AECEnv) and not inner.metadata.get("is_parallelizable")
    return agent in inner.agents and not (takes_turns and agent != inner.agent_selection)


def _sources(env: Any, searches: bool) -> list[Any]:
    """What to plan in for each env of a vector; None where its action is ignored."""
    *wrappers, inner = layers_of(env)
    inner = getattr(inner, "batch", inner)
    singles = getattr(inner, "envs", None)
    if hasattr(inner, "open_positions"):
        positions = inner.open_positions()
    elif hasattr(inner, "env_method") and singles:
        # SB3's envs in this process are asked directly, so they can be another library's.
        if not wrappers:
            return list(singles)
        positions = [position_to_plan(each, searches=searches) for each in singles]
    else:
        positions = _ask_each(inner, searches)
    return [each and behind([*wrappers, inner], each, searches) for each in positions]


def _ask_each(env: Any, searches: bool) -> list[Position | None]:
    name = "position_behind_wrappers"
    if hasattr(env, "env_method"):
        answers = env.env_method(name, searches) if env.has_attr(name) else ()
    elif hasattr(env, "call"):  # asking for a missing name would end a worker
        answers = env.call(name, searches) if all(env.call("has_wrapper_attr", name)) else ()
    else:
        answers = ()
    if not answers:
        raise UsageError(
            "bind() can't plan in a vector of another library's envs; bind to a single env"
        )
    for answer in answers:
        if isinstance(answer, UsageError):
            raise answer
    return list(answers)


def _rank(value: Any) -> int:
    """The number of axes of an observation or a space; of its first part, if it has several."""
    if hasattr(value, "values"):
        return _rank(next(iter(value.values())))
    return len(getattr(value, "shape", ()))
