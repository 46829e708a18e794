"""The sizes of board that a run learns on.

Each part of a batch is of one size, so no board is padded and the network needs no mask.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....envs.go import Go
from ....planners.networks import Design
from ...playing.symmetries import Symmetries
from ...selfplay.replay import Rows
from .games import Games, Samples, samples_of


class Board(NamedTuple):
    game: Go
    symmetries: Symmetries
    records: Games | None
    share: float
    """Of the time that learning takes."""

    def recorded_rows(self, count: int, random: np.random.Generator) -> Rows:
        assert self.records is not None
        return random.integers(len(self.records.actions), size=count)

    def recorded_samples(self, count: int, random: np.random.Generator) -> Samples:
        assert self.records is not None
        return samples_of(self.game, self.records, self.recorded_rows(count, random))

    def batch_like(self, batch: int, own: "Board") -> int:
        """As many positions as have the cells of a batch on the run's own board."""
        return max(batch * own.game.pass_action // self.game.pass_action, 2)

    def games_like(self, games: int, own: "Board") -> int:
        """So many that each position is learned from as often as on the run's own board."""
        ratio = own.game.pass_action / self.game.pass_action
        return max(round(games * self.share / own.share * ratio**2), 2)


def resized(game: Go, size: int) -> Go:
    return Go(board_size=size, komi=game.komi, ko=game.ko, scoring=game.scoring)


def boards_of(
    games: Sequence[Go], design: Design, records: dict[int, Games], other_share: float
) -> list[Board]:
    """The run's own game comes first. `records` are by size."""
    others = games[1:]
    shares = [1 - other_share, *(other_share / len(others) for _ in others)]
    return [
        Board(game, Symmetries(game, design), records.get(game.board_size), share)
        for game, share in zip(games, shares, strict=True)
    ]


def draw_board(boards: Sequence[Board], random: np.random.Generator) -> Board:
    """The first is the run's own. The others that are given split the rest of the time."""
    own, *others = boards
    if not others or random.random() < own.share:
        return own
    return others[random.integers(len(others))]
