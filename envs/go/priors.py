"""How promising each move looks before any search."""

from ..core.game import MUST_TRY, Actions, Probabilities, State
from .board import (
    ACTION,
    CHAIN,
    COLOUR,
    EMPTY,
    LAST_POINT,
    MOVER,
    NO_POINT,
    PASSES,
    STONES,
    neighbours,
    only_liberty,
    self_atari_size,
)
from .patterns import is_urgent_shape
from .playouts import is_eye
from .rules import GoRules


def rate(game: GoRules, state: State, actions: Actions, ratings: Probabilities) -> None:
    # A second pass ends the game, so one visit gives its exact worth.
    passing = MUST_TRY if state[PASSES] else 0.2
    for index in range(len(actions)):
        action = actions[index]
        ratings[index] *= passing if action == game.pass_action else _rating(game, state, action)


def _rating(game: GoRules, state: State, action: int) -> float:
    """The odds that the move is a good one."""
    layout, mover, point = game.layout, state[MOVER], game.points[action]
    if is_eye(layout, state, point, mover):
        return 0.05
    odds = 2.0 if is_urgent_shape(layout, state, point) else 1.0
    if self_atari_size(layout, state, point, mover):
        return 0.3 * odds
    touches = False
    for neighbour in neighbours(layout, point):
        chain = state[neighbour + CHAIN]
        if state[chain + COLOUR] < EMPTY:
            touches = True
            if only_liberty(state, chain) >= 0:  # a capture, or an escape
                odds = max(odds, 3.0 if state[chain + STONES] == 1 else 6.0)
    size = layout.size
    row, column = action // size, action % size
    line = min(row, column, size - 1 - row, size - 1 - column)
    if not touches and size >= 7 and line < 2:
        odds *= 0.15 if line == 0 else 0.4
    if state[LAST_POINT] != NO_POINT:
        last = state[state[LAST_POINT] + ACTION]
        distance = abs(row - last // size) + abs(column - last % size)
        odds *= 2.0 if distance <= 2 else 1.4 if distance == 3 else 1.0
    return odds
