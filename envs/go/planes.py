"""AlphaGo Zero's 17 planes, rebuilt from the board and its log of recent changes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.game import State
from .board import BLACK, CHANGE_COUNT, COLOUR, EMPTY, HISTORY, MOVES, WHITE, Layout, read_change

PLANES = 2 * HISTORY + 1


def _tabulate() -> NDArray[np.int8]:
    """By observer, positions so far and colour: the planes of a point that never changed."""
    table = np.zeros((2, HISTORY + 1, EMPTY + 1, PLANES), np.int8)
    table[WHITE, :, :, -1] = 1
    for player, ages, colour in np.ndindex(2, HISTORY + 1, len((BLACK, WHITE))):
        table[player, ages, colour, colour ^ player : 2 * ages : 2] = 1
    return table


_UNCHANGED = _tabulate()


def fill(
    layout: Layout, points: NDArray[np.int64], state: State, player: int, observation: Any
) -> None:
    ages = min(HISTORY, state[MOVES] + 1)  # planes from before the game stay empty
    unchanged, cells = _UNCHANGED[player, ages], observation.flat
    for action in range(len(points)):
        planes = unchanged[state[points[action] + COLOUR]]
        for plane in range(PLANES):
            cells[action * PLANES + plane] = planes[plane]
    # Each recent change is undone in the planes that are older than it.
    for count in range(state[CHANGE_COUNT] - 1, -1, -1):
        move, action, colour = read_change(layout, state, count)
        if state[MOVES] - move >= ages:
            break
        for age in range(state[MOVES] - move, ages):
            cells[action * PLANES + 2 * age + (colour ^ player)] ^= 1
