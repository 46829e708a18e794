"""Which 3x3 neighbourhoods make an urgent move: hanes, cuts and blocks on the edge.

The shapes are those of MoGo (Gelly, Wang, Munos and Teytaud, 2006), taken for either colour.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from ..core.game import State
from .board import BLACK, COLOUR, EDGE, EMPTY, FIELDS, WHITE, Layout

# The move is in the middle. x is anything but X, o anything but O, and # is off the board.
_SHAPES = (
    ("XOX", "...", "???"),
    ("XO.", "...", "?.?"),
    ("XO?", "X..", "x.?"),
    ("XO?", "O.o", "?o?"),
    ("XO?", "O.X", "???"),
    ("?X?", "O.O", "ooo"),
    ("X.?", "O.?", "###"),
    ("?X?", "x.O", "###"),
    ("?XO", "x.x", "###"),
    ("?OX", "X.O", "###"),
)
_MIDDLE = 4


def _tabulate() -> NDArray[np.bool_]:
    """Indexed by the eight neighbours' colours, row by row, two bits each."""
    table = np.zeros((4,) * 8, np.bool_)
    for shape, (one, other) in itertools.product(_SHAPES, ((BLACK, WHITE), (WHITE, BLACK))):
        allowed = {"X": [one], "O": [other], ".": [EMPTY], "#": [EDGE], "?": [0, 1, 2, 3]}
        allowed |= {"x": [other, EMPTY, EDGE], "o": [one, EMPTY, EDGE]}
        grid = np.array([list(row) for row in shape])
        for side, turns in itertools.product((grid, grid.T), range(4)):
            cells = np.delete(np.rot90(side, turns), _MIDDLE)
            table[np.ix_(*(allowed[cell] for cell in cells))] = True
    return table.ravel()


_IS_URGENT = _tabulate()


def is_urgent_shape(layout: Layout, state: State, point: int) -> bool:
    index = 0
    for row in (-layout.row, 0, layout.row):
        for column in (-FIELDS, 0, FIELDS):
            if row or column:
                index = index << 2 | state[point + row + column + COLOUR]
    return bool(_IS_URGENT[index])
