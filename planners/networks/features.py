"""Planes that a network works out from an observation before its first layer, by their name."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ...envs import UsageError
from ...envs.core.errors import check_choice
from .inputs import BOARD, Part

FEATURES = ("none", "go")


class Features(NamedTuple):
    part: Part
    """What the first layer reads."""
    expand: Callable[[NDArray[Any]], NDArray[Any]]


def features_of(name: str, parts: tuple[Part, ...]) -> Features | None:
    if check_choice("features", name, FEATURES) == "none":
        return None
    from ...envs.go import features, planes, rules

    size = parts[0].shape[0]
    is_go = parts == (Part(BOARD, (size, size, planes.PLANES)),)
    if not is_go or not rules.MIN_SIZE <= size <= rules.MAX_SIZE:
        raise UsageError("features=go needs Go's observations")
    return Features(Part(BOARD, (size, size, features.PLANES)), features.expand)
