"""Scores a network: many games at once, against an opponent where the game has two players."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...envs import UsageError
from ...planners import Agent
from ...planners.networks.inputs import Frames, as_batch
from ..selfplay.domains import PLAYING, Play

if TYPE_CHECKING:
    from ..selfplay.learner import Chooser

# An env with no time limit must not hold up a run for ever.
MOST_MOVES = 10_000


class Grade(NamedTuple):
    mean_return: float
    score: float | None
    """The share of wins, a draw being half; for a lone player, of goals reached, if it has any."""


def grade(
    chooser: "Chooser",
    frames: int,
    plays: Sequence[Play],
    opponent: Agent | None,
    stop: threading.Event | None = None,
) -> Grade:
    """The learner takes each seat in turn. `chooser` needs room for all of `plays`."""
    seats = [index % len(play.returns) for index, play in enumerate(plays)]
    stacks = [Frames(frames) for _ in plays]
    for _ in range(MOST_MOVES):
        for play, seat in zip(plays, seats, strict=True):
            while opponent is not None and play.status == PLAYING and play.player != seat:
                position = play.position()
                action = opponent.act(position)
                try:
                    position.step(action)
                except UsageError as error:
                    raise UsageError(f"the opponent made an illegal move: {error}") from error
                play.act(int(action))
        waiting = [index for index, play in enumerate(plays) if play.status == PLAYING]
        if not waiting or (stop is not None and stop.is_set()):
            break
        open_plays = [plays[index] for index in waiting]
        seen = as_batch([stacks[index].add(0, plays[index].observe()) for index in waiting])
        masks = np.array([play.mask for play in open_plays])
        actions = chooser.choose(open_plays, seen, masks, None).actions
        for play, action in zip(open_plays, actions.tolist(), strict=True):
            play.act(action)
    returns = np.array([play.returns[seat] for play, seat in zip(plays, seats, strict=True)])
    goals = [won for play in plays if (won := play.has_won()) is not None]
    scores = goals if opponent is None else (np.sign(returns) + 1) / 2
    for play in plays:
        play.close()
    return Grade(float(returns.mean()), float(np.mean(scores)) if len(scores) else None)
