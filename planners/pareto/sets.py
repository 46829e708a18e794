"""Selection and backup over sets of returns. A return here is a whole line's, from the root on.

Each node keeps the best return below it for each of a few directions, and a simulation follows one
direction all the way down. Without chance a direction is Chebyshev's, which reaches into a front's
hollows, and every return that nothing dominates goes into an archive. With chance it is a weighted
sum, since only those pass through an expectation.
"""

import math
from typing import NamedTuple

from ...envs import CHANCE
from ...envs.compiling import by_reference, whole
from ...envs.compiling.parts import call
from ..buffers import Column
from ..search.selection.arithmetic import log, sqrt
from ..search.selection.by_rule import select_untried
from ..search.tree.storage import NODES, NONE, ROOT, edges_of, has_room, visits_of
from ..search.walk import LOGGED, Walk

# A little of the sum breaks Chebyshev's ties in favour of a return that dominates.
_SUMS_SHARE = 0.01


@by_reference
class Archive(NamedTuple):
    count: Column  # one number
    returns: Column  # (point, objective)
    lines: Column  # (point, move)
    lengths: Column


@by_reference
class Sets(NamedTuple):
    directions: Column  # (direction, objective)
    is_linear: bool
    exploration: float
    best: Column  # (node, direction, objective)
    low: Column  # by objective: the range of the returns worth having, which scales them
    high: Column
    sample: Column  # the last simulation's return
    archive: Archive


@by_reference
class SetsBackup(NamedTuple):
    sets: Sets
    back_up: int  # the part that keeps the visits, the means and the proofs


def _worth(sets: Sets, direction: int, returns: Column) -> float:
    total, least = 0.0, math.inf
    for objective in range(len(returns)):
        spread, weight = (
            sets.high[objective] - sets.low[objective],
            sets.directions[direction, objective],
        )
        if spread > 0:
            shortfall = weight * (returns[objective] - sets.high[objective]) / spread
            total, least = total + shortfall, min(least, shortfall)
    return total if sets.is_linear or least == math.inf else least + _SUMS_SHARE * total


def select(sets: Sets, walk: Walk, node: int, depth: int) -> int:
    """UCB1 on the worth of each move's best return, scaled among the moves."""
    tree, direction = walk.tree, walk.tree.visits[ROOT] % len(sets.directions)
    low, high = math.inf, -math.inf
    for index, edge in enumerate(edges_of(tree, node)):
        if tree.tries[edge] == 0:
            if has_room(tree, 1, 0):
                return select_untried(tree, node, walk.rng)
        elif not tree.proven[edge]:
            walk.odds[index] = _worth(sets, direction, sets.best[tree.child[edge], direction])
            low, high = min(low, walk.odds[index]), max(high, walk.odds[index])
    reach = sets.exploration * (high - low if high > low else 1.0)
    best, best_score = NONE, -math.inf
    for index, edge in enumerate(edges_of(tree, node)):
        if tree.tries[edge] and not tree.proven[edge]:
            score = walk.odds[index] + reach * sqrt(log(tree.visits[node]) / tree.tries[edge])
            if score > best_score:
                best, best_score = edge, score
    return best


def back_up(own: SetsBackup, walk: Walk, depth: int, is_exact: int) -> int:
    tree, sets = walk.tree, own.sets
    for objective in range(len(sets.sample)):
        sets.sample[objective] = 0.0
        for step in range(depth + 1):
            sets.sample[objective] += walk.rewards[step, 0, objective]
    is_news = depth > 0 and not tree.proven[walk.edges[depth]]
    is_finished = call(own.back_up, depth, is_exact)
    if is_news:
        if sets.is_linear:
            _back_up_expectations(sets, walk, depth)
        else:
            _back_up_line(sets, walk, depth)
    return is_finished


