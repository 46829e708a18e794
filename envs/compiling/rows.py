"""Lets one kernel work through a batch: a game per row, and a row of any observation."""

import operator
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from ..core.errors import UsageError
from .game_type import address_of, game_at, same_type
from .kernels import is_compiled
from .linker import native


@intrinsic  # type: ignore[untyped-decorator]
def _take_row(typing_context: Any, batch: Any, index: Any) -> Any:
    is_tuple = isinstance(batch, types.BaseTuple)
    parts = list(batch) if is_tuple else [batch]
    calls = [part.copy(ndim=part.ndim - 1)(part, index) for part in parts]
    rows = [call.return_type for call in calls]
    result = types.BaseTuple.from_types(rows) if is_tuple else rows[0]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        taken = []
        for place, call in enumerate(calls):
            part = builder.extract_value(arguments[0], place) if is_tuple else arguments[0]
            taken.append(
                context.get_function(operator.getitem, call)(builder, (part, arguments[1]))
            )
        return context.make_tuple(builder, result, taken) if is_tuple else taken[0]

    return result(batch, index), generate


@native(_take_row)
def row_of(batch: Any, index: int) -> Any:
    """A view of one row of an array, or of each array in a tuple."""
    if isinstance(batch, tuple):
        return tuple(part[index, ...] for part in batch)
    return batch[index, ...]


def _game_by_address(like: Any, table: Any, index: int) -> Any:
    return game_at(like, table[index])


@native(_game_by_address)
def game_in(like: Any, table: Any, index: int) -> Any:
    """The game in a row of `GameRows.table`. `like` only lends its compiled type."""
    return table[index]


class GameRows:
    """Games of one compiled type, kept alive, as a `table` that kernels read with `game_in`."""

    def __init__(self, games: list[Any]) -> None:
        self._games = list(games)
        self.table: Any = self._games
        if is_compiled(games[0]):
            self.table = np.array([address_of(game) for game in games], np.int64)

    def __getitem__(self, index: int) -> Any:
        return self._games[index]

    def __setitem__(self, index: int, game: Any) -> None:
        if self.table is not self._games:
            if not same_type(game, self._games[index]):
                raise UsageError(
                    f"{game.name} can't be batched, as for_episode() changes its class or the "
                    "types of its numeric attributes; keep them the same in every episode"
                )
            self.table[index] = address_of(game)
        self._games[index] = game

    def __reduce__(self) -> tuple[Any, ...]:
        # The table holds addresses, which a copy must find anew.
        return GameRows, (self._games,)
