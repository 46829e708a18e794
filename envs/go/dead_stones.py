"""Which stones are dead, judged by playing the position out many times.

The rules count every stone as alive. This is for people, who stop before the dead are captured.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.game import NOBODY, Rewards, Scratch, State, new_scratch
from ..core.randomness import new_rng
from ..core.referee import referee_of
from . import board, scoring
from .board import ACTION, BLACK, CHAIN, COLOUR, EMPTY, WHITE, Layout
from .rules import Go

PLAYOUTS = 1000
_SHARE_LOST_WHEN_DEAD = 0.55  # a chain that whoever moves first decides is left alive
_BIGGEST_SACRIFICE = 3  # stones that may be given up to kill, where more would break a seki
_DRAWS_BEFORE_PASSING = 8


class Verdict(NamedTuple):
    """Each chain is a list of actions."""

    alive: list[list[int]]
    dead: list[list[int]]
    seki: list[list[int]]
    result: str
    """As `Go.result` gives it, once the dead stones have been taken prisoner."""


def judge(game: Go, state: State) -> Verdict:
    """The same position always gets the same verdict."""
    cleared = referee_of(game).own_copy(state)
    lost = _shares_lost(game, cleared)
    dead = [each for each in _chains(game, cleared) if lost[each].mean() > _SHARE_LOST_WHEN_DEAD]
    for chain in dead:
        head = cleared[game.points[chain[0]] + CHAIN]
        captor = 1 - cleared[head + COLOUR]
        cleared[board.PRISONERS + captor] += board.remove_chain(game.layout, cleared, head)
    living, stalled = _chains(game, cleared), _stalled_chains(game, cleared)
    seki = [each for each in living if cleared[game.points[each[0]] + CHAIN] in stalled]
    alive = [each for each in living if each not in seki]
    return Verdict(alive, dead, seki, game.result(cleared))


def _shares_lost(game: Go, state: State) -> NDArray[np.float64]:
    """For each stone, the share of playouts in which the other colour ends up with its point."""
    stones = game.stones(state).ravel()
    black, white = (np.flatnonzero(stones == colour).tolist() for colour in (BLACK, WHITE))
    fresh = Go(board_size=game.board_size, komi=game.komi)  # with all of its moves still to play
    referee, scratch = referee_of(fresh), new_scratch(fresh, new_rng(np.random.default_rng(0)))
    starts = [fresh.set_up(black, white, mover) for mover in (BLACK, WHITE)]
    owned, rewards = np.zeros((2, len(stones)), np.int64), referee.new_rewards()
    for playout in range(PLAYOUTS):
        referee.call(play_to_the_end, starts[playout % 2].copy(), scratch, rewards, owned)
    return np.asarray(np.where(stones == BLACK, owned[WHITE], owned[BLACK]) / PLAYOUTS)


def play_to_the_end(
    game: Go, state: State, scratch: Scratch, rewards: Rewards, owned: NDArray[np.int64]
) -> None:
    """Add 1 to `owned[colour, action]` for each point that the colour ends up with."""
    while game.to_move(state) != NOBODY:
        game.step(state, _action_sparing_sekis(game, state, scratch), rewards)
    # The last step has scored the game, and so marked whom each empty point reaches.
    for action in range(game.pass_action):
        point = game.points[action]
        colour = state[point + COLOUR]
        reach = state[point + scoring.REACH] if colour == EMPTY else 1 << colour
        owned[BLACK, action] += reach == scoring.ONLY_BLACK
        owned[WHITE, action] += reach == scoring.ONLY_WHITE


def _chains(game: Go, state: State) -> list[list[int]]:
    chains: dict[int, list[int]] = {}
    for point in game.points[state[game.points + COLOUR] != EMPTY]:
        chains.setdefault(state[point + CHAIN], []).append(int(state[point + ACTION]))
    return list(chains.values())


def _stalled_chains(game: Go, state: State) -> set[int]:
    return {
        state[neighbour + CHAIN]
        for point in game.points[state[game.points + COLOUR] == EMPTY]
        if _stake(game.layout, state, point) > 1
        for neighbour in board.neighbours(game.layout, point)
    }


def _action_sparing_sekis(game: Go, state: State, scratch: Scratch) -> int:
    for _ in range(_DRAWS_BEFORE_PASSING):
        action = game.rollout_action(state, scratch)
        if action == game.pass_action:
            break
        if _stake(game.layout, state, game.points[action]) <= _BIGGEST_SACRIFICE:
            return action
    return game.pass_action


def _stake(layout: Layout, state: State, point: int) -> int:
    """The fewest stones that either colour would put in atari by filling this empty point."""
    stake = layout.size**2
    for colour in range(2):
        stake = min(stake, board.self_atari_size(layout, state, point, colour))
    return stake
