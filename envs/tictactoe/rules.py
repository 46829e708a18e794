"""Tic-tac-toe. Each player's marks are nine bits, one a cell, row by row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from ..core.game import NOBODY, Actions, Game, Rewards, Scratch, State, Symmetry, square_symmetries
from ..core.randomness import random_below
from ..core.traits import Traits
from .presets import PRESETS

SIZE = 3
CELLS = SIZE * SIZE
FULL = (1 << CELLS) - 1
LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))

# The state: X's marks, O's marks, then these.
MOVER, LAST_CELL = 2, 3
NO_CELL = -1

_LINE_BITS = np.array([sum(1 << cell for cell in line) for line in LINES])
# Tables over every set of cells.
_HAS_LINE = np.array([any(bits & _LINE_BITS == _LINE_BITS) for bits in range(FULL + 1)])
_COUNT = np.array([bits.bit_count() for bits in range(FULL + 1)], np.uint8)
_MEMBERS = np.array(
    [sorted(range(CELLS), key=lambda cell: not bits >> cell & 1) for bits in range(FULL + 1)],
    np.uint8,
)
_MARKS = np.arange(FULL + 1)[:, None] >> np.arange(CELLS) & 1
# By plane and set of cells: a flat observation with just those marks.
_PLANES = np.array([np.kron(_MARKS, plane) for plane in np.eye(2, dtype=int)], np.int8)


@dataclass(frozen=True)
class TicTacToe(Game):
    """Three in a row on a 3x3 board."""

    name = "tictactoe"
    compiled = True
    view_class = f"{__package__}.view:TicTacToeView"
    training_presets = PRESETS

    def declare(self) -> Traits:
        return Traits(
            players=2,
            actions=CELLS,
            max_moves=CELLS,
            observation_space=spaces.Box(0, 1, (SIZE, SIZE, 2), np.int8),
            zero_sum=True,
            min_return=-1,
            max_return=1,
            keys="complete",
            player_names=("X", "O"),
        )

    def initial_state(self) -> State:
        return np.array([0, 0, 0, NO_CELL], np.int16)

    def to_move(self, state: State) -> int:
        return int(state[MOVER])

    def legal_actions(self, state: State, actions: Actions) -> int:
        empty = _empty_cells(state)
        for index in range(CELLS):
            actions[index] = _MEMBERS[empty, index]
        return int(_COUNT[empty])

    def mark_legal(self, state: State, actions: Actions, mask: Any) -> None:
        empty = _empty_cells(state)
        for cell in range(CELLS):
            mask[cell] = empty >> cell & 1

    def random_action(self, state: State, scratch: Scratch) -> int:
        empty = _empty_cells(state)
        return int(_MEMBERS[empty, random_below(scratch.rng, _COUNT[empty])])

    def play_out(self, state: State, scratch: Scratch, rewards: Rewards) -> bool:
        # These rules cost less than the tests of its settings in a search's own loop.
        while self.to_move(state) != NOBODY:
            self.step(state, self.random_action(state, scratch), rewards)
        return True

    def step(self, state: State, action: int, rewards: Rewards) -> None:
        mover = state[MOVER]
        # Fixed places in the state, since the processor stalls on a store whose place varies.
        crosses, noughts = state[0] | (1 - mover) << action, state[1] | mover << action
        state[0], state[1], state[LAST_CELL] = crosses, noughts, action
        if _HAS_LINE[noughts if mover else crosses]:
            rewards[mover, 0] += 1
            rewards[1 - mover, 0] -= 1
            state[MOVER] = NOBODY
        else:
            state[MOVER] = NOBODY if crosses | noughts == FULL else 1 - mover

    def observe(self, state: State, player: int, observation: Any) -> None:
        own, other = _PLANES[0, state[player]], _PLANES[1, state[1 - player]]
        cells = observation.flat
        for index in range(observation.size):  # a length that isn't a constant gets vector code
            cells[index] = own[index] | other[index]

    def key(self, state: State) -> int:
        return int(state[0]) << CELLS | int(state[1])

    def evaluate(self, state: State, rewards: Rewards) -> None:
        """The lines still open to X, less those open to O, as a share of all."""
        lead = 0.0
        for line in _LINE_BITS:
            lead += int(state[1] & line == 0) - int(state[0] & line == 0)
        rewards[0, 0] += lead / len(_LINE_BITS)
        rewards[1, 0] -= lead / len(_LINE_BITS)

    def symmetries(self) -> list[Symmetry]:
        return square_symmetries(SIZE, planes=2)

    def owners(self, state: State) -> list[int | None]:
        """The player who holds each cell."""
        holders = ([side for side in (0, 1) if state[side] >> cell & 1] for cell in range(CELLS))
        return [sides[0] if sides else None for sides in holders]

    def winning_lines(self, state: State) -> list[tuple[int, int, int]]:
        owners = self.owners(state)
        return [line for line in LINES if {owners[cell] for cell in line} in ({0}, {1})]

    def status(self, state: State) -> str:
        if state[MOVER] != NOBODY:
            return f"{self.traits.player_name(state[MOVER])} to move"
        winners = [side for side in (0, 1) if _HAS_LINE[state[side]]]
        return f"{self.traits.player_name(winners[0])} wins" if winners else "Draw"

    def text(self, state: State) -> str:
        marks = ["." if owner is None else "XO"[owner] for owner in self.owners(state)]
        rows = [" ".join(marks[start : start + SIZE]) for start in range(0, CELLS, SIZE)]
        return "\n".join([*rows, self.status(state)])


def _empty_cells(state: State) -> int:
    return int(FULL & ~(state[0] | state[1]))
