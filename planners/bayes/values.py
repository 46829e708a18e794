"""Values under best play, and proofs.

Siblings' values rise and fall together with their parent's score. So a value is kept as a line in
its node's score, which also lets it follow news from elsewhere in the tree without being visited.
"""

import math

from ...envs import NOBODY
from ...envs.compiling import outlined
from ..search.tree.storage import NONE, ROOT, Tree, edges_of
from .beliefs import LONGEST, SHORTEST, STEP, Beliefs, Model
from .gains import gain
from .gaussians import Line, greater
from .scores import score_at


def side_of(tree: Tree, node: int) -> float:
    """1 at a max node, where the planner moves, and -1 at a min node."""
    return 1.0 if tree.mover[node] == tree.mover[ROOT] else -1.0


def leaf_gain(beliefs: Beliefs, length: float, branching: int) -> tuple[float, float]:
    """Delta's mean and variance in the game's units, for the player to move."""
    tallies = beliefs.tallies
    lengths_vary = tallies[SHORTEST] < tallies[LONGEST]
    # One forced move doesn't make all the later ones forced.
    mean, variance = gain(beliefs.gains, lengths_vary, int(max(length, 0) + 0.5), max(branching, 2))
    return tallies[STEP] * mean, tallies[STEP] * tallies[STEP] * variance


def untried_gain(tree: Tree, beliefs: Beliefs, node: int, count: int) -> tuple[float, float]:
    """What the node's mover gains over its score by the best of `count` untried moves."""
    reply, variance = leaf_gain(beliefs, beliefs.length[node] - 1, int(tree.edge_count[node]))
    variance += beliefs.tallies[STEP] * beliefs.tallies[STEP]
    best_mean, best_variance = gain(beliefs.gains, False, 1, count)
    return math.sqrt(variance) * best_mean - reply, variance * best_variance


def given_parent(beliefs: Beliefs, child: int) -> Line:
    """The child's value, given its parent's score."""
    kept = 1 / (1 + beliefs.precision[child])
    slope, size = beliefs.slope[child], beliefs.tallies[STEP]
    return (
        beliefs.offset[child] + slope * kept * beliefs.shift[child],
        slope * kept,
        beliefs.variance[child] + slope * slope * kept * size * size,
    )


@outlined
def revalue(tree: Tree, beliefs: Beliefs, model: Model, step: int) -> None:
    """Value the step's node anew."""
    node = beliefs.nodes[step]
    if is_known(beliefs, model, node):
        line = beliefs.result[node], 0.0, 0.0
    elif tree.mover[node] == NOBODY:
        line = 0.0, 1.0, 0.0
    elif tree.edge_count[node] == 0:
        branching = int(tree.edge_count[beliefs.nodes[max(step - 1, 0)]])
        mean, variance = leaf_gain(beliefs, beliefs.length[node], branching)
        line = side_of(tree, node) * mean, 1.0, variance
    else:
        line = _best_child(tree, beliefs, model, step)
    beliefs.offset[node], beliefs.slope[node], beliefs.variance[node] = line


def _best_child(tree: Tree, beliefs: Beliefs, model: Model, step: int) -> Line:
    node = beliefs.nodes[step]
    side = side_of(tree, node)
    score, score_variance = score_at(beliefs, step)
    score_variance *= beliefs.tallies[STEP] * beliefs.tallies[STEP]
    # Until the last line, values are the mover's and the score is measured from its mean.
    best, untried = (-math.inf, 0.0, 0.0), 0
    for edge in edges_of(tree, node):
        child = int(tree.child[edge])
        if child == NONE:
            untried += 1
        else:
            offset, slope, variance = given_parent(beliefs, child)
            best = greater(best, (side * (offset + slope * score), slope, variance), score_variance)
    if untried:
        mean, variance = untried_gain(tree, beliefs, node, untried)
        best = greater(best, (side * score + mean, 1.0, variance), score_variance)
    return side * best[0] - best[1] * score, best[1], best[2]


def is_known(beliefs: Beliefs, model: Model, node: int) -> bool:
    """Whether the node's value is its result. A proof of a win leaves open by how much."""
    return beliefs.proven[node] != 0 and (beliefs.result[node] == 0 or not model.pays_by_sign)


def is_won(beliefs: Beliefs, model: Model, node: int, side: float) -> bool:
    """Whether the node is proven to be as good for that side as any can be."""
    if not beliefs.proven[node]:
        return False
    result: float = beliefs.result[node]
    return result >= model.sure_win if side > 0 else result <= model.sure_loss


def try_to_prove(tree: Tree, beliefs: Beliefs, model: Model, node: int) -> None:
    side = side_of(tree, node)
    best, all_proven, has_win = -math.inf, True, False
    for edge in edges_of(tree, node):
        if tree.proven[edge]:
            child = int(tree.child[edge])
            best = max(best, side * beliefs.result[child])
            has_win |= is_won(beliefs, model, child, side)
        else:
            all_proven = False
    if all_proven or has_win:
        beliefs.proven[node], beliefs.result[node] = 1, side * best
