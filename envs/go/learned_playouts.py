"""A fast rollout policy that can be learned: a softmax over sums of a few weights a move.

A move has three cues: its 3x3 neighbourhood with each touching chain's liberties, its distance from
the last move, and what it captures, saves or risks. Saved weights depend on their numbering.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.errors import UsageError
from ..core.game import Actions, Scratch, State
from ..core.randomness import index_at, random_unit
from . import board, playouts
from .board import ACTION, CHAIN, COLOUR, EDGE, EMPTY, EMPTY_COUNT, FIELDS, MOVER, STONES, Layout
from .rules import GoRules

# A side is the mover's chain with 1, 2 or more liberties (0-2), the other's (3-5), or one of these.
_OPEN_SIDE, _EDGE_SIDE = 6, 7
_SIDE_BITS, _CORNER_BITS = 3, 2
_PATTERN_BITS = 4 * (_SIDE_BITS + _CORNER_BITS)
_DISTANCES, _ADJACENT = 12, 3  # of rows + columns + the greater of the two; 0 is no last move
_SIZES = 4  # none, one, two or more stones
_TACTICS = 2 * _SIZES**3
CUES = 3


def _cues(
    game: GoRules, state: State, point: int, answers: Actions, count: int
) -> tuple[int, int, int]:
    """The pattern, distance and tactic. The first `count` of `answers` reply to an atari."""
    layout, mover, action = game.layout, state[MOVER], state[point + ACTION]
    pattern, captured, saved, open_sides = _pattern(layout, state, point, mover)
    risked = board.self_atari_size(layout, state, point, mover) if open_sides < 2 else 0
    tactic = 0
    for index in range(count):
        tactic |= answers[index] == action
    for stones in (captured, saved, risked):
        tactic = tactic * _SIZES + min(stones, _SIZES - 1)
    distance = 0
    if state[board.LAST_POINT] != board.NO_POINT:
        last = state[state[board.LAST_POINT] + ACTION]
        rows = abs(game.coordinates[action, 0] - game.coordinates[last, 0])
        columns = abs(game.coordinates[action, 1] - game.coordinates[last, 1])
        distance = min(rows + columns + max(rows, columns), _DISTANCES - 1)
    return pattern, distance, tactic


def _pattern(layout: Layout, state: State, point: int, mover: int) -> tuple[int, int, int, int]:
    """Clockwise from above: a side, then the corner after it. With it come the stones that a move
    here takes, those in atari that it joins, and the number of empty sides."""
    pattern = captured = saved = open_sides = 0
    code = board.liberty_code(state, point)
    steps = (-layout.row, FIELDS, layout.row, -FIELDS)
    for turn in range(4):
        colour, chain = state[point + steps[turn] + COLOUR], state[point + steps[turn] + CHAIN]
        touches = 0
        for step in steps:
            touches += state[point + step + CHAIN] == chain
        others = state[chain + board.LIBERTIES] - touches * code
        side = 3 * (colour != mover) + (others != 0) + (not board.is_one_point(others))
        side = side if colour < EMPTY else _OPEN_SIDE + (colour == EDGE)
        saved += (side == 0) * state[chain + STONES]
        captured += (side == 3) * state[chain + STONES]
        open_sides += side == _OPEN_SIDE
        corner = state[point + steps[turn] + steps[(turn + 1) % 4] + COLOUR]
        corner ^= mover * (corner < EMPTY)
        pattern = (pattern << _SIDE_BITS | side) << _CORNER_BITS | corner
    return pattern, captured, saved, open_sides


def list_cues(game: GoRules, state: State, answers: Actions, cues: Any, mask: Any) -> None:
    """By action, for the moves that a rollout would consider; those get a 1 in zeroed `mask`."""
    count = playouts.list_atari_answers(game, state, answers)
    for slot in range(state[EMPTY_COUNT]):
        point = state[game.layout.empties + slot]
        if playouts.is_sensible(game, state, point, playouts.LARGEST_SACRIFICE):
            action = state[point + ACTION]
            mask[action] = 1
            cues[action, 0], cues[action, 1], cues[action, 2] = _cues(
                game, state, point, answers, count
            )


class _Numbering(NamedTuple):
    patterns: NDArray[np.int64]
    """Those that a board can show."""
    places: NDArray[np.int32]
    """By pattern, its place in `patterns`."""
    terms: NDArray[np.int64]
    """(is adjacent, place, term): which weights it adds up."""
    weights: int


@functools.cache
def _numbering() -> _Numbering:
    """A pattern has a weight of its own, and shares one for its colours and one for its sides,
    which rare patterns rest on. Next to the last move, it has two more of those."""
    patterns = np.arange(1 << _PATTERN_BITS, dtype=np.int32)
    pairs = np.stack([patterns >> shift for shift in (15, 10, 5, 0)]).astype(np.uint8)
    sides, corners = pairs >> _CORNER_BITS & 7, pairs & 3
    at_edge = sides == _EDGE_SIDE
    is_real = ((corners == EDGE) == (at_edge | np.roll(at_edge, -1, axis=0))).all(axis=0)
    sides, corners = sides[:, is_real].astype(np.int32), corners[:, is_real].astype(np.int32)
    colours = np.where(sides < _OPEN_SIDE, sides // 3, sides)
    whole, coloured, sided = (
        _classes(*view) for view in ((sides, corners), (colours, corners), (sides, 0 * corners))
    )
    count, terms = _DISTANCES + _TACTICS + 1, []
    for classes in (whole, coloured, sided, coloured, sided):
        terms.append(count + classes)
        count += int(classes.max()) + 1
    nothing = np.full_like(whole, _DISTANCES + _TACTICS)
    both = np.array([[*terms[:3], nothing, nothing], terms]).transpose(0, 2, 1)
    return _Numbering(np.flatnonzero(is_real), np.cumsum(is_real, dtype=np.int32) - 1, both, count)


def _classes(sides: NDArray[Any], corners: NDArray[Any]) -> NDArray[np.int64]:
    """Numbers from 0, the same for patterns that are turned or mirrored forms of one another."""
    shifts = np.array([[15], [10], [5], [0]], np.int32)
    forms = []
    for pairs in (sides << 2 | corners, sides[[0, 3, 2, 1]] << 2 | corners[::-1]):
        forms += [(np.roll(pairs, turn, axis=0) << shifts).sum(axis=0) for turn in range(4)]
    return np.unique(np.min(forms, axis=0), return_inverse=True)[1]


def weight_count() -> int:
    return _numbering().weights


def weight_indexes(cues: NDArray[Any]) -> NDArray[np.int64]:
    """For each move's cues, in the last axis, the weights whose sum is its logit."""
    numbering, (pattern, distance, tactic) = _numbering(), np.moveaxis(cues, -1, 0)
    is_adjacent = (distance > 0) & (distance <= _ADJACENT)
    shared = numbering.terms[is_adjacent.astype(np.intp), numbering.places[pattern]]
    return np.concatenate([shared, np.stack([distance, _DISTANCES + tactic], axis=-1)], axis=-1)


