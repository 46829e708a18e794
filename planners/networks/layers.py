"""The pieces that all networks are made of, each either dense or convolutional by the design.

Planes come last throughout, as in observations: the CPU's convolutions are fastest that way.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from .design import Design
from .winograd import Convolution, through_blocks

_SUMMARY_PLANES, _SUMMARY_UNITS = 4, 64
_POOLINGS = 2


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


class PoolingTower(nn.Module):
    """Between stretches of blocks, every cell is told the mean over the board, as in KataGo."""

    def __init__(self, design: Design, blocks: int) -> None:
        super().__init__()
        lengths = [(blocks + index) // (_POOLINGS + 1) for index in range(_POOLINGS + 1)]
        self.stretches = nn.ModuleList(Tower(design, length) for length in lengths)
        self.poolings = nn.ModuleList(
            nn.Linear(design.width, design.width) for _ in range(_POOLINGS)
        )
        _silence(self.poolings)

    def forward(self, features: Tensor) -> Tensor:
        first, *others = self.stretches
        result: Tensor = first(features)
        for pooling, stretch in zip(self.poolings, others, strict=True):
            pooled = normalised(result.relu().mean(dim=(1, 2)))
            result = stretch(result + pooling(pooled)[:, None, None])
        return result


def normalised(latents: Tensor) -> Tensor:
    return functional.layer_norm(latents, latents.shape[1:])


def head_units(sums: Tensor, is_normalised: bool) -> Tensor:
    """A head's hidden layer. While its targets are mostly noise, the quickest way to a lower loss
    is to push every unit below 0, where a ReLU passes no gradient and the head is constant for
    good. Normalised, some units are always above 0."""
    return normalised(sums).relu() if is_normalised else sums.relu_()


class _MeanOverCells(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features.mean(dim=(1, 2))


class Head(nn.Module):
    """From a latent state to `maps` numbers for each action, and `numbers` more.

    It starts silent, so an untrained network has a uniform policy and no opinion of any position.
    """

    def __init__(self, design: Design, maps: int, numbers: int) -> None:
        super().__init__()
        self._maps, self._numbers, self._is_normalised = maps, numbers, design.normalised_heads
        self._other_actions = design.actions - design.cell_actions
        self.cells = nn.Linear(design.width, maps) if maps and design.cell_actions else None
        units = _SUMMARY_UNITS if design.board else design.width
        if design.any_size:
            self.summary = nn.Sequential(_MeanOverCells(), nn.Linear(design.width, units))
        elif design.board:
            self.summary = nn.Sequential(
                nn.Linear(design.width, _SUMMARY_PLANES),
                nn.Flatten(),
                nn.Linear(_SUMMARY_PLANES * math.prod(design.board), units),
            )
        else:
            self.summary = nn.Sequential(nn.Linear(design.width, units))
        self.output = nn.Linear(units, maps * self._other_actions + numbers)
        for last in filter(None, (self.cells, self.output)):
            _silence(last)

    def forward(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """Shapes (batch, maps, actions) and (batch, numbers)."""
        features = latents.relu() if latents.ndim == 4 else latents
        output = self.output(head_units(self.summary(features), self._is_normalised))
        others, numbers = output.split([self._maps * self._other_actions, self._numbers], dim=1)
        maps = others.reshape(len(latents), self._maps, self._other_actions)
        if self.cells is not None:
            maps = torch.cat([self.cells(features).flatten(1, 2).transpose(1, 2), maps], dim=2)
        return maps, numbers

    def rows_of_numbers(self) -> tuple[Tensor, Tensor]:
        """Views of the last layer's weights and biases for the numbers, to change in place."""
        rows = slice(-self._numbers, None)
        return self.output.weight.detach()[rows], self.output.bias.detach()[rows]
