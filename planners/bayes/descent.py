"""Which edge a simulation follows. A proven one has nothing left to tell, so it never does."""

import math

from ...envs.core.randomness import Rng
from ..tree.selection import select_by_ucb, select_untried
from ..tree.storage import NONE, ROOT, Tree, edges_of
from .beliefs import STEP, Beliefs, Model
from .gaussians import draw
from .scores import score_at
from .values import given_parent, side_of, untried_gain


def select(tree: Tree, beliefs: Beliefs, model: Model, rng: Rng, step: int) -> int:
    node = beliefs.nodes[step]
    if model.samples and tree.visits[node] > 0:
        return _select_by_sampling(tree, beliefs, model, rng, step)
    # Results spread this far, so `exploration` means what it does on returns in [-1, 1].
    spread = 1.0 if model.sees_sign else beliefs.tallies[STEP] * math.sqrt(beliefs.length[ROOT])
    return select_by_ucb(tree, node, model.exploration * spread, math.inf, rng, True)


def _select_by_sampling(tree: Tree, beliefs: Beliefs, model: Model, rng: Rng, step: int) -> int:
    """The best move in one joint draw of the children's values."""
    node = beliefs.nodes[step]
    side = side_of(tree, model, node)
    mean, variance = score_at(beliefs, step)
    score = draw(rng, mean, variance * beliefs.tallies[STEP] * beliefs.tallies[STEP])
    best, best_value, untried = NONE, -math.inf, 0
    for edge in edges_of(tree, node):
        if tree.child[edge] == NONE:
            untried += 1
        elif not tree.proven[edge]:
            offset, slope, variance = given_parent(beliefs, int(tree.child[edge]))
            value = side * draw(rng, offset + slope * score, variance)
            if value > best_value or best == NONE:
                best, best_value = edge, value
    if untried:
        mean, variance = untried_gain(tree, beliefs, node, untried)
        if draw(rng, side * score + mean, variance) > best_value or best == NONE:
            return select_untried(tree, node, rng)
    return best
