"""Tables of returns or rewards, (row, player, objective), as networks predict them.

Column k is for the seat k places after the mover's. A table with one column has the mover's alone,
and where there is an opponent theirs is its opposite.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def seen_from_earlier_seat(tables: NDArray[Any], places: NDArray[Any]) -> NDArray[Any]:
    """Each table as the player sees it who sits so many `places` before its mover."""
    players, places = tables.shape[-2], places[..., np.newaxis, np.newaxis]
    if players == 1:
        return np.where(places == 0, tables, -tables)
    columns = (np.arange(players)[:, np.newaxis] - places) % players
    return np.take_along_axis(tables, columns, axis=-2)