class Odds(NamedTuple):
    """Weights, turned into the factors that a rollout multiplies."""

    patterns: NDArray[np.float32]
    """By whether the move is adjacent to the last one, and by its pattern."""
    others: NDArray[np.float32]
    """By distance, and then by tactic."""


def odds_from(weights: NDArray[Any]) -> Odds:
    numbering = _numbering()
    if np.shape(weights) != (numbering.weights,) or not np.isfinite(weights).all():
        raise UsageError(f"a rollout policy is {numbering.weights} finite weights")
    odds = np.zeros((2, 1 << _PATTERN_BITS), np.float32)
    odds[:, numbering.patterns] = np.exp(weights[numbering.terms].sum(axis=-1).clip(-30, 30))
    return Odds(odds, np.exp(weights[: _DISTANCES + _TACTICS].clip(-30, 30), dtype=np.float32))


def choose(game: GoRules, learned: Odds, state: State, scratch: Scratch) -> int:
    odds, empties, total = scratch.probabilities, state[EMPTY_COUNT], 0.0
    count = playouts.list_atari_answers(game, state, scratch.actions)
    for slot in range(empties):
        point = state[game.layout.empties + slot]
        pattern, distance, tactic = _cues(game, state, point, scratch.actions, count)
        odds[slot] = learned.patterns[int(0 < distance <= _ADJACENT), pattern]
        odds[slot] *= learned.others[distance] * learned.others[_DISTANCES + tactic]
        total += odds[slot]
    # Few moves are senseless, so it is cheaper to test just the ones drawn.
    while total > 0:
        slot = index_at(odds, empties, total * random_unit(scratch.rng))
        point = state[game.layout.empties + slot]
        if playouts.is_sensible(game, state, point, playouts.LARGEST_SACRIFICE):
            return int(state[point + ACTION])
        odds[slot] = total = 0.0
        for other in range(empties):
            total += odds[other]
    return game.pass_action
