"""Values a position by the mean of random games from it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...envs import CHANCE, NOBODY, Game, Position
from ...envs.core.errors import check_bool, check_int
from ...envs.core.game import Rewards, Scratch, State, new_scratch
from ...envs.core.randomness import new_rng
from ...envs.core.referee import referee_of
from .interface import Evaluator


class RandomGames(Evaluator):
    """Moves are uniformly random, or with `guided` the game's own rollout moves."""

    def __init__(self, games: int = 10, *, guided: bool = False) -> None:
        self.games = check_int("games", games, 1, 10**6)
        self.guided = check_bool("guided", guided)

    def values(self, positions: Sequence[Position], random: np.random.Generator) -> ArrayLike:
        return [self._mean_return(position, random) for position in positions]

    def _mean_return(self, position: Position, random: np.random.Generator) -> float:
        game = position.game
        referee, scratch = referee_of(game), new_scratch(game, new_rng(random))
        total, moves = referee.new_rewards(), game.traits.max_moves
        for _ in range(self.games):
            referee.call(_play_on, position.state, scratch, total, moves, self.guided)
        mean = float(total[position.player] @ position.weights) / self.games
        loss, win = game.traits.return_bounds(position.weights)
        return min(max(mean, loss), win)  # rounding can carry it just past them


def _play_on(
    game: Game, state: State, scratch: Scratch, rewards: Rewards, moves: int, guided: bool
) -> None:
    if not guided and game.play_out(state, scratch, rewards):
        return
    mover = game.to_move(state)
    while mover != NOBODY and (moves > 0 or mover == CHANCE):
        if game.has_chance and mover == CHANCE:
            game.resolve_chance(state, scratch, rewards)
        else:
            action = (
                game.rollout_action(state, scratch)
                if guided
                else game.random_action(state, scratch)
            )
            game.step(state, action, rewards)
            moves -= 1
        mover = game.to_move(state)
