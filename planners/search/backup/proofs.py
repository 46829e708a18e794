"""When a node's proven children fix its own value."""

import math

from ....envs import CHANCE
from ....envs.compiling import whole
from ..tree.storage import NONE, edges_of
from ..walk import Shape, Walk
from .values import weighted_return


def proven_best(shape: Shape, walk: Walk, node: int) -> int:
    """The edge that a player is proven to do best by: a sure win, or the best of all proven."""
    tree = walk.tree
    best, best_value, all_proven = NONE, -math.inf, True
    for edge in edges_of(tree, node):
        if not tree.proven[edge]:
            all_proven = False
            continue
        value = weighted_return(shape, walk, whole(tree.child[edge]), whole(tree.mover[node]))
        if value > best_value or best == NONE:
            best, best_value = edge, value
    return best if all_proven or best_value >= walk.valuation.sure_win else NONE


def is_settled(shape: Shape, walk: Walk, node: int) -> bool:
    tree = walk.tree
    if tree.mover[node] != CHANCE:
        return proven_best(shape, walk, node) != NONE
    unproven = 0
    for edge in edges_of(tree, node):
        unproven += tree.proven[edge] == 0
    return unproven == 0
