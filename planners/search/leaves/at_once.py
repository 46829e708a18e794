"""AlphaZero's model where all move at once: the others' choices are chance, by the same network.

The tree is one seat's own. Each of its moves leads to a chance node, whose outcomes are a few draws
of what the others choose and of the game's own luck. All moves of a node meet the same draws, so
they are compared fairly, and none can depend on what the others chose.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....envs import CHANCE, NOBODY, Game, Position
from ....envs.compiling import by_reference, whole
from ....envs.compiling.rows import game_in, row_of
from ....envs.core.abilities import is_truncated, mark_legal_for
from ....envs.core.game import State
from ...buffers import Column, clear, copy_state, weigh
from ..tree.storage import Tree
from ..walk import Shape
from ..waves import Leaves
from .rules_kernel import Replay
from .rules_model import RulesModel

DRAWS = 8


@by_reference
class Draws(NamedTuple):
    replay: Replay  # its states are the roots', a spare one, and then one for each query
    tree_child: Column
    choices: Column  # (node, draw, player)
    seeds: Column  # (node, draw): of the game's own chance


class AtOnceModel(RulesModel):
    names_outcomes = False

    def __init__(self, game: Game, *arguments: Any, **keywords: Any) -> None:
        super().__init__(game, *arguments, **keywords)
        self.shape, self.zero_sum, self.choices = Shape(1, 1), True, max(self.actions, DRAWS)
        self.node_bytes = DRAWS * (4 * game.player_count + 8)

    def _compile(self, tree: Tree, leaves: Leaves) -> None:
        nodes, players = len(tree.visits), self.game.player_count
        queries = len(leaves.values) * max(DRAWS, players)
        self._draws = Draws(
            replay=self._new_replay(queries, spare_states=1 + queries),
            tree_child=tree.child,
            choices=np.zeros((nodes, DRAWS, players), np.int32),
            seeds=np.zeros((nodes, DRAWS), np.int64),
        )
        self._visit = self._part(visit_turns, self._draws)

    def _take(self, priors: NDArray[Any], values: NDArray[Any]) -> None:
        leaves, queries, count = self.leaves, self._replay.queries, len(priors)
        rows, seats = queries.rows[:count], queries.movers[:count]
        np.add.at(leaves.values[:, 0, 0], rows, queries.shares[:count] * values[:, 0])
        is_own = seats == self._replay.players[leaves.roots[rows]]
        chooses = is_own & (leaves.movers[rows] == 0)
        leaves.priors[rows[chooses]] = 0
        leaves.priors[rows[chooses], : self.actions] = priors[chooses]
        nodes = leaves.nodes[rows]
        self._draws.choices[nodes[chooses]] = 0
        self._draws.choices[nodes[~is_own], :, seats[~is_own]] = self._drawn(priors[~is_own])
        if self.game.has_chance:
            shape = np.count_nonzero(chooses), DRAWS
            self._draws.seeds[nodes[chooses]] = self.random.integers(2**63, size=shape)

    def _drawn(self, policies: NDArray[Any]) -> NDArray[Any]:
        """Evenly spaced draws from each policy, shuffled so that the seats' are independent."""
        places = np.arange(DRAWS) + self.random.random((len(policies), 1))
        sums = policies.cumsum(axis=1, dtype=np.float64)
        places = self.random.permuted(places, axis=1) * sums[:, -1:] / DRAWS
        actions: NDArray[Any] = (sums[:, np.newaxis] <= places[..., np.newaxis]).sum(axis=2)
        return actions

    def _position(self, query: int) -> Position:
        replay = self._replay
        game = self._games[self.leaves.roots[replay.queries.rows[query]]]
        state, player = replay.states[_slot_of(replay, query)], int(replay.queries.movers[query])
        return Position(game, state, player=player, weights=self.game_weights)


def model_class(game: Game) -> type[RulesModel]:
    return AtOnceModel if game.hides_choices else RulesModel


