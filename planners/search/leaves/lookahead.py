"""A lone player's rollout that looks before it steps, by weights of its own.

In a long game, a whole rollout's return says little about any one of its moves. This one tries a
few short continuations, plays the start of the best, and looks again.
"""

import math
from typing import NamedTuple

import numpy as np

from ....envs.compiling import by_reference
from ....envs.compiling.parts import Part, Pinned, call, part
from ....envs.core.randomness import random_unit
from ...buffers import Column
from ..walk import AFTER, LOGGED, Walk
from .rules import CURRENT, STAGE, Rules, copy_slot


class Lookahead(NamedTuple):
    tries: int
    moves: int
    """Of a try."""
    kept: int
    """How many of the best try's moves are played."""

    @property
    def cost(self) -> int:
        """In plain rollouts."""
        return 1 + self.tries * self.moves // self.kept


@by_reference
class _Looking(NamedTuple):
    roll: int  # these three are parts
    guess: int
    copy: int
    tries: int
    moves: int
    kept: int
    weights: Column
    total: Column


def looking_ahead(walk: Pinned, rules: Rules, roll: Part, guess: Part, terms: Lookahead) -> Part:
    """A part to call in the place of `roll`. All that it does follows from the generator."""
    copy, tables = rules.part(copy_slot), np.zeros((2, rules.game.objective_count))
    own = _Looking(roll.handle, guess.handle, copy.handle, *terms, *tables)
    return part(_roll_looking_ahead, own, walk, roll, guess, copy)


def _roll_looking_ahead(own: _Looking, walk: Walk, moves: int, row: int) -> None:
    gains = walk.rewards[AFTER, 0]
    for objective in range(len(gains)):
        # Squared, they range widely enough for objectives of unlike sizes.
        own.weights[objective] = math.log(1 - random_unit(walk.rng)) ** 2
    walk.onward[0] = 1.0
    while moves > 0 and walk.onward[0] > 0:
        for objective in range(len(gains)):
            own.total[objective] = gains[objective]
        # The generator goes on along the best try, so the next look tries the rest of it again.
        walk.rng[0] = _seed_of_best_try(own, walk)
        for objective in range(len(gains)):
            gains[objective] = own.total[objective]
        call(own.roll, min(own.kept, moves), AFTER)
        moves -= own.kept


def _seed_of_best_try(own: _Looking, walk: Walk) -> int:
    gains, logged = walk.rewards[AFTER, 0], walk.counts[LOGGED]
    best_value, best_seed = -math.inf, walk.rng[0]
    call(own.copy, CURRENT, STAGE)
    for _ in range(own.tries):
        seed, gains[:] = walk.rng[0], 0.0
        call(own.roll, own.moves, AFTER)
        if walk.onward[0] > 0:
            call(own.guess)
        value = 0.0
        for objective in range(len(gains)):
            value += own.weights[objective] * gains[objective]
        if value > best_value:
            best_value, best_seed = value, seed
        call(own.copy, STAGE, CURRENT)
        walk.counts[LOGGED] = logged
    return int(best_seed)
