"""The move that a searched tree recommends, and whole searches of many games in one call."""

import math
from typing import NamedTuple

from ...envs import Game
from ...envs.compiling import by_reference, whole
from ...envs.compiling.parts import call
from ..buffers import Column, States
from .tree.storage import NONE, ROOT, add_node, clear_tree, edges_of, visits_of
from .walk import PLAYER, SALT, Walk

NOT_A_NUMBER = -2


@by_reference
class Choice(NamedTuple):
    by_value: bool
    # By action, like the policy, in which the moves that are proven worse have no share:
    values: Column
    visits: Column
    policy: Column
    is_exact: Column  # one flag


def choose(choice: Choice, walk: Walk) -> int:
    """Fill in `choice`, and return the chosen edge."""
    tree, valuation = walk.tree, walk.valuation
    choice.values[:], choice.visits[:], choice.policy[:] = math.nan, 0, 0.0
    best_proven, all_proven = -math.inf, True
    for edge in edges_of(tree, ROOT):
        all_proven &= tree.proven[edge] != 0
        if visits_of(tree, edge):
            value = 0.0
            for objective, weight in enumerate(valuation.weights):
                value += weight * tree.returns[tree.child[edge], tree.mover[ROOT], objective]
            if math.isnan(value):
                return NOT_A_NUMBER
            choice.values[tree.action[edge]] = value
            choice.visits[tree.action[edge]] = visits_of(tree, edge)
            best_proven = max(best_proven, value) if tree.proven[edge] else best_proven
    is_exact = choice.is_exact[0] = all_proven or best_proven >= valuation.sure_win
    chosen = _best_candidate(choice, walk, best_proven, is_exact, not is_exact)
    return _best_candidate(choice, walk, best_proven, is_exact, False) if chosen == NONE else chosen


def _best_candidate(
    choice: Choice, walk: Walk, best_proven: float, is_exact: bool, shuns_losses: bool
) -> int:
    """A move is out once it is proven lost, or worse in the mean than one that is proven."""
    tree, chosen, best, total = walk.tree, NONE, (-math.inf, 0.0, 0.0), 0.0
    for edge in edges_of(tree, ROOT):
        action, is_proven = tree.action[edge], tree.proven[edge] != 0
        value, visits = choice.values[action], float(choice.visits[action])
        is_lost = is_proven and value <= walk.valuation.sure_loss
        if value >= best_proven and (is_proven or not is_exact) and not (is_lost and shuns_losses):
            merit = (
                (value, tree.prior[edge] + 0.0, visits) if choice.by_value else (visits, value, 0.0)
            )
            if chosen == NONE or merit >= best:
                chosen, best = edge, merit
            choice.policy[action], total = visits, total + visits
    for edge in edges_of(tree, ROOT):
        choice.policy[tree.action[edge]] /= max(total, 1.0)
    return chosen


@by_reference
class Starts(NamedTuple):
    states: States  # one row a game
    slot: Column  # the simulator's, for its root


def load_start(game: Game, starts: Starts, row: int) -> None:
    for index in range(len(starts.slot)):
        starts.slot[index] = starts.states[row, index]


@by_reference
class Many(NamedTuple):
    load_start: int  # these three are parts
    simulate: int
    choose: int
    simulations: int
    players: Column  # by game, like the next two
    seeds: Column  # (game, 2): the salt and the generator's seed
    actions: Column


def search_many(many: Many, walk: Walk, count: int) -> None:
    """A new tree for each game. Its action is `NOT_A_NUMBER` if a value was."""
    tree = walk.tree
    for row in range(count):
        call(many.load_start, row)
        clear_tree(tree)
        add_node(tree, many.players[row])
        walk.counts[PLAYER] = many.players[row]
        walk.counts[SALT] = tree.seed[ROOT] = many.seeds[row, 0]
        walk.rng[0] = walk.rng[1] = many.seeds[row, 1]
        call(many.simulate, many.simulations)
        edge = call(many.choose)
        many.actions[row] = edge if edge == NOT_A_NUMBER else whole(tree.action[edge])
