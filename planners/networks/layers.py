"""The pieces that all networks are made of, each either dense or convolutional by the design.

Planes come last throughout, as in observations: the CPU's convolutions are fastest that way.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from .convolution import Convolution, through_blocks
from .design import Design
from .features import features_of
from .inputs import BOARD, IMAGE, VECTOR, Arrays, Part

_SUMMARY_PLANES, _SUMMARY_UNITS = 4, 64
_PATCH_PLANES, _IMAGE_PLANES, _IMAGES_IN_CACHE = 8, 32, 16
_LEAST_DEVIATION = 0.2


class Network(nn.Module):
    """What checkpoints hold: a design, and the weights."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        self._features = features_of(design.features, design.parts)
        self.encoder = Encoder(design, (self._features.part,) if self._features else design.parts)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def encode(self, observations: Arrays) -> Tensor:
        if self._features is not None:
            observations = [self._features.expand(observations[0])]
        latents: Tensor = self.encoder([self.tensor(part) for part in observations])
        return latents

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: each.cpu().contiguous().numpy() for name, each in self.state_dict().items()}

    def load_arrays(self, arrays: dict[str, NDArray[Any]]) -> None:
        self.load_state_dict({name: torch.tensor(each) for name, each in arrays.items()})


def new_layer(design: Design, *, starts_silent: bool = False) -> nn.Module:
    """A layer that starts silent leaves the sum that it is added to as it was, so that a deep
    network trains without batch normalisation."""
    width = design.width
    layer = Convolution(width, width, 3, padding=1) if design.board else nn.Linear(width, width)
    if starts_silent:
        _silence(layer)
    else:
        nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return layer


def _silence(layer: nn.Module) -> None:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)


class Block(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        self.first = new_layer(design)
        self.second = new_layer(design, starts_silent=True)

    def forward(self, features: Tensor) -> Tensor:
        if isinstance(self.second, Convolution):  # which does each ReLU and the sum in passing
            return self.second.forward(self.first(features, True), True, onto=features)
        change: Tensor = self.second(self.first(features.relu()).relu_())
        return features + change


class Tower(nn.Sequential):
    def __init__(self, design: Design, blocks: int) -> None:
        super().__init__(*(Block(design) for _ in range(blocks)))
        self._layers = [each for each in self.modules() if isinstance(each, Convolution)]

    def forward(self, features: Tensor) -> Tensor:
        layers = self._layers
        if torch.is_grad_enabled() or not layers or not layers[0].suits_winograd(features):
            result: Tensor = super().forward(features)  # type: ignore[no-untyped-call]
            return result
        return through_blocks(layers, features)


def normalised(latents: Tensor) -> Tensor:
    return functional.layer_norm(latents, latents.shape[1:])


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
        chunks = [images] if images.is_cuda else images.split(_IMAGES_IN_CACHE)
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
    def __init__(self, shape: tuple[int, ...], frames: int, width: int) -> None:
        super().__init__(frames * shape[2], width, 3, padding=1)
        self._frames = frames

    def forward(self, planes: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(_frames_as_planes(planes.unflatten(1, (self._frames, -1))))


def _frames_as_planes(frames: Tensor) -> Tensor:
    """From (batch, frames, rows, columns, planes)."""
    return frames.permute(0, 2, 3, 1, 4).flatten(3)


def _new_stem(design: Design, part: Part) -> nn.Module:
    if part.kind == IMAGE:
        return ImageStem(part.shape, design.frames, design.width)
    if part.kind == BOARD and design.board:
        return BoardStem(part.shape, design.frames, design.width)
    length = math.prod(part.shape) * design.frames
    if part.kind == VECTOR:
        return VectorStem(length, design.width)
    return nn.Sequential(nn.Flatten(), nn.Linear(length, design.width))


class Encoder(nn.Module):
    """From the parts of an observation to a latent state."""

    def __init__(self, design: Design, parts: Sequence[Part]) -> None:
        super().__init__()
        self._has_board = bool(design.board)
        self.stems = nn.ModuleList(_new_stem(design, part) for part in parts)
        self.tower = Tower(design, design.blocks)

    def standardise_by(self, observations: Sequence[Tensor]) -> None:
        """Give the vectors among these a mean of 0 and a deviation of 1 from now on."""
        for stem, part in zip(self.stems, observations, strict=True):
            if isinstance(stem, VectorStem):
                stem.standardise_by(part.float())

    def forward(self, observations: Sequence[Tensor]) -> Tensor:
        parts = [
            stem(part if isinstance(stem, ImageStem) else part.float())
            for stem, part in zip(self.stems, observations, strict=True)
        ]
        if self._has_board:
            parts = [part if part.ndim == 4 else part[:, None, None] for part in parts]
        return normalised(self.tower(sum(parts[1:], parts[0])))


class Head(nn.Module):
    """From a latent state to `maps` numbers for each action, and `numbers` more.

    It starts silent, so an untrained network has a uniform policy and no opinion of any position.
    """

    def __init__(self, design: Design, maps: int, numbers: int) -> None:
        super().__init__()
        self._maps, self._numbers = maps, numbers
        self._other_actions = design.actions - design.cell_actions
        self.cells = nn.Linear(design.width, maps) if maps and design.cell_actions else None
        if design.board:
            units = _SUMMARY_UNITS
            self.summary = nn.Sequential(
                nn.Linear(design.width, _SUMMARY_PLANES),
                nn.Flatten(),
                nn.Linear(_SUMMARY_PLANES * math.prod(design.board), units),
            )
        else:
            units = design.width
            self.summary = nn.Sequential(nn.Linear(design.width, units))
        self.output = nn.Linear(units, maps * self._other_actions + numbers)
        for last in filter(None, (self.cells, self.output)):
            _silence(last)

    def forward(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """Shapes (batch, maps, actions) and (batch, numbers)."""
        features = latents.relu() if latents.ndim == 4 else latents
        output = self.output(self.summary(features).relu_())
        others, numbers = output.split([self._maps * self._other_actions, self._numbers], dim=1)
        maps = others.reshape(len(latents), self._maps, self._other_actions)
        if self.cells is not None:
            maps = torch.cat([self.cells(features).flatten(1, 2).transpose(1, 2), maps], dim=2)
        return maps, numbers


def log_policy(logits: Tensor, masks: Tensor) -> Tensor:
    """Log-probabilities among the legal actions; finite even where there is none."""
    return logits.masked_fill(masks == 0, -1e30).log_softmax(dim=-1)


def legal_priors(logits: Tensor, masks: Tensor) -> Tensor:
    """Probabilities that are above 0 for the legal actions and no others, whatever the logits."""
    bounded = logits.nan_to_num(nan=0.0, posinf=1e9, neginf=-1e9).clamp_(min=-1e9)
    return bounded.masked_fill_(masks == 0, -1e30).softmax(dim=-1).clamp_(min=1e-20).mul_(masks)
