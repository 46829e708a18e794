"""Monte Carlo tree search as an agent."""

import dataclasses
import math
import threading
from collections.abc import Sequence
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from ...envs import Game, Position, UsageError
from ...envs.compiling import is_compiled
from ...envs.core.abilities import Ending, EndsByAgreement
from ...envs.core.errors import check_float, check_int
from ...envs.core.randomness import draw_seed
from ...envs.core.traits import Weights
from ..agent import Agent, Plan, in_turn
from ..budget import Budget, check_seconds
from ..evaluators import EvaluatorSetting, new_guidance
from ..many import ManyPositions
from ..search.ending import advised, is_hopeless
from ..search.searcher import DEFAULT_SIMULATIONS, MOST_SIMULATIONS, Blueprint, Searcher, walks_for
from ..search.selection.simultaneous import AtOnce
from ..search.summary import Summary, TurnsSummary
from ..search.tree.storage import restore, used_part
from ..search.user_rules import RuleSetting
from ..search.walk import DEEPEST
from ..search_node import SearchNode, check_tree_size
from ..tables import TableSetting
from .choices import check_fit, is_puzzle, tuning_for
from .reading import Reader
from .settings import Tuning

_LONGEST_ROLLOUT_SHOWN = 60
_MOST_FOR_ONE_CALL = 1000  # simulations; past these, Python's share of a plan is small


