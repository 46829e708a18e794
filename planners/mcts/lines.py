"""The lines of play that a search weighed, for showing."""

import heapq
from collections.abc import Iterator

import numpy as np

from ...envs import CHANCE, NOBODY, Game
from ...envs.core.game import State, new_scratch
from ...envs.core.randomness import new_rng
from ...envs.core.referee import referee_of, rollout_action
from ..tree.storage import NONE, ROOT, Tree, edges_of


def best_paths(
    tree: Tree, count: int, by_value: bool, chosen: int | None = None
) -> list[list[int]]:
    """As lists of edges: the best path, then the best that branch off it and off each other.

    The first starts with the action `chosen`, if that was tried.
    """
    merit = tree.value if by_value else tree.tries
    paths: list[list[int]] = []
    branches: list[tuple[int, float, list[int]]] = [(0, 0, [])]
    while branches and len(paths) < count:
        *_, path = heapq.heappop(branches)
        node = tree.child[path[-1]] if path else ROOT
        while edges := [edge for edge in edges_of(tree, node) if tree.child[edge] != NONE]:
            is_chance = tree.mover[node] == CHANCE
            edges.sort(key=(tree.tries if is_chance else merit).__getitem__)
            if not path:
                edges.sort(key=lambda edge: tree.action[edge] == chosen)
            best = edges.pop()
            for edge in [] if is_chance else edges[-count:]:
                # Values near the root and deep down don't compare, so early branches come first.
                heapq.heappush(branches, (len(path) * by_value, -merit[edge], [*path, edge]))
            path, node = [*path, best], tree.child[best]
        paths.append(path)
    return paths


def players_actions(tree: Tree, path: list[int]) -> list[int]:
    choosers = tree.mover[[ROOT, *tree.child[path[:-1]]]]
    return [int(tree.action[edge]) for edge, by in zip(path, choosers, strict=True) if by != CHANCE]


def rollout_after(game: Game, tree: Tree, state: State, path: list[int], moves: int) -> list[int]:
    """The rollout that a path's last node is worth under max backups, played again from its seed.

    `state` is the root's, and is used up. Chance takes its likeliest outcome, and hidden
    choices are drawn anew.
    """
    referee, player = referee_of(game), int(tree.mover[ROOT])
    scratch, rewards = new_scratch(game, new_rng(np.random.default_rng(0))), referee.new_rewards()

    def unplanned(mover: int) -> int:
        if mover != CHANCE:
            return int(referee.call(rollout_action, state, scratch))
        odds = referee.chance_outcomes(state)
        return max(odds, key=odds.__getitem__)

    def turns() -> Iterator[int]:
        """Each mover that the tree would have a node for."""
        while (mover := referee.survey(state)[0]) != NOBODY:
            if not game.hides_choices or mover == player:
                yield mover
            elif referee.is_playing(state, player):
                referee.step(state, unplanned(mover), rewards)
            else:
                return

    actions: list[int] = []
    for step, mover in enumerate(turns()):
        if step == len(path):
            scratch.rng[0] = tree.seed[tree.child[path[-1]]]
        action = int(tree.action[path[step]]) if step < len(path) else unplanned(mover)
        if step >= len(path) and mover != CHANCE:
            if len(actions) == moves:
                break
            actions.append(action)
        referee.step(state, action, rewards)
    return actions
