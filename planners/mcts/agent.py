"""Monte Carlo tree search as an agent."""

import dataclasses
import math
import threading
from typing import Literal

from ...envs import Game, Position, UsageError
from ...envs.core.ending import Ending, EndsByAgreement
from ...envs.core.errors import check_float, check_int
from ...envs.core.traits import Weights
from ..agent import Agent, Plan
from ..budget import Budget, check_seconds
from ..evaluators import EvaluatorSetting, new_guidance
from ..search_node import SearchNode, check_tree_size
from ..tables import TableSetting
from .ending import advised, is_hopeless
from .options import DEEPEST
from .outline import outline
from .reading import read_plan
from .search import Limits, Search
from .settings import Tuning

DEFAULT_SIMULATIONS = 1000
MOST_SIMULATIONS = 10**9


class MCTS(Agent):
    """Monte Carlo tree search, with the game's own hints and defaults.

    A setting left at None takes the game's default, or else the general one in `Tuning`.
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
        exploration: float | None = None,
        rave: float | None = None,
        rescale: str | None = None,
        backup: str | None = None,
        choose_by: str | None = None,
        discount: float | None = None,
        rollout_depth: int | None = None,
        simulation_type: str | None = None,
        rollouts: int | None = None,
        stage_depth: int | None = None,
        outcomes: str | None = None,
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
        self._limits = Limits(
            simulations=check_int("simulations", simulations, 1, MOST_SIMULATIONS),
            depth=None if depth is None else check_int("depth", depth, 1),
            threads=check_int("threads", threads, 1, 256),
            most_bytes=int(check_float("memory_mb", memory_mb, 0.001, 1e6) * 1e6),
        )
        names = (field.name for field in dataclasses.fields(Tuning))
        self._tuning = {name: given[name] for name in names if given[name] is not None}
        Tuning(**self._tuning)  # refuses a bad setting now, before any game is known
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
        self._search: Search | None = None
        self._stand_in: Agent | None = None  # if it made the last plan

    def check(self, game: Game) -> None:
        if self._search is not None and self._search.game is game:
            return  # it has passed, and a move may have only milliseconds
        simulation_type = self._tuning_for(game).simulation_type
        if "rollouts" in self._tuning and simulation_type == "regular":
            raise UsageError("rollouts needs simulation_type=best_of_n or multi")
        if "stage_depth" in self._tuning and simulation_type != "multi":
            raise UsageError("stage_depth needs simulation_type=multi")
        if self._tuning.get("outcomes") == "likeliest" and game.samples_chance:
            raise self.refuse(game, "outcomes=likeliest needs chance outcomes that can be listed")
        if self._tuning.get("novelty") and not _is_puzzle(game):
            raise self.refuse(game, "novelty needs one player and no chance")
        loss, win = game.traits.return_bounds(game.traits.weight_vector(self._weights))
        if self._tuning.get("rave") and win - loss == math.inf:
            raise self.refuse(game, "rave needs bounds on the return; use rave=0")
        if self._tuning.get("resign") and (win - loss == math.inf or game.player_count < 2):
            raise self.refuse(game, "resign needs an opponent, and bounds on the return")
        is_duel = game.player_count == 2 and game.traits.zero_sum and not game.hides_choices
        if self._guidance.evaluator is not None and not (is_duel or game.player_count == 1):
            reason = (
                "an evaluator's one number values only a lone player or a zero-sum pair in turn"
            )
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
        if self._search is None or self._search.game != game:
            known_line = self._rest_of_line(game)
            self._search = None  # frees the old tree before the new one is made
            self._search = Search(game, self._tuning_for(game), self._limits, self._guidance)
            self._ending(position)  # compiles now, not inside a move's time
        search = self._search
        budget = Budget(self._limits.simulations, self._seconds, stop)
        ending, search.plan = self._ending(position), None
        search.run(position, weights, self.random, budget, known_line)
        by_value = search.tuning.choose_by == "value"
        plan = self._qualified(
            read_plan(game, search.tree, search.valuation, by_value, budget.spent)
        )
        if ending is not None:
            plan = advised(game, plan, position.player, ending, search.valuation)
        if search.tuning.resign and is_hopeless(plan, search.valuation, search.tuning.resign):
            plan = dataclasses.replace(plan, resigns=True)
        search.plan = plan
        return plan

    def _ending(self, position: Position) -> Ending | None:
        assert self._search is not None
        game = position.game
        if self._search.tuning.settle and isinstance(game, EndsByAgreement):
            return game.ending(position.state)
        return None

    def _qualified(self, plan: Plan) -> Plan:
        """Without what guidance keeps the tree from knowing."""
        if self._guidance.top_k is not None:
            plan = dataclasses.replace(plan, exact=False)
        if self._guidance.evaluator is not None and len(plan.objectives) > 1 and not plan.exact:
            plan = dataclasses.replace(plan, objectives=dict.fromkeys(plan.objectives, math.nan))
        return plan

    def _rest_of_line(self, game: Game) -> list[int]:
        """Another library's live env is a new game at each move, so only a line can be kept."""
        old = self._search
        if old is None or not (old.tuning.novelty and old.tuning.reuse):
            return []
        is_sequel = old.game.name == game.name and _is_puzzle(game)
        return [move for line in old.lines(1, DEEPEST) for move in line[1:]] if is_sequel else []

    def lines(self, count: int) -> list[list[int]]:
        planner = self._stand_in or self._search
        return planner.lines(count) if planner else []

    def search_tree(self, depth: int, width: int) -> SearchNode | None:
        depth, width = check_tree_size(depth, width)
        if self._stand_in is not None:
            return self._stand_in.search_tree(depth, width)
        search, guidance = self._search, self._guidance
        if search is None or search.plan is None:
            return None
        has_priors, proves = guidance.policy is not None, guidance.top_k is None
        return outline(search.tree, search.valuation, search.plan, depth, width, has_priors, proves)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._stand_in = None
        if self._search is not None:
            self._search.forget()

    def _tuning_for(self, game: Game) -> Tuning:
        # In a puzzle the best return seen can be had again, so the mean only misleads.
        general = {"backup": "max", "choose_by": "value"} if _is_puzzle(game) else {}
        defaults = {**general, **game.traits.search_defaults}
        if self._guidance.evaluator is not None and self._guidance.rollout_policy is None:
            # The evaluator takes the rollouts' place, and RAVE has nothing to learn from.
            defaults["rollout_depth"] = 0
            if defaults.pop("rave", 0):
                defaults.pop("exploration", None)
        return Tuning(**{**defaults, **self._tuning})


def _is_puzzle(game: Game) -> bool:
    return game.player_count == 1 and not game.has_chance


class UCT(MCTS):
    """The fixed yardstick: plain UCT with uniform rollouts and no help from the game."""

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
