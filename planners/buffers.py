"""Buffers that one search source can use both compiled and interpreted."""

import functools
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar, cast

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..envs import Game
from ..envs.compiling import by_reference, is_compiled, native
from ..envs.core.game import Rewards, Scratch, State

Column: TypeAlias = Any
"""A NumPy array in compiled code, and a memoryview of it in interpreted code."""
States: TypeAlias = Any
"""Slots for states: the rows of an array in compiled code, and a list in interpreted code."""
Record = TypeVar("Record", bound=tuple[Any, ...])


class Shape(Protocol):
    """A game, or whatever else sizes the rewards."""

    @property
    def player_count(self) -> int: ...
    @property
    def objective_count(self) -> int: ...


@by_reference
class Workspace(NamedTuple):
    states: States
    scratch: Scratch
    rewards: Rewards


def for_kernels(game: Game, record: Record) -> Record:
    """For interpreted code, a plain object of memoryviews: those index three times faster than
    arrays, and give Python's own numbers."""
    if is_compiled(game):
        return record
    plain: Any = _plain_class(type(record))()
    for name, field in zip(plain.__slots__, record, strict=True):
        setattr(plain, name, field.data if isinstance(field, np.ndarray) else field)
    return cast(Record, plain)


@functools.cache
def _plain_class(record_class: Any) -> type:
    return type(record_class.__name__, (), {"__slots__": record_class._fields})


def new_states(game: Game, example: State, count: int) -> States:
    if is_compiled(game):
        return np.empty((count, len(example)), example.dtype)
    return [None] * count


def _copy_row_definition(context: Any, states: Any, source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        table = context.make_array(signature.args[0])(context, builder, arguments[0])
        row_bytes = builder.extract_value(table.strides, 0)
        start, end = (
            cgutils.pointer_add(builder, table.data, builder.mul(row, row_bytes))
            for row in arguments[1:]
        )
        cgutils.raw_memcpy(builder, end, start, row_bytes, 1)

    return types.void(states, types.intp, types.intp), generate


_copy_row = intrinsic(_copy_row_definition)


def _copy_bytes(game: Game, states: States, source: int, target: int) -> None:
    _copy_row(states, source, target)


@native(_copy_bytes)
def copy_state(game: Game, states: States, source: int, target: int) -> None:
    states[target] = game.copy_state(states[source])


def _clear_by_loop(game: Game, rewards: Rewards) -> None:
    for player in range(game.player_count):
        for objective in range(game.objective_count):
            rewards[player, objective] = 0


@native(_clear_by_loop)
def clear(game: Game, rewards: Rewards) -> None:
    rewards.fill(0)


def weigh(shape: Shape, weights: Column, rewards: Rewards, player: int) -> float:
    total = 0.0
    for objective in range(shape.objective_count):
        total += weights[objective] * rewards[player, objective]
    return total


def add_scaled(game: Game, total: Rewards, rewards: Rewards, scale: float) -> None:
    for player in range(game.player_count):
        for objective in range(game.objective_count):
            total[player, objective] += scale * rewards[player, objective]
