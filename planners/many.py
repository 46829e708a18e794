"""The positions of many games at once, as a batch of envs asks its opponent about them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..envs import Game, Position


class ManyPositions(NamedTuple):
    """Open positions of one game, under its own weights."""

    game: Game
    states: Any
    """The rows of an array in a compiled game."""
    players: NDArray[np.int64]
    make: Callable[[int], Position]
    """Making a `Position` can cost more than a small search, so none is made unasked."""

    def positions(self) -> Iterator[Position]:
        return map(self.make, range(len(self.players)))
