"""MuZero's model of a game. It is given observations and the roots' legal actions, no more."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ....envs import CHANCE, NOBODY
from ...networks.inputs import Arrays
from ...networks.muzero import MuZeroModel
from ...networks.network import legal_priors
from ...networks.returns import seen_from_earlier_seat
from ..tree.storage import Tree
from ..walk import Shape
from ..waves import Leaves
from .model import Model

# Short of near certainty the search goes on past an end, where the model has learned to pay 0.
_SURELY_OVER = 0.98
_RAREST_OUTCOME = 0.01
_SIGNS = np.array([[[1], [-1]], [[-1], [1]]], np.float32)
"""By the side whose return it is, what it is worth to each of a zero-sum pair."""


class Sight(NamedTuple):
    observations: Arrays
    masks: NDArray[Any]
    shares: NDArray[Any] | None = None
    """A row for each root: the weights of the objectives, if not those that the network is told."""


class LearnedModel(Model):
    names_outcomes = False

    def __init__(self, network: MuZeroModel) -> None:
        self.network, design = network, network.design
        self.actions, self.choices = design.actions, max(design.actions, design.outcomes)
        # A search's first objective is the weighted sum. Any others only go along, to be reported.
        self.weights = (1.0, *[0.0] * len(design.objectives))
        self.shape, self.discount = Shape(design.players, len(self.weights)), design.discount
        self.zero_sum = not design.by_player
        self.node_bytes = 4 * math.prod(network.latent_shape)
        self._root_weights = np.zeros((0, 0))

    def attach(self, tree: Tree, leaves: Leaves) -> None:
        super().attach(tree, leaves)
        shape, device = (len(tree.visits), *self.network.latent_shape), self.network.device
        self._latents = torch.empty(shape, dtype=torch.float32, device=device)
        self._sides = np.zeros(len(tree.visits), np.int64)  # who moves; at chance, who just has

    @torch.inference_mode()
    def describe_roots(self, roots: Sight) -> None:
        network, rows = self.network, slice(len(roots.masks))
        latents = self._latents[rows] = network.encode(roots.observations)
        policy, _, value = network.predict(latents)
        self._sides[rows] = 0
        if network.design.any_weights:
            told = roots.observations[-1][:, : len(self.weights) - 1]
            self._root_weights = told if roots.shares is None else roots.shares
        self.leaves.values[rows] = self._by_player(value, self._sides[rows], rows)
        self._write_priors(rows, legal_priors(policy, network.tensor(roots.masks)))

    @torch.inference_mode()
    def describe(self, count: int) -> None:
        leaves = self.leaves
        parents, choices = leaves.parents[:count], leaves.choices[:count]
        nodes = slice(leaves.nodes[0], leaves.nodes[0] + count)
        if not self.network.is_stochastic:
            self._step(parents, choices, nodes, slice(count))
            return
        by_chance = self.tree.mover[parents] == CHANCE
        for is_chance, advance in ((True, self._step), (False, self._act)):
            if len(rows := np.flatnonzero(by_chance == is_chance)):
                advance(parents[rows], choices[rows], nodes, rows)

    def _step(self, parents: Any, choices: Any, nodes: slice, rows: Any) -> None:
        network, leaves = self.network, self.leaves
        step = network.step(self._latents[self._indexes(parents)], self._indexes(choices))
        policy, legal, value = network.predict(step.latents)
        self._keep(nodes, rows, step.latents)
        actors, turn = self._sides[parents], _array(step.turn.softmax(dim=1))
        sides = (actors + turn[:, :-1].argmax(axis=1)) % self.shape.player_count
        self._sides[nodes][rows] = sides
        is_over = turn[:, -1] > _SURELY_OVER
        leaves.movers[rows] = np.where(is_over, NOBODY, sides)
        leaves.rewards[rows] = self._by_player(step.reward, actors, rows)
        leaves.values[rows] = self._by_player(value, sides, rows) * ~is_over[:, None, None]
        likely = legal >= legal.amax(dim=1, keepdim=True).clamp_(max=0)
        self._write_priors(rows, legal_priors(policy, likely))

    def _act(self, parents: Any, actions: Any, nodes: slice, rows: Any) -> None:
        network, leaves = self.network, self.leaves
        latents = self._latents[self._indexes(parents)]
        afterstates, chance = network.afterstate(latents, self._indexes(actions))
        self._keep(nodes, rows, afterstates)
        actors = self._sides[nodes][rows] = self._sides[parents]
        leaves.movers[rows], leaves.rewards[rows] = CHANCE, 0
        leaves.values[rows] = self._by_player(chance.value, actors, rows)
        odds = chance.outcomes.softmax(dim=1)
        self._write_priors(rows, odds * (odds >= min(_RAREST_OUTCOME, 0.5 / odds.shape[1])))

    def _by_player(self, logits: Tensor, sides: NDArray[Any], rows: Any) -> NDArray[Any]:
        """From the seat of each row's side to that of the root's mover."""
        tables = _array(self.network.bins.mean(logits))
        if tables.shape[1] < self.shape.player_count:
            tables = tables * _SIGNS[sides]
        elif self.shape.player_count > 1:
            tables = seen_from_earlier_seat(tables, sides)
        if self.shape.objective_count > 1:
            weights = self._root_weights[self.leaves.roots[rows], :, np.newaxis]
            tables = np.concatenate([tables @ weights, tables], axis=2)
        return tables

    def _indexes(self, numbers: NDArray[np.int64]) -> Tensor:
        # Asking the network for its device walks its modules.
        return torch.from_numpy(numbers).to(self._latents.device)

    def _keep(self, nodes: slice, rows: Any, latents: Tensor) -> None:
        chosen = rows if isinstance(rows, slice) else self._indexes(rows)
        self._latents[nodes][chosen] = latents

    def _write_priors(self, rows: Any, priors: Tensor) -> None:
        count = priors.shape[1]
        self.leaves.priors[rows, :count] = _array(priors)
        if count < self.choices:
            self.leaves.priors[rows, count:] = 0


def _array(tensor: Tensor) -> NDArray[Any]:
    return tensor.cpu().numpy()
