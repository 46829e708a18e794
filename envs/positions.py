"""Finds the position that an env stands at, whichever library it is from."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from .bridges import outside_position
from .checking.first_use import checked
from .core.position import Position

Plan = TypeVar("Plan")


def position_of(source: Any) -> Position:
    """The position that an env, ours or another library's, stands at behind any wrappers."""
    if isinstance(source, Position):
        checked(source.game)
        return source
    # Gymnasium's wrappers don't forward attributes, and an outer one may have its own answer.
    layer = source
    while layer is not None:
        if _takes_no_arguments(getattr(type(layer), "position", None)):
            position = layer.position()
            if isinstance(position, Position):
                return position
        layer = getattr(layer, "aec_env" if hasattr(layer, "aec_env") else "env", None)
    return outside_position(source)


def plan_on(position: Position, choose: Callable[[Position], Plan]) -> Plan:
    return choose(position)


def _takes_no_arguments(method: Any) -> bool:
    """Another library's env may have a `position` of its own, which means something else."""
    if not isinstance(method, FunctionType):
        return False
    return method.__code__.co_argcount - len(method.__defaults__ or ()) <= 1
