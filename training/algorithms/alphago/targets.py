"""What self-play without a search teaches about each of its positions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....envs.go import Go
from .games import Games, collect
from .policy_games import Annotated


class Targets(NamedTuple):
    """An iteration's self-play on one board. Numbers are by row, from the mover's side."""

    games: Games
    returns: NDArray[np.float32]
    advantages: NDArray[np.float32]
    odds: NDArray[np.float64]
    """Of being drawn: a decided position teaches little."""


def targets_of(game: Go, annotated: list[Annotated], trace: float) -> Targets:
    games = collect([each.played for each in annotated])
    movers = game.to_move(games.starts[0]) + np.arange(len(games.game))
    signs = (1 - 2 * ((movers - games.first_row[games.game]) % 2)).astype(np.float32)
    returns = np.concatenate([lambda_returns(each, trace) for each in annotated])
    _, *columns = zip(*annotated, strict=True)
    values, is_learners, is_random = map(np.concatenate, columns)
    odds = (1.2 - values.astype(np.float64) ** 2) * (is_learners & ~is_random) + 1e-12
    return Targets(games, signs * returns, signs * (returns - values), odds / odds.sum())


def lambda_returns(game: Annotated, trace: float) -> NDArray[np.float32]:
    """Black's, for each move. What follows a random move says nothing of the position before."""
    returns, later = np.zeros_like(game.values), float(game.played.result)
    moves = list(enumerate(zip(game.values.tolist(), game.is_random.tolist(), strict=True)))
    for move, (value, is_random) in reversed(moves):
        returns[move] = later = value if is_random else later
        later = trace * later + (1 - trace) * value
    return returns
