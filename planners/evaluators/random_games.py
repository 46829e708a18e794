"""Values a position by the mean of random games from it."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...envs import Position
from ...envs.core.errors import check_bool, check_int
from ...envs.core.randomness import draw_seed
from ..search.leaves.rollouts import WholeGames
from .interface import Evaluator


class RandomGames(Evaluator):
    """Moves are uniformly random, or with `guided` the game's own rollout moves."""

    def __init__(self, games: int = 10, *, guided: bool = False) -> None:
        self.games = check_int("games", games, 1, 10**6)
        self.guided = check_bool("guided", guided)

    def values(self, positions: Sequence[Position], random: np.random.Generator) -> ArrayLike:
        return [self._mean_return(position, random) for position in positions]

    def _mean_return(self, position: Position, random: np.random.Generator) -> float:
        game, kept = position.game, vars(self).setdefault("_kept", threading.local())
        if not hasattr(kept, "player") or kept.player.game is not game:
            kept.player = WholeGames(game, self.guided)
        kept.player.start(position.state, draw_seed(random))
        total = kept.player.play(self.games)[position.player]
        loss, win = game.traits.return_bounds(position.weights)
        mean = float(total @ position.weights) / self.games
        return min(max(mean, loss), win)  # rounding can carry it just past them

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if name != "_kept"}
