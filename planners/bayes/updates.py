"""Carries a rollout's result from its leaf to the root."""

import math

from ...envs.compiling import outlined
from ..search.tree.storage import NONE, ROOT, Tree
from .beliefs import ERRORS, LONGEST, SHORTEST, SQUARED_ERRORS, STEP, Beliefs, Model
from .scores import enter, observe_afresh, pass_up
from .values import revalue, side_of, try_to_prove

LAST_REFIT = 256
"""The whole tree is gone over after 2, 4, 8... rollouts, up to this many."""


def count_rollout(
    tree: Tree, beliefs: Beliefs, first: int, depth: int, result: float, length: float
) -> None:
    """Add a rollout to the plain statistics of the path's steps from `first` to `depth`."""
    beliefs.tallies[SHORTEST] = min(beliefs.tallies[SHORTEST], depth + length)
    beliefs.tallies[LONGEST] = max(beliefs.tallies[LONGEST], depth + length)
    for step in range(first, depth + 1):
        node, edge = beliefs.nodes[step], beliefs.edges[step]
        tree.visits[node] += 1
        beliefs.length[node] += (depth - step + length - beliefs.length[node]) / tree.visits[node]
        if step > 0:
            gain = side_of(tree, beliefs.nodes[step - 1]) * result
            tree.value[edge] += (gain - tree.value[edge]) / tree.visits[node]


@outlined
def leave(tree: Tree, beliefs: Beliefs, model: Model, step: int) -> None:
    """Value the path's last node, and tell its parent."""
    revalue(tree, beliefs, model, step)
    if step > 0:
        pass_up(beliefs, step)
        if beliefs.proven[beliefs.nodes[step]]:
            tree.proven[beliefs.edges[step]] = 1
            try_to_prove(tree, beliefs, model, beliefs.nodes[step - 1])


def is_time_to_refit(rollouts: int) -> bool:
    return 2 <= rollouts <= LAST_REFIT and rollouts & (rollouts - 1) == 0


def refit(tree: Tree, beliefs: Beliefs, model: Model) -> None:
    """Estimate the step, and go over the tree once, depth first.

    The first values rest on a poor guess at the step, and the first signs were fitted to beliefs
    that knew little. Later ones don't need this.
    """
    tallies = beliefs.tallies
    if model.fits_step and tallies[SQUARED_ERRORS] > 0:
        tallies[STEP] = math.sqrt(tallies[SQUARED_ERRORS] / tallies[ERRORS])
    step, edge = 0, int(tree.first_edge[ROOT])
    while step >= 0:
        node = beliefs.nodes[step]
        if edge >= tree.first_edge[node] + tree.edge_count[node]:
            if model.sees_sign and tree.edge_count[node] == 0 and tree.visits[node] == 1:
                observe_afresh(beliefs, model, step)
            leave(tree, beliefs, model, step)
            step, edge = step - 1, beliefs.edges[step] + 1
        elif tree.child[edge] == NONE:
            edge += 1
        else:
            step += 1
            enter(beliefs, step, edge, int(tree.child[edge]))
            edge = int(tree.first_edge[tree.child[edge]])
