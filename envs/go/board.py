"""The Go board inside a flat array: chains, liberties and captures, kept up move by move.

A *point* is the index in the state at which that intersection's fields begin, so
`state[point + COLOUR]` is its colour. A frame of `EDGE` points surrounds the board.
"""

from typing import NamedTuple

import numpy as np

from ..core.game import State
from ..core.randomness import mix

BLACK, WHITE, EMPTY, EDGE = range(4)
NO_POINT = 0

# The header.
MOVER, MOVES, PASSES, LAST_POINT, KO_POINT, HASH, EMPTY_COUNT, CHANGE_COUNT = range(8)
STONE_LEAD = 8  # black stones on the board, less white ones
PRISONERS = 9  # one entry per colour: the stones that it has taken
HEADER = PRISONERS + 2

# A point's fields. CHAIN is the chain's first stone, which holds its LIBERTIES and STONES. Points
# without a stone are their own CHAIN, so that neighbours can be updated without a branch.
COLOUR, ACTION, CHAIN, NEXT_STONE, LIBERTIES, STONES = range(6)
FIELDS = 6
EMPTY_SLOT = STONES  # an empty point's place in the list of empty points
WAS_TAKEN = NEXT_STONE  # of an empty point: 0 unless a stone has stood there

# LIBERTIES counts a liberty once per stone that touches it, and packs with that count the sum of
# the liberties' actions and of their squares. They are all one point when their variance is zero.
_SUM_SHIFT, _SQUARES_SHIFT = 11, 31
_COUNT_MASK = (1 << _SUM_SHIFT) - 1
_SUM_MASK = (1 << _SQUARES_SHIFT - _SUM_SHIFT) - 1

# An entry of the change log: the move's number, the action, and the colour that came or went.
_CHANGE_MOVE_SHIFT = 11
HISTORY = 8


class Layout(NamedTuple):
    """Where the parts of the state lie, for one board size and move limit."""

    size: int
    row: int  # from a point to the one below it
    empties: int  # the list of empty points
    changes: int  # a ring of the latest stones placed and removed, for the observation's history
    change_mask: int
    seen_bits: int  # a one-hash Bloom filter of earlier positions, for superko
    seen_mask: int
    positions: int  # the earlier positions themselves, one a move
    length: int


