"""AlphaGo's kind of input planes: what a small network would be slow to work out for itself.

They follow from an observation alone, so a network that reads them needs nothing else of a game.
Shipped and saved weights depend on each plane's meaning: a change needs a new value of `features`.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.game import State
from ..core.referee import referee_of
from . import board, scoring, tactics
from .board import ACTION, CHAIN, COLOUR, EMPTY, NEXT_STONE, STONES
from .planes import PLANES as OBSERVED_PLANES
from .playouts import is_eye
from .rules import MAX_SIZE, MIN_SIZE, GoRules
from .tactics import LADDER_BRANCHES, MOST_LIBERTIES, Boards, Points

# The first plane of each group. Where there are two sides, the observer's comes first.
STONE = 0  # the observer's, the other's, or none
IS_WHITE = 3
LIBERTIES = 4  # 1, 2 or 3, for each side
RECENT = 10  # the last four moves
PASSED = 14
JUST_TAKEN = 15
LIBERTIES_AFTER = 16  # 1, 2, 3 or more after a move here, for each side
CAPTURES = 24
DOOMED = 25  # in atari, and running would not help
CATCHABLE = 26  # with two liberties, and lost in a ladder if the other side moves first
CATCHES = 27  # the move that starts that ladder, for each side
AREA = 29  # empty points that one side alone reaches
EYE = 31
PLANES = 32

_RECENT_MOVES = PASSED - RECENT
_OWN, _OTHER = board.BLACK, board.WHITE  # the board is rebuilt with the observer as Black


def expand(observations: NDArray[Any]) -> NDArray[np.float32]:
    """From Go's observations, shape (batch, size, size, 17), to (batch, size, size, `PLANES`)."""
    count, size = observations.shape[:2]
    game, empty = _blank(size)
    seen = np.require(observations, np.int8, ("C", "W")).reshape(count, size * size, -1)
    planes = np.zeros((count, size * size, PLANES), np.float32)
    boards = np.empty((1 + LADDER_BRANCHES, len(empty)), np.int64)
    found = np.empty(MOST_LIBERTIES + 1, np.int64)
    referee_of(game).call(_fill, seen, empty, boards, found, planes)
    return planes.reshape(count, size, size, PLANES)


def areas(observations: NDArray[Any]) -> NDArray[np.float32]:
    """(batch, point): 1 where the observer would score if the game ended here, -1 for the other."""
    planes = expand(observations).reshape(len(observations), -1, PLANES)
    owned = planes[..., STONE : STONE + 2] + planes[..., AREA : AREA + 2]
    return owned[..., _OWN] - owned[..., _OTHER]


class InputFeatures:
    """What a network's `features=go` stands for."""

    expand = staticmethod(expand)
    areas = staticmethod(areas)

    @staticmethod
    def shape_for(observed: tuple[int, ...]) -> tuple[int, ...] | None:
        """None for a shape that no observation of Go has."""
        size = observed[0]
        is_go = observed == (size, size, OBSERVED_PLANES) and MIN_SIZE <= size <= MAX_SIZE
        return (size, size, PLANES) if is_go else None


@functools.cache
def _blank(size: int) -> tuple[GoRules, State]:
    game = GoRules(board_size=size, max_moves=1)
    return game, game.initial_state()


def _fill(
    game: GoRules, seen: Any, empty: State, boards: Boards, found: Points, planes: Any
) -> None:
    layout, state = game.layout, boards[0]
    for row in range(len(seen)):
        tactics.copy_board(layout, empty, state)
        _read_stones(game, seen[row], state, planes[row])
        scoring.territory_lead(layout, state)
        for action in range(game.pass_action):
            point = game.points[action]
            if state[point + COLOUR] == EMPTY:
                _describe_move(game, state, point, found, planes[row, action])
            elif state[point + CHAIN] == point:
                _describe_chain(game, state, point, boards[1:], found, planes[row])


def _read_stones(game: GoRules, seen: Any, state: State, planes: Any) -> None:
    has_stones = has_moved = False
    for action in range(game.pass_action):
        history, cell = seen[action], planes[action]
        colour = _OWN if history[_OWN] else _OTHER if history[_OTHER] else EMPTY
        cell[STONE + colour], cell[IS_WHITE] = 1, history[-1]
        if colour != EMPTY:
            has_stones |= tactics.try_stone(game.layout, state, game.points[action], colour)
        for age in range(_RECENT_MOVES):
            plane = 2 * age + 1 - age % 2  # of the side that made that move
            cell[RECENT + age] = history[plane] > history[plane + 2]
        cell[JUST_TAKEN] = history[_OWN] < history[_OWN + 2]
        has_moved |= cell[RECENT] > 0
    planes[:, PASSED] = has_stones and not has_moved


def _describe_move(game: GoRules, state: State, point: int, found: Points, cell: Any) -> None:
    layout = game.layout
    for side in range(2):
        liberties = tactics.liberties_after(layout, state, point, side, found)
        if liberties:
            cell[LIBERTIES_AFTER + MOST_LIBERTIES * side + liberties - 1] = 1
        cell[AREA + side] = state[point + scoring.REACH] == 1 << side
    cell[CAPTURES] = board.probe(layout, state, point, _OWN)[1]
    cell[EYE] = is_eye(layout, state, point, _OWN)


def _describe_chain(
    game: GoRules, state: State, chain: int, boards: Boards, found: Points, planes: Any
) -> None:
    layout, side = game.layout, state[chain + COLOUR]
    liberties = tactics.list_liberties(layout, state, chain, found, 0)
    if not 0 < liberties < MOST_LIBERTIES:
        return
    _mark(state, chain, planes, LIBERTIES + (MOST_LIBERTIES - 1) * side + liberties - 1)
    if liberties == 1:
        tactics.copy_board(layout, state, boards[0])
        if tactics.is_caught(layout, boards, chain, found):
            _mark(state, chain, planes, DOOMED)
    elif liberties == 2:
        for atari in (found[0], found[1]):
            tactics.copy_board(layout, state, boards[0])
            is_played = tactics.try_stone(layout, boards[0], atari, 1 - side)
            if is_played and tactics.is_caught(layout, boards, chain, found):
                _mark(state, chain, planes, CATCHABLE)
                planes[state[atari + ACTION], CATCHES + 1 - side] = 1


def _mark(state: State, chain: int, planes: Any, plane: int) -> None:
    stone = chain
    for _ in range(state[chain + STONES]):
        planes[state[stone + ACTION], plane] = 1
        stone = state[stone + NEXT_STONE]
