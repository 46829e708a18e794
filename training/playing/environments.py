"""What a learner is trained on, a game or a Gymnasium env, behind one small interface."""

import contextlib
import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
from gymnasium import spaces

from ...envs import Game, Traits, UsageError, game_names, make_game
from ...envs.bridges import split_outside
from ...envs.bridges.actions import action_numbers
from ...envs.bridges.known_envs import register_family
from ...envs.core.game import declared_name
from ...envs.files.identity import Identity, file_digest, identify, names_a_file
from ...planners.networks import Design
from .episodes import Episodes, OpenGame
from .game_episodes import GameEpisodes
from .gym_episodes import GymEpisodes


class Environment(ABC):
    name: str
    settings: dict[str, Any]
    traits: Traits
    game: Game | None = None

    @abstractmethod
    def identity(self) -> Identity:
        """By the content of its levels and code, so that a run goes on only with the same."""

    @abstractmethod
    def _episodes(self, design: Design, count: int) -> Episodes: ...

    def episodes(
        self,
        design: Design,
        games: Sequence[OpenGame],
        draw_weights: Callable[[int], Any] | None = None,
    ) -> Episodes:
        """Those games, observed as a network of this design reads them. Close it after use."""
        episodes = self._episodes(design, len(games))
        episodes.draw_weights = draw_weights
        episodes.take_up(games)
        return episodes


class GameEnvironment(Environment):
    game: Game

    def __init__(self, game: Game) -> None:
        self.game, self.name = game, declared_name(game)
        self.settings, self.traits = game.settings, game.traits

    def identity(self) -> Identity:
        return identify(self.game)

    def _episodes(self, design: Design, count: int) -> Episodes:
        return GameEpisodes(self.game, design, count)


class GymEnvironment(Environment):
    """Any env with discrete actions."""

    def __init__(self, env_id: str, settings: Mapping[str, Any]) -> None:
        self.name, self.settings = f"gym:{env_id}", dict(settings)
        self._spec = _registered(env_id)
        with contextlib.closing(self._make()) as env:
            space, inner = env.action_space, env.unwrapped
            if not isinstance(space, spaces.Discrete):
                raise UsageError(
                    f"{self.name} has the actions {space}; learners need Discrete ones"
                )
            (count,) = getattr(getattr(inner, "reward_space", None), "shape", None) or (1,)
            names = tuple(f"objective_{index}" for index in range(count))
            traits = Traits(
                players=1,
                actions=len(action_numbers(space)),
                max_moves=2**31 - 1,
                observation_space=env.observation_space,
                chance="sampled" if hasattr(inner, "P") else "none",
                objectives=names if count > 1 else ("reward",),
            )
        weights = traits.weight_vector(settings.get("weights"))
        self.traits = dataclasses.replace(traits, weights=tuple(weights.tolist()))

    def identity(self) -> Identity:
        content = {
            name: file_digest(each) if names_a_file(each) else each
            for name, each in self.settings.items()
        }
        return Identity(self.name, self.settings, content)

    def _episodes(self, design: Design, count: int) -> Episodes:
        return GymEpisodes([self._make() for _ in range(count)], self.traits, design)

    def _make(self) -> Any:
        keywords = {key: value for key, value in self.settings.items() if key != "weights"}
        try:
            return gymnasium.make(self._spec, **{"disable_env_checker": True, **keywords})
        except Exception as error:  # the env's own code can raise anything
            raise UsageError(f"can't make {self.name}: {type(error).__name__}: {error}") from error


def open_environment(game: str | Game, *, needs_rules: bool) -> Environment:
    if isinstance(game, str) and (named := _gym_spec(game)) is not None:
        env_id, settings = named
        if not needs_rules:
            return GymEnvironment(env_id, settings)
        return GameEnvironment(make_game(f"gym:{env_id}", **settings))
    return GameEnvironment(make_game(game))


def _gym_spec(spec: str) -> tuple[str, dict[str, Any]] | None:
    """The id and settings, if `spec` is `gym:ID` or looks like a bare id."""
    name, _, rest = spec.partition(":")
    if name.strip() == "gym":
        return split_outside("gym", rest)
    is_id = name.strip() not in game_names() and ("/" in name or "-v" in name)
    return split_outside("gym", spec) if is_id else None


def _registered(env_id: str) -> Any:
    """The id's `EnvSpec` where there is one, since a worker may not know the id."""
    register_family(env_id)
    return gymnasium.registry.get(env_id, env_id)
