"""The gradient loop that every algorithm uses."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim import Optimizer

from ...envs import UsageError
from ...planners.networks.inputs import Arrays
from ...planners.networks.runtime import seeded, torch_threads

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


_Gradients = Sequence[Tensor | None]
_Part = tuple[Loss, _Gradients]


class Descent:
    """The learning rate rises from 0 to `peak`, falls along a cosine over `steps`, and stays."""

    def __init__(self, optimisers: Sequence[Optimizer], peak: float, steps: int) -> None:
        self.optimisers, self._peak, self._steps = optimisers, peak, steps
        self._weights = [w for each in optimisers for w in each.param_groups[0]["params"]]
        self._weights = [each for each in self._weights if each.requires_grad]
        self._flat_steps: dict[str, int] = defaultdict(int)

    def run(self, steps: range, next_loss: Callable[[], Loss], seed: int) -> dict[str, float]:
        """Take the steps of these numbers. Returns figures for the log."""
        with seeded(seed, str(self._weights[0].device)):  # for a network with dropout
            return self._run(steps, lambda: [self._with_gradients(next_loss)])

    def run_in_parts(self, steps: range, parts: Sequence[Callable[[], Loss]]) -> dict[str, float]:
        """Each step follows the mean of several losses, which torch's threads share out. For a
        small network that is quicker than sharing each layer, and their number changes no result.
        """
        threads = min(torch.get_num_threads(), len(parts))
        with torch_threads(1), ThreadPoolExecutor(threads) as pool:
            each = pool.map if threads > 1 else map
            return self._run(steps, lambda: list(each(self._with_gradients, parts)))

    def _run(self, steps: range, next_parts: Callable[[], list[_Part]]) -> dict[str, float]:
        figures: dict[str, float] = defaultdict(float)
        for step in steps:
            losses, gradients = zip(*next_parts(), strict=True)
            self._step(gradients, self._rate_at(step))
            for loss in losses:
                terms = torch.stack(list(loss.terms.values())).tolist()
                for name, term in zip(loss.terms, terms, strict=True):
                    figures[f"loss/{name}"] += term / len(losses) / len(steps)
        return figures | self._watch_heads(loss, len(steps))

    def _with_gradients(self, next_loss: Callable[[], Loss]) -> _Part:
        loss = next_loss()
        total = torch.stack(list(loss.terms.values())).sum()
        return loss, torch.autograd.grad(total, self._weights, allow_unused=True)

    def _rate_at(self, step: int) -> float:
        cosine = math.cos(math.pi * min(step / self._steps, 1))
        share = _LAST_RATE + (1 - _LAST_RATE) * (1 + cosine) / 2
        return self._peak * share * min((step + 1) / _WARM_UP_STEPS, 1)

    def _step(self, gradients: Sequence[_Gradients], rate: float) -> None:
        for weight, *parts in zip(self._weights, *gradients, strict=True):
            weight.grad = _mean(parts, like=weight)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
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


def _mean(parts: _Gradients, like: Tensor) -> Tensor | None:
    """Laid out as its weight is, which a fused optimiser takes for granted."""
    if not (used := [each for each in parts if each is not None]):
        return None
    return torch.div(sum(used[1:], used[0]), len(parts), out=torch.empty_like(like))


def _spread(rows: Tensor) -> float:
    """The widest range in any column."""
    rows = rows.detach().float()
    return float((rows.amax(dim=0) - rows.amin(dim=0)).max())