def visit_turns(like: Game, draws: Draws, count: int) -> int:
    """As `visit_leaves`, but a query's mover is the player's own number."""
    replay, asked = draws.replay, 0
    leaves, current = replay.leaves, len(replay.players)
    for row in range(count):
        node, depth, edges = whole(leaves.roots[row]), leaves.depths[row], leaves.edges[row]
        game, player = game_in(like, replay.games, node), whole(replay.players[node])
        copy_state(game, replay.states, node, current)
        state, gain = replay.states[current], 0.0
        for step in range(1, depth, 2):
            action, draw = replay.tree_action[edges[step - 1]], replay.tree_action[edges[step]]
            gain = _play_turn(game, draws, state, player, node, whole(action), whole(draw))
            node = whole(draws.tree_child[edges[step]])
        leaves.rewards[row] = leaves.values[row] = 0.0
        if depth % 2:
            leaves.movers[row] = CHANCE
            action = replay.tree_action[edges[depth - 1]]
            asked = _preview(game, draws, row, player, node, whole(action), asked)
            continue
        is_playing = game.is_playing(state, player)
        leaves.movers[row], leaves.rewards[row] = 0 if is_playing else NOBODY, gain
        for seat in range(game.player_count):
            chooses = is_playing and seat >= game.to_move(state) and game.is_playing(state, seat)
            if seat == player or chooses:
                copy_state(game, replay.states, current, _slot_of(replay, asked))
                asked = _ask(game, replay, row, seat, 1.0 if seat == player else 0.0, asked)
    return asked


def _play_turn(
    game: Game, draws: Draws, state: State, player: int, node: int, action: int, draw: int
) -> float:
    """Returns what the player gains."""
    replay = draws.replay
    clear(game, replay.rewards)
    replay.scratch.rng[0] = draws.seeds[node, draw]
    last, mover = -1, whole(game.to_move(state))
    while mover > last or mover == CHANCE:
        if game.has_chance and mover == CHANCE:
            game.resolve_chance(state, replay.scratch, replay.rewards)
        else:
            choice = action if mover == player else whole(draws.choices[node, draw, mover])
            game.step(state, choice, replay.rewards)
            last = mover
        mover = whole(game.to_move(state))
    return weigh(game, replay.weights, replay.rewards, player)


def _preview(
    game: Game, draws: Draws, row: int, player: int, node: int, action: int, asked: int
) -> int:
    """List the draws that differ, and value the action by all of them."""
    replay = draws.replay
    odds = replay.leaves.priors[row]
    odds[:] = 0
    for draw in range(DRAWS):
        odds[draw if game.has_chance else _first_alike(draws.choices[node], draw)] += 1 / DRAWS
    for draw in range(DRAWS):
        if odds[draw] > 0:
            slot = _slot_of(replay, asked)
            copy_state(game, replay.states, len(replay.players), slot)
            gain = _play_turn(game, draws, replay.states[slot], player, node, action, draw)
            replay.leaves.values[row, 0, 0] += odds[draw] * gain
            asked = _ask(game, replay, row, player, odds[draw] * replay.discount, asked)
    return asked


def _first_alike(choices: Column, draw: int) -> int:
    for earlier in range(draw):
        differences = 0
        for player in range(choices.shape[1]):
            differences += choices[earlier, player] != choices[draw, player]
        if not differences:
            return earlier
    return draw


def _ask(game: Game, replay: Replay, row: int, player: int, share: float, query: int) -> int:
    """Ask about the state in the query's slot, if anything follows it. Returns the next query."""
    queries, state = replay.queries, replay.states[_slot_of(replay, query)]
    if game.is_playing(state, player):
        mark_legal_for(game, state, player, replay.scratch.actions, queries.masks[query])
    elif replay.bootstraps and is_truncated(game, state, player):
        queries.masks[query] = 1
    else:
        return query
    game.observe(state, player, row_of(replay.observations, query))
    queries.rows[query], queries.movers[query], queries.shares[query] = row, player, share
    return query + 1


def _slot_of(replay: Replay, query: int) -> int:
    return len(replay.players) + 1 + query
