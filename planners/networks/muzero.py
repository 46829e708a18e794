"""MuZero's networks: representation h, dynamics g and prediction f."""

import dataclasses
import math
from abc import abstractmethod
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .design import Design
from .encoder import EncodingNetwork
from .inputs import Arrays
from .layers import Head, Tower, new_layer, normalised
from .network import Network, legal_priors
from .scalars import Bins, PlainScalars


def turn_count(design: Design) -> int:
    """The model learns who moves after a step, since it is not given the rules: the player so many
    seats on from the last. The last of these classes says that the game is over."""
    return max(design.players, 2) + 1


class Prediction(NamedTuple):
    """Logits. Those of a value or a reward are (batch, player, objective, bin), from the mover's
    seat on."""

    policy: Tensor
    legal: Tensor
    value: Tensor


class Step(NamedTuple):
    latents: Tensor
    reward: Tensor
    """Logits, from the seat of the player who acted."""
    turn: Tensor
    """Logits over the classes of `turn_count`."""


class Chance(NamedTuple):
    """What is expected of an afterstate: after the action, and before chance has had its say."""

    outcomes: Tensor
    value: Tensor
    """Logits, from the seat of the player who acted, with the step's reward included."""


class Transition(nn.Module):
    """From a latent state and one of so many choices to the next, and to `numbers` about it."""

    def __init__(self, design: Design, choices: int, cells: int, numbers: int) -> None:
        super().__init__()
        self._board = design.board
        # A choice of a cell marks that cell alone, so that the same filters serve the whole board.
        self._cells = cells
        self.mark = nn.Embedding(choices - cells + bool(cells), design.width)
        self.spread = None
        if design.board and not cells:
            self.spread = nn.Embedding(choices, design.board[0] * design.board[1])
        self.first = new_layer(design)
        self.tower = Tower(design, design.blocks // 2)
        self.last = new_layer(design)
        with torch.no_grad():
            self.last.get_parameter("weight").mul_(0.1)
        self.head = Head(design, maps=0, numbers=numbers)

    def forward(self, latents: Tensor, choices: Tensor) -> tuple[Tensor, Tensor]:
        marked = latents + self._marks(choices)
        hidden = self.tower(self.first(marked)).relu()
        return normalised(latents + self.last(hidden)), self.head(hidden)[1]

    def _marks(self, choices: Tensor) -> Tensor:
        marks: Tensor = self.mark((choices - max(self._cells - 1, 0)).clamp(min=0))
        if not self._board:
            return marks
        if self.spread is not None:
            places: Tensor = self.spread(choices)
        else:
            cells, chosen = torch.arange(self._cells, device=choices.device), choices[:, None]
            places = (chosen == cells).float() * 2 + (chosen >= self._cells).float() / 2
        return places.view(-1, *self._board, 1) * marks[:, None, None]


class MuZeroModel(Network):
    """With several outcomes it is Stochastic MuZero's: an action leads to an afterstate, and a
    chance outcome from there to the next state."""

    bins: Bins | PlainScalars
    latent_shape: tuple[int, ...]

    @property
    def is_stochastic(self) -> bool:
        return self.design.outcomes > 1

    @abstractmethod
    def encode(self, observations: Arrays) -> Tensor: ...

    @abstractmethod
    def predict(self, latents: Tensor) -> Prediction: ...

    @abstractmethod
    def step(self, latents: Tensor, choices: Tensor) -> Step:
        """By actions; or in a stochastic model, from afterstates by outcomes."""

    @abstractmethod
    def afterstate(self, latents: Tensor, actions: Tensor) -> tuple[Tensor, Chance]: ...

    def evaluate(
        self, observations: Arrays, masks: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Probabilities among the legal actions and the mover's return, with no move imagined."""
        with torch.inference_mode():
            prediction = self.predict(self.encode(observations))
            policies = legal_priors(prediction.policy, self.tensor(masks))
            tables = self.bins.mean(prediction.value).cpu().numpy()
        if self.design.any_weights:
            tables = tables * self.design.shares(self.design.usual_weights)
        values = tables.sum(axis=2)
        return policies.cpu().numpy(), values if self.design.by_player else values[:, 0]

    def _as_table(self, logits: Tensor) -> Tensor:
        return logits.reshape(len(logits), *self.design.returns_shape, self.bins.count)


class MuZeroNetwork(EncodingNetwork, MuZeroModel):
    bins: Bins
    headroom = 8.0  # bins are finest near 0, and each change of them costs some learning

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.bins = Bins(design.value_limit, design.bins)
        self.latent_shape = (*design.board, design.width)
        actions, outcomes, turns = design.actions, design.outcomes, turn_count(design)
        self._logits = bins = math.prod(design.returns_shape) * self.bins.count
        self.head = Head(design, maps=2, numbers=bins)
        about_action = bins + (outcomes if self.is_stochastic else turns)
        self.by_action = Transition(design, actions, design.cell_actions, about_action)
        if self.is_stochastic:
            self.by_outcome = Transition(design, outcomes, 0, bins + turns)

    def predict(self, latents: Tensor) -> Prediction:
        maps, value = self.head(latents)
        return Prediction(maps[:, 0], maps[:, 1], self._as_table(value))

    def step(self, latents: Tensor, choices: Tensor) -> Step:
        transition = self.by_outcome if self.is_stochastic else self.by_action
        following, numbers = transition(latents, choices)
        return Step(
            following, self._as_table(numbers[:, : self._logits]), numbers[:, self._logits :]
        )

    def afterstate(self, latents: Tensor, actions: Tensor) -> tuple[Tensor, Chance]:
        afterstates, numbers = self.by_action(latents, actions)
        outcomes, value = numbers.split([self.design.outcomes, self._logits], dim=1)
        return afterstates, Chance(outcomes, self._as_table(value))

    def raise_value_limit(self, limit: float) -> None:
        old, count = self.bins, self.bins.count
        self.design = dataclasses.replace(self.design, value_limit=limit, bins=count)
        self.bins = Bins(limit, count).to(self.device)
        # Each head that has bins, and where they begin among its numbers.
        heads = [(self.head, 0), (self.by_action.head, self.is_stochastic * self.design.outcomes)]
        if self.is_stochastic:
            heads.append((self.by_outcome.head, 0))
        for head, first in heads:
            for start in range(first, first + self._logits, count):
                weights, biases = (rows[start : start + count] for rows in head.rows_of_numbers())
                if weights.any():  # an untrained head has nothing to keep
                    self.bins.take_over(old, weights, biases)
