"""A rollout in stages, each going on from the best of several tries."""

import math
from typing import NamedTuple

import numpy as np

from ....envs import CHANCE
from ....envs.compiling import by_reference
from ....envs.compiling.parts import NO_PART, Part, Pinned, call, part
from ...buffers import Column
from ..walk import AFTER, LOGGED, LONGEST_LOG, PLAYER, SEED, Walk
from .rules import BEST, CURRENT, STAGE, Rules, copy_slot

# The tables of rewards.
_TOTAL, _TRIAL, _BEST = range(3)


@by_reference
class Stages(NamedTuple):
    roll: int  # these three are parts
    guess: int
    copy: int
    tries: int
    moves: int  # of a stage
    judges_alone: bool  # whether the planner picks the best try, whoever is to move
    tables: Column
    best_log: Column


def in_stages(
    walk: Pinned, rules: Rules, roll: Part, guess: Part | None, tries: int, moves: int
) -> Part:
    """A part to call in the place of `roll`."""
    copy = rules.part(copy_slot)
    stages = Stages(
        roll=roll.handle,
        guess=NO_PART if guess is None else guess.handle,
        copy=copy.handle,
        tries=tries,
        moves=moves,
        judges_alone=rules.game.hides_choices,
        tables=np.zeros((3, rules.walk.rewards[AFTER].size)),
        best_log=np.empty_like(rules.walk.log),
    )
    return part(_roll_in_stages, stages, walk, roll, guess, copy)


def _roll_in_stages(stages: Stages, walk: Walk, moves: int, row: int) -> None:
    if moves <= 0:
        call(stages.roll, moves, row)
        return
    tables, scale, is_first = stages.tables, 1.0, True
    _move_returns(walk, tables[_TOTAL])
    while moves > 0 and scale > 0:
        length = min(moves, stages.moves)
        onward, seed = _play_best_try(stages, walk, length)
        for index in range(tables.shape[1]):
            tables[_TOTAL, index] += scale * tables[_BEST, index]
        if is_first:
            walk.counts[SEED], is_first = seed, False
        scale, moves = scale * onward, moves - length
    objectives = walk.rewards.shape[2]
    for index in range(tables.shape[1]):
        walk.rewards[AFTER, index // objectives, index % objectives] = tables[_TOTAL, index]
    walk.onward[0] = scale


def _play_best_try(stages: Stages, walk: Walk, moves: int) -> tuple[float, int]:
    """The best for the player who starts it. Returns its onward discount and its seed."""
    counts, tables, weights = walk.counts, stages.tables, walk.valuation.weights
    judge = call(stages.copy, CURRENT, STAGE)
    judge = counts[PLAYER] if judge == CHANCE or stages.judges_alone else judge
    start = end = counts[LOGGED]
    best_value, best_onward, best_seed = -math.inf, 0.0, 0
    for attempt in range(stages.tries):
        if attempt > 0:
            call(stages.copy, STAGE, CURRENT)
        seed, counts[LOGGED] = walk.rng[0], start
        call(stages.roll, moves, AFTER)
        _move_returns(walk, tables[_TRIAL])
        if stages.guess and walk.onward[0] > 0:
            call(stages.guess)
        value = 0.0
        for objective in range(len(weights)):
            earned = tables[_TRIAL, judge * len(weights) + objective]
            value += weights[objective] * (earned + walk.rewards[AFTER, judge, objective])
        walk.rewards[AFTER] = 0.0
        if attempt == 0 or value > best_value:
            best_value, best_onward, best_seed, end = value, walk.onward[0], seed, counts[LOGGED]
            call(stages.copy, CURRENT, BEST)
            _copy_log(walk.log, stages.best_log, start, end)
            for index in range(tables.shape[1]):
                tables[_BEST, index] = tables[_TRIAL, index]
    call(stages.copy, BEST, CURRENT)
    _copy_log(stages.best_log, walk.log, start, end)
    counts[LOGGED] = end
    return best_onward, best_seed


def _move_returns(walk: Walk, table: Column) -> None:
    """Out of the walk's row `AFTER`, which is left empty."""
    rewards, objectives = walk.rewards, walk.rewards.shape[2]
    for player in range(rewards.shape[1]):
        for objective in range(objectives):
            table[player * objectives + objective] = rewards[AFTER, player, objective]
            rewards[AFTER, player, objective] = 0.0


def _copy_log(source: Column, target: Column, start: int, end: int) -> None:
    for index in range(start, min(end, LONGEST_LOG)):
        target[index, 0], target[index, 1] = source[index, 0], source[index, 1]
