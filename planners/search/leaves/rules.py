"""The game's side of a walk: its state, and the parts that play the tree's moves on it.

These are compiled once for each game, whatever the search. For a Python game they run as Python.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ....envs import CHANCE, NOBODY, Game
from ....envs.compiling import by_reference, is_compiled, whole
from ....envs.compiling.parts import NO_PART, Part, Pinned, PythonPart, part
from ....envs.core import abilities
from ....envs.core.game import Scratch, State
from ...buffers import Column, States, clear, copy_state, new_states
from ..walk import AFTER, LOGGED, LONGEST_LOG, MOST_SAMPLED_OUTCOMES, PLAYED, PLAYER, Walk

# The slots for states.
START, CURRENT, STAGE, BEST = range(4)


class Options(NamedTuple):
    rates_moves: bool = False
    determinises: bool = False  # whether chance always takes its likeliest outcome
    hides_others: bool = False  # whether the simulation is the planner's own game alone
    logs: bool = False


@by_reference
class Play(NamedTuple):
    states: States
    scratch: Scratch
    rewards: Column  # the walk's, like the next five
    edges: Column
    counts: Column
    onward: Column
    log: Column
    tree_action: Column
    spare: Column  # one table of rewards
    discount: float
    rates_moves: bool
    determinises: bool
    hides_others: bool
    logs: bool
    policy: Column  # one number: the handle of a part that chooses the rollouts' moves


def width_of(game: Game) -> int:
    """The most edges that a node has."""
    outcomes = MOST_SAMPLED_OUTCOMES if game.samples_chance else 0
    return max(game.traits.actions, game.traits.outcomes, outcomes)


class Rules:
    def __init__(self, game: Game, walk: Walk, options: Options) -> None:
        self.game, self.walk, self.options = game, walk, options
        self.is_compiled = is_compiled(game)
        # In Python a memoryview indexes three times as fast as an array, and gives plain numbers.
        view: Any = np.asarray if self.is_compiled else memoryview
        self.record = Play(
            states=new_states(game, game.initial_state() if self.is_compiled else None, 4),
            scratch=Scratch(walk.rng, walk.actions, walk.odds),
            rewards=walk.rewards,
            edges=view(walk.edges),
            counts=view(walk.counts),
            onward=view(walk.onward),
            log=view(walk.log),
            tree_action=view(walk.tree.action),
            spare=np.zeros(walk.rewards.shape[1:]),
            discount=walk.valuation.discount,
            policy=view(np.array([NO_PART], np.int64)),
            **options._asdict(),
        )
        self.states = self.record.states
        self._pinned = Pinned(self.record) if self.is_compiled else None

    def part(self, function: Callable[..., Any], record: Any = None) -> Part:
        """`function(game, play, ...)`, or with another record in the place of `play`."""
        if self._pinned is None:
            fixed = functools.partial(function, self.game, record or self.record)
            return PythonPart(fixed, function.__code__.co_argcount - 2)
        shared = self._pinned if record is None else Pinned(record)
        return part(function, self.game, shared, subject=self.game.name)


def play_path(game: Game, play: Play, depth: int) -> int:
    """Play the walk's steps that are still to be played, up to `depth`. Returns who is next."""
    counts = play.counts
    if counts[PLAYED] < 0:
        copy_state(game, play.states, START, CURRENT)
        clear(game, play.rewards[AFTER])
        counts[PLAYED] = counts[LOGGED] = 0
    state = play.states[CURRENT]
    for step in range(counts[PLAYED] + 1, depth + 1):
        action, rewards = whole(play.tree_action[play.edges[step]]), play.rewards[step]
        clear(game, rewards)
        game.step(state, action, rewards)
        if play.logs:
            log_move(play, action, NOBODY)
    counts[PLAYED] = depth
    return who_moves(game, play, state)


def who_moves(game: Game, play: Play, state: State) -> int:
    is_alone = game.hides_choices and play.hides_others
    if is_alone and not game.is_playing(state, play.counts[PLAYER]):
        return NOBODY
    return whole(game.to_move(state))


def log_move(play: Play, action: int, mover: int) -> None:
    count = play.counts[LOGGED]
    if count < LONGEST_LOG:
        play.log[count, 0], play.log[count, 1] = action, mover
    play.counts[LOGGED] = count + 1


def list_moves(game: Game, play: Play, mover: int) -> int:
    """Write the moves and their ratings, or chance's outcomes and their odds. Returns the count."""
    state, scratch = play.states[CURRENT], play.scratch
    if game.has_chance and mover == CHANCE:
        if not play.determinises:
            return whole(game.chance_outcomes(state, scratch.actions, scratch.probabilities))
        scratch.actions[0] = likeliest_outcome(game, scratch, state)
        scratch.probabilities[0] = 1.0
        return 1
    count = whole(game.legal_actions(state, scratch.actions))
    scratch.probabilities[:count] = 1.0
    if play.rates_moves:
        abilities.rate_actions(game, state, scratch.actions[:count], scratch.probabilities[:count])
    return count


def likeliest_outcome(game: Game, scratch: Scratch, state: State) -> int:
    best = 0
    for index in range(game.chance_outcomes(state, scratch.actions, scratch.probabilities)):
        if scratch.probabilities[index] > scratch.probabilities[best]:
            best = index
    return whole(scratch.actions[best])


def draw_chance(game: Game, play: Play, step: int) -> int:
    """Play the walk's next step by a draw of chance. Returns the outcome's label."""
    clear(game, play.rewards[step])
    label = whole(game.resolve_chance(play.states[CURRENT], play.scratch, play.rewards[step]))
    if play.logs:
        log_move(play, label, NOBODY)
    play.counts[PLAYED] = step
    return label


def copy_slot(game: Game, play: Play, source: int, target: int) -> int:
    """Returns who moves in that state."""
    copy_state(game, play.states, source, target)
    return who_moves(game, play, play.states[target])
