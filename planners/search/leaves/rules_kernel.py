"""Plays a wave's leaves out by the rules, and lists the positions that an evaluator must value."""

from typing import Any, NamedTuple

from ....envs import CHANCE, NOBODY, Game
from ....envs.compiling import by_reference, whole
from ....envs.compiling.rows import game_in, row_of
from ....envs.core.abilities import is_truncated
from ....envs.core.game import Scratch, State
from ....envs.core.randomness import index_at
from ...buffers import Column, States, clear, copy_state, weigh
from ..waves import Leaves

# A chance node is worth its outcomes by their odds. With more than this, so many stand for all.
MOST_PREVIEWS = 8
LONGEST_PREVIEW = 16  # chance events in a row that a query's history can hold


@by_reference
class Queries(NamedTuple):
    """Positions for the evaluator, one row each."""

    rows: Column  # the leaf that it is for
    movers: Column  # by seat from the root's mover
    shares: Column  # what its value is multiplied by, for the leaf's
    masks: Column
    previewed: Column  # (query, event): chance's outcomes after the leaf, and then -1
    # The answers:
    priors: Column
    values: Column  # (query, seat from its mover)


@by_reference
class Replay(NamedTuple):
    games: Any  # by root, like the next two
    players: Column
    states: States  # and then two spare ones
    weights: Column
    discount: float
    bootstraps: bool  # whether to ask for a value where an outside time limit ends the game
    rewards: Column
    scratch: Scratch
    tree_action: Column
    leaves: Leaves
    queries: Queries
    observations: Any


def visit_leaves(like: Game, replay: Replay, count: int) -> int:
    """Returns the number of queries. A leaf's value is left at what the rules know of it."""
    leaves, queries, states, asked = replay.leaves, replay.queries, replay.states, 0
    current, trial = len(replay.players), len(replay.players) + 1
    for row in range(count):
        root = leaves.roots[row]
        game, player = game_in(like, replay.games, root), replay.players[root]
        copy_state(game, states, root, current)
        clear(game, replay.rewards)
        for step in range(leaves.depths[row]):
            clear(game, replay.rewards)
            action = whole(replay.tree_action[leaves.edges[row, step]])
            game.step(states[current], action, replay.rewards)
        mover = game.to_move(states[current])
        leaves.movers[row] = mover if mover < 0 else (mover - player) % game.player_count
        leaves.rewards[row] = leaves.values[row] = 0.0
        _add_rewards(game, replay, leaves.rewards[row], player, 1.0)
        outcomes = 0
        if game.has_chance and mover == CHANCE:
            outcomes = _list_outcomes(game, replay, states[current], row)
        for preview in range(min(max(outcomes, 1), MOST_PREVIEWS)):
            slot, share, queries.previewed[asked, 0] = current, 1.0, -1
            if game.has_chance and outcomes:
                slot = trial
                copy_state(game, states, current, trial)
                share = _preview(game, replay, states[trial], row, outcomes, preview, asked)
                _add_rewards(game, replay, leaves.values[row], player, share)
                share *= replay.discount
            mover = game.to_move(states[slot])
            if mover != NOBODY:
                game.mark_legal(states[slot], replay.scratch.actions, queries.masks[asked])
            elif replay.bootstraps and is_truncated(game, states[slot], player):
                mover, queries.masks[asked] = player, 1
            if mover != NOBODY:
                game.observe(states[slot], mover, row_of(replay.observations, asked))
                queries.rows[asked], queries.shares[asked] = row, share
                queries.movers[asked] = (mover - player) % game.player_count
                asked += 1
    return asked


def _add_rewards(game: Game, replay: Replay, table: Column, player: int, share: float) -> None:
    for seat in range(game.player_count):
        other = (player + seat) % game.player_count
        table[seat, 0] += share * weigh(game, replay.weights, replay.rewards, other)


def _list_outcomes(game: Game, replay: Replay, state: State, row: int) -> int:
    leaves, odds = replay.leaves, replay.scratch.probabilities
    count = whole(game.chance_outcomes(state, leaves.outcomes[row], odds))
    leaves.priors[row] = 0
    for index in range(count):
        leaves.priors[row, index] = odds[index]
    return count


def _preview(
    game: Game, replay: Replay, state: State, row: int, outcomes: int, preview: int, query: int
) -> float:
    """Play one outcome, and any chance after it. Returns the share of the odds it stands for."""
    odds, previewed = replay.leaves.priors[row], replay.queries.previewed[query]
    index, share = preview, float(odds[preview])
    if outcomes > MOST_PREVIEWS:
        share = 1 / MOST_PREVIEWS
        index = index_at(odds, outcomes, (preview + 0.5) * share)
    clear(game, replay.rewards)
    previewed[0], events = replay.leaves.outcomes[row, index], 1
    game.step(state, whole(previewed[0]), replay.rewards)
    while game.to_move(state) == CHANCE:
        previewed[events] = game.resolve_chance(state, replay.scratch, replay.rewards)
        events = min(events + 1, LONGEST_PREVIEW)
    previewed[events] = -1
    return share


def take_answers(queries: Queries, leaves: Leaves, count: int, columns: int) -> None:
    """With one column of values for two players, the other's is the opposite."""
    players = leaves.values.shape[1]
    for query in range(count):
        row, share = queries.rows[query], queries.shares[query]
        for seat in range(players):
            value = queries.values[query, seat] if seat < columns else -queries.values[query, 0]
            leaves.values[row, (queries.movers[query] + seat) % players, 0] += share * value
        if leaves.movers[row] >= 0:
            leaves.priors[row] = 0
            for action in range(queries.priors.shape[1]):
                leaves.priors[row, action] = queries.priors[query, action]
