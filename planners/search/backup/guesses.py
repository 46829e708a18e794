"""Backups in a tree where a model has guessed every node's future, and the guess counts too.

A node's notes are two tables of (player, objective): the reward on the way in, and that guess.
"""

from typing import Any

from ....envs import CHANCE
from ....envs.compiling import whole
from ..tree.storage import edges_of, visits_of
from ..walk import AFTER, Shape, Walk, discount_at
from .values import average_children

REWARD, GUESS = range(2)


def note_column(shape: Shape, table: int, player: int, objective: int) -> int:
    return (table * shape.player_count + player) * shape.objective_count + objective


def average_with_guess(own: Any, shape: Shape, walk: Walk, node: int) -> None:
    """The guess counts as one visit, and each other visit at its child's present value."""
    visits = average_children(shape, walk, node)
    for player in range(shape.player_count):
        for objective in range(shape.objective_count):
            guess = walk.tree.node_notes[node, note_column(shape, GUESS, player, objective)]
            total = guess + visits * walk.rewards[AFTER, player, objective]
            walk.rewards[AFTER, player, objective] = total / (visits + 1)


def expect_with_guess(own: Any, shape: Shape, walk: Walk, node: int) -> None:
    """The outcomes' values by their odds. Until all are seen, the node's own guess stands, moved
    by what the search has learned of each: one lucky outcome then says nothing of the others."""
    tree, notes = walk.tree, walk.tree.node_notes
    for player in range(shape.player_count):
        for objective in range(shape.objective_count):
            reward = note_column(shape, REWARD, player, objective)
            guess = note_column(shape, GUESS, player, objective)
            expected, corrected, all_seen = 0.0, notes[node, guess], True
            for edge in edges_of(tree, node):
                if not visits_of(tree, edge):
                    all_seen = False
                    continue
                child = tree.child[edge]
                value = tree.returns[child, player, objective]
                discount = discount_at(walk.valuation, CHANCE, whole(tree.mover[child]))
                first_value = notes[child, reward] + discount * notes[child, guess]
                expected += tree.prior[edge] * value
                corrected += tree.prior[edge] * (value - first_value)
            walk.rewards[AFTER, player, objective] = expected if all_seen else corrected


def mixed_value(walk: Walk, node: int) -> float:
    """For the mover: the model's guess, blended with the tried moves' values by their priors."""
    tree, weights = walk.tree, walk.valuation.weights
    visits, mass, total, guess = 0, 0.0, 0.0, 0.0
    for edge in edges_of(tree, node):
        count = visits_of(tree, edge)
        if count:
            visits += count
            mass += tree.prior[edge]
            total += tree.prior[edge] * tree.value[edge]
    shape = Shape(walk.rewards.shape[1], len(weights))
    for objective in range(len(weights)):
        column = note_column(shape, GUESS, whole(tree.mover[node]), objective)
        guess += weights[objective] * tree.node_notes[node, column]
    return (guess + visits * total / mass) / (1 + visits) if visits else guess
