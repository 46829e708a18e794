"""A Go game as it was played, whether or not our rules would have allowed it.

Records and GTP controllers let one colour move twice, add stones in mid-game, retake a ko and play
on after two passes. `Replay` follows all that, and gives positions that planners can use.
"""

import dataclasses
import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from sgfmill.boards import Board

from ..core.errors import UsageError, check_int
from ..core.game import Rewards, State
from ..core.position import Position, check_action
from ..core.referee import referee_of
from . import board
from .board import (
    BLACK,
    CHAIN,
    COLOUR,
    EMPTY,
    HASH,
    KO_POINT,
    MOVER,
    MOVES,
    NO_POINT,
    PASSES,
    WHITE,
)
from .game import Go
from .rules import MAX_MOVE_LIMIT

MOST_MOVES = MAX_MOVE_LIMIT - 1000
"""The longest game. The rest of the state's room is for playing on."""


class Move(NamedTuple):
    """A stone or a pass by Black (0) or White (1)."""

    colour: int
    action: int


class Setup(NamedTuple):
    """Points, as actions, that become black, white or empty; and who moves next, if it says."""

    black: tuple[int, ...] = ()
    white: tuple[int, ...] = ()
    empty: tuple[int, ...] = ()
    mover: int | None = None


Step: TypeAlias = Move | Setup


class Replay:
    """A board that starts empty. Its `game` gets a higher move limit when the moves need one."""

    def __init__(self, game: Go, steps: Iterable[Step] = ()) -> None:
        self._restart(game, steps)

    def _restart(self, game: Go, steps: Iterable[Step]) -> None:
        self.game = game
        self.state = game.set_up([], [], BLACK)
        self.steps: list[Step] = []
        self.history: list[int] = []
        self.take(*steps)

    def take(self, *steps: Step) -> None:
        """Raises `UsageError` at the first step that can't be taken. Those before it stay."""
        for kind, run in itertools.groupby(steps, type):
            if kind is Move:
                self._play(cast(list[Move], list(run)))
            else:
                for setup in run:
                    self._set_up(cast(Setup, setup))
                    self.steps.append(setup)

    def position(self, mover: int | None = None) -> Position:
        """With a `mover`, it is that colour's turn, even after two passes."""
        state = self.state.copy()
        if mover is not None:
            _give_turn(self.game, state, check_int("colour", mover, BLACK, WHITE))
        return Position(self.game, state, history=tuple(self.history))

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

    def _play(self, moves: list[Move]) -> None:
        fitting = moves[: MOST_MOVES - len(self.history)]
        # Compiled code checks no index, and a planner needs moves left to think about.
        roomier = with_room(self.game, len(self.history) + len(fitting))
        if roomier.move_limit > self.game.move_limit:
            self._restart(roomier, self.steps)
        referee, table = referee_of(self.game), _as_table(self.game, fitting)
        count = referee.call(_play_moves, self.state, table, referee.new_rewards())
        self.steps += moves[:count]
        self.history += table[:count, 1].tolist()
        if count < len(fitting):
            raise UsageError(f"the point {self.game.action_name(moves[count].action)} is occupied")
        if count < len(moves):
            raise UsageError(f"a game can't have more than {MOST_MOVES:,} moves")

    def _set_up(self, setup: Setup) -> None:
        mover = int(self.state[MOVER]) if setup.mover is None else setup.mover
        if not (setup.black or setup.white or setup.empty):
            _give_turn(self.game, self.state, check_int("colour", mover, BLACK, WHITE))
            return
        black, white = self._stones_after(setup)
        state = self.game.set_up(black, white, mover)
        for field in (MOVES, board.PRISONERS + BLACK, board.PRISONERS + WHITE):
            state[field] = self.state[field]
        _remember(self.game, state)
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


def _as_table(game: Go, moves: list[Move]) -> NDArray[np.int64]:
    """A row of colour and action for each move, checked for compiled code."""
    table = np.array(list(itertools.chain.from_iterable(moves))).reshape(-1, 2)
    if table.dtype.kind != "i" or (table < 0).any() or (table > (WHITE, game.pass_action)).any():
        for colour, action in moves:
            check_int("colour", colour, BLACK, WHITE)
            check_action(game, action)
    return table.astype(np.int64)


def _play_moves(game: Go, state: State, moves: NDArray[np.int64], rewards: Rewards) -> int:
    """Returns how many were played. It stops at a move on a stone."""
    for index in range(len(moves)):
        colour, action = moves[index, 0], moves[index, 1]
        point = NO_POINT if action == game.pass_action else game.points[action]
        if point != NO_POINT and state[point + COLOUR] != EMPTY:
            return index
        _give_turn(game, state, colour)
        game.step(state, action, rewards)
        if point != NO_POINT and state[state[point + CHAIN] + board.LIBERTIES] == 0:
            _remove_suicide(game, state, state[point + CHAIN], colour)
    return len(moves)


def _remove_suicide(game: Go, state: State, chain: int, colour: int) -> None:
    state[MOVES] -= 1  # the stones go as part of the move that has just been counted
    state[board.PRISONERS + 1 - colour] += board.remove_chain(game.layout, state, chain)
    state[MOVES] += 1
    state[board.LAST_POINT] = NO_POINT
    _remember(game, state)


def _give_turn(game: Go, state: State, mover: int) -> None:
    if state[MOVER] != mover:
        state[MOVER], state[PASSES], state[KO_POINT] = mover, 0, NO_POINT
        _remember(game, state)
    elif state[PASSES] > 1:
        state[PASSES] = 1


def _remember(game: Go, state: State) -> None:
    board.remember_position(game.layout, state, game.situation(state[HASH], state[MOVER]))


@functools.lru_cache(maxsize=256)
def with_room(game: Go, moves: int) -> Go:
    """`game` with its move limit doubled until a boardful of moves can follow these."""
    limit = game.move_limit
    while limit < moves + game.board_size**2:
        limit *= 2
    return dataclasses.replace(game, max_moves=min(limit, MAX_MOVE_LIMIT))
