"""The way down the tree. It needs no rules: the game plays the path afterwards."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

from ...envs import CHANCE
from ...envs.compiling import whole
from .tree.storage import NONE, count_tries, prefetch_node
from .walk import MOVES, Walk

Select: TypeAlias = Callable[[Any, Walk, int, int], int]
"""`select(own, walk, node, depth)` gives the edge to follow, or `NONE` to stop at the node."""
SelectOutcome: TypeAlias = Callable[[Walk, int], int]


@functools.cache
def descent(
    select: Select, select_outcome: SelectOutcome | None
) -> Callable[[Any, Walk, int, int], int]:
    has_chance, at_chance = select_outcome is not None, select_outcome or _no_outcome

    def descend(own: Any, walk: Walk, depth: int, deepest: int) -> int:
        """Go on from the walk's step `depth` for as long as the tree knows the moves.

        Returns the last step, whose node is `NONE` if its edge has no child yet.
        """
        tree, node = walk.tree, walk.nodes[depth]
        while depth < deepest and tree.edge_count[node] and may_go_on(walk, node, depth):
            prefetch_node(tree, node)
            if has_chance and tree.mover[node] == CHANCE:
                edge = at_chance(walk, node)
            else:
                edge = select(own, walk, node, depth)
            if edge == NONE:
                break
            depth = take(walk, depth, edge)
            node = walk.nodes[depth]
            if node == NONE or tree.proven[edge]:
                break
        return depth

    return descend


def _no_outcome(walk: Walk, node: int) -> int:
    return NONE


def may_go_on(walk: Walk, node: int, depth: int) -> bool:
    is_in_sight = walk.counts[MOVES] < walk.horizon or walk.tree.mover[node] == CHANCE
    return bool(is_in_sight and depth + 1 < len(walk.nodes))


def take(walk: Walk, depth: int, edge: int) -> int:
    """Extend the walk by an edge of its last node. Returns the new step."""
    tree = walk.tree
    count_tries(tree, edge, 1)
    walk.counts[MOVES] += tree.mover[walk.nodes[depth]] != CHANCE
    walk.edges[depth + 1], walk.nodes[depth + 1] = edge, whole(tree.child[edge])
    return depth + 1
