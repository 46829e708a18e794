"""Who owns what on a Go board. Every stone on the board counts as alive."""

from ..core.game import State
from .board import (
    BLACK,
    COLOUR,
    EMPTY,
    EMPTY_COUNT,
    LIBERTIES,
    NEXT_STONE,
    NO_POINT,
    WHITE,
    Layout,
    neighbours,
)

# An empty point has no use for these fields, so the flood fill borrows them.
REACH = LIBERTIES  # the colours that the point's region touches, as a bit set
_NEXT_IN_REGION = NEXT_STONE

ONLY_BLACK, ONLY_WHITE = 1 << BLACK, 1 << WHITE
EITHER = ONLY_BLACK | ONLY_WHITE
_UNVISITED = -1


def territory_lead(layout: Layout, state: State) -> int:
    """Black's empty points less White's. Leaves each empty point's `REACH` filled in."""
    for slot in range(state[EMPTY_COUNT]):
        state[state[layout.empties + slot] + REACH] = _UNVISITED
    lead = 0
    for slot in range(state[EMPTY_COUNT]):
        point = state[layout.empties + slot]
        if state[point + REACH] == _UNVISITED:
            _flood(layout, state, point)
        lead += int(state[point + REACH] == ONLY_BLACK) - int(state[point + REACH] == ONLY_WHITE)
    return lead


def _flood(layout: Layout, state: State, start: int) -> None:
    state[start + REACH], state[start + _NEXT_IN_REGION] = 0, NO_POINT
    reach = 0
    point = last = start
    while point != NO_POINT:
        for neighbour in neighbours(layout, point):
            colour = state[neighbour + COLOUR]
            reach |= 1 << colour
            if (colour == EMPTY) & (state[neighbour + REACH] == _UNVISITED):
                state[neighbour + REACH], state[neighbour + _NEXT_IN_REGION] = 0, NO_POINT
                state[last + _NEXT_IN_REGION] = neighbour
                last = neighbour
        point = state[point + _NEXT_IN_REGION]
    point = start
    while point != NO_POINT:
        state[point + REACH] = reach & EITHER
        point = state[point + _NEXT_IN_REGION]


def bordering_lead(layout: Layout, state: State) -> int:
    """The empty points that only Black touches, less those that only White touches."""
    lead = 0
    for slot in range(state[EMPTY_COUNT]):
        touches = 0
        for neighbour in neighbours(layout, state[layout.empties + slot]):
            touches |= 1 << state[neighbour + COLOUR]
        lead += int(touches & EITHER == ONLY_BLACK) - int(touches & EITHER == ONLY_WHITE)
    return lead
