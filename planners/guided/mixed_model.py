"""AlphaGo's model of a game: the rules, and leaves valued by a network and a rollout together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs import NOBODY, Game, Position
from ...envs.compiling import specialise
from ...envs.core.randomness import draw_seed
from ..buffers import Column, States, clear, copy_state, weigh, whole
from ..networks.inputs import Arrays
from .forest import Forest, Leaves
from .rules_kernel import Bench, replay
from .rules_model import Guide, RulesModel


class TurningGuide:
    """Shows a network each batch turned another way, so that its errors don't all lean alike."""

    def __init__(self, game: Game, network: Guide, random: np.random.Generator) -> None:
        self.network, self.design, self.random = network, network.design, random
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


class MixedModel(RulesModel):
    """For a game without chance. `roller` has the same rules, and the rollouts' policy."""

    def __init__(self, game: Game, guide: TurningGuide, roller: Game, mix: float) -> None:
        super().__init__(game, guide)
        self.guide, self._roller, self._mix = guide, roller, mix

    def plant(self, roots: Sequence[Position], forest: Forest, leaves: Leaves) -> None:
        self.guide.averages = True
        try:
            super().plant(roots, forest, leaves)
        finally:
            self.guide.averages = False

    def describe(self, forest: Forest, first: int, last: int, leaves: Leaves) -> None:
        super().describe(forest, first, last, leaves)
        if self._mix:
            self._bench.scratch.rng[0] = draw_seed(self.guide.random)
            self._roll(self._states, forest, self._bench, first, last, self._mix, leaves.values)

    def _set_up(self, forest: Forest, leaves: Leaves) -> None:
        super()._set_up(forest, leaves)
        if self._mix:
            examples = self._states, forest, self._bench, 0, 0, 0.0, leaves.values
            self._roll = specialise(_mix_in_rollouts, self._roller, *examples)


def _mix_in_rollouts(
    game: Game,
    states: States,
    forest: Forest,
    bench: Bench,
    first: int,
    last: int,
    mix: float,
    values: Column,
) -> None:
    current = len(bench.players)
    for leaf in range(first, last):
        root, state = whole(forest.root[leaf]), states[current]
        copy_state(game, states, root, current)
        replay(game, state, forest, bench, leaf)
        clear(game, bench.rewards)
        while game.to_move(state) != NOBODY:
            game.step(state, game.rollout_action(state, bench.scratch), bench.rewards)
        gain = weigh(game, bench.weights, bench.rewards, whole(bench.players[root]))
        values[leaf - first] += mix * (gain - values[leaf - first])
