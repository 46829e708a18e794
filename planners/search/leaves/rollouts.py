"""Values a leaf by playing on from it."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ....envs import CHANCE, NOBODY, Game
from ....envs.compiling import by_reference, whole
from ....envs.compiling.parts import NO_PART, Pinned, call, part
from ....envs.core import abilities
from ....envs.core.game import Rewards, State
from ...buffers import Column, add_scaled, clear
from ..tree.storage import Tree, new_tree
from ..walk import AFTER, PLAYED, PLAYER, Shape, Valuation, Walk, new_walk
from .rules import (
    CURRENT,
    START,
    Options,
    Play,
    Rules,
    likeliest_outcome,
    log_move,
    play_path,
    who_moves,
    width_of,
)

Policy: TypeAlias = Callable[[Game, Play, State], int]


def uniform_move(game: Game, play: Play, state: State) -> int:
    return whole(game.random_action(state, play.scratch))


def games_own_move(game: Game, play: Play, state: State) -> int:
    return whole(abilities.rollout_action(game, state, play.scratch))


def move_among_predicted(game: Game, play: Play, state: State) -> int:
    """The others do as predicted, so that simulations differ only by the planner's own moves."""
    if game.to_move(state) != play.counts[PLAYER]:
        return whole(abilities.predicted_action(game, state))
    return games_own_move(game, play, state)


def asked_move(game: Game, play: Play, state: State) -> int:
    return call(play.policy[0])


def policy_for(game: Game, guided: bool) -> Policy:
    return games_own_move if guided and isinstance(game, abilities.GuidesRollouts) else uniform_move


@functools.cache
def rollout(policy: Policy) -> Callable[[Game, Play, int, int], int]:
    def roll(game: Game, play: Play, moves: int, row: int) -> int:
        """Play `moves` moves, and chance's after them, and add their rewards to the walk's `row`.

        Where all move at once, a turn counts as one move. Returns who is next.
        """
        state, returns, discount = play.states[CURRENT], play.rewards[row], play.discount
        rewards = returns if discount == 1 else play.spare
        mover, last = who_moves(game, play, state), game.player_count
        # The tree discounts on reaching a player's turn, so after chance that is still to do.
        scale, next_scale = 1.0, discount if mover == CHANCE else 1.0
        while mover != NOBODY:
            if _starts_move(game, play, last, mover):
                if moves <= 0:
                    play.onward[0] = next_scale
                    return mover
                moves -= 1
                scale, next_scale = next_scale, next_scale * discount
            if discount != 1:
                clear(game, rewards)
            if not (game.has_chance and mover == CHANCE):
                action = policy(game, play, state)
                abilities.rollout_step(game, state, action, rewards)
            elif play.determinises:
                action = likeliest_outcome(game, play.scratch, state)
                game.step(state, action, rewards)
            else:
                action = whole(game.resolve_chance(state, play.scratch, rewards))
            if play.logs:
                log_move(play, action, mover)
            if discount != 1:
                add_scaled(game, returns, rewards, scale)
            last, mover = mover, who_moves(game, play, state)
        play.onward[0] = 0.0
        return mover

    return roll


def _starts_move(game: Game, play: Play, last: int, mover: int) -> bool:
    if not game.hides_choices or mover == CHANCE:
        return mover != CHANCE
    return bool(mover == play.counts[PLAYER] if play.hides_others else not 0 <= last < mover)


@functools.cache
def first_move(policy: Policy) -> Callable[[Game, Play], int]:
    def draw_move(game: Game, play: Play) -> int:
        """The move that a rollout would start with, not played."""
        return policy(game, play, play.states[CURRENT])

    return draw_move


def play_out(game: Game, play: Play) -> int:
    """A uniformly random game to the end, if the game has a faster way to play one."""
    return whole(abilities.play_out(game, play.states[CURRENT], play.scratch, play.rewards[AFTER]))


def add_guess(game: Game, play: Play) -> None:
    """The game's own, of what follows a rollout that was cut short."""
    clear(game, play.spare)
    abilities.evaluate(game, play.states[CURRENT], play.spare)
    add_scaled(game, play.rewards[AFTER], play.spare, play.onward[0])


class WholeGames:
    """Rollouts to the end, one at a time from Python, for what is no simulation's own leaf."""

    def __init__(self, game: Game, guided: bool, tree: Tree | None = None) -> None:
        shape, policy = Shape(game.player_count, game.objective_count), policy_for(game, guided)
        tree = tree or new_tree(nodes=1, width=1, reward_shape=shape, most_bytes=0)
        self.game, valuation = game, Valuation(game.traits.weight_vector())
        self._walk = new_walk(tree, valuation, shape, width_of(game), 0)
        self._rules = rules = Rules(game, self._walk, Options())
        play, roll = rules.part(play_path), rules.part(rollout(policy))
        is_quick = policy is uniform_move and isinstance(game, abilities.PlaysOut)
        quick = rules.part(play_out) if is_quick else None
        self._total = np.zeros(shape)
        handles = play.handle, quick.handle if quick else NO_PART, roll.handle
        games = _Games(*handles, game.traits.max_moves, self._total)
        self._play = part(_play_games, games, Pinned(self._walk), play, quick, roll)

    def start(self, state: State, seed: int) -> None:
        self._rules.states[START], self._walk.rng[0] = state, seed

    def play(self, games: int = 1, path: Sequence[int] = ()) -> Rewards:
        """What so many games gain in all after these edges of the tree, until the next call."""
        if len(path):
            self._walk.edges[1 : len(path) + 1] = path
        self._play(games, len(path))
        return self._total


@by_reference
class _Games(NamedTuple):
    play: int  # these three are parts
    play_out: int
    roll: int
    most_moves: int
    total: Column


def _play_games(games: _Games, walk: Walk, count: int, depth: int) -> None:
    games.total[:] = 0.0
    for _ in range(count):
        walk.counts[PLAYED] = -1
        is_over = call(games.play, depth) == NOBODY
        if not (is_over or (games.play_out and call(games.play_out))):
            call(games.roll, games.most_moves, AFTER)
        for player in range(games.total.shape[0]):
            for objective in range(games.total.shape[1]):
                games.total[player, objective] += walk.rewards[AFTER, player, objective]
