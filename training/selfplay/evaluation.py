"""Scores a network: many games at once, against an opponent where the game has several players."""

import itertools
import threading
from typing import NamedTuple

import numpy as np

from ...envs import UsageError
from ...planners import Agent
from ..playing.episodes import MOST_MOVES, Episodes, Numbers, Turn, play
from .learner import Actor, Roots


class Grade(NamedTuple):
    mean_return: float
    score: float | None
    """The share of wins, a draw being half; for a lone player, of goals reached, if it has any."""


def grade(
    actor: Actor, episodes: Episodes, opponent: Agent | None, stop: threading.Event | None = None
) -> Grade:
    """The learner takes each seat in turn. `actor` needs room for all of `episodes`."""
    rows, players = np.arange(episodes.count), episodes.returns.shape[1]
    seats = rows // episodes.seats % players

    def choose(turn: Turn) -> Numbers:
        actions = np.zeros(len(turn.rows), np.int64)
        is_ours = (turn.players == seats[turn.rows]) | (opponent is None)
        if is_ours.any():
            actions[is_ours] = actor(Roots.of(episodes, turn.only(is_ours)), None).actions
        if opponent is not None:
            actions[~is_ours] = [_move_of(opponent, episodes, row) for row in turn.rows[~is_ours]]
        return actions

    for _ in itertools.islice(play(episodes, choose), MOST_MOVES):
        if stop is not None and stop.is_set():
            break
    by_player = episodes.returns
    if episodes.seats > 1:
        by_player = by_player[rows, rows % players].reshape(-1, players)
    is_ours = np.arange(players) == seats[:: episodes.seats, np.newaxis]
    returns = by_player[is_ours]
    if players == 1:
        scores = [won for row in rows.tolist() if (won := episodes.has_won(row)) is not None]
    else:
        best_other = np.where(is_ours, -np.inf, by_player).max(axis=1)
        scores = ((np.sign(returns - best_other) + 1) / 2).tolist()
    return Grade(float(returns.mean()), float(np.mean(scores)) if scores else None)


def _move_of(opponent: Agent, episodes: Episodes, row: int) -> int:
    position = episodes.position(row)
    action = opponent.act(position)
    try:
        position.step(action)
    except UsageError as error:
        raise UsageError(f"the opponent made an illegal move: {error}") from error
    return int(action)
