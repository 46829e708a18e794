"""Plays a wave's leaves out by the rules, and lists the positions that a network must value."""

from typing import Any, NamedTuple

from ...envs import CHANCE, NOBODY, Game
from ...envs.compiling import by_reference
from ...envs.compiling.rows import game_in, row_of
from ...envs.core.game import Scratch, State
from ...envs.core.randomness import index_at
from ..buffers import Column, States, clear, copy_state, weigh, whole
from .forest import Forest, Leaves

# A chance node is worth its outcomes by their odds. With more than this, so many stand for all.
MOST_PREVIEWS = 8


@by_reference
class Bench(NamedTuple):
    """The rules' side of a batch of searches."""

    players: Column  # by root: its mover
    weights: Column
    discount: float
    path: Column  # room for the nodes on the way to a leaf
    rewards: Column
    scratch: Scratch
    outcomes: Column  # of the chance node being previewed, like the next
    odds: Column
    # By query, a position for the network:
    rows: Column  # the leaf that it is for
    shares: Column  # what its value is multiplied by, for the leaf's
    masks: Column


def visit_leaves(
    like: Game,
    games: Any,
    states: States,
    forest: Forest,
    bench: Bench,
    first: int,
    last: int,
    leaves: Leaves,
    observations: Any,
) -> int:
    """`states` holds each root's, then two spare ones. Returns the number of queries.

    A leaf's value is left at what the rules know of it; its queries add the rest.
    """
    current, queries = len(bench.players), 0
    trial = current + 1
    for leaf in range(first, last):
        row, root = leaf - first, whole(forest.root[leaf])
        game, player = game_in(like, games, root), whole(bench.players[root])
        copy_state(game, states, root, current)
        replay(game, states[current], forest, bench, leaf)
        mover = game.to_move(states[current])
        leaves.movers[row] = mover if mover < 0 else mover != player
        leaves.rewards[row] = weigh(game, bench.weights, bench.rewards, player)
        leaves.values[row] = 0
        count, previews = 0, 1
        if game.has_chance and mover == CHANCE:
            count = game.chance_outcomes(states[current], bench.outcomes, bench.odds)
            previews = min(count, MOST_PREVIEWS)
            leaves.priors[row] = 0
            for index in range(count):
                leaves.priors[row, index] = bench.odds[index]
        for preview in range(previews):
            slot, share = current, 1.0
            if game.has_chance and count:
                slot = trial
                copy_state(game, states, current, trial)
                share = _preview(game, states[trial], bench, count, preview)
                leaves.values[row] += share * weigh(game, bench.weights, bench.rewards, player)
                share *= bench.discount
            mover = game.to_move(states[slot])
            if mover != NOBODY:
                game.observe(states[slot], mover, row_of(observations, queries))
                game.mark_legal(states[slot], bench.scratch.actions, bench.masks[queries])
                bench.rows[queries] = row
                bench.shares[queries] = share if mover == player else -share
                queries += 1
    return queries


def replay(game: Game, state: State, forest: Forest, bench: Bench, leaf: int) -> None:
    """Leaves the last step's rewards on the bench. Chance's edges count its listed outcomes."""
    depth, node = 0, leaf
    while node != forest.root[leaf]:
        bench.path[depth] = node
        depth, node = depth + 1, forest.parent[node]
    clear(game, bench.rewards)
    for step in range(depth - 1, -1, -1):
        node = bench.path[step]
        choice = whole(forest.tree.action[forest.edge[node]])
        if game.has_chance and forest.tree.mover[forest.parent[node]] == CHANCE:
            game.chance_outcomes(state, bench.outcomes, bench.odds)
            choice = whole(bench.outcomes[choice])
        clear(game, bench.rewards)
        game.step(state, choice, bench.rewards)


def _preview(game: Game, state: State, bench: Bench, count: int, preview: int) -> float:
    """Play one outcome, and any chance after it. Returns the share of the odds it stands for."""
    index, share = preview, bench.odds[preview]
    if count > MOST_PREVIEWS:
        share = 1 / MOST_PREVIEWS
        index = index_at(bench.odds, count, (preview + 0.5) * share)
    clear(game, bench.rewards)
    game.step(state, whole(bench.outcomes[index]), bench.rewards)
    while game.to_move(state) == CHANCE:
        game.resolve_chance(state, bench.scratch, bench.rewards)
    return float(share)
