"""`check_game`: plays a game at random, and tells its author what is wrong with it."""

from dataclasses import dataclass

import numpy as np

from ..compiling import is_compiled
from ..core.errors import UsageError, check_int, check_seed
from ..core.game import Game, unwritten_rules
from ..registry import make_game
from .checker import BrokenGameError, Checker


@dataclass(frozen=True)
class CheckSummary:
    """How much `check_game` played without finding a fault."""

    name: str
    games: int
    finished_games: int
    moves: int
    compiled: bool

    def __str__(self) -> str:
        ways = "interpreted and compiled" if self.compiled else "interpreted"
        return (
            f"No fault found in {self.name}: {self.moves:,} moves of {self.games} games "
            f"({self.finished_games} played to the end), {ways}"
        )


def check_game(
    game: Game | type[Game] | str, *, games: int = 30, moves: int = 1_500, seed: int = 0
) -> CheckSummary:
    """Raise `BrokenGameError` at the first fault in seeded random games.

    Stops after `games` games or `moves` moves, whichever comes first.
    """
    games, moves = check_int("games", games, 1), check_int("moves", moves, 1)
    game = _instance(game)
    counts = Checker(game, np.random.default_rng(check_seed(seed))).run(games, moves)
    return CheckSummary(game.name, *counts, is_compiled(game))


def _instance(game: Game | type[Game] | str) -> Game:
    if isinstance(game, type) and issubclass(game, Game):
        if problem := unwritten_rules(game):
            raise BrokenGameError(problem)
        return game()
    if not isinstance(game, Game | str):
        raise UsageError(f"check_game takes a Game, its class or its spec, not {game!r}")
    return game if isinstance(game, Game) else make_game(game)
