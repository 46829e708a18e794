"""The keywords and reset options that single and batched envs share."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from ..core.errors import UsageError, check_choice, check_float, check_int, suggest
from ..core.game import Game
from ..core.specs import with_tuples
from ..registry import game_names, make_game, register_game
from .batch_kernels import ANY_SEAT
from .ids import RegisteredName

MAX_FALSE_STARTS = 1000
"""A game that ends before the learner's first move is dealt again, up to this many times."""


class Keyword:
    """An env's attribute that is checked whenever it is set. Without a check, it is set once."""

    def __init__(self, check: Callable[[Any, Any], Any] | None = None) -> None:
        """`check(env, value)` returns what to keep."""
        self._check = check

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, env: object, value: Any) -> None:
        if self._check is None and self._name in vars(env):
            raise UsageError(f"an env's {self._name} can't be set; make another env")
        vars(env)[self._name] = value if self._check is None else self._check(env, value)


def game_for(spec: str | Game, settings: Mapping[str, Any]) -> Game:
    if isinstance(spec, RegisteredName) and spec not in game_names():
        register_game(str(spec), spec.factory.fn)  # in a worker process that was spawned
    return make_game(str(spec) if isinstance(spec, str) else spec, **settings)


def setting_names(game: Game) -> list[str]:
    fields: list[Any] = list(dataclasses.fields(game)) if dataclasses.is_dataclass(game) else []
    settings = game.settings
    return [each.name for each in fields if each.init and each.name in settings]


def with_settings(game: Any, changes: Mapping[str, Any]) -> Game:
    """`game` with other settings, for an env whose spaces are those of `game`."""
    if not changes:
        return game  # type: ignore[no-any-return]
    for name in changes.keys() - setting_names(game):
        hint = suggest(name, setting_names(game))
        raise UsageError(f"{game.name} has no setting {name!r}, so its env can't heed it; {hint}")
    changed: Game = dataclasses.replace(game, **with_tuples(type(game), changes))
    if not has_same_spaces(game, changed):
        raise UsageError(f"{dict(changes)} would change the env's spaces; make another env")
    return changed


def has_same_spaces(first: Game, second: Game) -> bool:
    return type(first) is type(second) and all(
        getattr(first.traits, name) == getattr(second.traits, name)
        for name in ("players", "actions", "objectives", "simultaneous", "observation_space")
    )


def check_options(options: object) -> dict[str, Any]:
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise UsageError(f"options is a dict, such as {{'position': start}}, not {options!r}")
    return dict(options)


def episode_info(game: Game) -> dict[str, Any]:
    """What a game says of the episode that it was drawn for, such as its level."""
    return dict(game.episode_info()) if hasattr(game, "episode_info") else {}


def check_seat(game: Game, seat: object) -> int:
    if isinstance(seat, str) and seat == "random":
        return ANY_SEAT
    return check_int('seat, unless "random",', seat, 0, game.player_count - 1)


def check_on_illegal(value: object) -> str:
    return check_choice("on_illegal", value, ("lose", "raise"))


def check_limit(name: str, value: object) -> int | None:
    return None if value is None else check_int(name, value, 1)


def check_sticky_actions(value: object) -> float:
    return check_float("sticky_actions", value, 0, 1 - 1e-6)


def check_keeps_weights(player_weights: object, changes: Mapping[str, Any]) -> None:
    if player_weights is not None and "weights" in changes:
        raise UsageError("this env's weights differ by player, and stay; make another env")


def never_moves(game: Game) -> UsageError:
    return UsageError(
        f"{MAX_FALSE_STARTS} games of {game.name} in a row ended before the learner's first move; "
        "pick another seat"
    )
