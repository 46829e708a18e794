"""What the parts of a search share while one simulation is under way."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...envs import CHANCE, Game
from ...envs.compiling import by_reference
from ...envs.core.randomness import Rng
from ..buffers import Column
from .tree.storage import Tree

DEEPEST = 1000
"""Steps below the root past which the tree doesn't grow."""
LONGEST_LOG = 2**16
MOST_SAMPLED_OUTCOMES = 64

# The entries of `Walk.counts`.
PLAYER = 0  # who is planning
SALT = 1  # randomises the order of chance's outcomes
DEPTH = 2  # the leaf's step
MOVES = 3  # players' moves on the way to it
PLAYED = 4  # steps that the rules have played; -1 before the state is set to the root's
LOGGED = 5  # moves in the log, a rollout's included
SEED = 6  # from which the leaf's rollout can be played again
IS_WAITING = 7  # for an evaluator's answer
HOLDS_LOCK = 8
IS_FINISHED = 9  # whether more simulations would be no use
_COUNTS = 32  # with padding, which keeps two threads off one cache line

AFTER = 0
"""The row of `Walk.rewards` that has what was gained after the last step."""


class Shape(NamedTuple):
    """Of a table of rewards. Parts that loop over one are compiled for its shape."""

    player_count: int
    objective_count: int


@by_reference
class Valuation(NamedTuple):
    weights: Column
    discount: float = 1.0
    loss: float = -math.inf  # the least weighted return that there can be
    win: float = math.inf  # and the greatest
    sure_loss: float = -math.inf  # the same, or infinite where discounting could pass them
    sure_win: float = math.inf
    by_turns: bool = False  # whether several steps, one for each player, make up one turn


def valuation_of(
    game: Game, weights: NDArray[np.float64], discount: float = 1.0, by_turns: bool = False
) -> Valuation:
    bounds = game.traits.return_bounds(weights)
    sure = bounds if discount == 1 else (-math.inf, math.inf)
    return Valuation(weights, discount, *bounds, *sure, by_turns)


def goes_on_with_turn(valuation: Valuation, chooser: int, mover: int) -> bool:
    """Whether `mover` chooses at the same time as `chooser`, whose step came before."""
    return valuation.by_turns and 0 <= chooser < mover


def discount_at(valuation: Valuation, chooser: int, mover: int) -> float:
    """On what follows a step. Discounting counts turns: chance takes no time."""
    is_instant = mover == CHANCE or goes_on_with_turn(valuation, chooser, mover)
    return 1.0 if is_instant else valuation.discount


@by_reference
class Walk(NamedTuple):
    tree: Tree
    valuation: Valuation
    horizon: int  # players' moves from the root at which a simulation ends
    rng: Rng
    counts: Column
    # By step. Step 0 is the root, and has no edge or reward:
    nodes: Column
    edges: Column
    rewards: Column  # (step, player, objective)
    gains: Column  # once backed up: the weighted return for the player who chose the step
    # Written by the game's parts:
    actions: Column  # a node's moves or outcomes
    odds: Column  # their ratings or probabilities
    onward: Column  # one number: the discount on what follows the rollout, 0 if the game has ended
    log: Column  # (move, 2): the action, and in a rollout its mover; kept only where it is read


def new_walk(
    tree: Tree, valuation: Valuation, shape: Shape, width: int, horizon: int, deepest: int = DEEPEST
) -> Walk:
    return Walk(
        tree=tree,
        valuation=valuation,
        horizon=horizon,
        rng=np.zeros(_COUNTS, np.int64),
        counts=np.zeros(_COUNTS, np.int64),
        nodes=np.zeros(deepest + 1, np.int64),
        edges=np.zeros(deepest + 1, np.int64),
        rewards=np.zeros((deepest + 1, *shape)),
        gains=np.zeros(deepest + 1),
        actions=np.zeros(width, np.int32),
        odds=np.zeros(width),
        onward=np.zeros(_COUNTS),
        log=np.empty((LONGEST_LOG, 2), np.int32),
    )


def logged_moves(walk: Walk) -> Column:
    return walk.log[: min(walk.counts[LOGGED], LONGEST_LOG)]
