"""Simulations one after another, each valued by the rules: by a rollout, a table or a guess."""

from typing import NamedTuple

from ...envs import CHANCE, NOBODY
from ...envs.compiling import by_reference, whole
from ...envs.compiling.parts import call
from ...envs.core.randomness import random_unit, start_new_stream
from ..buffers import Column
from .descent import may_go_on, take
from .selection.chance import outcome_at
from .tree.storage import (
    NONE,
    PAYS_ON_THE_WAY,
    ROOT,
    add_child,
    count_tries,
    edge_by_action,
    expand,
    outcome_edge,
)
from .walk import (
    AFTER,
    DEEPEST,
    DEPTH,
    IS_FINISHED,
    IS_WAITING,
    LOGGED,
    MOST_SAMPLED_OUTCOMES,
    MOVES,
    PLAYED,
    PLAYER,
    SEED,
    Walk,
    goes_on_with_turn,
)


@by_reference
class Parts(NamedTuple):
    """The handles of a simulation's parts, 0 for one that it lacks, and how it uses them."""

    descend: int
    arrive: int  # hears of each step while the state stands there
    back_up: int
    learners: Column  # each hears of the path once it is backed up
    # The game's: see `leaves/`.
    play: int
    list_moves: int
    draw_chance: int
    draw_move: int
    look_up: int
    play_out: int
    roll: int
    roll_out: int
    guess: int
    # Options:
    rollout_depth: int
    steps_a_move: int  # of the tree, for one move of a rollout
    is_stepwise: bool  # whether the rules play each step before the next is chosen
    hides_others: bool  # whether the others' moves are a rollout's, and get no nodes
    keeps_rollouts: bool  # whether a node's first child plays the node's rollout again
    determinises: bool  # whether chance always takes its likeliest outcome
    recalls_ends: bool  # whether a known end needs no replay
    solves: bool
    waits: bool  # whether to pause before the guess at a leaf, so that others can join its batch


def simulate(parts: Parts, walk: Walk, count: int) -> int:
    """Run up to `count` simulations, the one that is waiting first. Returns how many ended."""
    counts = walk.counts
    for done in range(count):
        proves = False
        if counts[IS_WAITING]:
            counts[IS_WAITING] = False
            call(parts.guess)
        else:
            if parts.keeps_rollouts:
                start_new_stream(walk.rng)
            proves = _value_leaf(parts, walk, _reach_leaf(parts, walk))
            if counts[IS_WAITING]:
                return done
        counts[IS_FINISHED] = call(parts.back_up, counts[DEPTH], proves and parts.solves)
        for index in range(len(parts.learners)):
            call(parts.learners[index], counts[DEPTH])
        if counts[IS_FINISHED]:
            return done + 1
    return count


def _reach_leaf(parts: Parts, walk: Walk) -> int:
    """Follow edges to a new node, and note its step. Returns who moves there."""
    tree, counts = walk.tree, walk.counts
    counts[PLAYED], counts[MOVES], walk.nodes[0] = -1, 0, ROOT
    depth = 0 if parts.is_stepwise else call(parts.descend, 0, DEEPEST)
    if parts.recalls_ends and _recalls_end(walk, depth):
        counts[DEPTH] = counts[PLAYED] = depth
        return NOBODY
    while True:
        mover = call(parts.play, depth)
        if parts.hides_others:
            mover = call(parts.roll, 0, depth)
        if depth > 0:
            is_new = walk.nodes[depth] == NONE
            if is_new and not _add_node(parts, walk, depth, mover):
                depth -= 1
                break
            if parts.arrive:
                call(parts.arrive, depth)
            chooser = whole(tree.mover[walk.nodes[depth - 1]])
            is_leaf = is_new and not goes_on_with_turn(walk.valuation, chooser, mover)
            if is_leaf or tree.proven[walk.edges[depth]]:
                break
        if mover == NOBODY or not may_go_on(walk, walk.nodes[depth], depth):
            break
        deeper = _go_deeper(parts, walk, depth)
        if deeper == depth:
            break
        depth = deeper
    counts[DEPTH] = depth
    return mover


