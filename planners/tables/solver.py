"""Builds a game's endgame table."""

import threading
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...envs import Game, UsageError, make_game, position_of
from ...envs.core import abilities
from ...envs.core.errors import check_float, check_int
from ...envs.core.game import State
from ...envs.core.traits import Weights
from ..agent import UnsuitableGameError
from ..budget import INTERPRETED_SLOWDOWN
from .explorer import MOST_MEMORY_MB, Explorer, TooLargeError
from .graph import END
from .identity import identify
from .retrograde import ENDLESS, Retrograde, UnsettledError, gains_by_objective
from .runner import Progress, Runner
from .table import EndgameTable

MAX_POSITIONS = 10_000_000
MEMORY_MB = 4000


def obstacle(game: Game) -> str | None:
    """Why the game can have no table, whatever its size."""
    traits = game.traits
    if game.hides_choices:
        return "its players move at once"
    if traits.players > 2 or (traits.players == 2 and not traits.zero_sum):
        return "it is neither for one player nor zero-sum for two"
    if game.samples_chance:
        return "its chance outcomes can be sampled but not listed"
    if traits.keys == "none":
        return "it has no position keys (a key(state) method, and the trait keys='complete')"
    if traits.keys == "partial":
        return "with these settings its rules read history that its keys leave out"
    return None


def position_limit(game: Game, max_positions: int | None, default: int) -> int:
    if max_positions is not None:
        return check_int("max_positions", max_positions, 1, ENDLESS // 2)
    return default if game.compiled else default // INTERPRETED_SLOWDOWN


def solve(
    game: Game | str,
    *,
    roots: Iterable[Any] | None = None,
    weights: Weights | None = None,
    max_positions: int | None = None,
    memory_mb: float = MEMORY_MB,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
) -> EndgameTable:
    """The table of every position that can follow `roots`: by default, the game's starts.

    Roots are positions or envs. Setting `stop`, from another thread, raises `StoppedError`.

    Raises:
        TooLargeError: Past `max_positions` or `memory_mb`.
    """
    game = make_game(game)
    if reason := obstacle(game):
        raise UnsuitableGameError(f"can't solve {game.name}: {reason}")
    vector, max_moves = game.traits.weight_vector(weights), game.traits.max_moves
    limits = (
        position_limit(game, max_positions, MAX_POSITIONS),
        check_float("memory_mb", memory_mb, 1, MOST_MEMORY_MB),
    )
    runner = Runner(progress, stop)
    states = abilities.starts(game) if roots is None else _states_of(game, roots)
    try:
        graph, keys = Explorer(game, *limits).explore(states, runner)
        if graph.size == END + 1:
            raise UsageError(f"there is nothing to solve: no root is an open game of {game.name}")
        solution = Retrograde(graph, graph.rewards @ vector, max_moves, runner).solve()
        gains = None
        if len(vector) > 1 or vector[0] == 0:
            gains = gains_by_objective(graph, solution, max_moves, runner)
        order = np.argsort(keys[END + 1 :]) + END + 1
        return EndgameTable(
            game=identify(game),
            weights=vector,
            tolerance=solution.tolerance,
            keys=keys[order],
            values=solution.values[order] + 0.0,
            distances=solution.distances[order],
            gains=None if gains is None else gains[order],
        )
    except UnsettledError as error:
        raise UnsuitableGameError(
            f"can't solve {game.name}: {error}; count the moves in its state and its key"
        ) from None
    except MemoryError:
        raise TooLargeError(
            f"memory ran out while solving {game.name}; solve a smaller game or an endgame"
        ) from None


def _states_of(game: Game, roots: Iterable[Any]) -> Iterator[State]:
    if not isinstance(roots, Iterable):
        raise UsageError("roots must be a list of positions, such as [position]")
    for position in map(position_of, roots):
        if position.game is not game and identify(position.game) != identify(game):
            raise UsageError(f"a root is of {identify(position.game)}, not of {identify(game)}")
        yield position.state
