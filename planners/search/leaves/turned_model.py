"""The rules of a game, with a network that sees the board turned by its symmetries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....envs import Game, Position
from ...evaluators.arrays import ArrayEvaluator, ArrayNetwork
from ...networks.inputs import Arrays, Reader
from .rules_model import RulesModel


class TurnedNetwork:
    """Shows a network each batch turned another way, so that its errors don't all lean alike."""

    def __init__(self, game: Game, network: ArrayNetwork, random: np.random.Generator) -> None:
        self.network, self.random = network, random
        self.averages = False
        """Whether to take the mean over every symmetry instead."""
        self._symmetries = game.symmetries()

    def evaluate(
        self, observations: Arrays, masks: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        turns, (seen,), count = self._symmetries, observations, len(masks)
        if not self.averages:
            turns = [turns[self.random.integers(len(turns))]]
        turned = np.concatenate([seen.reshape(count, -1).take(each.cells, 1) for each in turns])
        legal = np.concatenate([masks.take(each.actions, 1) for each in turns])
        priors, values = self.network.evaluate([turned.reshape(-1, *seen.shape[1:])], legal)
        policies = np.zeros(masks.shape, np.float32)
        for turn, rows in zip(turns, priors.reshape(len(turns), count, -1), strict=True):
            policies[:, turn.actions] += rows
        return policies / len(turns), values.reshape(len(turns), count).mean(axis=0)


class TurnedModel(RulesModel):
    """A root is judged by every view, and each batch of leaves by one.

    `softening` is the temperature of the priors, at every node.
    """

    def __init__(self, game: Game, network: Any, softening: float = 1.0) -> None:
        design, self._softening = network.design, softening
        self._network = TurnedNetwork(game, network, np.random.default_rng(0))
        reader = Reader(game.traits.observation_space, like=design.parts)
        super().__init__(
            game, ArrayEvaluator(self._network, reader), design.weights, design.discount
        )

    def describe_roots(self, roots: Sequence[Position]) -> None:
        self._network.random, self._network.averages = self.random, True
        try:
            super().describe_roots(roots)
        finally:
            self._network.averages = False

    def _take(self, priors: NDArray[Any], values: NDArray[Any]) -> None:
        if self._softening != 1:
            priors = priors ** (1 / self._softening)
            priors /= priors.sum(axis=1, keepdims=True)
        super()._take(priors, values)
