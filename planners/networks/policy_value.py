"""AlphaZero's network: from an observation to a policy and a value."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .design import Design
from .encoder import EncodingNetwork
from .frozen import FrozenNetwork, priors_of
from .inputs import Arrays
from .layers import Head, head_units
from .network import Network, legal_priors
from .winograd import Convolution

_AREA_MAPS, _AREA_UNITS = 16, 32


class PolicyValue(Network):
    """Its `forward` gives each action's logit, and the mover's return.

    With `design.by_player`, values are (batch, players), from the mover's seat on.
    """

    def evaluate(
        self, observations: Arrays, masks: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Probabilities among the legal actions, and the mover's return."""
        with torch.inference_mode():
            logits, values = self(observations)
            return legal_priors(logits, self.tensor(masks)).cpu().numpy(), values.cpu().numpy()


class Outputs(NamedTuple):
    logits: Tensor
    values: Tensor
    """The mover's return."""
    areas: Tensor | None
    """(batch, cell): from 1 where the mover will own the cell, to -1 where the other will."""
    latents: Tensor


class AreaHead(nn.Module):
    """Maps of the board, of which the first says who will own each cell, and a value from their
    sums. A game then teaches a fact a cell, not just its result."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self._is_normalised = design.normalised_heads
        self.maps = nn.Linear(design.width, _AREA_MAPS)
        self.hidden = nn.Linear(_AREA_MAPS, _AREA_UNITS)
        self.output = nn.Linear(_AREA_UNITS, 1, bias=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        # This is tanh, which by itself takes the CPU several times as long.
        maps = self.maps(latents.relu()).flatten(1, 2).mul_(2).sigmoid().mul(2).sub_(1)
        sums = maps.sum(dim=1) / latents.shape[1]
        return maps[..., 0], self.output(head_units(self.hidden(sums), self._is_normalised))


class PolicyValueNetwork(EncodingNetwork, PolicyValue):
    _frozen: FrozenNetwork | None = None

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.head = Head(design, maps=1, numbers=design.returns_shape[0])
        self.area_head = AreaHead(design) if design.areas else None
        self._built = list(map(type, self.own_modules()))

    def outputs(self, observations: Arrays, komi: NDArray[Any] | None = None) -> Outputs:
        latents, areas = self.encode(observations, komi), None
        maps, numbers = self.head(latents)
        if self.area_head is not None:
            areas, lead = self.area_head(latents)
            numbers = numbers + lead
            if self.design.any_size:
                # Strong players' games are close, so their results alone teach a constant value.
                # Through the areas it follows the board, and the komi, from the start.
                points = areas.sum(dim=1, keepdim=True)
                points = points + self.tensor(self.movers_komi(observations, komi))
                numbers = numbers + points / latents.shape[1]
        values = numbers.squeeze(1).tanh() * self.design.value_limit
        return Outputs(maps[:, 0], values, areas, latents)

    def forward(self, observations: Arrays) -> tuple[Tensor, Tensor]:
        return self.outputs(observations)[:2]

    def evaluate(
        self, observations: Arrays, masks: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        design = self.design
        is_plain = design.cell_actions and not (design.by_player or design.any_weights)
        if not (self._features and design.areas and is_plain and len(masks)):
            return super().evaluate(observations, masks)
        planes, komi_input, komi = self._features.expand(observations[0]), None, None
        if (frozen := self._frozen_for(torch.from_numpy(planes))) is None:
            return super().evaluate(observations, masks)
        if design.any_size:
            komi = self.movers_komi(observations, None).astype(np.float32)
            komi_input = self.komi_input(komi)
        logits, values = frozen.outputs(planes, komi_input, komi)
        return priors_of(logits, masks), values * design.value_limit

    def _frozen_for(self, planes: Tensor) -> FrozenNetwork | None:
        """None where our kernel doesn't serve, or a user has changed what the network does."""
        stem, shape = self.encoder.stems[0], planes.shape[1:]
        if not (
            isinstance(stem, Convolution) and stem.weight.is_cpu and stem.suits_winograd(planes)
        ):
            return None
        if self._frozen is None or not self._frozen.is_current(shape):
            self._frozen = FrozenNetwork(self, shape) if self._is_as_built() else None
        return self._frozen

    def _is_as_built(self) -> bool:
        modules, methods = [self, *self.own_modules()], ("encode", "outputs", "forward")
        return (
            list(map(type, modules[1:])) == self._built
            and all(
                getattr(type(self), each) is getattr(PolicyValueNetwork, each) for each in methods
            )
            and not any(each._forward_hooks or each._forward_pre_hooks for each in modules)
        )

    def own_modules(self) -> list[nn.Module]:
        parts = self.encoder, self.head, self.area_head
        return [each for part in parts if part is not None for each in part.modules()]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_frozen": None}

    def raise_value_limit(self, limit: float) -> None:
        for rows in self.head.rows_of_numbers():
            rows.mul_(self.design.value_limit / limit)
        super().raise_value_limit(limit)