class MCTS(Agent):
    """Monte Carlo tree search, with the game's own hints and defaults.

    A setting left at None takes the game's default, or else the general one. The manual's page
    "Planners" lists them all.

    Args:
        simulations, seconds: The budget. Given both, the search stops at the first.
        selection: `ucb1`, `ucb1_tuned`, `puct`, `thompson`, or a function `(node, move) -> score`.
        backup: `mean`, `max`, or a function `(values, visits) -> value` of a node's tried moves.
        evaluator, policy, table: Values and moves from outside the game.
        simultaneous: `regret_matching`, `exp3`, `decoupled` or `rollout`, where all move at once.

    Raises:
        UsageError: For a bad setting, or a rule that can't be compiled or gives NaN.
    """

    name = "mcts"

    def __init__(
        self,
        *,
        simulations: int | None = None,
        seconds: float | None = None,
        depth: int | None = None,
        weights: Weights | None = None,
        threads: int = 1,
        memory_mb: float = 750,
        evaluator: EvaluatorSetting = None,
        policy: EvaluatorSetting | Literal[False] = None,
        top_k: int | None = None,
        rollout_policy: EvaluatorSetting = None,
        epsilon: float | None = None,
        table: TableSetting = None,
        selection: RuleSetting | None = None,
        try_all: bool | None = None,
        exploration: float | None = None,
        rave: float | None = None,
        bias: float | None = None,
        rescale: str | None = None,
        backup: RuleSetting | None = None,
        choose_by: str | None = None,
        discount: float | None = None,
        rollout_depth: int | None = None,
        simulation_type: str | None = None,
        rollouts: int | None = None,
        stage_depth: int | None = None,
        outcomes: str | None = None,
        simultaneous: str | None = None,
        guided: bool | None = None,
        ordered: bool | None = None,
        solve: bool | None = None,
        reuse: bool | None = None,
        novelty: bool | None = None,
        settle: bool | None = None,
        resign: float | None = None,
        seed: int | None = None,
    ) -> None:
        given = locals()
        super().__init__(seed=seed)
        if simulations is None:
            simulations = DEFAULT_SIMULATIONS if seconds is None else MOST_SIMULATIONS
        self._seconds = check_seconds(seconds)
        self._weights = weights
        self._simulations = check_int("simulations", simulations, 1, MOST_SIMULATIONS)
        self._depth = None if depth is None else check_int("depth", depth, 1)
        self._threads = check_int("threads", threads, 1, 256)
        self._most_bytes = int(check_float("memory_mb", memory_mb, 0.001, 1e6) * 1e6)
        names = (field.name for field in dataclasses.fields(Tuning))
        self._given = {name: given[name] for name in names if given[name] is not None}
        self._tuning = Tuning(**self._given)  # refuses a bad setting now, before any game is known
        if selection is not None or backup is not None:
            self._tuning.selection_rule(), self._tuning.backup_rule()
        if table is not None and discount not in (None, 1):
            raise UsageError("a table's values aren't discounted, so leave out table or discount")
        self._guidance = new_guidance(
            evaluator=evaluator,
            policy=policy,
            top_k=top_k,
            rollout_policy=rollout_policy,
            epsilon=epsilon,
            table=table,
        )
        self._search: Searcher | None = None
        self._reader: Reader | None = None
        self._plan: Plan | None = None
        self._stand_in: Agent | None = None  # if it made the last plan

    def check(self, game: Game) -> None:
        if self._search is not None and self._search.game is game:
            return  # it has passed, and a move may have only milliseconds
        weights = game.traits.weight_vector(self._weights)
        if reason := check_fit(game, weights, self._tuning_for(game), self._given, self._guidance):
            raise self.refuse(game, reason)
        self._guidance.check(game)

    def choose(self, position: Position, stop: threading.Event) -> Plan:
        game, known_line = position.game, []
        weights = (
            position.weights if self._weights is None else game.traits.weight_vector(self._weights)
        )
        self._stand_in = self._guidance.table_agent(position, self.random, weights)
        if self._stand_in is not None:
            return self._stand_in.choose(position, stop)
        if self._search is None or not self._search.serves(game, weights):
            known_line = self._rest_of_line(game)
            self._set_up(game, weights)
            self._ending(position)  # compiles now, not inside a move's time
        assert self._search is not None
        budget = Budget(self._simulations, self._seconds, stop)
        ending, self._plan = self._ending(position), None
        self._search.run(position, self.random, budget, draw_seed(self.random), known_line)
        plan, valuation = self._read_plan(position, budget.spent), self._search.valuation
        if ending is not None:
            plan = advised(game, plan, position.player, ending, valuation)
        if self._tuning.resign and is_hopeless(plan, valuation, self._tuning.resign):
            plan = dataclasses.replace(plan, resigns=True)
        self._plan = plan
        return plan

    @in_turn
    def act_in_all(self, many: ManyPositions) -> Sequence[int]:
        game, guidance = many.game, self._guidance
        is_small = self._seconds is None and self._simulations <= _MOST_FOR_ONE_CALL
        if (
            not (is_small and is_compiled(game))
            or guidance.calls_python
            or guidance.table is not None
        ):
            return super().act_in_all(many)
        self.check(game)
        weights = game.traits.weight_vector(self._weights)
        if self._search is None or not self._search.serves(game, weights):
            self._set_up(game, weights)
        assert self._search is not None
        tuning = self._tuning
        if (
            tuning.novelty
            or tuning.is_by_turns(game)
            or (tuning.settle and hasattr(game, "ending"))
        ):
            return super().act_in_all(many)
        assert self._reader is not None
        self._search.root = self._plan = None
        self._search.seed_rules(self.random)
        return [*self._reader.actions(many, self._simulations, self.random).tolist()]

    def _set_up(self, game: Game, weights: NDArray[np.float64]) -> None:
        self._search = self._reader = self._plan = (
            None  # frees the old tree before the new one is made
        )
        tuning = self._tuning = self._tuning_for(game)
        walks = walks_for(game, self._guidance, self._simulations, self._threads)
        walks = 1 if tuning.novelty else walks
        blueprint = Blueprint(
            **tuning.parts(game, self._depth, walks > 1 and self._guidance.calls_python),
            guidance=self._guidance,
            simulations=self._simulations,
            most_bytes=self._most_bytes,
            walks=walks,
        )
        search = Searcher(game, blueprint, weights)
        self._reader = Reader(search.simulators[0], tuning.choose_by == "value")
        self._search = search

    def _tuning_for(self, game: Game) -> Tuning:
        return tuning_for(game, self._given, self._guidance)

    def _ending(self, position: Position) -> Ending | None:
        game = position.game
        if self._tuning.settle and hasattr(game, "ending"):
            return cast(EndsByAgreement, game).ending(position.state)
        return None

    def _read_plan(self, position: Position, simulations: int) -> Plan:
        search = self._search
        assert search is not None
        if isinstance(selection := search.blueprint.selection, AtOnce):
            plan = selection.plan(search.tree, search.valuation, position.player, self.random)
            return dataclasses.replace(plan, simulations=simulations)
        assert self._reader is not None
        plan = self._reader.plan(simulations)
        if self._guidance.top_k is not None:
            plan = dataclasses.replace(plan, exact=False)
        # An evaluator or a user's backup gives one number, which can't be split by objective.
        is_summed = self._guidance.evaluator is not None or self._tuning.backup not in (
            "mean",
            "max",
        )
        if is_summed and len(plan.objectives) > 1 and not plan.exact:
            plan = dataclasses.replace(plan, objectives=dict.fromkeys(plan.objectives, math.nan))
        return plan

    def _rest_of_line(self, game: Game) -> list[int]:
        """Another library's live env is a new game at each move, so only a line can be kept."""
        old = self._search
        if old is None or not (self._tuning.novelty and self._tuning.reuse):
            return []
        is_sequel = old.game != game and old.game.name == game.name and is_puzzle(game)
        return [move for line in self._lines(1, DEEPEST) for move in line[1:]] if is_sequel else []

    def lines(self, count: int) -> list[list[int]]:
        if self._stand_in is not None:
            return self._stand_in.lines(count)
        return self._lines(count, _LONGEST_ROLLOUT_SHOWN)

    def _lines(self, count: int, longest_rollout: int) -> list[list[int]]:
        search, summary, tuning = self._search, self._summary(), self._tuning
        if search is None or summary is None:
            return []
        if tuning.backup != "max" or not tuning.guided or search.game.samples_chance:
            return summary.lines(count)
        moves, simulator = min(tuning.rollout_depth, longest_rollout), search.simulators[0]
        return [
            summary.line(path) + simulator.rollout_after(path, moves)
            for path in summary.paths(count)
        ]

    def search_tree(self, depth: int, width: int) -> SearchNode | None:
        depth, width = check_tree_size(depth, width)
        if self._stand_in is not None:
            return self._stand_in.search_tree(depth, width)
        return summary.outline(depth, width) if (summary := self._summary()) else None

    def _summary(self) -> Summary | None:
        search = self._search
        if search is None or search.root is None or self._plan is None:
            return None
        return (TurnsSummary if search.valuation.by_turns else Summary)(
            tree=search.tree,
            plan=self._plan,
            weights=search.valuation.weights,
            side=search.root.player,
            by_value=self._tuning.choose_by == "value",
            has_priors=self._guidance.policy is not None,
            proves=self._guidance.top_k is None,
        )

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._stand_in = self._plan = None
        if self._search is not None:
            self._search.root = None

    def __getstate__(self) -> dict[str, Any]:
        """With the used part of the tree, so that a copy goes on as the original would."""
        search = self._search
        if search is None or search.root is None:
            return vars(self) | {"_search": None, "_reader": None}
        return vars(self) | {
            "_reader": None,
            "_search": (search.root, search.valuation.weights, used_part(search.tree)),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if state["_search"] is not None:
            root, weights, columns = state["_search"]
            self._set_up(root.game, weights)
            assert self._search is not None
            restore(self._search.tree, columns)
            self._search.root, self._plan = root, state["_plan"]
            self._search.simulators[0].start(root.state, root.player, 0, 0)


class UCT(MCTS):
    """The fixed yardstick: plain UCT with uniform rollouts and no help from the game.

    Args:
        simulations, seconds: The budget. Given both, the search stops at the first.
        depth: The most moves that a simulation looks ahead.
        weights: Of the game's objectives; by default the env's.
        threads: They share one tree.
        memory_mb: A full tree stops growing, and the search goes on from its leaves.
    """

    name = "uct"

    def __init__(
        self,
        *,
        simulations: int | None = None,
        seconds: float | None = None,
        depth: int | None = None,
        weights: Weights | None = None,
        threads: int = 1,
        memory_mb: float = 750,
        seed: int | None = None,
    ) -> None:
        super().__init__(
            simulations=simulations,
            seconds=seconds,
            depth=depth,
            weights=weights,
            threads=threads,
            memory_mb=memory_mb,
            seed=seed,
        )

    def _tuning_for(self, game: Game) -> Tuning:
        return Tuning(
            exploration=2, guided=False, ordered=False, solve=False, reuse=False, settle=False
        )
