"""The tree's arrays, and how nodes and edges are added to them.

A node stores no state: a simulation replays the moves from the root. A node's edges lie side by
side, and carry all that selection reads. Threads read without a lock and write under one.
"""

import itertools
from typing import NamedTuple

import numpy as np

from ....envs import UsageError
from ....envs.compiling import by_reference, whole
from ....envs.compiling.instructions import atomic_add, exchange, fence, prefetch
from ...buffers import Column

ROOT = 0
NONE = -1
MOVES_OF_ROOM = 16
"""A reused tree has room for this many moves' worth of simulations, since each move keeps some."""

# The tree's counters. The lock has a cache line to itself.
NODES, EDGES, PAYS_ON_THE_WAY, LOCK = 0, 1, 2, 16


@by_reference
class Tree(NamedTuple):
    counters: Column
    extremes: Column  # (root, player, 2): the least and the greatest value so far, where needed
    # By node:
    mover: Column
    visits: Column
    first_edge: Column
    edge_count: Column  # 0 until the node is expanded
    seed: Column  # from which the node's rollout can be played again
    returns: Column  # (node, player, objective): the mean, the reward on the way in included
    node_notes: Column  # (node, column): what the search's parts keep beside the tree
    # By edge:
    action: Column  # or a chance outcome
    child: Column
    tries: Column  # counted on the way down, so that threads and batches spread out
    value: Column  # the child's weighted return for the player who chooses the edge
    prior: Column  # or a chance outcome's probability
    proven: Column  # whether the child's returns are exact
    edge_notes: Column  # (column, edge). Notes start at 0, and move with their node or edge
    # Limits:
    node_bytes: int
    edge_bytes: int
    most_nodes: int
    most_edges: int
    most_bytes: int
    shared: bool


_NODE_TYPES = {
    "mover": np.int8,
    "visits": np.int32,
    "first_edge": np.int32,
    "edge_count": np.int32,
    "seed": np.int64,
}
_EDGE_TYPES = {
    "action": np.int32,
    "child": np.int32,
    "tries": np.int32,
    "value": np.float32,
    "prior": np.float32,
    "proven": np.uint8,
}
_MOST_INDEXES = 2**31 - 1


