"""How promising each move looks before any search, as odds in which 1 is an average move."""

import functools
import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiling import by_reference
from ..core.game import State
from . import board
from .board import CHAIN, COLOUR, EMPTY, LAST_POINT, MOVER, NO_POINT, STONES, Layout
from .patterns import is_urgent_shape
from .playouts import is_eye

LARGE_BOARD = 11
"""From this size on, rollouts are too noisy to find an opening, so the odds spell one out."""

# A row for each distance to the nearest stone, from 1; the last row is for all beyond.
# A column for each of the first four lines, and one for the centre.
_SMALL_BOARD_ODDS = ((1, 1, 1, 1, 1), (0.15, 0.4, 1, 1, 1))
_LARGE_BOARD_ODDS = (
    (1, 1, 1, 1, 1),
    (0.1, 0.4, 1, 1, 1),
    (0.05, 0.15, 2, 1, 0.5),
    (0.05, 0.05, 1.5, 1, 0.3),
    (0.05, 0.05, 1.5, 1.5, 0.1),
)
# On a large board, a further factor for the 3-3, 3-4 and 4-4 points, by the same distance.
_CORNER_ODDS = (1, 1, 1.5, 0.5, 20)
# By the distance to the last move, from 0; the last is for all beyond.
_NEARNESS_ODDS = (2, 2, 2, 1.4, 1)


@by_reference
class Places(NamedTuple):
    """What a move's place is worth, for one board size."""

    nearby: NDArray[np.int64]
    """By action, the points around it, nearest first. Those off the board are an edge point."""
    odds: NDArray[np.float64]
    """By action, and by how many of `nearby` come before the first stone."""
    nearness: NDArray[np.float64]
    """By the last move's action and this one's. The last row is for no last move."""


@functools.cache
def places_of(size: int) -> Places:
    is_large = size >= LARGE_BOARD
    by_room = np.array(_LARGE_BOARD_ODDS if is_large else _SMALL_BOARD_ODDS, np.float64)
    cells = np.array(list(np.ndindex(size, size)))
    outer, inner = np.sort(np.minimum(cells, size - 1 - cells), axis=1).T  # lines, from 0
    odds = by_room.T[np.minimum(outer, 4) if size >= 7 else np.full(len(cells), 4)]
    if is_large:
        odds[(outer >= 2) & (inner <= 3)] *= _CORNER_ODDS

    reach = len(by_room) - 1
    square = itertools.product(range(-reach, reach + 1), repeat=2)
    around = sorted((abs(down) + abs(across), down, across) for down, across in square)
    steps = np.array([each for each in around if 0 < each[0] <= reach])
    rows, columns = np.clip(cells[:, np.newaxis] + steps[:, 1:], -1, size).transpose(2, 0, 1)
    nearby = board.point_at(board.new_layout(size, 1), rows, columns)
    odds = odds[:, [*steps[:, 0] - 1, reach]]

    distances = abs(cells[:, np.newaxis] - cells).sum(axis=2)
    nearness = np.vstack([np.take(_NEARNESS_ODDS, distances, mode="clip"), np.ones(len(cells))])
    return Places(np.ascontiguousarray(nearby), np.ascontiguousarray(odds), nearness)


def odds_of(layout: Layout, places: Places, state: State, point: int) -> float:
    """Of a legal move on this point."""
    mover, action = state[MOVER], state[point + board.ACTION]
    if is_eye(layout, state, point, mover):
        return 0.05
    odds = 2.0 if is_urgent_shape(layout, state, point) else 1.0
    if board.self_atari_size(layout, state, point, mover):
        return 0.3 * odds
    nearby, empties = places.nearby[action], 0
    while empties < len(nearby) and state[nearby[empties] + COLOUR] >= EMPTY:
        empties += 1
    for side in range(4):
        chain = state[nearby[side] + CHAIN]
        if state[chain + COLOUR] < EMPTY and board.only_liberty(state, chain) >= 0:
            odds = max(odds, 3.0 if state[chain + STONES] == 1 else 6.0)  # captures, or escapes
    has_last = state[LAST_POINT] != NO_POINT
    last = state[state[LAST_POINT] + board.ACTION] if has_last else len(places.nearby)
    return float(odds * places.odds[action, empties] * places.nearness[last, action])
