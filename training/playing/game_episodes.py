"""Episodes of a game, all stepped and observed in one compiled call."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...envs import CHANCE, NOBODY, Game, Position, UsageError
from ...envs.compiling import by_reference, is_compiled
from ...envs.compiling.rows import GameRows, game_in, row_of
from ...envs.core.abilities import is_truncated
from ...envs.core.game import Scratch, new_scratch
from ...envs.core.randomness import new_rng
from ...envs.core.referee import referee_of
from ...envs.core.traits import parts_of
from ...planners.networks.inputs import Arrays, Reader
from .episodes import ENDED, PLAYING, SKIP, TRUNCATED, Episodes, Numbers

# In place of an action, and of a status: only chance is to be played.
_CHANCE_ONLY = -2


@by_reference
class Columns(NamedTuple):
    """One row for each episode."""

    states: Any
    rngs: Numbers
    histories: NDArray[np.int32]  # (row, room)
    history_lengths: Numbers
    players: Numbers
    status: NDArray[np.int8]
    masks: NDArray[np.int8]
    unpaid: NDArray[np.float64]  # (row, player, objective)


class GameEpisodes(Episodes):
    def __init__(self, game: Game, reader: Reader, count: int, frames: int = 1) -> None:
        super().__init__(game.traits, count, frames)
        self._game, self._reader, self._games = game, reader, GameRows([game] * count)
        self._varies = type(game).for_episode is not Game.for_episode
        self._start, self._weights = game.initial_state(), game.traits.weight_vector()
        self._scratch = new_scratch(game, np.zeros(1, np.int64))
        self._columns = Columns(
            states=np.tile(self._start, (count, 1)) if is_compiled(game) else [None] * count,
            rngs=np.zeros(count, np.int64),
            histories=np.zeros((count, 16), np.int32),
            history_lengths=np.zeros(count, np.int64),
            players=self.players,
            status=self.status,
            masks=self.masks,
            unpaid=np.zeros((count, game.player_count, game.objective_count)),
        )
        space = game.traits.observation_space
        self._seen = [
            np.zeros((count, *(each.shape or ())), each.dtype) for each in parts_of(space)
        ]
        self._out = tuple(self._seen) if isinstance(space, spaces.Dict) else self._seen[0]

    def position(self, row: int) -> Position:
        columns = self._columns
        history = tuple(columns.histories[row, : columns.history_lengths[row]].tolist())
        return Position(self._games[row], columns.states[row], history=history)

    def has_won(self, row: int) -> bool:
        return self.position(row).has_won(0)

    def _begin(self, rows: Numbers, seeds: Sequence[int]) -> None:
        columns, game = self._columns, self._game
        if self._varies or game.has_chance or not is_compiled(game):
            for row, seed in zip(rows.tolist(), seeds, strict=True):
                self._deal(row, np.random.default_rng(seed))
        else:
            columns.states[rows] = self._start
        columns.history_lengths[rows] = columns.players[rows] = columns.unpaid[rows] = 0
        actions = np.full(self.count, SKIP)
        actions[rows] = _CHANCE_ONLY
        self._advance(actions)  # what chance pays now is paid with the first move

    def _deal(self, row: int, random: np.random.Generator) -> None:
        game = self._game.for_episode(random)
        state = game.initial_state()
        if is_compiled(game) and state.shape != self._start.shape:
            raise UsageError(
                f"{game.name} can't be trained on, as its states differ in size between episodes; "
                "give them one size"
            )
        if self._varies:
            self._games[row] = game
        self._columns.states[row], self._columns.rngs[row] = state, new_rng(random)[0]

    def _step(self, actions: Numbers) -> NDArray[np.float64]:
        self._advance(actions)
        is_overlong = self.lengths >= self._game.traits.max_moves
        self.status[is_overlong & (self.status == PLAYING)] = TRUNCATED
        unpaid, has_moved = self._columns.unpaid, actions != SKIP
        rewards: NDArray[np.float64] = unpaid @ self._weights * has_moved[:, np.newaxis]
        unpaid[has_moved] = 0
        return rewards

    def _observe(self, rows: Numbers) -> Arrays:
        return self._reader.read_batch([part[rows] for part in self._seen])

    def _advance(self, actions: Numbers) -> None:
        for part in self._seen:
            part[actions != SKIP] = 0
        while (actions != SKIP).any():
            columns = self._columns
            if columns.history_lengths.max() == (room := columns.histories.shape[1]):
                longer = np.pad(columns.histories, ((0, 0), (0, room)))
                columns = self._columns = columns._replace(histories=longer)
            arguments = self._games.table, columns, actions, self._scratch, self._out
            referee_of(self._game).call(_advance, *arguments)
            actions = np.where(self.status == _CHANCE_ONLY, _CHANCE_ONLY, SKIP)
            if not self._game.has_chance and (actions != SKIP).any():
                raise UsageError(f"{self._game.name} lets chance move, but declares chance='none'")


def _advance(
    like: Game, games: Any, columns: Columns, actions: Numbers, scratch: Scratch, out: Any
) -> None:
    """Play each row's action and then chance, as far as its history has room."""
    for row in range(len(actions)):
        if actions[row] == SKIP:
            continue
        game, state, history = (
            game_in(like, games, row),
            columns.states[row],
            columns.histories[row],
        )
        rewards, length = columns.unpaid[row], int(columns.history_lengths[row])
        if actions[row] != _CHANCE_ONLY:
            game.step(state, int(actions[row]), rewards)
            history[length] = actions[row]
            length += 1
        mover, scratch.rng[0] = game.to_move(state), columns.rngs[row]
        while game.has_chance and mover == CHANCE and length < len(history):
            history[length] = game.resolve_chance(state, scratch, rewards)
            mover, length = game.to_move(state), length + 1
        columns.rngs[row], columns.history_lengths[row] = scratch.rng[0], length
        if mover == CHANCE:
            columns.status[row] = _CHANCE_ONLY
            continue
        if mover == NOBODY:  # the row keeps its last mover and their mask
            is_cut = is_truncated(game, state, int(columns.players[row]))
            columns.status[row] = TRUNCATED if is_cut else ENDED
        else:
            columns.players[row], columns.status[row] = mover, PLAYING
            game.mark_legal(state, scratch.actions, columns.masks[row])
        game.observe(state, int(columns.players[row]), row_of(out, row))
