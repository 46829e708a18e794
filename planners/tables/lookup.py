"""How a search reads an endgame table, compiled or interpreted."""

from typing import NamedTuple

import numpy as np

from ...envs import Game
from ...envs.compiling import by_reference
from ...envs.core.abilities import table_key
from ...envs.core.game import State
from ..buffers import Column

MISSING = -1


@by_reference
class Lookup(NamedTuple):
    """One entry for each position that isn't over, whether a player or chance is to move."""

    size: int
    keys: Column  # ascending
    values: Column  # what the first player has yet to gain under best play, weighted
    gains: Column  # (entry, objective): the same, unweighted


def no_table() -> Lookup:
    """It has the compiled type of any other, so a search is compiled once for both."""
    return Lookup(0, np.zeros(1, np.int64), np.zeros(1), np.zeros((1, 1)))


def look_up(game: Game, lookup: Lookup, state: State) -> int:
    """The entry of a state in which the game isn't over, or `MISSING`."""
    if lookup.size == 0:
        return MISSING
    key = table_key(game, state)
    entry, width = 0, lookup.size
    while width > 1:
        half = width // 2
        entry += half * (lookup.keys[entry + half] <= key)
        width -= half
    return entry if lookup.keys[entry] == key else MISSING


def value_for(lookup: Lookup, entry: int, player: int) -> float:
    """A table's game is for one player, or zero-sum for two."""
    return float(lookup.values[entry] * (1 - 2 * player))


def gain_for(lookup: Lookup, entry: int, player: int, objective: int) -> float:
    return float(lookup.gains[entry, objective] * (1 - 2 * player))
