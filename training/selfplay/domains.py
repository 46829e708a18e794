"""What a learner is trained on, a game or a Gymnasium env, behind one small interface."""

import contextlib
import dataclasses
import importlib
import importlib.util
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ...envs import Episode, Game, Position, Traits, UsageError, game_names, make_game
from ...envs.bridges import split_outside
from ...envs.core.game import declared_name
from ...envs.core.referee import Mask
from ...planners.networks.inputs import Arrays, Reader

PLAYING, ENDED, CUT_OFF = range(3)

# Packages that register their ids on import.
_REGISTRARS = ("ale_py", "mo_gymnasium")


class Play(ABC):
    """One episode. Once it is over, `player` is the last to have moved."""

    player: int
    mask: Mask
    status: int

    def __init__(self, players: int) -> None:
        self.returns = np.zeros(players)

    @abstractmethod
    def observe(self) -> Arrays:
        """What `player` sees."""

    @abstractmethod
    def act(self, action: int) -> float:
        """Make a legal move, and return what it earned the mover."""

    def position(self) -> Position:
        raise UsageError("a Gymnasium env shows no position; name it by a gym:ID spec of a game")

    @abstractmethod
    def has_won(self) -> bool | None:
        """None in an env that doesn't say."""

    def close(self) -> None:
        return


class Domain(ABC):
    name: str
    settings: dict[str, Any]
    traits: Traits
    game: Game | None = None

    def __init__(self) -> None:
        self.reader = Reader(self.traits.observation_space)

    @abstractmethod
    def begin(self, seed: int) -> Play:
        """The same seed and actions give the same episode."""

    def close(self) -> None:
        return


class GamePlay(Play):
    def __init__(self, episode: Episode, reader: Reader) -> None:
        super().__init__(episode.game.player_count)
        self.episode, self._reader = episode, reader
        self.player, self.mask = max(episode.player, 0), episode.mask
        self.status = ENDED if episode.is_over else PLAYING

    def observe(self) -> Arrays:
        return self._reader.read(self.episode.observe(self.player))

    def act(self, action: int) -> float:
        episode, actor = self.episode, self.player
        rewards = episode.play_unchecked(action) @ episode.weights
        self.returns += rewards
        self.mask = episode.mask
        if episode.is_over:
            self.status = ENDED
        else:
            self.player, self.status = episode.player, CUT_OFF if episode.is_overlong else PLAYING
        return float(rewards[actor])

    def position(self) -> Position:
        return self.episode.position()

    def has_won(self) -> bool:
        return self.position().has_won(0)


class GameDomain(Domain):
    game: Game

    def __init__(self, game: Game) -> None:
        self.game, self.name, self.settings, self.traits = (
            game,
            declared_name(game),
            game.settings,
            game.traits,
        )
        super().__init__()
        self._start = Position(game) if type(game).for_episode is Game.for_episode else None

    def begin(self, seed: int) -> GamePlay:
        random = np.random.default_rng(seed)
        start = self._start or Position(self.game.for_episode(random))
        return GamePlay(Episode(start, random), self.reader)


class GymPlay(Play):
    def __init__(self, domain: "GymDomain", seed: int) -> None:
        super().__init__(1)
        self._domain, self._env = domain, domain.take_env()
        self.player, self.status = 0, PLAYING
        self._see(*self._env.reset(seed=seed))

    def observe(self) -> Arrays:
        return self._domain.reader.read(self._observation)

    def act(self, action: int) -> float:
        observation, reward, terminated, truncated, info = self._env.step(action)
        self.status = ENDED if terminated else CUT_OFF if truncated else PLAYING
        self._see(observation, info)
        earned = float(np.ravel(reward) @ self._domain.weights)
        self.returns += earned
        return earned

    def has_won(self) -> bool | None:
        return bool(self._info["is_success"]) if "is_success" in self._info else None

    def close(self) -> None:
        self._domain.spare_envs.append(self._env)

    def _see(self, observation: Any, info: dict[str, Any]) -> None:
        self._observation, self._info, self.mask = observation, info, self._domain.everything
        if np.any(mask := info.get("action_mask", ())):
            self.mask = np.zeros_like(self.mask)
            self.mask[len(self.mask) - len(mask) :] = np.asarray(mask) != 0


class GymDomain(Domain):
    """Any env with discrete actions. It is only ever reset and stepped, never copied."""

    def __init__(self, env_id: str, settings: Mapping[str, Any]) -> None:
        self.name, self.settings = f"gym:{env_id}", dict(settings)
        self._keywords = {key: value for key, value in settings.items() if key != "weights"}
        self.spare_envs: list[Any] = []
        self._spec = _registered(env_id)
        env = self.take_env()
        self.spare_envs.append(env)
        space = env.action_space
        if not isinstance(space, spaces.Discrete) or space.start < 0:
            self.close()
            raise UsageError(f"{self.name} has the actions {space}; learners need Discrete ones")
        objectives = getattr(getattr(env.unwrapped, "reward_space", None), "shape", None) or (1,)
        names = tuple(f"objective_{index}" for index in range(objectives[0]))
        traits = Traits(
            players=1,
            actions=int(space.start + space.n),
            max_moves=2**31 - 1,
            observation_space=env.observation_space,
            chance="sampled" if hasattr(env.unwrapped, "P") else "none",
            objectives=names if len(names) > 1 else ("reward",),
        )
        self.weights = traits.weight_vector(settings.get("weights"))
        self.traits = dataclasses.replace(traits, weights=tuple(self.weights.tolist()))
        self.everything = (np.arange(traits.actions) >= space.start).astype(np.int8)
        super().__init__()

    def begin(self, seed: int) -> GymPlay:
        return GymPlay(self, seed)

    def take_env(self) -> Any:
        if self.spare_envs:
            return self.spare_envs.pop()
        try:
            return gymnasium.make(self._spec, **{"disable_env_checker": True, **self._keywords})
        except Exception as error:  # the env's own code can raise anything
            raise UsageError(f"can't make {self.name}: {type(error).__name__}: {error}") from error

    def close(self) -> None:
        while self.spare_envs:
            self.spare_envs.pop().close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"spare_envs": []}


def gym_spec(spec: str) -> tuple[str, dict[str, Any]] | None:
    """The id and settings, if `spec` is `gym:ID` or looks like a bare id."""
    name, _, rest = spec.partition(":")
    if name.strip() == "gym":
        return split_outside("gym", rest)
    is_id = name.strip() not in game_names() and ("/" in name or "-v" in name)
    return split_outside("gym", spec) if is_id else None


def open_domain(game: str | Game, *, needs_rules: bool) -> Domain:
    if isinstance(game, str) and (named := gym_spec(game)) is not None:
        env_id, settings = named
        if not needs_rules:
            return GymDomain(env_id, settings)
        return GameDomain(make_game(f"gym:{env_id}", **settings))
    return GameDomain(make_game(game))


def _registered(env_id: str) -> Any:
    """The id's `EnvSpec` where there is one, since a worker may not know the id."""
    for package in _REGISTRARS:
        if env_id not in gymnasium.registry and importlib.util.find_spec(package):
            with contextlib.suppress(ImportError):
                importlib.import_module(package)
    if env_id.startswith("ALE/") and not importlib.util.find_spec("ale_py"):
        raise UsageError(f"{env_id} needs Atari's emulator; run pip install ale-py")
    return gymnasium.registry.get(env_id, env_id)
