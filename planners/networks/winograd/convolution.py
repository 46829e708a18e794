"""A convolution over planes that come last, by our own kernel where that beats torch's."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor, nn

from ....envs.compiling import specialise_plain
from ....envs.compiling.vectors import LANES, Floats
from .kernel import (
    ADDED,
    GATED,
    PLAIN,
    POINTS,
    TILES,
    Work,
    convolve,
    filter_gradient,
    filter_to_points,
    set_filters,
)

# By benchmarks/convolutions.py. A small board takes too little time to be worth compiling for.
_LEAST_SIDE, _SIDE_FOR_ANY_WIDTH, _MOST_PLANES = 7, 9, 128
# Eight running sums keep the multipliers busy, but only AVX-512 has the registers for them.
_HAS_WIDE_REGISTERS = torch.backends.cpu.get_cpu_capability() == "AVX512"
_FILTER_POINTS = np.transpose([filter_to_points(tuple(line)) for line in np.eye(3)])
_TO_FILTER = torch.from_numpy(np.kron(_FILTER_POINTS, _FILTER_POINTS)).float()


class Ready(NamedTuple):
    """A layer for play, whose filters are taken to Winograd's points once and for all."""

    made_for: tuple[object, ...]
    work: Work
    bias: Floats


class Convolution(nn.Conv2d):
    _ready: Ready | None = None

    def forward(self, planes: Tensor, rectify: bool = False, onto: Tensor | None = None) -> Tensor:
        """With `rectify`, of the planes after a ReLU. The result is added to `onto`."""
        if not self.suits_winograd(planes):
            planes = planes.relu() if rectify else planes
            result = super().forward(planes.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            return result if onto is None else onto + result
        if torch.is_grad_enabled():
            traced: Callable[..., Tensor] = _Winograd.apply
            return traced(planes, self.weight, self.bias, rectify, onto)
        _, work, bias = self.ready_for(planes.shape[1:])
        ending = PLAIN if onto is None else ADDED
        return _convolve(_kernel(), work, planes, rectify, bias, ending, onto)

    def ready_for(self, shape: torch.Size) -> Ready:
        weight, bias = self._parameters.values()  # as attributes they take microseconds
        assert weight is not None and bias is not None
        stamp = shape, weight._version, weight.data_ptr(), bias.data_ptr()
        if (ready := self._ready) is None or ready.made_for != stamp:
            work = _with_filters(_work(*shape, len(weight)), weight)
            ready = self._ready = Ready(stamp, work, _flat(bias))
        return ready

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ready": None}

    def suits_winograd(self, planes: Tensor) -> bool:
        return (
            (self.kernel_size, self.stride, self.padding) == ((3, 3), (1, 1), (1, 1))
            and self.in_channels % LANES == self.out_channels % LANES == 0
            and planes.is_cpu
            and planes.dtype == self.weight.dtype == torch.float32
            and planes.shape[3:] == (self.in_channels,)
            and (side := min(planes.shape[1:3])) >= _LEAST_SIDE
            and (side >= _SIDE_FOR_ANY_WIDTH or self.out_channels <= _MOST_PLANES)
            and torch.get_num_threads() == 1  # it uses no more, and torch's kernel does
            and not torch.is_autocast_enabled("cpu")
            and not numba.config.DISABLE_JIT
        )


class _Winograd(torch.autograd.Function):
    """Its kernels let go of the GIL, so that threads can each learn from a part of a batch."""

    @staticmethod
    def forward(
        context: Any, planes: Tensor, weight: Tensor, bias: Tensor, rectify: bool, onto: Any
    ) -> Tensor:
        context.save_for_backward(planes, weight)
        context.rectify = rectify
        work = _with_filters(_own_work(planes, len(weight)), weight)
        ending = PLAIN if onto is None else ADDED
        return _convolve(
            _kernel(release_gil=True), work, planes, rectify, _flat(bias), ending, onto
        )

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (planes, weight), rectify = context.saved_tensors, context.rectify
        gradient, to_planes = gradient.contiguous(), None
        outputs, inputs = weight.shape[:2]
        if context.needs_input_grad[0]:
            turned = _with_filters(_own_work(gradient, inputs), weight.flip(2, 3).transpose(0, 1))
            ending, no_bias = GATED if rectify else PLAIN, np.zeros(inputs, np.float32)
            kernel = _kernel(release_gil=True)
            to_planes = _convolve(kernel, turned, gradient, False, no_bias, ending, planes)
        work = _own_work(planes, outputs)
        work = work._replace(filters=_flat(sums := weight.new_zeros(POINTS, work.filter_step)))
        _gradient_kernel()(work, _flat(planes), rectify, _flat(gradient))
        at_points = sums[:, : inputs * outputs]
        to_weight = (_TO_FILTER.T @ at_points).view(3, 3, inputs, outputs).permute(3, 2, 0, 1)
        to_onto = gradient if context.needs_input_grad[4] else None
        return to_planes, to_weight, gradient.sum(dim=(0, 1, 2)), None, to_onto


def _convolve(
    kernel: Callable[..., None],
    work: Work,
    planes: Tensor,
    rectify: bool,
    bias: Floats,
    ending: int,
    other: Tensor | None,
) -> Tensor:
    result = planes.new_empty(*planes.shape[:3], work.outputs)
    given = bias if other is None else _flat(other.expand_as(result))  # the kernel checks no shape
    kernel(work, _flat(planes), rectify, bias, ending, given, _flat(result))
    return result


def _with_filters(work: Work, weight: Tensor) -> Work:
    work = work._replace(filters=_flat(weight.new_empty(len(work.filters))))
    _filter_kernel()(work, weight.numpy(force=True).transpose(2, 3, 1, 0).ravel())
    return work


def through_blocks(layers: Sequence[Convolution], planes: Tensor) -> Tensor:
    """Residual blocks of two layers each, in play, with no call to torch between them."""
    result = planes.clone(memory_format=torch.contiguous_format)
    add_blocks([layer.ready_for(planes.shape[1:]) for layer in layers], _flat(result))
    return result


def add_blocks(layers: Sequence[Ready], sums: Floats) -> None:
    """The same in place, on flat planes of the shape that the layers are ready for."""
    kernel, hidden = _kernel(), _aligned(len(sums))
    for first, second in zip(layers[::2], layers[1::2], strict=True):
        kernel(first.work, sums, True, first.bias, PLAIN, first.bias, hidden)
        kernel(second.work, hidden, True, second.bias, ADDED, sums, sums)


def convolved(layer: Ready, planes: Floats) -> Floats:
    """Of a batch of planes of the shape that the layer is ready for."""
    result = _aligned(planes.size // layer.work.inputs * layer.work.outputs)
    _kernel()(layer.work, planes.ravel(), False, layer.bias, PLAIN, layer.bias, result)
    return result.reshape(*planes.shape[:3], -1)


def _flat(tensor: Tensor) -> Floats:
    return tensor.numpy(force=True).ravel()


def _own_work(planes: Tensor, outputs: int) -> Work:
    return _work(*planes.shape[1:], outputs, thread=threading.get_ident())


@functools.lru_cache(maxsize=64)
def _work(rows: int, columns: int, inputs: int, outputs: int, *, thread: int = 0) -> Work:
    """In play all threads share one, as that kernel holds the GIL."""
    # Odd steps spare the cache's sets.
    filter_step, tile_step = inputs * outputs + LANES, TILES * max(inputs, outputs) + LANES
    filters, tiles, products = (_aligned(POINTS * n) for n in (filter_step, tile_step, tile_step))
    tiles[:] = products[:] = 0  # spare rows are multiplied too, and stray bits can be slow
    paired = outputs - outputs % (2 * LANES) if _HAS_WIDE_REGISTERS else 0
    sizes = rows, columns, inputs, outputs, paired
    return Work(*sizes, filters, tiles, products, filter_step, tile_step, _aligned(POINTS * LANES))


def _aligned(length: int) -> Floats:
    """Room that starts on a vector's boundary, which NumPy's own doesn't."""
    room = np.empty(length + LANES, np.float32)
    start = -room.__array_interface__["data"][0] // room.itemsize % LANES
    return room[start : start + length]


_FLOATS = np.zeros(2, np.float32)


@functools.cache
def _kernel(*, release_gil: bool = False) -> Callable[..., None]:
    examples = _FLOATS, False, _FLOATS, PLAIN, _FLOATS, _FLOATS
    return specialise_plain(convolve, _work(1, 1, LANES, LANES), *examples, release_gil=release_gil)


@functools.cache
def _filter_kernel() -> Callable[..., None]:
    return specialise_plain(set_filters, _work(1, 1, LANES, LANES), _FLOATS, release_gil=True)


@functools.cache
def _gradient_kernel() -> Callable[..., None]:
    work = _work(1, 1, LANES, LANES)
    return specialise_plain(filter_gradient, work, _FLOATS, False, _FLOATS, release_gil=True)
