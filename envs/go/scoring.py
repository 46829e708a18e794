"""Who owns what on a Go board. Every stone on the board counts as alive."""

from ..core.game import State
from .board import (
    BLACK,
    COLOUR,
    EMPTY,
    EMPTY_COUNT,
    LIBERTIES,
    NO_POINT,
    WHITE,
    Layout,
    neighbours,
)

# An empty point has no use for this field, so the flood fill borrows it.
REACH = LIBERTIES  # the colours that the point's region touches, as a bit set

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
    """Until the region is whole, each point's `REACH` links to the next one found."""
    state[start + REACH] = NO_POINT
    reach = 0
    point = last = start
    while point != NO_POINT:
        for neighbour in neighbours(layout, point):
            colour = state[neighbour + COLOUR]
            reach |= 1 << colour
            if (colour == EMPTY) & (state[neighbour + REACH] == _UNVISITED):
                state[neighbour + REACH] = NO_POINT
                state[last + REACH] = neighbour
                last = neighbour
        point = state[point + REACH]
    while start != NO_POINT:
        following = state[start + REACH]
        state[start + REACH] = reach & EITHER
        start = following


def bordering_lead(layout: Layout, state: State) -> int:
    """The empty points that only Black touches, less those that only White touches."""
    lead = 0
    for slot in range(state[EMPTY_COUNT]):
        touches = 0
        for neighbour in neighbours(layout, state[layout.empties + slot]):
            touches |= 1 << state[neighbour + COLOUR]
        lead += int(touches & EITHER == ONLY_BLACK) - int(touches & EITHER == ONLY_WHITE)
    return lead
