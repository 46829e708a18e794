"""Which stones are dead, judged by playing the position out many times.

The rules count every stone as alive. This is for people, who stop before the dead are captured.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.game import State, new_scratch
from ..core.randomness import new_rng
from ..core.referee import referee_of
from . import board
from .board import ACTION, BLACK, CHAIN, COLOUR, EMPTY, PASSES, WHITE
from .game import Go
from .settling import play_to_the_end, stake

PLAYOUTS = 1000
_SHARE_LOST_WHEN_DEAD = 0.55  # a chain that whoever moves first decides is left alive
_PLAINLY_DEAD = 64, 0.9  # playouts, and the share lost


class Verdict(NamedTuple):
    """Each chain is a list of actions."""

    alive: list[list[int]]
    dead: list[list[int]]
    seki: list[list[int]]
    score: float
    """As `Go.score` gives it, once the dead stones have been taken prisoner."""


def judge(game: Go, state: State) -> Verdict:
    """The same position always gets the same verdict."""
    dead = _dead_chains(game, state, PLAYOUTS, _SHARE_LOST_WHEN_DEAD)
    cleared = _without(game, state, dead)
    living, stalled = _chains(game, cleared), _stalled_chains(game, cleared)
    seki = [each for each in living if cleared[game.points[each[0]] + CHAIN] in stalled]
    alive = [each for each in living if each not in seki]
    return Verdict(alive, dead, seki, game.score(cleared))


def take_prisoners(game: Go, state: State) -> State:
    """A copy without the dead stones that lie inside the other side's territory.

    After a pass they are those of `judge`. In mid-game, only the plainly dead.
    """
    test = (PLAYOUTS, _SHARE_LOST_WHEN_DEAD) if state[PASSES] else _PLAINLY_DEAD
    dead = _dead_chains(game, state, *test)
    captors = 1 - game.stones(state).ravel()
    owners = game.owners(_without(game, state, dead)).ravel()
    return _without(game, state, [each for each in dead if owners[each[0]] == captors[each[0]]])


def _dead_chains(game: Go, state: State, playouts: int, share: float) -> list[list[int]]:
    lost = _shares_lost(game, state, playouts)
    return [each for each in _chains(game, state) if lost[each].mean() > share]


def _without(game: Go, state: State, chains: list[list[int]]) -> State:
    cleared = referee_of(game).own_copy(state)
    for chain in chains:
        head = cleared[game.points[chain[0]] + CHAIN]
        captor = 1 - cleared[head + COLOUR]
        cleared[board.PRISONERS + captor] += board.remove_chain(game.layout, cleared, head)
        if game.last_action(state) in chain:
            cleared[board.LAST_POINT] = board.NO_POINT
    cleared[board.CHANGE_COUNT] = state[board.CHANGE_COUNT]  # no move took them
    return cleared


def _shares_lost(game: Go, state: State, playouts: int) -> NDArray[np.float64]:
    """For each stone, the share of playouts in which the other colour ends up with its point."""
    stones = game.stones(state).ravel()
    black, white = (np.flatnonzero(stones == colour).tolist() for colour in (BLACK, WHITE))
    fresh = Go(board_size=game.board_size, komi=game.komi)  # with all of its moves still to play
    referee, scratch = referee_of(fresh), new_scratch(fresh, new_rng(np.random.default_rng(0)))
    starts = [fresh.set_up(black, white, mover) for mover in (BLACK, WHITE)]
    owned, rewards = np.zeros((2, len(stones)), np.int64), referee.new_rewards()
    for playout in range(playouts):
        referee.call(play_to_the_end, starts[playout % 2].copy(), scratch, rewards, owned)
    return np.asarray(np.where(stones == BLACK, owned[WHITE], owned[BLACK]) / playouts)


def _chains(game: Go, state: State) -> list[list[int]]:
    chains: dict[int, list[int]] = {}
    for point in game.points[state[game.points + COLOUR] != EMPTY]:
        chains.setdefault(state[point + CHAIN], []).append(int(state[point + ACTION]))
    return list(chains.values())


def _stalled_chains(game: Go, state: State) -> set[int]:
    return {
        state[neighbour + CHAIN]
        for point in game.points[state[game.points + COLOUR] == EMPTY]
        if stake(game.layout, state, point) > 1
        for neighbour in board.neighbours(game.layout, point)
    }
