"""The quick check that a user's game gets before a match, a plan or an env first uses it.

It runs the rules as plain Python, so it compiles nothing and an overrun does no harm.
"""

import time
import weakref
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from ..compiling import is_compiled
from ..core.errors import UsageError
from ..core.game import Game
from .checker import BrokenGameError, Checker, is_ours
from .inspector import Inspector, WideInspector

GameT = TypeVar("GameT", bound=Game)

GAMES, MOVES = 12, 400
SECONDS_A_GAME, SECONDS_A_CLASS = 0.1, 2.0
"""Of CPU time. A class has a limit too, since each episode may come with settings of its own."""

_ONLY_IN_PYTHON = (OverflowError, NotImplementedError)
"""Compiled integers wrap, and a function may be a stub for a Numba overload."""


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
    if game.trusted or "_is_checked" in vars(game) or is_ours(kind):
        return game
    history, settings = _histories.setdefault(kind, _History()), repr(game.settings)
    if settings not in history.passed and history.seconds < SECONDS_A_CLASS:
        start = time.thread_time()
        fault = _find_fault(game, Inspector)
        # NumPy's small integers overflow where compiled ones don't.
        if fault and (not is_compiled(game) or _find_fault(game, WideInspector)):
            raise fault
        history.seconds += time.thread_time() - start
        history.passed.add(settings)
    vars(game)["_is_checked"] = True  # which its copies and other processes see too
    return game


def _find_fault(game: Game, inspector: type[Inspector]) -> BrokenGameError | None:
    try:
        with np.errstate(all="ignore"):
            Checker(game, np.random.default_rng(0), SECONDS_A_GAME, inspector).run(GAMES, MOVES)
    except BrokenGameError as fault:
        return None if is_compiled(game) and isinstance(fault.__cause__, _ONLY_IN_PYTHON) else fault
    return None
