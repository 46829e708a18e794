"""Episodes of a game, all stepped in one compiled call."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...envs import Game, Position
from ...envs.adapters import batch_kernels as stops
from ...envs.adapters.batch import Batch
from ...planners.networks import Design
from ...planners.networks.inputs import Arrays
from .episodes import ENDED, PLAYING, SKIP, TRUNCATED, Episodes, Numbers


class GameEpisodes(Episodes):
    def __init__(self, game: Game, design: Design, count: int) -> None:
        super().__init__(game.traits, design, count)
        self._batch = Batch(game, count // self.seats)
        self._games = np.arange(count) // self.seats
        self.players[:] = np.arange(count) % self.seats
        self._draws = game.has_chance or type(game).for_episode is not Game.for_episode

    def position(self, row: int) -> Position:
        player = int(self.players[row]) if self.seats > 1 and self.status[row] == PLAYING else None
        return self._batch.position(self._games[row], player)

    def has_won(self, row: int) -> bool:
        return bool(self._batch.columns.won[self._games[row], self.players[row]])

    def close(self) -> None:
        self._batch.close()

    def _begin(self, rows: Numbers, seeds: Sequence[int]) -> None:
        batch, games = self._batch, self._games[rows]
        for game, seed in zip(games[:: self.seats].tolist(), seeds[:: self.seats], strict=True):
            if (
                self._draws or batch.generators[game] is None
            ):  # seeding takes longer than a short game
                batch.seed(game, np.random.default_rng(seed))
        batch.restart(np.isin(batch.all_rows, games))
        self._survey(rows)

    def _step(self, actions: Numbers) -> NDArray[np.float64]:
        by_game, moves = actions.reshape(-1, self.seats), actions != SKIP
        self._batch.play(by_game, (by_game != SKIP).any(axis=1))
        self._survey(np.flatnonzero(moves))
        return np.where(moves[:, None, None], self._batch.columns.earned[self._games], 0)

    def _observe(self, rows: Numbers) -> Arrays:
        games, places = np.unique(self._games[rows], return_inverse=True)
        seen = self._batch.observe(games)
        parts = seen.values() if isinstance(seen, dict) else [seen]
        return self._reader.read_batch([part[places, self.players[rows]] for part in parts])

    def _survey(self, rows: Numbers) -> None:
        """A row whose game has stopped keeps its last mover, and their mask."""
        columns, games = self._batch.columns, self._games[rows]
        choosers = columns.slots["chooser"][games]
        if self.seats == 1:
            self.players[rows] = np.where(choosers >= 0, choosers, self.players[rows])
        seats = games, self.players[rows]
        is_open, is_choosing = columns.playing[seats], columns.choosing[seats]
        self.masks[rows[is_open]] = columns.masks[seats][is_open]
        is_cut = is_open | ((columns.stops[games] == stops.TRUNCATED) & (choosers < 0))
        self.status[rows] = np.where(is_choosing, PLAYING, np.where(is_cut, TRUNCATED, ENDED))
