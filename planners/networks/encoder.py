"""From the parts of an observation to a latent state."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .design import Design
from .features import features_of
from .inputs import BOARD, IMAGE, VECTOR, Arrays, Part
from .layers import PoolingTower, Tower, normalised
from .network import Network
from .winograd import Convolution

_PATCH_PLANES, _IMAGE_PLANES, _IMAGES_IN_CACHE = 8, 32, 16
_LEAST_DEVIATION = 0.2
# Komi is read per cell, so that it adds up over the board as areas do. This brings it near 1.
_KOMI_SCALE = 20


class EncodingNetwork(Network):
    """A network of ours: an encoder, to which a subclass adds its heads."""

    learns_in_bfloat16 = False
    """Whether the encoder's passes for a gradient do. Weights, heads and play stay in float32."""

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self._features = features_of(design.features, design.parts)
        parts = (self._features.part,) if self._features else design.parts
        if design.any_size or design.any_weights:  # komi, or the weights
            parts = (*parts, Part(VECTOR, design.returns_shape[1:]))
        self.encoder = Encoder(design, parts)

    def encode(self, observations: Arrays, komi: NDArray[Any] | None = None) -> Tensor:
        """`komi` gives each row its own, in place of the design's. Under `any_weights` a last
        part is the `weights_input`; without it, they are the usual ones."""
        design, parts = self.design, list(observations)
        if self._features is not None:
            parts[0] = self._features.expand(parts[0])
        if design.any_weights and len(parts) == len(design.parts):
            told = design.weights_input(design.usual_weights)
            parts.append(np.tile(told, (len(parts[0]), design.frames)))
        if self.design.any_size:
            parts.append(self.komi_input(self.movers_komi(observations, komi)))
        inputs = [self.tensor(part) for part in parts]
        if self.learns_in_bfloat16 and torch.is_grad_enabled():
            with torch.autocast(self.device.type, torch.bfloat16):
                latents: Tensor = self.encoder(inputs).float()
        else:
            latents = self.encoder(inputs)
        return latents

    def movers_komi(self, observations: Arrays, komi: NDArray[Any] | None) -> NDArray[Any]:
        """A column: komi for White, whose last plane is 1, and minus that for Black."""
        signs = 2.0 * observations[0][:, 0, 0, -1] - 1
        return np.reshape(signs * (self.design.komi if komi is None else komi), (-1, 1))

    def komi_input(self, movers_komi: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(movers_komi * (_KOMI_SCALE / self.design.cell_actions))

    def standardise_by(self, observations: Arrays) -> None:
        for stem, part in zip(self.encoder.stems, observations, strict=False):
            if isinstance(stem, VectorStem):
                stem.standardise_by(self.tensor(part).float())


class Encoder(nn.Module):
    def __init__(self, design: Design, parts: Sequence[Part]) -> None:
        super().__init__()
        self._has_board = bool(design.board)
        self.stems = nn.ModuleList(_new_stem(design, part) for part in parts)
        self.tower = (PoolingTower if design.any_size else Tower)(design, design.blocks)

    def forward(self, observations: Sequence[Tensor]) -> Tensor:
        parts = [
            stem(part if isinstance(stem, ImageStem) else part.float())
            for stem, part in zip(self.stems, observations, strict=True)
        ]
        if self._has_board:
            parts = [part if part.ndim == 4 else part[:, None, None] for part in parts]
        return normalised(self.tower(sum(parts[1:], parts[0])))


class VectorStem(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, length: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(length))
        self.register_buffer("deviation", torch.ones(length))
        self.layer = nn.Linear(length, width)

    def standardise_by(self, vectors: Tensor) -> None:
        deviation = vectors.std(dim=0, correction=0)
        self.mean.copy_(vectors.mean(dim=0))
        self.deviation.copy_(deviation.clamp(min=_LEAST_DEVIATION).where(deviation > 1e-6, 1.0))

    def forward(self, vectors: Tensor) -> Tensor:
        features: Tensor = self.layer((vectors - self.mean) / self.deviation)
        return features


class ImageStem(nn.Module):
    """Patches that don't overlap cost a quarter of the usual first layer. Beside the last layer's
    map it keeps each filter's best match, which means the same wherever on the screen it is."""

    def __init__(self, shape: tuple[int, ...], frames: int, width: int) -> None:
        super().__init__()
        self._shape = shape
        cells = math.prod((side // 4 - 1) // 2 - 2 for side in shape[:2])
        self.patches = Convolution(shape[2], _PATCH_PLANES, 4, stride=4)
        self.shapes = Convolution(frames * _PATCH_PLANES, _IMAGE_PLANES, 3, stride=2)
        self.scenes = Convolution(_IMAGE_PLANES, _IMAGE_PLANES, 3)
        self.by_place = nn.Linear(_IMAGE_PLANES * cells, width)
        self.anywhere = nn.Linear(_IMAGE_PLANES, width)
        for layer in (self.shapes, self.scenes):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")

    def forward(self, images: Tensor) -> Tensor:
        # A whole batch as floats would overflow the CPU's cache, and take twice as long.
        chunks = images.split(_IMAGES_IN_CACHE) if images.is_cpu else [images]
        scenes = self.scenes(torch.cat([self._shapes_in(chunk) for chunk in chunks])).relu()
        best = scenes.flatten(1, 2).max(dim=1).values
        features: Tensor = self.by_place(scenes.flatten(1)) + self.anywhere(best)
        return features

    def _shapes_in(self, images: Tensor) -> Tensor:
        frames = images.reshape(-1, *self._shape)
        # Taking off each frame's mean colour leaves what stands out from the background.
        colours = frames[:, ::8, ::8].float().mean(dim=(1, 2), keepdim=True)
        row = colours.expand(-1, 1, self._shape[1], -1).contiguous()
        patches = self.patches(frames.float().sub_(row)).mul(1 / 32).relu_()
        shapes: Tensor = self.shapes(_frames_as_planes(patches.unflatten(0, (len(images), -1))))
        return shapes.relu()


class BoardStem(Convolution):
    def __init__(self, shape: tuple[int, ...], design: Design) -> None:
        planes = shape[0 if design.planes_first else 2]
        super().__init__(design.frames * planes, design.width, 3, padding=1)
        self._frames, self._planes_first = design.frames, design.planes_first

    def forward(self, planes: Tensor) -> Tensor:  # type: ignore[override]
        if self._planes_first:
            return super().forward(planes.permute(0, 2, 3, 1).contiguous())
        return super().forward(_frames_as_planes(planes.unflatten(1, (self._frames, -1))))


def _frames_as_planes(frames: Tensor) -> Tensor:
    """From (batch, frames, rows, columns, planes)."""
    return frames.permute(0, 2, 3, 1, 4).flatten(3)


def _new_stem(design: Design, part: Part) -> nn.Module:
    if part.kind == IMAGE:
        return ImageStem(part.shape, design.frames, design.width)
    if part.kind == BOARD and design.board:
        return BoardStem(part.shape, design)
    length = math.prod(part.shape) * design.frames
    if part.kind == VECTOR:
        return VectorStem(length, design.width)
    return nn.Sequential(nn.Flatten(), nn.Linear(length, design.width))
