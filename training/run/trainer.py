"""What a run asks of an algorithm, and the gradient steps that all algorithms take.

All randomness follows from the seed and the iteration's number, so there is no generator to save.
"""

import math
import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from ...arena import Workers
from ...arena.workers.jobs import Job
from ...envs import UsageError
from ...planners.networks.checkpoints import Tensors
from ...planners.networks.layers import Network
from ..selfplay.domains import Domain

_WARM_UP_STEPS = 50
_LAST_RATE = 0.03
_MOST_GRADIENT = 5.0


class Trainer(ABC):
    network: Network
    recipe: Any
    """A dataclass of the settings, with the number of `iterations`."""

    def __init__(self, domain: Domain, seed: int) -> None:
        self.domain, self.seed, self.iteration = domain, seed, 0
        self.sources: dict[str, Any] = {}
        """What it learns from besides its own play. A run goes on only with the same."""

    @property
    @abstractmethod
    def moves(self) -> int:
        """Of self-play so far."""

    @property
    @abstractmethod
    def search(self) -> dict[str, Any]:
        """The settings with which its checkpoint plays."""

    @property
    @abstractmethod
    def curves(self) -> dict[str, str]:
        """The figures of `evaluate` to draw, each with its label."""

    @property
    def ends_stage(self) -> bool:
        """Whether the last iteration must be evaluated, whatever that costs."""
        return False

    @abstractmethod
    def job(self, device: str) -> Job[Any, Any]:
        """For the workers that `iterate` gets."""

    @abstractmethod
    def iterate(self, workers: Workers[Any, Any], groups: int) -> dict[str, float]:
        """Returns figures for the log."""

    @abstractmethod
    def evaluate(self, stop: threading.Event) -> dict[str, float]:
        """On the same trials every time, which training never meets."""

    @abstractmethod
    def state(self) -> Tensors:
        """All but the weights and the iteration."""

    @abstractmethod
    def restore(self, iteration: int, weights: Tensors, state: Tensors) -> None: ...

    def random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.iteration, purpose])


def rate_at(peak: float, step: int, steps: int) -> float:
    """Up from 0, then down along a cosine to where it stays."""
    share = _LAST_RATE + (1 - _LAST_RATE) * (1 + math.cos(math.pi * min(step / steps, 1))) / 2
    return peak * share * min((step + 1) / _WARM_UP_STEPS, 1)


def new_adam(weights: Iterable[Tensor], weight_decay: float) -> Optimizer:
    return torch.optim.AdamW(weights, betas=(0.9, 0.99), weight_decay=weight_decay, fused=True)


def descend(optimisers: Sequence[Optimizer], loss: Tensor, rate: float) -> None:
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
    torch.autograd.backward(loss)
    weights = [each for optimiser in optimisers for each in optimiser.param_groups[0]["params"]]
    if not torch.nn.utils.clip_grad_norm_(weights, _MOST_GRADIENT, foreach=True).isfinite():
        raise UsageError(
            "the loss is NaN or infinite, so training stops at the last checkpoint; see "
            "that rewards and observations are finite, or lower learning_rate"
        )
    for optimiser in optimisers:
        optimiser.step()
    # A fused step doesn't mark the weights as changed, and layers keep what they made of them.
    torch.autograd.graph.increment_version(weights)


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
