"""MuZero's model of a game. It is given observations and the roots' legal actions, no more."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...envs import CHANCE, NOBODY
from ..networks.inputs import Arrays
from ..networks.muzero import GAME_OVER, OTHER_PLAYER, SAME_PLAYER, MuZeroModel
from ..networks.network import legal_priors
from .forest import Forest, Leaves

# Short of near certainty the search goes on past an end, where the model has learned to pay 0.
_SURELY_OVER = 0.98
_RAREST_OUTCOME = 0.01


class Sight(NamedTuple):
    observations: Arrays
    masks: NDArray[Any]


class LearnedModel:
    def __init__(self, network: MuZeroModel) -> None:
        self.network, self.design = network, network.design
        self.choices = max(self.design.actions, self.design.outcomes)
        self._shape = network.latent_shape
        self.node_bytes = 4 * int(np.prod(self._shape))
        self._latents = torch.empty(0)
        self._sides = np.zeros(0, np.int64)  # who moves at each node; at chance, who just has

    @torch.inference_mode()
    def plant(self, roots: Sight, forest: Forest, leaves: Leaves) -> None:
        network, count = self.network, len(roots.masks)
        if len(self._latents) != len(forest.root):
            self._latents = torch.empty(
                (len(forest.root), *self._shape), dtype=torch.float32, device=network.device
            )
            self._sides = np.zeros(len(forest.root), np.int64)
        latents = self._latents[:count] = network.encode(roots.observations)
        policy, _, value = network.predict(latents)
        self._sides[:count] = 0
        leaves.values[:count] = _array(network.bins.mean(value))
        _write(leaves, slice(count), legal_priors(policy, network.tensor(roots.masks)))

    @torch.inference_mode()
    def describe(self, forest: Forest, first: int, last: int, leaves: Leaves) -> None:
        parents, choices = forest.parent[first:last], forest.tree.action[forest.edge[first:last]]
        nodes = slice(first, last)
        if not self.network.is_stochastic:
            self._step(parents, choices, nodes, slice(last - first), leaves)
            return
        by_chance = forest.tree.mover[parents] == CHANCE
        for is_chance, advance in ((True, self._step), (False, self._act)):
            if len(rows := np.flatnonzero(by_chance == is_chance)):
                advance(parents[rows], choices[rows], nodes, rows, leaves)

    def _step(self, parents: Any, choices: Any, nodes: slice, rows: Any, leaves: Leaves) -> None:
        network = self.network
        step = network.step(self._latents[network.tensor(parents)], network.tensor(choices))
        policy, legal, value = network.predict(step.latents)
        self._keep(nodes, rows, step.latents)
        actors, turn = self._sides[parents], _array(step.turn.softmax(dim=1))
        sides = actors
        if self.design.players == 2:
            sides = actors ^ (turn[:, OTHER_PLAYER] > turn[:, SAME_PLAYER])
        self._sides[nodes][rows] = sides
        leaves.movers[rows] = np.where(turn[:, GAME_OVER] > _SURELY_OVER, NOBODY, sides)
        leaves.rewards[rows] = _array(network.bins.mean(step.reward)) * (1 - 2 * actors)
        leaves.values[rows] = _array(network.bins.mean(value)) * (1 - 2 * sides)
        likely = legal >= legal.amax(dim=1, keepdim=True).clamp_(max=0)
        _write(leaves, rows, legal_priors(policy, likely))

    def _act(self, parents: Any, actions: Any, nodes: slice, rows: Any, leaves: Leaves) -> None:
        network = self.network
        latents = self._latents[network.tensor(parents)]
        afterstates, chance = network.afterstate(latents, network.tensor(actions))
        self._keep(nodes, rows, afterstates)
        actors = self._sides[nodes][rows] = self._sides[parents]
        leaves.movers[rows], leaves.rewards[rows] = CHANCE, 0
        leaves.values[rows] = _array(network.bins.mean(chance.value)) * (1 - 2 * actors)
        odds = chance.outcomes.softmax(dim=1)
        _write(leaves, rows, odds * (odds >= min(_RAREST_OUTCOME, 0.5 / odds.shape[1])))

    def _keep(self, nodes: slice, rows: Any, latents: Tensor) -> None:
        self._latents[nodes][rows if isinstance(rows, slice) else self.network.tensor(rows)] = (
            latents
        )


def _write(leaves: Leaves, rows: Any, priors: Tensor) -> None:
    count = priors.shape[1]
    leaves.priors[rows, :count] = _array(priors)
    if count < leaves.priors.shape[1]:
        leaves.priors[rows, count:] = 0


def _array(tensor: Tensor) -> NDArray[Any]:
    return tensor.cpu().numpy()
