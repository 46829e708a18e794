"""Many searches side by side in one tree's arrays, grown a wave of leaves at a time.

Node i is the root of search i. Nothing here knows the rules: a model says what each leaf is.
Players are numbered by their seat from the root's mover, who is 0.
"""

from typing import NamedTuple

import numpy as np

from ...envs import CHANCE, NOBODY
from ...envs.compiling import by_reference
from ...envs.compiling.parts import call
from ..buffers import Column
from .backup.guesses import GUESS, REWARD, note_column
from .tree.storage import NONE, add_child, add_node, count_tries, expand, has_room
from .walk import AFTER, DEEPEST, MOVES, Shape, Walk


@by_reference
class Leaves(NamedTuple):
    """The new nodes of a wave, one row each."""

    # Where each is:
    roots: Column
    nodes: Column
    parents: Column
    choices: Column  # the action or outcome that leads there from the parent
    depths: Column
    edges: Column  # (leaf, step): the way there
    # What the model says of it:
    movers: Column  # a player, CHANCE or NOBODY
    rewards: Column  # (leaf, player, objective): on the way in
    values: Column  # the same, of what follows; at chance, from before the move that led there
    priors: Column  # (leaf, choice): of actions or outcomes, and 0 where there is none
    outcomes: Column  # (leaf, choice): at chance, the outcome that each choice stands for


def new_leaves(count: int, choices: int, shape: Shape, deepest: int) -> Leaves:
    places = ("roots", "nodes", "parents", "choices", "depths")
    return Leaves(
        **{name: np.zeros(count, np.int64) for name in places},
        edges=np.empty((count, deepest), np.int32),
        movers=np.zeros(count, np.int64),
        rewards=np.zeros((count, *shape)),
        values=np.zeros((count, *shape)),
        priors=np.zeros((count, choices), np.float32),
        outcomes=np.tile(np.arange(choices, dtype=np.int32), (count, 1)),
    )


@by_reference
class Wave(NamedTuple):
    descend: int  # these two are parts
    back_up: int
    learners: Column
    leaves: Leaves
    begun: Column  # one number: the last wave's simulations, those that met no new leaf included


def find_leaves(wave: Wave, walk: Walk, roots: int, lanes: int) -> int:
    """Add up to `lanes` leaves to each root. Returns their count."""
    tree, leaves, count = walk.tree, wave.leaves, 0
    wave.begun[0] = 0
    if not has_room(tree, roots * lanes + 1, roots * lanes * leaves.priors.shape[1]):
        return 0
    for root in range(roots):
        for _ in range(lanes):
            walk.nodes[0], walk.counts[MOVES] = root, 0
            depth = call(wave.descend, 0, DEEPEST)
            if walk.nodes[depth] == NONE:
                leaves.nodes[count] = add_child(tree, walk.edges[depth], NOBODY)
                leaves.roots[count], leaves.parents[count] = root, walk.nodes[depth - 1]
                leaves.choices[count], leaves.depths[count] = tree.action[walk.edges[depth]], depth
                for step in range(depth):
                    leaves.edges[count, step] = walk.edges[step + 1]
                count += 1
            elif tree.visits[walk.nodes[depth]]:  # an end: there is nothing to ask the model
                _back_up(wave, walk, depth)
            else:  # another lane of this wave has the leaf
                for step in range(depth):
                    count_tries(tree, walk.edges[step + 1], -1)
                continue
            wave.begun[0] += 1
    return count


def grow(wave: Wave, walk: Walk, count: int) -> None:
    """Give the leaves their edges and values, and back them up. Those of depth 0 are new roots."""
    tree, leaves, shape = walk.tree, wave.leaves, _shape_of(walk)
    for row in range(count):
        depth, mover = leaves.depths[row], leaves.movers[row]
        node = leaves.nodes[row] if depth else add_node(tree, mover)
        tree.mover[node] = mover
        for player in range(shape.player_count):
            for objective in range(shape.objective_count):
                reward, guess = _columns(shape, player, objective)
                tree.node_notes[node, reward] = leaves.rewards[row, player, objective]
                tree.node_notes[node, guess] = leaves.values[row, player, objective]
        if mover != NOBODY:
            _expand(walk, leaves, row, node)
        walk.nodes[0] = leaves.roots[row]
        for step in range(depth):
            edge = walk.edges[step + 1] = leaves.edges[row, step]
            walk.nodes[step + 1] = tree.child[edge]
        _back_up(wave, walk, depth)


def _expand(walk: Walk, leaves: Leaves, row: int, node: int) -> None:
    count, total, by_chance = 0, 0.0, leaves.movers[row] == CHANCE
    for choice in range(leaves.priors.shape[1]):
        if leaves.priors[row, choice] > 0:
            walk.actions[count] = leaves.outcomes[row, choice] if by_chance else choice
            walk.odds[count] = leaves.priors[row, choice]
            total += walk.odds[count]
            count += 1
    for index in range(count):
        walk.odds[index] /= total
    expand(walk.tree, node, walk.actions, walk.odds, count)


def _back_up(wave: Wave, walk: Walk, depth: int) -> None:
    _recall_rewards(walk, depth)
    if depth == 0:
        _widen_extremes(walk, walk.rewards[AFTER])
    call(wave.back_up, depth, False)
    for step in range(1, depth + 1):
        if walk.tree.mover[walk.nodes[step - 1]] != CHANCE:
            _widen_extremes(walk, walk.tree.returns[walk.nodes[step]])
    for index in range(len(wave.learners)):
        call(wave.learners[index], depth)


def _recall_rewards(walk: Walk, depth: int) -> None:
    notes, shape = walk.tree.node_notes, _shape_of(walk)
    for player in range(shape.player_count):
        for objective in range(shape.objective_count):
            reward, guess = _columns(shape, player, objective)
            walk.rewards[AFTER, player, objective] = notes[walk.nodes[depth], guess]
            for step in range(1, depth + 1):
                walk.rewards[step, player, objective] = notes[walk.nodes[step], reward]


def _widen_extremes(walk: Walk, returns: Column) -> None:
    extremes, root = walk.tree.extremes, walk.nodes[0]
    for player in range(len(returns)):
        value = np.float32(_weighed(walk, returns, player))  # as the edges' values are
        extremes[root, player, 0] = min(extremes[root, player, 0], value)
        extremes[root, player, 1] = max(extremes[root, player, 1], value)


def _weighed(walk: Walk, returns: Column, player: int) -> float:
    total = 0.0
    for objective in range(returns.shape[1]):
        total += walk.valuation.weights[objective] * returns[player, objective]
    return total


def _shape_of(walk: Walk) -> Shape:
    return Shape(walk.rewards.shape[1], walk.rewards.shape[2])


def _columns(shape: Shape, player: int, objective: int) -> tuple[int, int]:
    return note_column(shape, REWARD, player, objective), note_column(
        shape, GUESS, player, objective
    )
