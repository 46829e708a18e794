"""Playing a position out, to see who gets each point and whether anything is left to play for."""

import numpy as np
from numpy.typing import NDArray

from ..core.game import NOBODY, Rewards, Scratch, State, new_scratch
from ..core.randomness import new_rng
from ..core.referee import referee_of
from . import board, playouts, scoring
from .board import BLACK, COLOUR, EMPTY, MOVER, PASSES, WHITE, Layout
from .rules import GoRules

# Playouts so far, and the share of them in which a point may change hands. The early checks let
# an open position cost only a few.
_CHECKS = ((4, 0.99), (16, 0.5), (64, 0.25))
_PAST_SAVING = 0.9  # the share of playouts in which a point is lost
_BIGGEST_SACRIFICE = 3  # stones that may be given up to kill, where more would break a seki
_DRAWS_BEFORE_PASSING = 8


def settled_gains(game: GoRules, state: State) -> Rewards | None:
    """The mean result, if playouts win the mover no point that the rules don't give already,
    and put none of the mover's in doubt. Those that they nearly always lose are past saving."""
    referee, mover = referee_of(game), int(state[MOVER])
    start, owners = referee.own_copy(state), game.owners(state).ravel()
    start[PASSES] = 0  # the other player gets to move too
    scratch = new_scratch(game, new_rng(np.random.default_rng(0)))
    owned, rewards, played = np.zeros((2, len(owners)), np.int64), referee.new_rewards(), 0
    for wanted, share in _CHECKS:
        for _ in range(wanted - played):
            referee.call(play_to_the_end, start.copy(), scratch, rewards, owned)
        played = wanted
        own, others = owned[mover] / played, owned[1 - mover] / played
        gained = np.where(owners == EMPTY, own, (owners != mover) * (1 - others))
        if gained.max() > share:
            return None
    lost = np.where(owners == EMPTY, others, (owners == mover) * (1 - own))
    return None if np.any((share < lost) & (lost < _PAST_SAVING)) else rewards / played


def play_to_the_end(
    game: GoRules, state: State, scratch: Scratch, rewards: Rewards, owned: NDArray[np.int64]
) -> None:
    """Add 1 to `owned[colour, action]` for each point that the colour ends up with."""
    while game.to_move(state) != NOBODY:
        playouts.step(game, state, _action_sparing_sekis(game, state, scratch), rewards)
    # The last step has scored the game, and so marked whom each empty point reaches.
    for action in range(game.pass_action):
        point = game.points[action]
        colour = state[point + COLOUR]
        reach = state[point + scoring.REACH] if colour == EMPTY else 1 << colour
        owned[BLACK, action] += reach == scoring.ONLY_BLACK
        owned[WHITE, action] += reach == scoring.ONLY_WHITE


def _action_sparing_sekis(game: GoRules, state: State, scratch: Scratch) -> int:
    for _ in range(_DRAWS_BEFORE_PASSING):
        action = playouts.choose(game, state, scratch)
        if action == game.pass_action:
            break
        if stake(game.layout, state, game.points[action]) <= _BIGGEST_SACRIFICE:
            return action
    return game.pass_action


def stake(layout: Layout, state: State, point: int) -> int:
    """The fewest stones that either colour would put in atari by filling this empty point."""
    fewest = layout.size**2
    for colour in range(2):
        fewest = min(fewest, board.self_atari_size(layout, state, point, colour))
    return fewest