def new_layout(size: int, max_moves: int) -> Layout:
    row = (size + 1) * FIELDS  # one column of edge serves both sides
    empties = HEADER + (size + 2) * row + FIELDS
    changes = empties + size * size
    ring = _power_of_two(size * size + 2 * HISTORY)
    words = _power_of_two(max_moves // 2 + 1)
    seen_bits = changes + ring
    positions = seen_bits + words
    length = positions + max_moves + 1
    return Layout(size, row, empties, changes, ring - 1, seen_bits, words - 1, positions, length)


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def point_at(layout: Layout, row: int, column: int) -> int:
    return HEADER + (row + 1) * layout.row + (column + 1) * FIELDS


def empty_board(layout: Layout) -> State:
    state = np.zeros(layout.length, np.int64)
    frame = np.arange(HEADER, layout.empties, FIELDS)
    state[frame + COLOUR] = EDGE
    state[frame + CHAIN] = frame
    actions = np.arange(layout.size**2)
    points = point_at(layout, *np.divmod(actions, layout.size))  # type: ignore[arg-type]
    state[points + COLOUR] = EMPTY
    state[points + ACTION] = state[points + EMPTY_SLOT] = actions
    state[layout.empties + actions] = points
    state[EMPTY_COUNT] = len(actions)
    return state


def neighbours(layout: Layout, point: int) -> tuple[int, int, int, int]:
    return point - layout.row, point - FIELDS, point + FIELDS, point + layout.row


def stone_hash(point: int, colour: int) -> int:
    return mix(point + colour)


def liberty_code(state: State, point: int) -> int:
    action: int = state[point + ACTION]
    return 1 | action << _SUM_SHIFT | action * action << _SQUARES_SHIFT


def is_last_liberty(state: State, chain: int, code: int) -> bool:
    """Whether the chain's only liberty is the point with this `liberty_code`."""
    liberties = state[chain + LIBERTIES]
    # One point touches at most four stones; the cap keeps the product from overflowing.
    return bool(liberties == min(liberties & _COUNT_MASK, 4) * code)


def only_liberty(state: State, chain: int) -> int:
    """The action at the last liberty of a chain in atari, or -1 for any other chain."""
    return _only_action(state[chain + LIBERTIES])


def is_one_point(liberties: int) -> bool:
    """Whether packed liberties are all the same point, or there are none."""
    count, total = liberties & _COUNT_MASK, liberties >> _SUM_SHIFT & _SUM_MASK
    return count * (liberties >> _SQUARES_SHIFT) == total * total


def _only_action(liberties: int) -> int:
    count, total = liberties & _COUNT_MASK, liberties >> _SUM_SHIFT & _SUM_MASK
    return total // count if is_one_point(liberties) else -1


def self_atari_size(layout: Layout, state: State, point: int, colour: int) -> int:
    """The stones that a legal move here would leave in atari: 0 if none, or if it captures."""
    code = liberty_code(state, point)
    liberties, stones = 0, 1
    first = second = third = NO_POINT  # one chain can touch the point from several sides
    for neighbour in neighbours(layout, point):
        other, chain = state[neighbour + COLOUR], state[neighbour + CHAIN]
        if other == EMPTY:
            liberties += liberty_code(state, neighbour)
        elif other == colour:
            liberties -= code
            if (chain != first) & (chain != second) & (chain != third):
                liberties += state[chain + LIBERTIES]
                stones += state[chain + STONES]
        elif other != EDGE and is_last_liberty(state, chain, code):
            return 0
        first, second, third = chain, first, second
    return stones if liberties and _only_action(liberties) >= 0 else 0


def is_plainly_legal(layout: Layout, state: State, point: int) -> bool:
    """Whether an empty point has an empty neighbour, and has never held a stone."""
    up, left, right, down = neighbours(layout, point)
    has_room = (state[up + COLOUR] == EMPTY) | (state[left + COLOUR] == EMPTY)
    has_room |= (state[right + COLOUR] == EMPTY) | (state[down + COLOUR] == EMPTY)
    return bool(has_room & (state[point + WAS_TAKEN] == 0))


def probe(layout: Layout, state: State, point: int, colour: int) -> tuple[bool, bool]:
    """Whether a stone on this empty point would have a liberty as things stand, and capture."""
    code = liberty_code(state, point)
    breathes = captures = False
    for neighbour in neighbours(layout, point):
        other = state[neighbour + COLOUR]
        smothered = is_last_liberty(state, state[neighbour + CHAIN], code)
        breathes |= (other == EMPTY) | ((other == colour) & (not smothered))
        captures |= (other == 1 - colour) & smothered
    return breathes, captures


def captured_hash(layout: Layout, state: State, point: int, colour: int) -> int:
    """The hash of the stones that a stone of `colour` on this empty point would take."""
    code = liberty_code(state, point)
    taken = 0
    first = second = third = NO_POINT  # one chain can touch the point from several sides
    for neighbour in neighbours(layout, point):
        chain = state[neighbour + CHAIN]
        is_new = (chain != first) & (chain != second) & (chain != third)
        if is_new and state[chain + COLOUR] == 1 - colour and is_last_liberty(state, chain, code):
            stone = chain
            for _ in range(state[chain + STONES]):
                taken ^= stone_hash(stone, 1 - colour)
                stone = state[stone + NEXT_STONE]
        first, second, third = chain, first, second
    return taken


def play_stone(layout: Layout, state: State, point: int, colour: int) -> None:
    """Put a stone on an empty point, remove what it captures, and note any simple ko."""
    code = liberty_code(state, point)
    liberties = others = victims = 0  # the last two are bit sets of the four sides
    around, head = neighbours(layout, point), point
    # Most stones join one chain or none, and take nothing. That much is done without a branch.
    for side in range(4):
        other, chain = state[around[side] + COLOUR], state[around[side] + CHAIN]
        state[chain + LIBERTIES] -= code
        liberties += (other == EMPTY) * liberty_code(state, around[side])
        head += ((other == colour) & (head == point)) * (chain - head)
        others |= ((other == colour) & (chain != head)) << side
        victims |= ((other == 1 - colour) & (state[chain + LIBERTIES] == 0)) << side
    _fill(layout, state, point, colour, head)
    state[head + LIBERTIES] += liberties
    may_be_ko = (head == point) & (liberties == 0)
    while others:
        _join(state, state[point + CHAIN], state[around[_lowest(others)] + CHAIN])
        others &= others - 1
    state[KO_POINT] = NO_POINT
    taken = 0
    while victims:
        victim = around[_lowest(victims)]
        taken += remove_chain(layout, state, state[victim + CHAIN])
        state[KO_POINT] = victim if may_be_ko and taken == 1 else NO_POINT
        victims &= victims - 1
    state[PRISONERS + colour] += taken


def _lowest(sides: int) -> int:
    bit = sides & -sides
    return (bit >> 1) - (bit >> 3)


def _fill(layout: Layout, state: State, point: int, colour: int, chain: int) -> None:
    """Add a stone to `chain`, which is the point itself for a new one."""
    state[EMPTY_COUNT] -= 1
    slot, moved = state[point + EMPTY_SLOT], state[layout.empties + state[EMPTY_COUNT]]
    state[layout.empties + slot] = moved
    state[moved + EMPTY_SLOT] = slot
    state[point + COLOUR] = colour
    state[point + CHAIN] = chain
    state[point + STONES] = state[point + LIBERTIES] = 0
    state[point + NEXT_STONE] = point
    state[point + NEXT_STONE] = state[chain + NEXT_STONE]
    state[chain + NEXT_STONE] = point
    state[chain + STONES] += 1
    state[STONE_LEAD] += 1 - 2 * colour
    _note_change(layout, state, point, colour)


def _join(state: State, kept: int, joined: int) -> None:
    if kept == joined:
        return
    if state[kept + STONES] <= state[joined + STONES]:
        kept, joined = joined, kept
    state[kept + LIBERTIES] += state[joined + LIBERTIES]
    state[kept + STONES] += state[joined + STONES]
    stone = joined
    for _ in range(state[joined + STONES]):
        state[stone + CHAIN] = kept
        stone = state[stone + NEXT_STONE]
    # Swapping one link of each ring makes the two rings one.
    after_kept = state[kept + NEXT_STONE]
    state[kept + NEXT_STONE] = state[joined + NEXT_STONE]
    state[joined + NEXT_STONE] = after_kept


def remove_chain(layout: Layout, state: State, chain: int) -> int:
    """Take a chain off the board, and return its size; 0 if it has gone already."""
    colour = state[chain + COLOUR]
    if colour == EMPTY:
        return 0
    count: int = state[chain + STONES]
    state[STONE_LEAD] -= (1 - 2 * colour) * count
    stone = chain
    for _ in range(count):
        state[stone + COLOUR] = EMPTY
        state[stone + CHAIN] = stone
        state[stone + EMPTY_SLOT] = state[EMPTY_COUNT]
        state[layout.empties + state[EMPTY_COUNT]] = stone
        state[EMPTY_COUNT] += 1
        _note_change(layout, state, stone, colour)
        code = liberty_code(state, stone)
        for neighbour in neighbours(layout, stone):
            state[state[neighbour + CHAIN] + LIBERTIES] += code
        stone = state[stone + NEXT_STONE]
    return count


def _note_change(layout: Layout, state: State, point: int, colour: int) -> None:
    state[HASH] ^= stone_hash(point, colour)
    entry = state[MOVES] << _CHANGE_MOVE_SHIFT | state[point + ACTION] << 1 | colour
    state[layout.changes + (state[CHANGE_COUNT] & layout.change_mask)] = entry
    state[CHANGE_COUNT] += 1


def read_change(layout: Layout, state: State, count: int) -> tuple[int, int, int]:
    """The move, action and colour of a recent change."""
    entry = state[layout.changes + (count & layout.change_mask)]
    return entry >> _CHANGE_MOVE_SHIFT, (entry & (1 << _CHANGE_MOVE_SHIFT) - 1) >> 1, entry & 1


def remember_position(layout: Layout, state: State, position: int) -> None:
    state[layout.positions + state[MOVES]] = position
    state[layout.seen_bits + (position >> 5 & layout.seen_mask)] |= 1 << (position & 31)


def has_seen(layout: Layout, state: State, position: int) -> bool:
    if not state[layout.seen_bits + (position >> 5 & layout.seen_mask)] >> (position & 31) & 1:
        return False
    for move in range(state[MOVES], -1, -1):  # noqa: SIM110 (Numba has no generators here)
        if state[layout.positions + move] == position:
            return True
    return False
