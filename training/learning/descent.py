"""The gradient loop that every algorithm uses."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim import Optimizer

from ...envs import UsageError
from ...planners.networks.inputs import Arrays
from ...planners.networks.runtime import seeded

_WARM_UP_STEPS = 50
_LAST_RATE = 0.03
_MOST_GRADIENT = 5.0
# A head counts as dead once its outputs have varied by less than this share of its targets'
# variation for so many steps.
_LEAST_SPREAD, _PATIENCE = 1e-3, 100

_log = logging.getLogger("planzoo")


class Loss(NamedTuple):
    """Of one batch."""

    terms: dict[str, Tensor]
    """Numbers by name. Their sum is minimised."""
    inputs: Arrays
    heads: dict[str, tuple[Tensor, Tensor]]
    """By name, a head's outputs and its targets, each with a row for every input."""


class Descent:
    """The learning rate rises from 0 to `peak`, falls along a cosine over `steps`, and stays."""

    def __init__(self, optimisers: Sequence[Optimizer], peak: float, steps: int) -> None:
        self.optimisers, self._peak, self._steps = optimisers, peak, steps
        self._weights = [w for each in optimisers for w in each.param_groups[0]["params"]]
        self._flat_steps: dict[str, int] = defaultdict(int)

    def run(self, steps: range, next_loss: Callable[[], Loss], seed: int) -> dict[str, float]:
        """Take the steps of these numbers. Returns figures for the log."""
        figures: dict[str, float] = defaultdict(float)
        with seeded(seed, str(self._weights[0].device)):  # for a network with dropout
            for step in steps:
                loss = next_loss()
                terms = torch.stack(list(loss.terms.values()))
                self._step(terms.sum(), self._rate_at(step))
                for name, term in zip(loss.terms, terms.tolist(), strict=True):
                    figures[f"loss/{name}"] += term / len(steps)
        return figures | self._watch_heads(loss, len(steps))

    def _rate_at(self, step: int) -> float:
        cosine = math.cos(math.pi * min(step / self._steps, 1))
        share = _LAST_RATE + (1 - _LAST_RATE) * (1 + cosine) / 2
        return self._peak * share * min((step + 1) / _WARM_UP_STEPS, 1)

    def _step(self, loss: Tensor, rate: float) -> None:
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.zero_grad()
        torch.autograd.backward(loss)
        norm = torch.nn.utils.clip_grad_norm_(self._weights, _MOST_GRADIENT, foreach=True)
        if not norm.isfinite():
            raise UsageError(
                "the loss is NaN or infinite, so training stops at the last checkpoint; see "
                "that rewards and observations are finite, or lower learning_rate"
            )
        for optimiser in self.optimisers:
            optimiser.step()
        # A fused step doesn't mark the weights as changed, and layers keep what they made of them.
        torch.autograd.graph.increment_version(self._weights)

    def _watch_heads(self, loss: Loss, steps: int) -> dict[str, float]:
        """Each head's spread over a batch, as a share of its targets'. Warns of a dead one."""
        if all((part == part[:1]).all() for part in loss.inputs):
            return {}
        figures = {}
        for name, (outputs, targets) in loss.heads.items():
            if not (wanted := _spread(targets)):
                continue
            figures[f"spread/{name}"] = spread = _spread(outputs) / wanted
            before = self._flat_steps[name]
            self._flat_steps[name] = before + steps if spread < _LEAST_SPREAD else 0
            if before < _PATIENCE <= self._flat_steps[name]:
                _log.warning(
                    "planzoo: the %s head has stopped depending on its input: its output has been "
                    "the same in every position for %d steps, while its targets differ. Its units "
                    "may have died or saturated; normalise them, or lower learning_rate",
                    name,
                    self._flat_steps[name],
                )
        return figures


def _spread(rows: Tensor) -> float:
    """The widest range in any column."""
    rows = rows.detach().float()
    return float((rows.amax(dim=0) - rows.amin(dim=0)).max())
