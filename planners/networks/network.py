"""What every network in a checkpoint can do, whether it is ours or a user's."""

import copy
import dataclasses
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .design import Described, Design
from .inputs import Arrays


class Network(nn.Module):
    """A design, and the weights."""

    headroom = 2.0
    """When returns come near the value limit, it is raised to so many times the largest."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def tensor(self, array: NDArray[Any]) -> Tensor:
        """On the network's device. Floats become float32 first, as some devices have no others."""
        if array.dtype.kind == "f":
            array = array.astype(np.float32, copy=False)
        return torch.from_numpy(array).to(self.device)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: each.cpu().contiguous().numpy() for name, each in self.state_dict().items()}

    def load_arrays(self, arrays: dict[str, NDArray[Any]]) -> None:
        self.load_state_dict({name: torch.tensor(each) for name, each in arrays.items()})

    def for_game(self, game: Described) -> Self:
        """The same weights, set for the game's board and komi where the network reads those."""
        if not self.design.any_size:
            return self
        twin = copy.copy(self)
        twin.design = self.design.for_game(game)
        twin._modules = {
            name: each.for_game(game) if isinstance(each, Network) else each
            for name, each in self._modules.items()
        }
        return twin

    def standardise_by(self, observations: Arrays) -> None:
        """Take the scale of the inputs from these."""

    def raise_value_limit(self, limit: float) -> None:
        """Make room for returns up to `limit`, and keep the predictions about as they are."""
        self.design = dataclasses.replace(self.design, value_limit=limit)


def log_policy(logits: Tensor, masks: Tensor) -> Tensor:
    """Log-probabilities among the legal actions; finite even where there is none."""
    return logits.masked_fill(masks == 0, -1e30).log_softmax(dim=-1)


def legal_priors(logits: Tensor, masks: Tensor) -> Tensor:
    """Probabilities that are above 0 for the legal actions and no others, whatever the logits."""
    bounded = logits.nan_to_num(nan=0.0, posinf=1e9, neginf=-1e9).clamp_(min=-1e9)
    return bounded.masked_fill_(masks == 0, -1e30).softmax(dim=-1).clamp_(min=1e-20).mul_(masks)
