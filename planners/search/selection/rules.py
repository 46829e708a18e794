"""The built-in selection rules. They are plain functions of a node and a move, as users' are."""

import math
from typing import NamedTuple

from ....envs import UsageError
from ....envs.core.game import MUST_TRY
from ....envs.core.randomness import Rng, random_unit
from ..user_rules import Rule


class Node(NamedTuple):
    """What a selection rule is shown of a position. Values are the mover's, from -1 to 1."""

    visits: int
    """At least 1."""
    mean: float
    """Of its moves, by their visits; with a network, by their priors and with its guess."""
    moves: int
    """How many are legal."""
    depth: int
    """Steps below the root."""
    exploration: float
    rave: float
    bias: float
    """The agent's settings of those names."""
    rng: Rng
    """The planner's generator, for `random_unit` and `random_below`."""


class Move(NamedTuple):
    """And of one of its moves."""

    visits: int
    mean: float
    """Of an untried move, the node's."""
    variance: float
    prior: float
    """A probability: a network's or a policy's, or in proportion to the game's ratings."""
    rating: float
    """The game's own, where 1 is an average move."""
    proven: bool
    """Whether `mean` is exact, so that further visits can't change it."""
    action: int
    rave_visits: float
    rave_mean: float
    """Of the simulations in which the mover made this move, here or later on."""


def ucb1(node: Node, move: Move) -> float:
    """Auer, Cesa-Bianchi and Fischer, "Finite-time analysis of the multiarmed bandit problem"."""
    if move.proven:
        return move.mean
    reach = node.exploration * math.sqrt(math.log(node.visits))  # the same for all moves
    return move.mean + reach * math.sqrt(1 / move.visits)


def ucb1_tuned(node: Node, move: Move) -> float:
    """From the same paper: a move whose returns vary little is explored less."""
    if move.proven:
        return move.mean
    log = math.log(node.visits) / move.visits
    variance = min(1.0, move.variance + math.sqrt(2 * log))
    return move.mean + node.exploration * math.sqrt(log * variance)


def thompson(node: Node, move: Move) -> float:
    """A draw from a Gaussian belief in the move's mean. The prior adds one return of variance 1."""
    if move.proven:
        return move.mean
    variance = (move.variance * move.visits + 1) / (move.visits + 1)
    radius = math.sqrt(-2 * math.log(1 - random_unit(node.rng)))
    normal = radius * math.cos(math.tau * random_unit(node.rng))
    return move.mean + node.exploration * normal * math.sqrt(variance / move.visits)


_PUCT_BASE = 19652
# An untried move is taken to be this much worse than its position, on values from 0 to 1.
_DOUBT = 0.1


def puct(node: Node, move: Move) -> float:
    """AlphaZero's, whose constants are for values from 0 to 1."""
    value = (move.mean + 1) / 2 - _DOUBT * (move.visits == 0)
    if move.proven:
        return value
    weight = node.exploration + math.log((node.visits + _PUCT_BASE + 1) / _PUCT_BASE)
    return value + weight * math.sqrt(node.visits) * move.prior / (1 + move.visits)


# The game's rating of a move counts as this many visits.
_PRIOR_VISITS = 15.0


def rave(node: Node, move: Move) -> float:
    """RAVE's mean is quick but biased, so it fades as the move's own visits grow.

    Gelly and Silver, "Monte-Carlo tree search and rapid action value estimation in computer Go".
    """
    if move.visits == 0 and move.rating >= MUST_TRY:
        return math.inf
    if move.proven:
        return move.mean
    visits, later = move.visits + _PRIOR_VISITS, move.rave_visits
    guess = (move.rating - 1) / (move.rating + 1)
    mean = (move.visits * move.mean + _PRIOR_VISITS * guess) / visits
    trust = later / (later + visits + later * visits / node.rave)
    score = mean + trust * (move.rave_mean - mean)
    if node.bias:  # RAVE soon drowns the rating, and this term fades only with the move's visits
        score += node.bias * guess * _PRIOR_VISITS / visits
    if node.exploration:
        score += node.exploration * math.sqrt(math.log(node.visits) / visits)
    return score


RULES = {each.__name__: each for each in (ucb1, ucb1_tuned, puct, thompson)}
RATE_UNTRIED_MOVES = (puct, rave)


def tries_all_for(rule: Rule, try_all: bool | None) -> bool:
    if try_all is None:
        return rule.function not in RATE_UNTRIED_MOVES
    if not try_all and rule.function in set(RULES.values()).difference(RATE_UNTRIED_MOVES):
        raise UsageError(f"{rule.function.__name__} can't score an untried move; leave try_all out")
    return try_all
