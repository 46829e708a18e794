"""Bayesian tree search as an agent."""

import threading
from collections.abc import Iterable
from typing import Any, cast

from ...envs import Game, Position, UsageError
from ...envs.core.errors import check_bool, check_choice, check_float, check_int
from ...envs.core.traits import Weights
from ..agent import Agent, Plan
from ..budget import Budget, check_seconds
from ..search.searcher import DEFAULT_SIMULATIONS, MOST_SIMULATIONS, Blueprint, Searcher
from ..search.simulator import Method
from ..search_node import SearchNode, check_tree_size
from .beliefs import BAD_RESULTS
from .parts import BayesianParts, Settings
from .reading import Belief, BeliefSummary, Reader

_LARGEST = 1e30
# A simulation adds a node, and one more for each move that it shares with a leaf's rollout.
_NODES_A_SIMULATION = 2


class Bayes(Agent):
    """Bayesian tree search: a Gaussian belief about every node's value under best play.

    It follows Hennig, Stern and Graepel, "Coherent Inference on Optimal Play in Game Trees" (2010).

    Args:
        simulations, seconds: The budget. Given both, the search stops at the first.
        observe: What a rollout tells: its `score`, or only its `sign`.
        descent: `uct`, or `sample` to follow one draw from the beliefs.
        step: The deviation of one move's effect on the score; by default fitted to the rollouts.
        prior_mean, prior_deviation: Of the root's score for the mover; the deviation is in steps.

    Raises:
        UnsuitableGameError: For chance, moves at once, and all but a zero-sum pair.
    """

    name = "bayes"

    def __init__(
        self,
        *,
        simulations: int | None = None,
        seconds: float | None = None,
        weights: Weights | None = None,
        memory_mb: float = 750,
        observe: str = "score",
        descent: str = "uct",
        exploration: float = 1.0,
        guided: bool = False,
        step: float | None = None,
        prior_mean: float = 0.0,
        prior_deviation: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed=seed)
        if simulations is None:
            simulations = DEFAULT_SIMULATIONS if seconds is None else MOST_SIMULATIONS
        if prior_deviation is not None:
            prior_deviation = check_float("prior_deviation", prior_deviation, 1e-6, 1e3)
        self._seconds = check_seconds(seconds)
        self._weights = weights
        self._simulations = check_int("simulations", simulations, 1, MOST_SIMULATIONS)
        self._most_bytes = int(check_float("memory_mb", memory_mb, 0.001, 1e6) * 1e6)
        self._settings = Settings(
            observe=check_choice("observe", observe, ("score", "sign")),
            descent=check_choice("descent", descent, ("uct", "sample")),
            exploration=check_float("exploration", exploration, 0, 1e6),
            guided=check_bool("guided", guided),
            step=None if step is None else check_float("step", step, 1 / _LARGEST, _LARGEST),
            prior_mean=check_float("prior_mean", prior_mean, -_LARGEST, _LARGEST),
            prior_deviation=prior_deviation,
        )
        self._search: Searcher | None = None
        self._summary: BeliefSummary | None = None

    def check(self, game: Game) -> None:
        if game.hides_choices:
            raise self.refuse(game, "its players move at once; use mcts")
        if game.player_count != 2 or not game.traits.zero_sum:
            raise self.refuse(game, "it isn't zero-sum for two players; use mcts")
        if game.has_chance:
            others = "mcts" if game.samples_chance else "expectiminimax or mcts"
            raise self.refuse(game, f"it has chance moves; use {others}")
        game.traits.weight_vector(self._weights)

    def choose(self, position: Position, stop: threading.Event) -> Plan:
        game, self._summary = position.game, None
        weights = (
            position.weights if self._weights is None else game.traits.weight_vector(self._weights)
        )
        if self._search is None or not self._search.serves(game, weights):
            self._search = None  # frees the old tree before the new one is made
            self._search = Searcher(game, self._blueprint(), weights)
        search = self._search
        budget = Budget(self._simulations, self._seconds, stop)
        search.run(position, self.random, budget)
        parts = cast(BayesianParts, search.blueprint.selection)
        if parts.beliefs.tallies[BAD_RESULTS]:
            raise UsageError(f"a result of {game.name} is NaN or infinite; check_game finds where")
        rollout_after = search.simulators[0].rollout_after
        reader = Reader(position, search.tree, parts.beliefs, parts.model, rollout_after)
        plan = reader.plan(self.random, budget.spent)
        self._summary = BeliefSummary(
            tree=search.tree,
            plan=plan,
            weights=weights,
            side=position.player,
            by_value=True,
            reader=reader,
        )
        return plan

    def _blueprint(self) -> Blueprint:
        parts = BayesianParts(self._settings)
        return Blueprint(
            selection=parts,
            backup=parts.backup,
            method=Method(guided=self._settings.guided),
            simulations=self._simulations,
            most_bytes=self._most_bytes,
            nodes_a_simulation=_NODES_A_SIMULATION,
        )

    def belief(self, actions: Iterable[int] = ()) -> Belief:
        """About the node that `actions` lead to from the last plan's position, stored or not."""
        return self._last_search().belief(_listed(actions))

    def interval(self, actions: Iterable[int] = (), share: float = 0.9) -> tuple[float, float]:
        """The shortest interval that holds this share of the belief in that node's value."""
        return self._last_search().interval(_listed(actions), check_float("share", share, 0, 1))

    @property
    def step(self) -> float:
        """The deviation of a child's score from its parent's, as the last plan took it to be."""
        return self._last_search().step

    def lines(self, count: int) -> list[list[int]]:
        return self._summary.lines(count) if self._summary else []

    def search_tree(self, depth: int, width: int) -> SearchNode | None:
        return self._summary.outline(*check_tree_size(depth, width)) if self._summary else None

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._summary = None

    def _last_search(self) -> Reader:
        if self._summary is None:
            raise UsageError("bayes has no beliefs yet; call plan() first")
        return self._summary.reader

    def __getstate__(self) -> dict[str, Any]:
        # Each plan starts afresh, so a copy plays the same without the tree.
        return vars(self) | {"_search": None, "_summary": None}


def _listed(actions: Iterable[int]) -> list[int]:
    if not isinstance(actions, Iterable):
        raise UsageError(f"a node is named by a list of actions, such as [0, 2], not {actions!r}")
    return list(actions)