def _recalls_end(walk: Walk, depth: int) -> bool:
    """Write the rewards of a walk to a known end without the rules, if only ends have paid yet."""
    tree, leaf, rewards = walk.tree, walk.nodes[depth], walk.rewards
    if (
        leaf == NONE
        or tree.mover[leaf] != NOBODY
        or tree.counters[PAYS_ON_THE_WAY]
        or not tree.visits[leaf]
    ):
        return False
    rewards[:depth] = 0.0
    for player in range(rewards.shape[1]):
        for objective in range(rewards.shape[2]):
            rewards[depth, player, objective] = tree.returns[leaf, player, objective]
    walk.counts[LOGGED] = 0
    return True


def _add_node(parts: Parts, walk: Walk, depth: int, mover: int) -> bool:
    """In a full tree, the step becomes the first of the rollout instead."""
    edge, rewards = walk.edges[depth], walk.rewards
    for player in range(rewards.shape[1] * (mover != NOBODY)):
        for objective in range(rewards.shape[2]):
            if rewards[depth, player, objective] != 0:
                walk.tree.counters[PAYS_ON_THE_WAY] = True
    if edge != NONE:
        # Hidden choices that end the game on this visit may not on the next.
        mover = walk.counts[PLAYER] if parts.hides_others else mover
        walk.nodes[depth] = add_child(walk.tree, edge, mover)
        if walk.nodes[depth] != NONE:
            return True
        count_tries(walk.tree, edge, -1)
    for player in range(rewards.shape[1]):
        for objective in range(rewards.shape[2]):
            rewards[AFTER, player, objective] += rewards[depth, player, objective]
    return False


def _go_deeper(parts: Parts, walk: Walk, depth: int) -> int:
    tree, node = walk.tree, walk.nodes[depth]
    edge = NONE
    if parts.draw_chance and tree.mover[node] == CHANCE:
        edge = outcome_edge(tree, node, call(parts.draw_chance, depth + 1), MOST_SAMPLED_OUTCOMES)
        if edge == NONE:
            walk.nodes[depth + 1] = walk.edges[depth + 1] = NONE
            return depth + 1
    elif tree.edge_count[node] == 0:
        count = call(parts.list_moves, tree.mover[node])
        if not expand(tree, node, walk.actions, walk.odds, count):
            return depth
        if parts.keeps_rollouts:
            edge = _first_move_of_rollout(parts, walk, node)
    if edge != NONE:
        return take(walk, depth, edge)
    return call(parts.descend, depth, depth + 1 if parts.is_stepwise else DEEPEST)


def _first_move_of_rollout(parts: Parts, walk: Walk, node: int) -> int:
    """Of the node's own rollout, with the generator set to play the rest again.

    A node that is worth its best child needs a first child worth what the rollout found.
    """
    tree = walk.tree
    walk.rng[0] = tree.seed[node]
    if tree.mover[node] != CHANCE:
        edge = edge_by_action(tree, node, call(parts.draw_move))
        return whole(tree.first_edge[node]) if edge == NONE else edge
    return outcome_at(tree, node, 0.0 if parts.determinises else random_unit(walk.rng))


def _value_leaf(parts: Parts, walk: Walk, mover: int) -> bool:
    """Add what is yet to be gained to the walk's rewards. Returns whether that is exact."""
    tree, counts, depth = walk.tree, walk.counts, walk.counts[DEPTH]
    leaf, walk.onward[0] = walk.nodes[depth], 0.0
    if depth > 0 and tree.proven[walk.edges[depth]]:
        return True
    if mover == NOBODY or (parts.look_up and call(parts.look_up)):
        # A full tree can have made a move that no node stands for.
        return bool(counts[PLAYED] == depth)
    if parts.keeps_rollouts and tree.visits[leaf] > 0:
        walk.rng[0] = tree.seed[leaf]  # a leaf that can't grow keeps its line
    counts[SEED] = walk.rng[0]
    if not (parts.play_out and call(parts.play_out)):
        moves = (walk.horizon - counts[MOVES]) // parts.steps_a_move
        call(parts.roll_out, min(moves, parts.rollout_depth), AFTER)
        if parts.guess and walk.onward[0] > 0:
            counts[IS_WAITING] = parts.waits
            if not parts.waits:
                call(parts.guess)
    if parts.keeps_rollouts:
        tree.seed[leaf] = counts[SEED]
    return False
