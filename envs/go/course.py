"""A Go game as it was played, whether or not our rules would have allowed it.

Records and GTP controllers let one colour move twice, add stones in mid-game, retake a ko and play
on after two passes. `Course` follows all that, and hands out sound positions.
"""

import dataclasses
import functools
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from sgfmill.boards import Board

from ..core.errors import UsageError, check_int
from ..core.game import State
from ..core.position import Position, check_action
from ..core.referee import referee_of
from . import board
from .board import BLACK, CHAIN, COLOUR, EMPTY, HASH, KO_POINT, MOVER, MOVES, PASSES, WHITE
from .rules import MAX_MOVE_LIMIT, Go

MOST_MOVES = MAX_MOVE_LIMIT - 1000
"""The longest course. The rest of the state's room is for playing on."""


class Move(NamedTuple):
    colour: int
    action: int


class Setup(NamedTuple):
    """Points, as actions, that become black, white or empty; and who moves next, if it says."""

    black: tuple[int, ...] = ()
    white: tuple[int, ...] = ()
    empty: tuple[int, ...] = ()
    mover: int | None = None


Step: TypeAlias = Move | Setup


class Course:
    """Starts from an empty board. `game` gives way to a roomier one when the moves need it."""

    def __init__(self, game: Go, steps: Iterable[Step] = ()) -> None:
        self._restart(game, steps)

    def _restart(self, game: Go, steps: Iterable[Step]) -> None:
        self.game = game
        self.state = game.set_up([], [], BLACK)
        self.steps: list[Step] = []
        self._rewards = referee_of(game).new_rewards()
        for step in steps:
            self.take(step)

    def take(self, step: Step) -> None:
        """A step that fails changes nothing."""
        if isinstance(step, Move):
            self._play(step)
        else:
            self._set_up(step)
        self.steps.append(step)

    def position(self, mover: int | None = None) -> Position:
        """With a `mover`, it is that colour's turn, even after two passes."""
        state = self.state.copy()
        if mover is not None:
            self._give_turn(state, mover)
        history = tuple(step.action for step in self.steps if isinstance(step, Move))
        return Position(self.game, state, history=history)

    def is_plainly_illegal(self, move: Move) -> bool:
        """Whether it is on a stone, is suicide, or retakes a ko at once."""
        if check_action(self.game, move.action) == self.game.pass_action:
            return False
        state, point = self.state, self.game.points[move.action]
        return bool(
            state[point + COLOUR] != EMPTY
            or (point == state[KO_POINT] and move.colour == state[MOVER])
            or not any(board.probe(self.game.layout, state, point, move.colour))
        )

    def _play(self, move: Move) -> None:
        action = check_action(self.game, move.action)
        point = None if action == self.game.pass_action else self.game.points[action]
        if point is not None and self.state[point + COLOUR] != EMPTY:
            raise UsageError(f"the point {self.game.action_name(action)} is occupied")
        self._make_room()
        state = self.state
        self._give_turn(state, move.colour)
        referee_of(self.game).step(state, action, self._rewards)
        if point is not None and state[state[point + CHAIN] + board.LIBERTIES] == 0:
            self._remove_suicide(state[point + CHAIN], move.colour)

    def _remove_suicide(self, chain: int, colour: int) -> None:
        state = self.state
        state[MOVES] -= 1  # the stones go as part of the move that has just been counted
        state[board.PRISONERS + 1 - colour] += board.remove_chain(self.game.layout, state, chain)
        state[MOVES] += 1
        state[board.LAST_POINT] = board.NO_POINT
        self._remember(state)

    def _set_up(self, setup: Setup) -> None:
        mover = int(self.state[MOVER]) if setup.mover is None else setup.mover
        if not (setup.black or setup.white or setup.empty):
            self._give_turn(self.state, mover)
            return
        black, white = self._stones_after(setup)
        state = self.game.set_up(black, white, mover)
        for field in (MOVES, board.PRISONERS + BLACK, board.PRISONERS + WHITE):
            state[field] = self.state[field]
        self._remember(state)
        self.state = state

    def _stones_after(self, setup: Setup) -> list[list[int]]:
        """Black's and White's, less any chain that the set-up leaves without a liberty."""
        size, colours = self.game.board_size, self.game.stones(self.state).ravel()
        for colour, actions in ((EMPTY, setup.empty), (BLACK, setup.black), (WHITE, setup.white)):
            for action in actions:
                colours[check_int("a stone's action", action, 0, size**2 - 1)] = colour
        black, white = (np.flatnonzero(colours == colour).tolist() for colour in (BLACK, WHITE))
        peer = Board(size)
        peer.apply_setup(*([divmod(each, size) for each in side] for side in (black, white, [])))
        return [[each for each in side if peer.get(*divmod(each, size))] for side in (black, white)]

    def _give_turn(self, state: State, mover: int) -> None:
        if state[MOVER] != mover:
            state[MOVER] = check_int("colour", mover, BLACK, WHITE)
            state[PASSES], state[KO_POINT] = 0, board.NO_POINT
            self._remember(state)
        elif state[PASSES] > 1:
            state[PASSES] = 1

    def _remember(self, state: State) -> None:
        situation = self.game.situation(state[HASH], state[MOVER])
        board.remember_position(self.game.layout, state, situation)

    def _make_room(self) -> None:
        """Compiled code checks no index, and a planner needs moves left to think about."""
        game, moves = self.game, int(self.state[MOVES]) + 1
        if moves > MOST_MOVES:
            raise UsageError(f"a game can't have more than {MOST_MOVES:,} moves")
        if moves + game.board_size**2 > game.move_limit:
            self._restart(with_room(game, moves), self.steps)


@functools.lru_cache(maxsize=256)
def with_room(game: Go, moves: int) -> Go:
    """`game` with its move limit doubled until a boardful of moves can follow these."""
    limit = game.move_limit
    while limit < moves + game.board_size**2:
        limit *= 2
    return dataclasses.replace(game, max_moves=min(limit, MAX_MOVE_LIMIT))
