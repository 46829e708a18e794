"""The optimisers, and their state as named arrays for a checkpoint."""

import math
from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim import Optimizer

from ...planners.networks.checkpoints import Tensors

# Of the Newton-Schulz iteration in Jordan et al., "Muon" (2024).
_COEFFICIENTS, _ROUNDS = (3.4445, -4.7750, 2.0315), 5
_MOMENTUM = 0.95


class Muon(Optimizer):
    """Momentum whose matrices are made orthogonal, with steps as long as Adam's at the same rate.

    Torch's own takes no convolutions, and works in bfloat16, which is slow on most CPUs.
    """

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(parameters, {"lr": 0.0, "weight_decay": weight_decay})

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        with torch.no_grad():
            for weight in (each for each in group["params"] if each.grad is not None):
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                change = _orthogonal(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
                length = 0.2 * math.sqrt(max(change.shape))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(change.reshape(weight.shape), alpha=-group["lr"] * length)


def _orthogonal(matrix: Tensor) -> Tensor:
    first, third, fifth = _COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ROUNDS):
        square = matrix @ matrix.T
        factor = torch.addmm(square, square, square, beta=third, alpha=fifth)
        matrix = torch.addmm(matrix, factor, matrix, beta=first)
    return matrix


def new_adam(weights: Iterable[Tensor], weight_decay: float) -> Optimizer:
    return torch.optim.AdamW(weights, betas=(0.9, 0.99), weight_decay=weight_decay, fused=True)


def adam_and_muon(weights: Iterable[Tensor], weight_decay: float) -> list[Optimizer]:
    """Muon for the convolutions, and AdamW for the rest."""
    weights = list(weights)
    filters = [each for each in weights if each.ndim == 4]
    adam = new_adam([each for each in weights if each.ndim != 4], weight_decay)
    return [adam, Muon(filters, weight_decay)] if filters else [adam]


def moments_of(optimiser: Optimizer) -> Tensors:
    return {
        f"{index}.{name}": each.cpu().numpy()
        for index, moments in optimiser.state_dict()["state"].items()
        for name, each in moments.items()
    }


def restore_moments(optimiser: Optimizer, arrays: Tensors) -> None:
    moments = {
        int(index): {name: torch.tensor(array) for name, array in part.items()}
        for index, part in split_by_prefix(arrays).items()
    }
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})


def with_prefix(prefix: object, arrays: Tensors) -> Tensors:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def split_by_prefix(arrays: Tensors) -> dict[str, Tensors]:
    parts: dict[str, Tensors] = defaultdict(dict)
    for name, array in arrays.items():
        prefix, _, rest = name.partition(".")
        parts[prefix][rest] = array
    return parts
