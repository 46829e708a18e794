"""Planes that a network works out from an observation before its first layer.

A game offers them as its class attribute `input_features`, and they go by the game's name.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from ...envs import UsageError, game_names
from ...envs.core.errors import check_choice
from ...envs.registry import game_factory
from .inputs import BOARD, Part


class InputFeatures(Protocol):
    def shape_for(self, observed: tuple[int, ...]) -> tuple[int, ...] | None:
        """The rows, columns and planes that `expand` makes of this board, if it is the game's."""

    def expand(self, observations: NDArray[Any]) -> NDArray[Any]:
        """From a batch of observations to a batch of float32 planes."""


class Features(NamedTuple):
    part: Part
    """What the first layer reads."""
    expand: Callable[[NDArray[Any]], NDArray[Any]]


def features_of(name: str, parts: tuple[Part, ...]) -> Features | None:
    if name == "none":
        return None
    offered = _offered_by(name) if name in game_names() else None
    if offered is None:
        check_choice("features", name, ["none", *filter(_offered_by, game_names())])
    assert offered is not None
    is_one_board = [part.kind for part in parts] == [BOARD]
    shape = offered.shape_for(parts[0].shape) if is_one_board else None
    if shape is None:
        raise UsageError(f"features={name} needs {name.capitalize()}'s observations")
    return Features(Part(BOARD, shape), offered.expand)


def _offered_by(game: str) -> InputFeatures | None:
    return getattr(game_factory(game), "input_features", None)
