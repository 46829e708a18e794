"""Other libraries' games, and games in a user's own file, as planzoo games."""

import re
import sys
from collections.abc import Mapping
from typing import Any

import gymnasium
from pettingzoo import AECEnv, ParallelEnv

from ..core.errors import UsageError
from ..core.game import Game
from ..core.position import Position
from ..core.specs import parse_settings
from .outside_envs import env_game, env_position
from .python_files import python_game

__all__ = ["outside_position"]

# Ids and Windows paths hold colons too, so the settings start at the first one before `key=`.
_SETTINGS = re.compile(r":(?=\s*[A-Za-z_]\w*\s*=|\s*$)")
_EXAMPLES = {
    "gym": "FrozenLake-v1",
    "pettingzoo": "classic/connect_four-v3",
    "openspiel": "othello",
    "python": "my_game.py:MyGame",
}


def split_outside(library: str, rest: str) -> tuple[str, dict[str, Any]]:
    """The id, name or class in the spec `library:rest`, and the settings after it."""
    target, *written = (part.strip() for part in _SETTINGS.split(rest, maxsplit=1))
    if not target or re.match(r"\w+\s*=", target):
        raise UsageError(f"name the game after {library}:, as in {library}:{_EXAMPLES[library]}")
    return target, parse_settings("".join(written))


def outside_game(library: str, rest: str, settings: Mapping[str, Any]) -> Game:
    """The game of the spec `library:rest`. `settings` override the spec's own."""
    target, written = split_outside(library, rest)
    settings = written | dict(settings)
    if library == "python":
        return python_game(target, settings)
    if library == "openspiel":
        from .openspiel import openspiel_game

        return openspiel_game(target, settings)
    return env_game(library, target, settings)


def outside_position(source: Any, *, peek: bool = False, player: int | None = None) -> Position:
    """Where a Gymnasium env, a PettingZoo AEC env or an OpenSpiel state stands.

    An env that hides something from its players is refused, unless planners may `peek` at it.
    Where an OpenSpiel game's players move at once, `player` says whose choice is wanted.
    """
    if isinstance(source, gymnasium.Env | AECEnv):
        if player is not None:
            raise UsageError("an env says itself whose turn it is, so give no player")
        return env_position(source, peek)
    if "pyspiel" in sys.modules and isinstance(source, sys.modules["pyspiel"].State):
        from .openspiel import openspiel_position

        return openspiel_position(source, player)
    if isinstance(source, ParallelEnv):
        raise UsageError("planners can't use another library's parallel env: it has no turns")
    if hasattr(source, "num_envs"):
        raise UsageError("a planner looks at one env, not a batch; pass one of its envs")
    raise UsageError(
        "expected a Gymnasium or PettingZoo env, an OpenSpiel state or a Position, "
        f"not {type(source).__name__}"
    )
