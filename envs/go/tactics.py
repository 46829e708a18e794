"""Short reading on the board: exact liberties, and ladders."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiling import outlined
from ..core.game import State
from . import board
from .board import CHAIN, COLOUR, EMPTY, NEXT_STONE, STONES, Layout, neighbours, only_liberty

Points: TypeAlias = NDArray[np.int64]
Boards: TypeAlias = NDArray[np.int64]
"""Spare states, one a row, of which only the board is kept up."""

MOST_LIBERTIES = 4
"""Counting stops here. A list of points needs room for one more."""
LADDER_BRANCHES = 16


def _add_point(found: Points, count: int, point: int) -> int:
    for index in range(count):
        if found[index] == point:
            return count
    if count == len(found):
        return count
    found[count] = point
    return count + 1


@outlined
def list_liberties(layout: Layout, state: State, chain: int, found: Points, count: int) -> int:
    """Add the chain's liberties to the first `count` of `found`, until that is full."""
    stone = chain
    for _ in range(state[chain + STONES]):
        for neighbour in neighbours(layout, stone):
            if state[neighbour + COLOUR] == EMPTY:
                count = _add_point(found, count, neighbour)
        if count == len(found):
            break
        stone = state[stone + NEXT_STONE]
    return count


def liberties_after(layout: Layout, state: State, point: int, colour: int, found: Points) -> int:
    """Of a stone on this empty point. Only the captured stones that it touches count."""
    count = _add_point(found, 0, point)
    for neighbour in neighbours(layout, point):
        other, chain = state[neighbour + COLOUR], state[neighbour + CHAIN]
        if other == colour:
            count = list_liberties(layout, state, chain, found, count)
        elif other == EMPTY or (other == 1 - colour and only_liberty(state, chain) >= 0):
            count = _add_point(found, count, neighbour)
    return count - 1


def copy_board(layout: Layout, source: State, target: State) -> None:
    for index in range(layout.changes):
        target[index] = source[index]


@outlined
def try_stone(layout: Layout, state: State, point: int, colour: int) -> bool:
    """Play on this empty point, unless that is suicide. Ko is ignored."""
    breathes, captures = board.probe(layout, state, point, colour)
    if breathes or captures:
        board.play_stone(layout, state, point, colour)
    return breathes or captures


@outlined
def is_caught(layout: Layout, boards: Boards, stone: int, found: Points) -> bool:
    """Whether a chain in atari on `boards[0]` is lost in a ladder, though its owner moves first.

    It escapes with a third liberty, or wherever it can capture a neighbour.
    """
    colour, waiting = boards[0, stone + COLOUR], 1
    for _ in range(4 * layout.size**2):
        if waiting == 0:
            break
        waiting -= 1
        state = boards[waiting]
        if _can_capture(layout, state, state[stone + CHAIN]):
            continue
        list_liberties(layout, state, state[stone + CHAIN], found, 0)
        if not try_stone(layout, state, found[0], colour):
            return True
        count = list_liberties(layout, state, state[stone + CHAIN], found, 0)
        if count == 1:
            return True
        if count == 2 and waiting + 1 < len(boards):
            copy_board(layout, state, boards[waiting + 1])
            for index in range(2):
                waiting += try_stone(layout, boards[waiting], found[index], 1 - colour)
    return False


def _can_capture(layout: Layout, state: State, chain: int) -> bool:
    stone = chain
    for _ in range(state[chain + STONES]):
        for neighbour in neighbours(layout, stone):
            is_enemy = state[neighbour + COLOUR] == 1 - state[chain + COLOUR]
            if is_enemy and only_liberty(state, state[neighbour + CHAIN]) >= 0:
                return True
        stone = state[stone + NEXT_STONE]
    return False
