"""Gymnasium's and PettingZoo's ways of stepping an env, behind one small interface."""

import operator
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit

from ..core.errors import UsageError
from ..core.game import NOBODY
from ..core.traits import parts_of
from .actions import action_numbers, mask_in, mask_of
from .known_envs import layers_of

MAX_MOVES_ALONE, MAX_MOVES_IN_TURNS = 1_000, 10_000
"""Where an env sets no limit of its own."""


class UnfitEnvError(UsageError):
    """Planners can't use the env. Raised with the bare reason, which the caller words in full."""


class Turn(NamedTuple):
    """What an env showed after a step."""

    mover: int
    legal: Sequence[int]
    observation: Any  # the mover's; None where the env has not told us
    paid: Sequence[tuple[int, Any]] = ()  # players and their rewards, numbers or vectors
    playing: Sequence[bool] = ()
    truncated: Sequence[int] = ()  # the players whom a time limit has just stopped

    def label(self) -> int:
        """The same number below 2**31, in any process, for turns that look the same."""
        paid = [reward for _, reward in self.paid]
        payees = [player for player, _ in self.paid]
        head = zlib.crc32(repr((self.mover, self.legal, payees, self.playing)).encode())
        return _checksum(paid, _checksum(self.observation, head)) >> 1


def _checksum(value: Any, start: int) -> int:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return zlib.crc32(value.tobytes(), start)
    if isinstance(value, Mapping):
        value = list(value.values())
    if not isinstance(value, list | tuple | np.ndarray):
        return zlib.crc32(repr(value).encode(), start)
    for item in value:
        start = _checksum(item, start)
    return start


class EnvApi(ABC):
    """Holds facts about an env, never the env."""

    def __init__(self, action_spaces: Sequence[Any], observation_spaces: Sequence[Any]) -> None:
        self.players = len(action_spaces)
        self._ranges = [_action_range(space) for space in action_spaces]
        self.action_numbers = action_numbers(*action_spaces)
        self.actions = len(self.action_numbers)
        self._all_legal = [[each % self.actions for each in own] for own in self._ranges]
        self._spaces = observation_spaces
        first = observation_spaces[0]
        parts = parts_of(first)
        self._is_plain = all(space == first for space in observation_spaces) and all(
            part.shape is not None and part.dtype is not None for part in parts
        )
        self.observation_space = first if self._is_plain else _flat_space(observation_spaces)

    @abstractmethod
    def reset(self, env: Any, seed: int | None) -> Turn: ...

    @abstractmethod
    def step(self, env: Any, action: int) -> Turn: ...

    @abstractmethod
    def look(self, env: Any) -> Turn:
        """The turn that an env stands at, without a step."""

    @abstractmethod
    def observe(self, env: Any, player: int) -> Any:
        """None where the env can't say."""

    @abstractmethod
    def moves_left(self, env: Any) -> int: ...

    def write(self, seen: Any, player: int, observation: Any) -> None:
        """Put one of the env's observations into arrays laid out for `observation_space`."""
        if not self._is_plain:
            flat = np.asarray(spaces.flatten(self._spaces[player], seen))
            observation[: len(flat)] = flat
        elif isinstance(self.observation_space, spaces.Dict):
            for key, part in zip(self.observation_space.spaces, observation, strict=True):
                part[...] = seen[key]
        else:
            observation[...] = seen

    def _legal(self, player: int, mask: Any) -> Sequence[int]:
        everything = self._all_legal[player]
        if mask is None:
            return everything
        marked = np.asarray(mask).ravel().nonzero()[0].tolist()
        if marked and marked[-1] >= len(everything):
            raise UnfitEnvError("its action mask is longer than its action space")
        legal = [everything[index] for index in marked] if everything[0] else marked
        return legal or everything  # with nothing allowed, the env must still take something


def _action_range(space: Any) -> range:
    if not isinstance(space, spaces.Discrete):
        raise UnfitEnvError(
            f"its actions are {space}, and a planner picks from a Discrete space; wrap it, for "
            "instance in gymnasium.wrappers.DiscretizeAction"
        )
    return range(int(space.start), int(space.start + space.n))


def _flat_space(observation_spaces: Sequence[Any]) -> spaces.Box:
    for space in observation_spaces:
        if not space.is_np_flattenable:
            raise UnfitEnvError(f"its observations, {space}, have no fixed size")
    size = max(map(spaces.flatdim, observation_spaces))
    return spaces.Box(-np.inf, np.inf, (size,), np.float32)


