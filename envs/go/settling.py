"""Whether the mover has anything left to play for, judged by a few playouts."""

import numpy as np

from ..core.game import Rewards, State, new_scratch
from ..core.randomness import new_rng
from ..core.referee import referee_of
from .board import EMPTY, MOVER, PASSES
from .dead_stones import play_to_the_end
from .rules import Go

# Playouts so far, and the share of them in which a point may change hands. The early checks let
# an open position cost only a few.
_CHECKS = ((4, 0.99), (16, 0.5), (64, 0.25))
_PAST_SAVING = 0.9  # the share of playouts in which a point is lost


def settled_gains(game: Go, state: State) -> Rewards | None:
    """The mean result, if playouts win the mover no point that the rules don't give already,
    and put none of the mover's in doubt. Those that they nearly always lose are past saving."""
    referee, mover = referee_of(game), int(state[MOVER])
    start, owners = referee.own_copy(state), game.owners(state).ravel()
    start[PASSES] = 0  # the other player gets to move too
    scratch = new_scratch(game, new_rng(np.random.default_rng(0)))
    owned, rewards, played = np.zeros((2, len(owners)), np.int64), referee.new_rewards(), 0
    for playouts, share in _CHECKS:
        for _ in range(playouts - played):
            referee.call(play_to_the_end, start.copy(), scratch, rewards, owned)
        played = playouts
        own, others = owned[mover] / played, owned[1 - mover] / played
        gained = np.where(owners == EMPTY, own, (owners != mover) * (1 - others))
        if gained.max() > share:
            return None
    lost = np.where(owners == EMPTY, others, (owners == mover) * (1 - own))
    return None if np.any((share < lost) & (lost < _PAST_SAVING)) else rewards / played
