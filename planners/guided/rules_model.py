"""AlphaZero's model of a game: the rules themselves, and a network for priors and values."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...envs import Game, Position
from ...envs.compiling import is_compiled, specialise
from ...envs.compiling.rows import GameRows
from ...envs.core.game import new_scratch
from ...envs.core.randomness import new_rng
from ...envs.core.traits import parts_of
from ..buffers import new_states
from ..networks.design import Design
from ..networks.inputs import Arrays, Reader
from .forest import Forest, Leaves
from .rules_kernel import MOST_PREVIEWS, Bench, visit_leaves


class Guide(Protocol):
    @property
    def design(self) -> Design: ...

    def evaluate(
        self, observations: Arrays, masks: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Probabilities among the legal actions, and the mover's return."""


def unfit_for_rules_search(game: Game) -> str | None:
    if game.hides_choices:
        return "its players move at once"
    if game.samples_chance:
        return "its chance can't be listed; muzero learns a model of it"
    return unfit_players(game)


def unfit_players(game: Game) -> str | None:
    if game.player_count == 1 or (game.player_count == 2 and game.traits.zero_sum):
        return None
    return "it takes one player, or two whose returns add up to zero"


class RulesModel:
    node_bytes = 8

    def __init__(self, game: Game, network: Guide) -> None:
        self.network, self.design = network, network.design
        self.choices = max(game.traits.actions, game.traits.outcomes)
        self.game = game
        self._reader = Reader(game.traits.observation_space, like=self.design.parts)
        self._forest: Forest | None = None

    def plant(self, roots: Sequence[Position], forest: Forest, leaves: Leaves) -> None:
        if forest is not self._forest:
            self._set_up(forest, leaves)
        for row, position in enumerate(roots):
            if self._games[row] is not position.game:
                self._games[row] = position.game
            self._states[row], self._bench.players[row] = position.state, position.player
            forest.root[row] = row
        self._bench.scratch.rng[0] = 0  # so that a search depends on no earlier one
        self.describe(forest, 0, len(roots), leaves)

    def describe(self, forest: Forest, first: int, last: int, leaves: Leaves) -> None:
        bench = self._bench
        count = self._visit(
            self._games.table, self._states, forest, bench, first, last, leaves, self._seen
        )
        if not count:
            return
        observations = self._reader.read_batch([part[:count] for part in self._parts])
        priors, values = self.network.evaluate(observations, bench.masks[:count])
        for part in self._parts:
            part[:count] = 0
        rows = bench.rows[:count]
        np.add.at(leaves.values, rows, bench.shares[:count] * values)
        if self.game.has_chance:
            is_own = leaves.movers[rows] >= 0
            rows, priors = rows[is_own], priors[is_own]
            leaves.priors[rows] = 0
        leaves.priors[rows, : priors.shape[1]] = priors

    def _set_up(self, forest: Forest, leaves: Leaves) -> None:
        game, roots = self.game, len(forest.low)
        queries = len(leaves.values) * min(max(game.traits.outcomes, 1), MOST_PREVIEWS)
        self._games = GameRows([game] * roots)
        example = game.initial_state() if is_compiled(game) else None
        self._states = new_states(game, example, roots + 2)
        self._bench = Bench(
            players=np.zeros(roots, np.int64),
            weights=np.array(self.design.weights, np.float64),
            discount=float(self.design.discount),
            path=np.empty(len(forest.root), np.int64),
            rewards=np.zeros((game.player_count, game.objective_count)),
            scratch=new_scratch(game, new_rng(np.random.default_rng(0))),
            outcomes=np.zeros(self.choices, np.int32),
            odds=np.zeros(self.choices),
            rows=np.zeros(queries, np.int64),
            shares=np.zeros(queries),
            masks=np.zeros((queries, game.traits.actions), np.int8),
        )
        space = game.traits.observation_space
        parts = parts_of(space)
        self._parts = [np.zeros((queries, *(part.shape or ())), part.dtype) for part in parts]
        self._seen = tuple(self._parts) if isinstance(space, spaces.Dict) else self._parts[0]
        examples = self._games.table, self._states, forest, self._bench, 0, 0, leaves, self._seen
        self._visit = specialise(visit_leaves, game, *examples)
        self._forest = forest
