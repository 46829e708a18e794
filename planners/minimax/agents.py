"""Minimax, alpha-beta and expectiminimax as agents."""

import dataclasses
import threading
from typing import Any, ClassVar, Literal

import numpy as np

from ...envs import Game, Position, UsageError
from ...envs.compiling import is_compiled
from ...envs.core.errors import check_bool, check_int
from ...envs.core.traits import Weights
from ..agent import Agent, Plan
from ..budget import INTERPRETED_SLOWDOWN, Budget, check_seconds
from ..evaluators import EvaluatorSetting, new_guidance
from ..search_node import SearchNode, check_tree_size
from ..tables import TableSetting
from .search import DEEPEST, UNLIMITED, Method, Search

DEFAULT_NODES = 1_000_000
"""Where a search that deepens stops, given no budget."""
GIVE_UP_NODES = 50_000_000
"""Where a search that must reach its depth, or the end, raises an error instead."""
"""Both are divided by this for a game that runs as plain Python."""
_PROBES = 3


class _DepthFirst(Agent):
    takes_chance: ClassVar[bool] = False
    solves_by_default: ClassVar[bool] = False

    def __init__(
        self,
        method: Method,
        depth: int | None,
        seconds: float | None,
        nodes: int | None,
        weights: Weights | None,
        seed: int | None,
    ) -> None:
        super().__init__(seed=seed)
        for name in ("pruning", "transpositions", "ordering", "value_all"):
            check_bool(name, getattr(method, name))
        self._method, self._weights = method, weights
        self._depth = None if depth is None else check_int("depth", depth, 1)
        self._seconds = check_seconds(seconds)
        self._nodes = None if nodes is None else check_int("nodes", nodes, 1, UNLIMITED)
        self._search: Search | None = None
        self._last: Search | Agent | None = None  # whichever made the last plan

    def check(self, game: Game) -> None:
        traits = game.traits
        if game.hides_choices:
            raise self.refuse(game, "its players move at once; use mcts")
        if traits.players > 2 or (traits.players == 2 and not traits.zero_sum):
            raise self.refuse(game, "it is neither for one player nor zero-sum for two; use mcts")
        if game.samples_chance:
            raise self.refuse(game, "its chance outcomes can be sampled but not listed; use mcts")
        if game.has_chance and not self.takes_chance:
            raise self.refuse(game, "it has chance moves; use expectiminimax or mcts")
        traits.weight_vector(self._weights)
        self._method.guidance.check(game)

    def choose(self, position: Position, stop: threading.Event) -> Plan:
        game, guidance, self._last = position.game, self._method.guidance, None
        weights = (
            position.weights if self._weights is None else game.traits.weight_vector(self._weights)
        )
        if stand_in := guidance.table_agent(position, self.random, weights):
            self._last = stand_in
            return stand_in.choose(position, stop)
        plan, nodes = None, self._node_budget(game)
        if self._search is None or self._search.game != game:
            self._search = Search(game, self._method, nodes, weights)
        search, depth = self._search, min(self._depth or DEEPEST, game.traits.max_moves)
        may_skip = self._method.pruning or self._method.transpositions or guidance.table is not None
        if self._must_finish and not may_skip:
            self._refuse_if_hopeless(position, depth, nodes)
        budget = Budget(nodes, self._seconds, stop)
        search.begin(position, weights, self.random)
        # Shallow passes give a move to fall back on, and order the moves of the deeper ones.
        deepens = self._method.ordering or not self._must_finish
        for reach in range(1 if deepens else depth, depth + 1):
            deeper = search.look_ahead(reach, budget)
            if deeper is None:
                if self._must_finish and not stop.is_set():
                    raise self._too_large(game, f"more than {nodes:,}")
                break
            plan = deeper
            if plan.exact:
                break
        if plan is None:
            plan = Plan.certain(
                int(self.random.choice(position.legal_actions)), game.traits.actions
            )
        elif self._must_finish and self._depth is None and not (plan.exact or guidance.top_k):
            raise UsageError(
                f"{self.name} met lines of {game.name} that don't end within {depth} moves; "
                f"give it a horizon, as in {self.name}:depth=4"
            )
        self._last = search
        return dataclasses.replace(plan, **search.counts)  # type: ignore[arg-type]

    def lines(self, count: int) -> list[list[int]]:
        return self._last.lines(count) if self._last else []

    def search_tree(self, depth: int, width: int) -> SearchNode | None:
        """It takes as long as the plan did, since the search is made again."""
        depth, width = check_tree_size(depth, width)
        return self._last.search_tree(depth, width) if self._last else None

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._last = None

    @property
    def _must_finish(self) -> bool:
        """Whether the user asked for a depth, or the end, rather than for an amount of work."""
        has_goal = self._depth is not None or self.solves_by_default
        return has_goal and self._seconds is None and self._nodes is None

    def _node_budget(self, game: Game) -> int:
        if self._nodes is not None or self._seconds is not None:
            return self._nodes or UNLIMITED
        nodes = GIVE_UP_NODES if self._must_finish else DEFAULT_NODES
        is_quick = is_compiled(game) and not self._method.guidance.calls_python
        return nodes if is_quick else nodes // INTERPRETED_SLOWDOWN

    def _refuse_if_hopeless(self, start: Position, depth: int, nodes: int) -> None:
        """Knuth's estimate: the branching along a random line, multiplied, is on average the size
        of the tree. It is a thousand times too large at most once in a thousand lines."""
        random = np.random.default_rng(0)
        for _ in range(_PROBES):
            position, size = start, 1.0
            for _ in range(depth):
                if position.is_over or size > 1000 * nodes:
                    break
                children = position.legal_actions or list(position.chance_outcomes)
                most = self._method.guidance.top_k if position.legal_actions else None
                size *= len(children[:most])
                position, _ = position.step(children[random.integers(len(children))])
            if size <= 1000 * nodes:
                return
        raise self._too_large(start.game, f"far more than {nodes:,}")

    def _too_large(self, game: Game, amount: str) -> UsageError:
        goal = "the end" if self._depth is None else f"depth {self._depth}"
        return UsageError(
            f"{self.name} can't search {game.name} to {goal}: that takes {amount} positions. "
            f"Give it a small depth or a time limit, as in {self.name}:seconds=1, or use mcts"
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_search": None, "_last": None}  # no later plan depends on them


class Minimax(_DepthFirst):
    """Plain minimax, which visits every position: to the end, or to a depth.

    Its arguments and errors are `AlphaBeta`'s. With no budget it searches to the end.
    """

    name = "minimax"
    solves_by_default = True

    def __init__(
        self,
        *,
        depth: int | None = None,
        seconds: float | None = None,
        nodes: int | None = None,
        evaluator: EvaluatorSetting = None,
        policy: EvaluatorSetting | Literal[False] = None,
        top_k: int | None = None,
        table: TableSetting = None,
        weights: Weights | None = None,
        seed: int | None = None,
    ) -> None:
        guidance = new_guidance(evaluator=evaluator, policy=policy, top_k=top_k, table=table)
        method = Method(
            pruning=False, transpositions=False, ordering=False, value_all=True, guidance=guidance
        )
        super().__init__(method, depth, seconds, nodes, weights, seed)


class AlphaBeta(_DepthFirst):
    """Alpha-beta with iterative deepening, a transposition table and move ordering.

    Args:
        depth, seconds, nodes: The budget, in moves, time or positions; by default a million nodes.
        evaluator: Values the horizon: a function of a `Position`, an `Evaluator` or a checkpoint.
        policy, top_k: Orders the moves, and keeps only so many of them.
        table: An endgame table, in which a position counts as finished.
        weights: Of the game's objectives; by default the env's.
        value_all: Gives every move at the root its value, at the cost of pruning there.

    Raises:
        UnsuitableGameError: For chance, moves at once, and all but one player or a zero-sum pair.
    """

    name = "alphabeta"

    def __init__(
        self,
        *,
        depth: int | None = None,
        seconds: float | None = None,
        nodes: int | None = None,
        evaluator: EvaluatorSetting = None,
        policy: EvaluatorSetting | Literal[False] = None,
        top_k: int | None = None,
        table: TableSetting = None,
        weights: Weights | None = None,
        transpositions: bool = True,
        ordering: bool = True,
        value_all: bool = False,
        seed: int | None = None,
    ) -> None:
        guidance = new_guidance(evaluator=evaluator, policy=policy, top_k=top_k, table=table)
        method = Method(
            pruning=True,
            transpositions=transpositions,
            ordering=ordering,
            value_all=value_all,
            guidance=guidance,
        )
        super().__init__(method, depth, seconds, nodes, weights, seed)


class Expectiminimax(_DepthFirst):
    """Alpha-beta through chance, with Star1 pruning and a transposition table.

    It takes `AlphaBeta`'s arguments, and `pruning`. It refuses chance that can't be listed.
    """

    name = "expectiminimax"
    takes_chance = True

    def __init__(
        self,
        *,
        depth: int | None = None,
        seconds: float | None = None,
        nodes: int | None = None,
        evaluator: EvaluatorSetting = None,
        policy: EvaluatorSetting | Literal[False] = None,
        top_k: int | None = None,
        table: TableSetting = None,
        weights: Weights | None = None,
        pruning: bool = True,
        transpositions: bool = True,
        ordering: bool = True,
        value_all: bool = True,
        seed: int | None = None,
    ) -> None:
        guidance = new_guidance(evaluator=evaluator, policy=policy, top_k=top_k, table=table)
        method = Method(
            pruning=pruning,
            transpositions=transpositions,
            ordering=ordering,
            value_all=value_all,
            guidance=guidance,
        )
        super().__init__(method, depth, seconds, nodes, weights, seed)