def _back_up_line(sets: Sets, walk: Walk, depth: int) -> None:
    _archive(sets, walk)
    for direction in range(len(sets.directions)):
        worth = _worth(sets, direction, sets.sample)
        for step in range(depth, 0, -1):
            best = sets.best[walk.nodes[step], direction]
            if walk.tree.visits[walk.nodes[step]] > 1 and worth <= _worth(sets, direction, best):
                break
            _copy(sets.sample, best)


def _archive(sets: Sets, walk: Walk) -> None:
    archive, sample, kept = sets.archive, sets.sample, 0
    for point in range(archive.count[0]):
        if _is_as_good(archive.returns[point], sample):
            return
    for point in range(archive.count[0]):
        if not _is_as_good(sample, archive.returns[point]):
            _copy(archive.returns[point], archive.returns[kept])
            length = archive.lengths[kept] = archive.lengths[point]
            _copy(archive.lines[point, :length], archive.lines[kept])
            kept += 1
    if kept < len(archive.lengths):
        _copy(sample, archive.returns[kept])
        archive.lengths[kept] = min(walk.counts[LOGGED], archive.lines.shape[1])
        for move in range(archive.lengths[kept]):
            archive.lines[kept, move] = walk.log[move, 0]
        kept += 1
    archive.count[0], sets.low[:], sets.high[:] = kept, math.inf, -math.inf
    for point in range(kept):
        _widen(sets, archive.returns[point])


def _is_as_good(returns: Column, other: Column) -> bool:
    """Sums of the same rewards in another order count as equal."""
    for objective in range(len(returns)):
        if returns[objective] < other[objective] - 1e-9 * abs(other[objective]):
            return False
    return True


def _back_up_expectations(sets: Sets, walk: Walk, depth: int) -> None:
    _widen(sets, sets.sample)
    leaf = walk.nodes[depth]
    for direction in range(len(sets.directions)):
        if not _has_visited_child(walk, leaf):
            mean, share = sets.best[leaf, direction], 1 / walk.tree.visits[leaf]
            for objective in range(len(mean)):
                mean[objective] += share * (sets.sample[objective] - mean[objective])
        for step in range(depth - 1, 0, -1):
            _from_children(sets, walk, walk.nodes[step], direction)


def _has_visited_child(walk: Walk, node: int) -> bool:
    visits = 0
    for edge in edges_of(walk.tree, node):
        visits += visits_of(walk.tree, edge)
    return visits > 0


def _from_children(sets: Sets, walk: Walk, node: int, direction: int) -> int:
    """Set the node's best return. Gives the edge that it comes by, unless chance moves."""
    tree, best = walk.tree, sets.best[node, direction]
    chosen, best_worth, mass = NONE, -math.inf, 0.0
    for edge in edges_of(tree, node):
        if not visits_of(tree, edge):
            continue
        returns = sets.best[tree.child[edge], direction]
        if tree.mover[node] == CHANCE:
            # A sampled outcome has no probability, so its frequency stands in.
            share = tree.prior[edge] if tree.prior[edge] > 0 else tree.tries[edge]
            mass += share
            for objective in range(len(best)):
                best[objective] += share / mass * (returns[objective] - best[objective])
        elif chosen == NONE or _worth(sets, direction, returns) > best_worth:
            chosen, best_worth = edge, _worth(sets, direction, returns)
            _copy(returns, best)
    return chosen


def solve_first_direction(sets: Sets, walk: Walk) -> int:
    """Work the whole tree out anew for `directions[0]`. Returns the root's best action."""
    edge = NONE
    for node in range(walk.tree.counters[NODES] - 1, -1, -1):  # children come after their parents
        edge = _from_children(sets, walk, node, 0)
    return whole(walk.tree.action[edge])


def _widen(sets: Sets, returns: Column) -> None:
    for objective in range(len(returns)):
        sets.low[objective] = min(sets.low[objective], returns[objective])
        sets.high[objective] = max(sets.high[objective], returns[objective])


def _copy(source: Column, target: Column) -> None:
    for index in range(len(source)):
        target[index] = source[index]