def _is_reward(reward: Any) -> bool:
    return isinstance(reward, np.ndarray | list | tuple) or bool(reward)


class GymnasiumApi(EnvApi):
    READERS = (
        "_get_obs",
        "_get_ob",
        "_get_state",
        "_get_observation",
        "get_obs",
        "s",
        "state",
        "game.state",
    )
    """Gymnasium has no call for the present observation, but most envs have one of these."""

    def __init__(self, env: Any) -> None:
        super().__init__([env.action_space], [env.observation_space])
        self._has_masks = env.has_wrapper_attr("action_masks")
        self.reader: str | None = None
        """The one of `READERS` that trial games have shown to be right."""

    def reset(self, env: Any, seed: int | None) -> Turn:
        observation, info = env.reset(seed=seed)
        return self._turn(env, observation, info, ())

    def step(self, env: Any, action: int) -> Turn:
        observation, reward, terminated, truncated, info = env.step(self.action_numbers[action])
        paid = ((0, reward),) if _is_reward(reward) else ()
        if terminated or truncated:
            return Turn(NOBODY, (), observation, paid, truncated=() if terminated else (0,))
        return self._turn(env, observation, info, paid)

    def look(self, env: Any) -> Turn:
        observation = self.observe(env, 0)
        if self.moves_left(env) <= 0:
            return Turn(NOBODY, (), observation, truncated=(0,))
        return self._turn(env, observation, None, ())

    def observe(self, env: Any, player: int) -> Any:
        return None if self.reader is None else self.read(env, self.reader)

    def read(self, env: Any, reader: str) -> Any:
        found = operator.attrgetter(reader)(env.unwrapped)
        return found() if callable(found) else found

    def moves_left(self, env: Any) -> int:
        return gym_moves_left(env)

    def _turn(self, env: Any, observation: Any, info: Any, paid: Any) -> Turn:
        mask = mask_of(env, observation, info) if self._has_masks else mask_in(observation, info)
        return Turn(0, self._legal(0, mask), observation, paid, (True,))


def gym_moves_left(env: Any, at_most: int | None = None) -> int:
    limits = [layer for layer in layers_of(env) if isinstance(layer, TimeLimit)]
    left = [limit._max_episode_steps - (limit._elapsed_steps or 0) for limit in limits]
    return int(min([*left, at_most] if at_most else left, default=MAX_MOVES_ALONE))


class PettingZooApi(EnvApi):
    def __init__(self, env: Any) -> None:
        self.agents = list(env.possible_agents)
        self._seats = {agent: seat for seat, agent in enumerate(self.agents)}
        shown = [env.observation_space(agent) for agent in self.agents]
        self._is_nested = all(
            isinstance(space, spaces.Dict) and set(space.spaces) == {"observation", "action_mask"}
            for space in shown
        )
        super().__init__(
            [env.action_space(agent) for agent in self.agents],
            [space["observation"] for space in shown] if self._is_nested else shown,
        )

    def reset(self, env: Any, seed: int | None) -> Turn:
        env.reset(seed=seed)
        return self.look(env)

    def step(self, env: Any, action: int) -> Turn:
        env.step(self.action_numbers[action])
        seats = self._seats
        paid = [(seats[agent], each) for agent, each in env.rewards.items() if _is_reward(each)]
        return self.look(env, paid)

    def look(self, env: Any, paid: Sequence[tuple[int, Any]] = ()) -> Turn:
        present, ended, cut = env.agents, env.terminations, env.truncations
        playing = [agent in present and not (ended[agent] or cut[agent]) for agent in self.agents]
        truncated = [self._seats[agent] for agent in present if cut[agent] and not ended[agent]]
        if not any(playing):
            return Turn(NOBODY, (), None, paid, truncated=truncated)
        for _ in self.agents:
            if playing[self._seats[env.agent_selection]]:
                break
            env.step(None)
        agent = env.agent_selection
        mover, seen = self._seats[agent], env.observe(agent)
        legal = self._legal(mover, mask_in(seen, env.infos.get(agent)))
        seen = seen["observation"] if self._is_nested else seen
        return Turn(mover, legal, seen, paid, playing, truncated)

    def observe(self, env: Any, player: int) -> Any:
        seen = env.observe(self.agents[player])
        return seen["observation"] if self._is_nested and seen is not None else seen

    def moves_left(self, env: Any) -> int:
        return MAX_MOVES_IN_TURNS
