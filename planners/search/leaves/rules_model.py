"""AlphaZero's model of a game: the rules themselves, and an evaluator for priors and values."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ....envs import Game, Position, UsageError
from ....envs.compiling import is_compiled
from ....envs.compiling.parts import Part, Pinned, PythonPart, part
from ....envs.compiling.rows import GameRows
from ....envs.core.game import new_scratch
from ....envs.core.randomness import new_rng
from ....envs.core.traits import parts_of
from ...buffers import new_states
from ...evaluators import Evaluator
from ...evaluators.arrays import LEAST_PRIOR, ArrayEvaluator, Batch
from ...evaluators.guidance import checked_policies, checked_values
from ...networks.inputs import Reader
from ..tree.storage import Tree
from ..walk import Shape
from ..waves import Leaves
from .model import Model, unfit_players
from .rules_kernel import (
    LONGEST_PREVIEW,
    MOST_PREVIEWS,
    Queries,
    Replay,
    take_answers,
    visit_leaves,
)


def unfit_for_rules_search(game: Game) -> str | None:
    if game.samples_chance:
        return "its chance can't be listed; muzero learns a model of it"
    return None


class RulesModel(Model):
    """Values are returns under `game_weights` of the game's objectives."""

    def __init__(
        self,
        game: Game,
        evaluator: Evaluator,
        game_weights: Sequence[float],
        discount: float = 1.0,
        *,
        bootstraps: bool = False,
    ) -> None:
        self.game, self.evaluator, self.discount = game, evaluator, discount
        self._bootstraps = bootstraps
        self.game_weights = np.array(game_weights, np.float64)
        self.actions, self.choices = (
            game.traits.actions,
            max(game.traits.actions, game.traits.outcomes),
        )
        self.shape, self.zero_sum = Shape(game.player_count, 1), game.traits.zero_sum
        self.bounds = game.traits.return_bounds(self.game_weights)
        self.random = np.random.default_rng(0)
        """For whatever is drawn in a search."""

    @classmethod
    def of_network(cls, game: Game, network: Any) -> Self:
        """Training teaches a network values that know no time limit, so those hold at one too."""
        design = network.design
        reader = Reader(game.traits.observation_space, like=design.parts)
        evaluator = ArrayEvaluator(network, reader)
        return cls(game, evaluator, design.weights, design.discount, bootstraps=True)

    def attach(self, tree: Tree, leaves: Leaves) -> None:
        super().attach(tree, leaves)
        self._compile(tree, leaves)

    def _compile(self, tree: Tree, leaves: Leaves) -> None:
        queries = len(leaves.values) * min(max(self.game.traits.outcomes, 1), MOST_PREVIEWS)
        replay = self._new_replay(queries, spare_states=2)
        self._visit = self._part(visit_leaves, replay)
        self._take_answers = part(take_answers, replay.queries, Pinned(leaves))

    def _new_replay(self, count: int, spare_states: int) -> Replay:
        """With room for `count` queries."""
        game, roots, space = self.game, len(self.tree.extremes), self.game.traits.observation_space
        self._games = GameRows([game] * roots)
        self._parts = [
            np.zeros((count, *(each.shape or ())), each.dtype) for each in parts_of(space)
        ]
        queries = Queries(
            rows=np.zeros(count, np.int64),
            movers=np.zeros(count, np.int64),
            shares=np.zeros(count),
            masks=np.zeros((count, self.actions), np.int8),
            previewed=np.zeros((count, LONGEST_PREVIEW + 1), np.int32),
            priors=np.zeros((count, self.actions), np.float32),
            values=np.zeros((count, game.player_count)),
        )
        example = game.initial_state() if is_compiled(game) else None
        self._replay = Replay(
            games=self._games.table,
            players=np.zeros(roots, np.int64),
            states=new_states(game, example, roots + spare_states),
            weights=self.game_weights,
            discount=float(self.discount),
            bootstraps=self._bootstraps,
            rewards=np.zeros((game.player_count, game.objective_count)),
            scratch=new_scratch(game, new_rng(np.random.default_rng(0))),
            tree_action=self.tree.action,
            leaves=self.leaves,
            queries=queries,
            observations=tuple(self._parts) if isinstance(space, spaces.Dict) else self._parts[0],
        )
        return self._replay

    def _part(self, kernel: Callable[..., int], record: Any) -> Part:
        if is_compiled(self.game):
            return part(kernel, self.game, Pinned(record), subject=self.game.name)
        return PythonPart(functools.partial(kernel, self.game, record), 1)

    def describe_roots(self, roots: Sequence[Position]) -> None:
        self._roots, replay = roots, self._replay
        for row, position in enumerate(roots):
            if self._games[row] is not position.game:
                self._games[row] = position.game
            replay.states[row], replay.players[row] = position.state, position.player
        replay.scratch.rng[0] = 0  # so that a search depends on no earlier one
        self.describe(len(roots))

    def describe(self, count: int) -> None:
        if not (asked := self._visit(count)):
            return
        masks, parts = self._replay.queries.masks[:asked], [each[:asked] for each in self._parts]
        try:
            priors, values = self._ask(Batch(parts, masks, self._position))
            self._take(priors, values.reshape(asked, -1))
        finally:
            for each in parts:
                each.fill(0)

    def _take(self, priors: NDArray[Any], values: NDArray[Any]) -> None:
        queries, (count, columns) = self._replay.queries, values.shape
        if columns < self.game.player_count and (reason := unfit_players(self.game)):
            raise UsageError(f"{self.game.name} needs a value for each player; with one, {reason}")
        queries.priors[:count], queries.values[:count, :columns] = priors, values
        self._take_answers(count, columns)

    def _ask(self, batch: Batch) -> tuple[NDArray[Any], NDArray[Any]]:
        policies: Any
        values: Any
        policies, values = self.evaluator.policies_and_values(batch, self.random)
        if type(self.evaluator) is ArrayEvaluator:  # a network of ours, whose answers are sound
            return policies, values
        priors = checked_policies(policies, batch).clip(LEAST_PRIOR) * batch.masks
        return priors, np.array(checked_values(values, len(batch), *self.bounds))

    def _position(self, query: int) -> Position:
        leaves, queries = self.leaves, self._replay.queries
        row = queries.rows[query]
        way = self.tree.action[leaves.edges[row, : leaves.depths[row]]].tolist()
        previewed = itertools.takewhile(lambda each: each >= 0, queries.previewed[query])
        root = self._roots[int(leaves.roots[row])].with_weights(self.game_weights)
        return root.after([*way, *map(int, previewed)])
