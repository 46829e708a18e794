"""Gradient steps for a policy-value network: Muon for its convolutions, and AdamW for the rest."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from ...run.trainer import new_adam

# Of the Newton-Schulz iteration in Jordan et al., "Muon" (2024).
_COEFFICIENTS, _ROUNDS = (3.4445, -4.7750, 2.0315), 5
_MOMENTUM = 0.95


class Muon(torch.optim.Optimizer):
    """Momentum whose matrices are made orthogonal, with steps as long as Adam's at the same rate.

    Torch's own takes no convolutions, and works in bfloat16, which is slow on most CPUs.
    """

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(parameters, {"lr": 0.0, "weight_decay": weight_decay})

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        with torch.no_grad():
            for weight in group["params"]:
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


def new_optimisers(
    parameters: Iterable[nn.Parameter], weight_decay: float
) -> list[torch.optim.Optimizer]:
    parameters = list(parameters)
    filters = [each for each in parameters if each.ndim == 4]
    others = [each for each in parameters if each.ndim != 4]
    adam = new_adam(others, weight_decay)
    return [adam, Muon(filters, weight_decay)] if filters else [adam]