def new_tree(
    *,
    nodes: int,
    width: int,
    reward_shape: tuple[int, int],
    most_bytes: int,
    shared: bool = False,
    roots: int = 1,
    node_columns: int = 0,
    edge_columns: int = 0,
) -> Tree:
    """Room for `nodes` nodes of `width` edges, within `most_bytes`.

    The arrays never move, and the system backs them with memory only as they fill.
    """
    node_bytes = sum(np.dtype(kind).itemsize for kind in _NODE_TYPES.values())
    node_bytes += 8 * (reward_shape[0] * reward_shape[1] + node_columns)
    edge_bytes = sum(np.dtype(kind).itemsize for kind in _EDGE_TYPES.values())
    edge_bytes += 4 * edge_columns
    # However small the cap, the root's moves can each be tried.
    most_bytes = max(most_bytes, 4 * (width + 1) * (node_bytes + edge_bytes))
    edges = min(nodes * width, most_bytes // edge_bytes, _MOST_INDEXES)
    nodes = min(nodes, most_bytes // node_bytes, _MOST_INDEXES)
    lines = itertools.count(0, 5)
    try:
        by_node = {name: _staggered(nodes, kind, next(lines)) for name, kind in _NODE_TYPES.items()}
        by_edge = {name: _staggered(edges, kind, next(lines)) for name, kind in _EDGE_TYPES.items()}
        by_node["returns"] = np.empty((nodes, *reward_shape))
        by_node["node_notes"] = np.empty((nodes, node_columns))
        by_edge["edge_notes"] = np.empty((edge_columns, edges + 80), np.float32)  # staggered too
    except MemoryError as error:
        raise UsageError("the system has no room for so large a tree; lower memory_mb") from error
    return Tree(
        counters=np.zeros(2 * LOCK, np.int64),
        extremes=np.empty((roots, max(reward_shape[0], 1), 2)),
        node_bytes=node_bytes,
        edge_bytes=edge_bytes,
        most_nodes=nodes,
        most_edges=edges,
        most_bytes=most_bytes,
        shared=shared,
        **by_node,
        **by_edge,
    )


def _staggered(length: int, kind: type, cache_lines: int) -> Column:
    """Large arrays all start on a page, where equal indexes would fight for one cache set."""
    skipped = 64 * cache_lines // np.dtype(kind).itemsize
    return np.empty(skipped + length, kind)[skipped:]


def clear_tree(tree: Tree) -> None:
    tree.counters[:] = 0
    tree.extremes[:, :, 0], tree.extremes[:, :, 1] = np.inf, -np.inf


def used_part(tree: Tree) -> dict[str, Column]:
    """Views of all that the tree holds, by column."""
    nodes, edges = tree.counters[[NODES, EDGES]]
    return {
        "counters": tree.counters,
        "extremes": tree.extremes,
        "edge_notes": tree.edge_notes[:, :edges],
        **{name: getattr(tree, name)[:nodes] for name in (*_NODE_TYPES, "returns", "node_notes")},
        **{name: getattr(tree, name)[:edges] for name in _EDGE_TYPES},
    }


def restore(tree: Tree, columns: dict[str, Column]) -> None:
    """Fill a tree with another's `used_part`."""
    tree.counters[:] = columns["counters"]
    for name, column in used_part(tree).items():
        column[...] = columns[name]


def lock(tree: Tree) -> None:
    # Holders keep it for some tens of nanoseconds, so spinning beats sleeping.
    while tree.shared and exchange(tree.counters, LOCK, 1):
        pass


def unlock(tree: Tree) -> None:
    if tree.shared:
        exchange(tree.counters, LOCK, 0)


def has_room(tree: Tree, nodes: int, edges: int) -> bool:
    nodes += tree.counters[NODES]
    edges += tree.counters[EDGES]
    fits: bool = nodes * tree.node_bytes + edges * tree.edge_bytes <= tree.most_bytes
    return fits and nodes <= tree.most_nodes and edges <= tree.most_edges


def add_node(tree: Tree, mover: int) -> int:
    """Needs the lock, and room. The first backup overwrites the node's returns."""
    node: int = tree.counters[NODES]
    tree.counters[NODES] = node + 1
    tree.mover[node] = mover
    tree.visits[node] = tree.edge_count[node] = tree.first_edge[node] = 0
    for column in range(tree.node_notes.shape[1]):
        tree.node_notes[node, column] = 0.0
    return node


def add_child(tree: Tree, edge: int, mover: int) -> int:
    """The edge's child, made if need be; `NONE` if the tree is full."""
    lock(tree)
    if tree.child[edge] == NONE and has_room(tree, 1, 0):
        node = add_node(tree, mover)
        fence()
        tree.child[edge] = node
    unlock(tree)
    return whole(tree.child[edge])


def expand(tree: Tree, node: int, actions: Column, priors: Column, count: int) -> bool:
    """Give a node its edges, unless the tree is full."""
    lock(tree)
    if tree.edge_count[node] == 0 and has_room(tree, 1, count):
        first = tree.counters[EDGES]
        tree.counters[EDGES] = first + count
        for index in range(count):
            _start_edge(tree, first + index, int(actions[index]), float(priors[index]))
        _clear_notes(tree, first, count)
        tree.first_edge[node] = first
        fence()
        tree.edge_count[node] = count
    unlock(tree)
    return bool(tree.edge_count[node])


def _start_edge(tree: Tree, edge: int, action: int, prior: float) -> None:
    tree.action[edge] = action
    tree.child[edge] = NONE
    tree.tries[edge] = tree.proven[edge] = 0
    tree.value[edge] = 0.0
    tree.prior[edge] = prior


def _clear_notes(tree: Tree, first: int, count: int) -> None:
    for column in range(len(tree.edge_notes)):
        for edge in range(first, first + count):
            tree.edge_notes[column, edge] = 0.0


def edges_of(tree: Tree, node: int) -> range:
    count = tree.edge_count[node]
    fence()
    return range(tree.first_edge[node], tree.first_edge[node] + count)


def prefetch_node(tree: Tree, node: int) -> None:
    """What is read after a node's selection, so that it arrives during it."""
    prefetch(tree.action, tree.first_edge[node])
    prefetch(tree.child, tree.first_edge[node])
    prefetch(tree.returns, node)


def edge_by_action(tree: Tree, node: int, action: int) -> int:
    for edge in edges_of(tree, node):
        if tree.action[edge] == action:
            return edge
    return NONE


def child_by_action(tree: Tree, node: int, action: int) -> int:
    edge = edge_by_action(tree, node, action)
    return NONE if edge == NONE else whole(tree.child[edge])


def visits_of(tree: Tree, edge: int) -> int:
    """The edge's tries that have been backed up."""
    child = tree.child[edge]
    return 0 if child == NONE else whole(tree.visits[child])


def count_tries(tree: Tree, edge: int, count: int) -> None:
    if tree.shared:
        atomic_add(tree.tries, edge, count)
    else:
        tree.tries[edge] += count


def outcome_edge(tree: Tree, node: int, label: int, most: int) -> int:
    """The edge of a sampled outcome, added if it is new; `NONE` past `most` or with no room."""
    lock(tree)
    found = edge_by_action(tree, node, label)
    count = tree.edge_count[node]
    if found == NONE and count < most and has_room(tree, 1, count + 1):
        # The block moves to the end to grow; pruning reclaims the old one.
        first = tree.counters[EDGES]
        tree.counters[EDGES] = first + count + 1
        for index in range(count):
            move_edge(tree, tree.first_edge[node] + index, first + index)
        found = first + count
        _start_edge(tree, found, label, 0.0)
        _clear_notes(tree, found, 1)
        tree.first_edge[node], tree.edge_count[node] = first, count + 1
    unlock(tree)
    return found


def move_edge(tree: Tree, source: int, target: int) -> None:
    tree.action[target] = tree.action[source]
    tree.child[target] = tree.child[source]
    tree.tries[target] = tree.tries[source]
    tree.value[target] = tree.value[source]
    tree.prior[target] = tree.prior[source]
    tree.proven[target] = tree.proven[source]
    for column in range(len(tree.edge_notes)):
        tree.edge_notes[column, target] = tree.edge_notes[column, source]
