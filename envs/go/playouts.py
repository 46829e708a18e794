"""Quick, plausible moves for rollouts."""

from ..compiling import outlined
from ..core.game import Actions, Rewards, Scratch, State
from ..core.randomness import random_below
from .board import (
    ACTION,
    CHAIN,
    COLOUR,
    EDGE,
    EMPTY,
    EMPTY_COUNT,
    FIELDS,
    LAST_POINT,
    MOVER,
    NEXT_STONE,
    NO_POINT,
    PRISONERS,
    STONES,
    Layout,
    neighbours,
    only_liberty,
    self_atari_size,
)
from .patterns import is_urgent_shape
from .rules import GoRules

# A rollout may give away a chain this small, as it must to kill inside an eye space.
LARGEST_SACRIFICE = 3
# Percentages of the time that a rollout answers an atari, and a shape. Always would make every
# rollout from a position go wrong in the same way.
_ANSWERS_ATARI, _ANSWERS_SHAPE = 90, 90


def choose(game: GoRules, state: State, scratch: Scratch) -> int:
    """An answer to the last move if one is urgent, else any sensible move, else a pass."""
    count = 0
    if state[LAST_POINT] != NO_POINT:
        if random_below(scratch.rng, 100) < _ANSWERS_ATARI:
            count = list_atari_answers(game, state, scratch.actions)
        if count == 0 and random_below(scratch.rng, 100) < _ANSWERS_SHAPE:
            count = _list_shape_answers(game, state, scratch.actions)
    if count:
        return int(scratch.actions[random_below(scratch.rng, count)])
    empties = state[EMPTY_COUNT]
    for tries in range(2 * empties):
        # Random draws are fairer than a scan, which is needed only to be sure of a pass.
        slot = random_below(scratch.rng, empties) if tries < empties else tries - empties
        point = state[game.layout.empties + slot]
        if is_sensible(game, state, point, LARGEST_SACRIFICE):
            return int(state[point + ACTION])
    return game.pass_action


@outlined
def is_sensible(game: GoRules, state: State, point: int, sacrifice: int) -> bool:
    """Legal, no eye of the mover's, and leaving no more than `sacrifice` stones in atari."""
    layout, mover = game.layout, state[MOVER]
    if is_eye(layout, state, point, mover) or not game.allows(state, point):
        return False
    return self_atari_size(layout, state, point, mover) <= sacrifice


def is_eye(layout: Layout, state: State, point: int, colour: int) -> bool:
    """Whether `colour` surrounds the point, and the diagonals don't make the eye false."""
    for neighbour in neighbours(layout, point):
        if state[neighbour + COLOUR] != colour and state[neighbour + COLOUR] != EDGE:
            return False
    enemies = at_edge = 0
    for beside in (point - layout.row, point + layout.row):
        for diagonal in (beside - FIELDS, beside + FIELDS):
            enemies += state[diagonal + COLOUR] == 1 - colour
            at_edge |= state[diagonal + COLOUR] == EDGE
    return enemies + at_edge < 2


def list_atari_answers(game: GoRules, state: State, answers: Actions) -> int:
    """Take the last stone's chain; or save a chain that it threatens, by running or capturing."""
    layout, mover, last = game.layout, state[MOVER], state[LAST_POINT]
    if last == NO_POINT:
        return 0
    count = _offer_last_liberty(game, state, state[last + CHAIN], answers, 0)
    for neighbour in neighbours(layout, last):
        chain = state[neighbour + CHAIN]
        if state[chain + COLOUR] != mover or only_liberty(state, chain) < 0:
            continue
        count = _offer_last_liberty(game, state, chain, answers, count)
        stone = chain
        for _ in range(state[chain + STONES]):
            for beside in neighbours(layout, stone):
                if state[beside + COLOUR] == 1 - mover:
                    count = _offer_last_liberty(game, state, state[beside + CHAIN], answers, count)
            stone = state[stone + NEXT_STONE]
    return count


def _offer_last_liberty(
    game: GoRules, state: State, chain: int, answers: Actions, count: int
) -> int:
    action = only_liberty(state, chain)
    if action < 0 or count == len(answers) or not is_sensible(game, state, game.points[action], 0):
        return count
    answers[count] = action
    return count + 1


def _list_shape_answers(game: GoRules, state: State, answers: Actions) -> int:
    layout, count = game.layout, 0
    for row in (-layout.row, 0, layout.row):
        for column in (-FIELDS, 0, FIELDS):
            point = state[LAST_POINT] + row + column
            is_urgent = state[point + COLOUR] == EMPTY and is_urgent_shape(layout, state, point)
            if is_urgent and is_sensible(game, state, point, 0):
                answers[count] = state[point + ACTION]
                count += 1
    return count


def step(game: GoRules, state: State, action: int, rewards: Rewards) -> None:
    """A rollout fills its own territory, where players would pass. Under territory scoring each of
    its stones gets that point back, or the side with more territory would lose by it."""
    state[PRISONERS + state[MOVER]] += (action != game.pass_action) & (not game.counts_stones)
    game.step(state, action, rewards)
