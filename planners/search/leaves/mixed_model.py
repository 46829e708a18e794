"""AlphaGo's model of a game: the rules, and leaves valued by a network and a rollout together."""

from typing import Any

import numpy as np

from ....envs import Game
from ....envs.core.randomness import draw_seed
from ..tree.storage import Tree
from ..waves import Leaves
from .rollouts import WholeGames
from .turned_model import TurnedModel


class MixedModel(TurnedModel):
    """For one root of a game without chance. `roller` has the same rules, and the rollouts'
    policy; `mix` is their share of a value."""

    def __init__(self, game: Game, network: Any, roller: Game, mix: float) -> None:
        super().__init__(game, network)
        self._roller, self._mix = roller, mix

    def attach(self, tree: Tree, leaves: Leaves) -> None:
        super().attach(tree, leaves)
        if self._mix:
            self._rollouts = WholeGames(self._roller, True, tree)

    def describe(self, count: int) -> None:
        super().describe(count)
        if not self._mix:
            return
        leaves, (root,) = self.leaves, self._roots
        self._rollouts.start(root.state, draw_seed(self.random))
        paths = (leaves.edges[row, : leaves.depths[row]] for row in range(count))
        gains = [self._rollouts.play(1, path) @ self.game_weights for path in paths]
        values = leaves.values[:count, :, 0]
        values += self._mix * (np.roll(gains, -root.player, axis=1) - values)
