"""The quick check that a user's game gets before a match, a plan or an env first uses it.

It runs the rules as plain Python, so it compiles nothing and an overrun does no harm.
"""

import time
import weakref
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from ..core.errors import UsageError
from ..core.game import Game
from .checker import Checker

GameT = TypeVar("GameT", bound=Game)

GAMES, MOVES = 12, 400
SECONDS_A_GAME, SECONDS_A_CLASS = 0.25, 2.0
"""Of CPU time. A class has a limit too, since each episode may come with settings of its own."""

_PACKAGE = __name__.partition(".")[0]


@dataclass
class _History:
    passed: set[str] = field(default_factory=set)
    seconds: float = 0.0


_histories: weakref.WeakKeyDictionary[type, _History] = weakref.WeakKeyDictionary()


def checked(game: GameT) -> GameT:
    """`game`, unless a few random games raise `BrokenGameError`."""
    if not isinstance(game, Game):
        raise UsageError(f"a registered factory must make a Game, not {game!r}")
    kind = type(game)
    if game.trusted or "_is_checked" in vars(game) or kind.__module__.startswith(f"{_PACKAGE}."):
        return game
    history, settings = _histories.setdefault(kind, _History()), repr(game.settings)
    if settings not in history.passed and history.seconds < SECONDS_A_CLASS:
        start = time.thread_time()
        Checker(game, np.random.default_rng(0), seconds=SECONDS_A_GAME).run(GAMES, MOVES)
        history.seconds += time.thread_time() - start
        history.passed.add(settings)
    vars(game)["_is_checked"] = True  # which its copies and other processes see too
    return game
