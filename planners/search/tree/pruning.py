"""Keeps one subtree and drops the rest, in place, so that reuse stays inside the memory cap."""

import functools
from collections.abc import Callable

import numpy as np

from ....envs.compiling import specialise_plain
from ...buffers import Column
from .storage import EDGES, NODES, NONE, Tree, edges_of, move_edge, new_tree


def keep_subtree(tree: Tree, root: int) -> Column:
    """Make `root` node 0. Returns each node's new index, or `NONE`."""
    slide_nodes, slide_edges = kernels()
    new_index = np.full(tree.counters[NODES], NONE, np.int32)
    slide_nodes(tree, root, new_index)
    # Blocks of edges slide down in the order in which they lie, so none overwrites another.
    expanded = np.flatnonzero(tree.edge_count[: tree.counters[NODES]])
    slide_edges(tree, expanded[np.argsort(tree.first_edge[expanded])])
    return new_index


@functools.cache
def kernels() -> tuple[Callable[..., None], Callable[..., None]]:
    tree = new_tree(nodes=1, width=1, reward_shape=(1, 1), most_bytes=0)
    return (
        specialise_plain(_slide_nodes, tree, 0, np.zeros(1, np.int32)),
        specialise_plain(_slide_edges, tree, np.zeros(1, np.intp)),
    )


def _slide_nodes(tree: Tree, root: int, new_index: Column) -> None:
    # A child is made after its parent, so one pass upward reaches the whole subtree.
    new_index[root] = kept = 0
    for node in range(root, tree.counters[NODES]):
        if new_index[node] == NONE:
            continue
        for edge in edges_of(tree, node):
            if tree.child[edge] != NONE:
                new_index[tree.child[edge]] = 0
        new_index[node] = kept
        _move_node(tree, node, kept)
        kept += 1
    tree.counters[NODES] = kept
    for node in range(kept):
        for edge in edges_of(tree, node):
            if tree.child[edge] != NONE:
                tree.child[edge] = new_index[tree.child[edge]]


def _move_node(tree: Tree, source: int, target: int) -> None:
    tree.mover[target] = tree.mover[source]
    tree.visits[target] = tree.visits[source]
    tree.first_edge[target] = tree.first_edge[source]
    tree.edge_count[target] = tree.edge_count[source]
    tree.seed[target] = tree.seed[source]
    for column in range(tree.node_notes.shape[1]):
        tree.node_notes[target, column] = tree.node_notes[source, column]
    for player in range(tree.returns.shape[1]):
        for objective in range(tree.returns.shape[2]):
            tree.returns[target, player, objective] = tree.returns[source, player, objective]


def _slide_edges(tree: Tree, nodes: Column) -> None:
    kept = 0
    for node in nodes:
        for index in range(tree.edge_count[node]):
            move_edge(tree, tree.first_edge[node] + index, kept + index)
        tree.first_edge[node] = kept
        kept += tree.edge_count[node]
    tree.counters[EDGES] = kept
