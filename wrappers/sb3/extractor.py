"""A CNN for Stable-Baselines3 that suits boards and tile grids."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from ...envs.adapters.observations import is_image
from ...envs.core.errors import check_choice, check_int

_MOST_CELLS = 9 * 9


class GridExtractor(BaseFeaturesExtractor):
    """A CNN for boards and tile grids, which are too small for SB3's own, down to 1x1.

    It takes a Box of three axes, a stack of frames of those, or a Dict of such grids and anything
    flat. `planes` is "first" or "last"; by default they are last, unless the shape shows otherwise,
    as (4, 9, 9) and (3, 6, 7) do. Each entry of `channels` is a 3x3 convolution, which halves the
    grid while that is larger than 9x9.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        features_dim: int = 128,
        channels: Sequence[int] = (32, 32),
        planes: str | None = None,
    ) -> None:
        super().__init__(observation_space, check_int("features_dim", features_dim, 1))
        widths = [check_int("channels", each, 1) for each in channels]
        if planes is not None:
            check_choice("planes", planes, ("first", "last"))
        is_dict = isinstance(observation_space, spaces.Dict)
        parts: dict[str, Any] = observation_space.spaces if is_dict else {"": observation_space}  # type: ignore[attr-defined]
        self._names = list(parts) if is_dict else None
        branches = [_branch(part, widths, planes) for part in parts.values()]
        self.branches = nn.ModuleList(branch for branch, _ in branches)
        inputs = sum(size for _, size in branches)
        self.head = nn.Sequential(nn.Linear(inputs, features_dim), nn.ReLU())

    def forward(self, observations: Any) -> Any:
        names = self._names
        parts = [observations] if names is None else [observations[name] for name in names]
        features = [branch(part) for branch, part in zip(self.branches, parts, strict=True)]
        return self.head(torch.cat(features, dim=1))


class _AsChannels(nn.Module):
    """Puts a grid's frames and planes on one axis, ahead of its rows and columns."""

    def __init__(self, planes_last: bool, scale: float) -> None:
        super().__init__()
        self.planes_last, self.scale = planes_last, scale

    def forward(self, grids: torch.Tensor) -> torch.Tensor:
        grids = (grids.movedim(-1, -3) if self.planes_last else grids).flatten(1, -3)
        return grids if self.scale == 1 else grids * self.scale


def _branch(space: Any, widths: list[int], planes: str | None) -> tuple[nn.Module, int]:
    """The layers for one part of an observation, and how many features they give."""
    if len(space.shape or ()) < 3:
        return nn.Flatten(), spaces.flatdim(space)
    if is_image_space(space):  # which SB3 scales, and turns channels first
        is_last = _is_planes_last(space.shape) and space.shape[0] > space.shape[2]
    else:
        is_last = _is_planes_last(space.shape) if planes is None else planes == "last"
    rows, columns = space.shape[-3:-1] if is_last else space.shape[-2:]
    depth = math.prod(space.shape) // (rows * columns)
    layers: list[nn.Module] = []
    if is_last or len(space.shape) > 3:
        layers.append(
            _AsChannels(is_last, 1 / 255 if is_image(space) and len(space.shape) > 3 else 1)
        )
    for width in widths:
        stride = 2 if rows * columns > _MOST_CELLS else 1
        layers += [nn.Conv2d(depth, width, 3, stride, padding=1), nn.ReLU()]
        rows, columns, depth = math.ceil(rows / stride), math.ceil(columns / stride), width
    return nn.Sequential(*layers, nn.Flatten()), rows * columns * depth


def _is_planes_last(shape: tuple[int, ...]) -> bool:
    """Two equal sides are a square board's. Otherwise, planes that come first are much fewer."""
    first, middle, last = shape[-3:]
    return first == middle or not (middle == last or 2 * first <= min(middle, last))
