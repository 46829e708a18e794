"""Turns observations of any space into the arrays that a network reads."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...envs import UsageError

Arrays: TypeAlias = list[NDArray[Any]]
"""One array for each part of an observation, or of a batch of them."""

VECTOR, BOARD, IMAGE, RAW = KINDS = ("vector", "board", "image", "raw")
IMAGE_SIDE = 84
_LEAST_IMAGE_SIDE = 36
_MOST_NUMBERS = 2**20


class Part(NamedTuple):
    kind: str
    shape: tuple[int, ...]
    """A vector's length; an image's rows, columns and planes; otherwise the space's own shape."""


class _Leaf(NamedTuple):
    """One array of an observation, and how it is read."""

    key: str | None
    space: Any
    part: Part
    row_axis: int = 0
    """Of an image as the env gives it. Its columns come next, and all other axes are planes."""

    @property
    def is_unchanged(self) -> bool:
        is_box = isinstance(self.space, spaces.Box)
        return is_box and self.space.shape == self.part.shape and not self.row_axis

    def convert(self, value: Any) -> NDArray[Any]:
        if self.is_unchanged:
            return np.array(value, self.space.dtype)
        if self.part.kind != IMAGE:
            return np.array(spaces.flatten(self.space, value), np.float32)
        from PIL import Image

        given = np.asarray(value, np.uint8).reshape(self.space.shape)
        planes = np.moveaxis(given, (self.row_axis, self.row_axis + 1), (0, 1))
        planes = planes.reshape(*planes.shape[:2], -1)
        size = self.part.shape[1], self.part.shape[0]
        pictures = [planes] if planes.shape[2] == 3 else np.moveaxis(planes, 2, 0)
        scaled = (Image.fromarray(each).resize(size, Image.Resampling.BOX) for each in pictures)
        return np.dstack([np.asarray(each) for each in scaled])


class Reader:
    """Images are scaled down to 84x84 with their planes last, and discrete parts are one-hot.

    With `raw`, every Box stays as it is. Given a trained network's parts as `like`, it reads
    into those if the space allows.
    """

    def __init__(
        self, space: spaces.Space[Any], *, like: Sequence[Part] = (), raw: bool = False
    ) -> None:
        self._space, self._leaves = space, list[_Leaf]()
        for index, (key, leaf) in enumerate(leaves_of(space)):
            wanted = like[index] if index < len(like) else None
            is_raw = raw or (wanted is not None and wanted.kind == RAW)
            ways = list(_ways_to_read(key, leaf, is_raw))
            self._leaves.append(next((way for way in ways if way.part == wanted), ways[0]))
        self.parts = tuple(leaf.part for leaf in self._leaves)

    def read(self, observation: Any) -> Arrays:
        """New arrays, since an env may overwrite its own."""
        return [
            leaf.convert(observation if leaf.key is None else observation[leaf.key])
            for leaf in self._leaves
        ]

    def read_checked(self, observation: Any) -> Arrays:
        try:
            arrays = self.read(observation)
        except (TypeError, ValueError, LookupError) as error:
            raise UsageError(f"that is no observation of {self._space}: {error}") from error
        shapes = [each.shape for each in arrays]
        if shapes != [part.shape for part in self.parts]:
            raise UsageError(f"an observation of shape {shapes} is none of {self._space}")
        return arrays

    def read_batch(self, batch: Arrays) -> Arrays:
        """`batch` is what a game's `observe` filled in: one array for each key of its space."""
        return [
            rows if leaf.is_unchanged else np.array([leaf.convert(row) for row in rows])
            for rows, leaf in zip(batch, self._leaves, strict=True)
        ]


class Frames:
    """Each player's latest observations, which a network reads stacked, the newest first."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._seen: dict[int, deque[Arrays]] = {}

    def add(self, player: int, observation: Arrays) -> Arrays:
        if self._count == 1:
            return observation
        seen = self._seen.setdefault(player, deque(maxlen=self._count))
        seen.extendleft([observation] * (1 if seen else self._count))
        return stack_frames(seen)


def stack_frames(frames: Sequence[Arrays], axis: int = 0) -> Arrays:
    """Along an observation's first axis, which copies whole frames at a time."""
    return [np.concatenate(part, axis=axis) for part in zip(*frames, strict=True)]


def as_batch(observations: Sequence[Arrays]) -> Arrays:
    return [np.array(part) for part in zip(*observations, strict=True)]


def has_planes_first(shape: Sequence[int]) -> bool:
    """For three axes. Two equal ones side by side are the board; else the planes are the fewer."""
    first, middle, last = shape
    return first != middle and (middle == last or first < min(middle, last))


def leaves_of(space: spaces.Space[Any]) -> list[tuple[Any, Any]]:
    """A Dict of arrays by its keys; any other space whole, under the key None."""
    if isinstance(space, spaces.Dict) and all(part.shape is not None for part in space.values()):
        return list(space.spaces.items())
    return [(None, space)]


def _ways_to_read(key: str | None, space: Any, is_raw: bool) -> Iterator[_Leaf]:
    """The best first."""
    if not space.is_np_flattenable:
        raise UsageError(f"networks read observations of a fixed size, not {space}")
    shape = space.shape if isinstance(space, spaces.Box) else ()
    if is_raw:
        yield _Leaf(key, space, Part(RAW, shape or (spaces.flatdim(space),)))
        return
    is_image = False
    if space.dtype == np.uint8 and len(shape) in (2, 3, 4):
        is_stack = len(shape) == 4 or (len(shape) == 3 and has_planes_first(shape))
        for axis in (1, 0) if is_stack else (0,):
            if min(sides := shape[axis : axis + 2]) >= _LEAST_IMAGE_SIDE:
                is_image, planes = True, math.prod(shape) // math.prod(sides)
                scaled = (min(side, IMAGE_SIDE) for side in sides)
                yield _Leaf(key, space, Part(IMAGE, (*scaled, planes)), axis)
    if not is_image and spaces.flatdim(space) > _MOST_NUMBERS:
        raise UsageError(f"an observation of {space} is too big: over {_MOST_NUMBERS:,} numbers")
    part = Part(BOARD, shape) if len(shape) == 3 else Part(VECTOR, (spaces.flatdim(space),))
    yield _Leaf(key, space, part)
