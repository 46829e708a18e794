"""Puts a known line of a puzzle into an empty tree, so that the search can only do better."""

import numpy as np

from ...envs import NOBODY, Game
from ...envs.core.game import State
from ...envs.core.randomness import mix
from ...envs.core.referee import referee_of
from ..tree.backup import Trail, Valuation, back_up
from ..tree.storage import ROOT, Tree, add_child, count_try, edge_by_action, expand
from .options import DEEPEST, Options


def plant(
    game: Game,
    tree: Tree,
    valuation: Valuation,
    options: Options,
    trail: Trail,
    state: State,
    line: list[int],
) -> None:
    """The line is played and valued anew as far as it is legal, so a stale one does no harm."""
    referee, depth = referee_of(game), 0
    node = trail.nodes[0] = ROOT
    mover, mask = referee.survey(state)
    for action in line[: min(DEEPEST, options.horizon)]:
        legal = np.flatnonzero(mask)
        if action not in legal or not expand(tree, node, legal, np.ones(len(legal)), len(legal)):
            break
        depth += 1
        trail.rewards[depth] = 0
        referee.step(state, action, trail.rewards[depth])
        mover, mask = referee.survey(state)
        edge = trail.edges[depth] = edge_by_action(tree, node, action)
        node = trail.nodes[depth] = add_child(tree, edge, mover)
        tree.seed[node] = mix(options.salt ^ node)
        count_try(tree, edge)
    if depth:
        trail.returns[:] = referee.evaluate(state) if mover != NOBODY and options.guided else 0
        back_up(game, tree, valuation, trail, depth, options.solves and mover == NOBODY)
