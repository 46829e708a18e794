"""The forward pass of a `PolicyValueNetwork` over input features, as NumPy and our kernel.

For one board, each call to torch costs more than its arithmetic, and a pass makes about eighty.
A change to that network's `outputs` must be made here too; a test compares the two.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from ...envs.compiling import specialise_plain
from ...envs.compiling.vectors import Floats
from .winograd import Convolution, Ready, add_blocks, convolved

_EPSILON = 1e-5  # of torch's layer_norm


class _Linear:
    def __init__(self, layer: nn.Linear) -> None:
        self._weight = layer.weight.numpy(force=True).T.copy()
        self._bias = None if layer.bias is None else layer.bias.numpy(force=True).copy()

    def __call__(self, inputs: Floats) -> Floats:
        result: Floats = inputs @ self._weight
        if self._bias is not None:
            result += self._bias
        return result


class FrozenNetwork:
    """Copies of a network's weights as they stand, for boards of one shape."""

    def __init__(self, network: Any, shape: torch.Size) -> None:
        design, encoder, head = network.design, network.encoder, network.head
        self._shape, self._is_normalised = shape, design.normalised_heads
        self._any_size = design.any_size
        self._stem = encoder.stems[0].ready_for(shape)
        towers = encoder.tower.stretches if design.any_size else [encoder.tower]
        self._towers = [_ready_layers(tower, (*shape[:2], design.width)) for tower in towers]
        if design.any_size:
            komi = encoder.stems[1]
            self._komi = _Linear(komi.layer), komi.mean.item(), komi.deviation.item()
            self._poolings = [_Linear(each) for each in encoder.tower.poolings]
        self._summary = [_Linear(each) for each in head.summary if isinstance(each, nn.Linear)]
        self._cells, self._output = _Linear(head.cells), _Linear(head.output)
        self._areas = [_Linear(each) for each in network.area_head.children()]
        self._members = [
            own for each in [network, *network.own_modules()] for own in _members_of(each)
        ]
        self._tensors = [each for each in self._all_members() if isinstance(each, Tensor)]
        self._kept = self._all_members()  # so that no other object can take one's id
        self._stamp = self._new_stamp()

    def is_current(self, shape: torch.Size) -> bool:
        """False once a weight has changed or moved, a layer is replaced, or any hook is added."""
        return shape == self._shape and self._new_stamp() == self._stamp

    def outputs(
        self, planes: Floats, komi_input: Floats | None, komi: Floats | None
    ) -> tuple[Floats, Floats]:
        """Logits, and values from -1 to 1. The two columns of komi are for `any_size`."""
        count, side = planes.shape[:2]
        features = self._latents(planes, komi_input)
        if self._any_size:
            sums = self._summary[0](_sum_over_cells(features) / side**2)
        else:
            sums = self._summary[1](self._summary[0](features).reshape(count, -1))
        output = self._output(self._units(sums))
        logits = np.concatenate([self._cells(features)[..., 0], output[:, :-1]], axis=1)
        to_maps, to_hidden, to_lead = self._areas
        sums = _sum_over_cells(np.tanh(to_maps(features))) / side
        values = output[:, -1:] + to_lead(self._units(to_hidden(sums)))
        if komi is not None:
            values += sums[:, :1] + komi / side
        return logits, np.tanh(values[:, 0])

    def _latents(self, planes: Floats, komi_input: Floats | None) -> Floats:
        """After their ReLU, shape (batch, cell, width)."""
        latents = convolved(self._stem, planes)
        latents = latents.reshape(len(planes), -1, latents.shape[-1])
        if komi_input is not None:
            layer, mean, deviation = self._komi
            latents += layer((komi_input - mean) / deviation)[:, None]
        for index, tower in enumerate(self._towers):
            if index:
                pooled: Any = _sum_over_cells(np.maximum(latents, 0)) / latents.shape[1]
                latents += self._poolings[index - 1](_normalised(pooled, -np.inf))[:, None]
            add_blocks(tower, latents.ravel())
        return _normalised(latents, 0.0)

    def _units(self, sums: Floats) -> Floats:
        return _normalised(sums, 0.0) if self._is_normalised else np.maximum(sums, 0)

    def _all_members(self) -> list[Any]:
        return list(itertools.chain.from_iterable(self._members))

    def _new_stamp(self) -> tuple[object, ...]:
        tensors = self._tensors
        versions, places = [each._version for each in tensors], list(map(Tensor.data_ptr, tensors))
        return list(map(id, self._all_members())), versions, places, RemovableHandle.next_id


def priors_of(logits: Floats, masks: NDArray[Any]) -> Floats:
    """As `legal_priors`."""
    is_legal = masks != 0
    if not np.isfinite(logits).all():
        logits = np.nan_to_num(logits, nan=0.0, posinf=1e9, neginf=-1e9)
    odds = np.where(is_legal, np.maximum(logits, -1e9), np.float32(-1e30))
    odds = np.exp(odds - odds.max(axis=1, keepdims=True))
    priors: Floats = np.maximum(odds / odds.sum(axis=1, keepdims=True), 1e-20) * is_legal
    return priors


def _members_of(module: nn.Module) -> list[Any]:
    """Live views of its layers and weights."""
    return [
        each.values() for each in (module._modules, module._parameters, module._buffers) if each
    ]


def _ready_layers(tower: nn.Module, shape: tuple[int, ...]) -> list[Ready]:
    layers = (each for each in tower.modules() if isinstance(each, Convolution))
    return [each.ready_for(torch.Size(shape)) for each in layers]


def _sum_over_cells(features: Floats) -> Floats:
    sums: Floats = np.ones(features.shape[1], np.float32) @ features  # far quicker than `sum`
    return sums


def _normalised(rows: Floats, least: float) -> Floats:
    """In place: each row to mean 0 and variance 1, and then raised to `least`."""
    _kernel()(rows.ravel(), rows[0].size, least)
    return rows


def _normalise(numbers: Floats, length: int, least: float) -> None:
    for start in range(0, len(numbers), length):
        row, total, squares = numbers[start : start + length], 0.0, 0.0
        for index in range(length):
            number = float(row[index])
            total, squares = total + number, squares + number * number
        mean = total / length
        scale = 1 / np.sqrt(squares / length - mean * mean + _EPSILON)
        for index in range(length):
            row[index] = max((row[index] - mean) * scale, least)


@functools.cache
def _kernel() -> Callable[..., None]:
    return specialise_plain(_normalise, np.zeros(2, np.float32), 1, 0.0)
