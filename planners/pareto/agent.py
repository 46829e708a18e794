"""Monte Carlo tree search for a whole Pareto front, as an agent."""

import copy
import math
import numbers
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import moocore
import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from numpy.typing import NDArray

from ...envs import Game, Position, UsageError
from ...envs.bridges.python_files import python_object
from ...envs.core.abilities import AimsHints, Evaluates
from ...envs.core.errors import check_bool, check_float, check_int
from ...envs.core.randomness import draw_seed
from ...envs.core.traits import Weights
from ..agent import Agent, Plan, not_a_number
from ..budget import Budget, check_seconds
from ..networks.fitting import is_live
from ..search.leaves.lookahead import Lookahead
from ..search.searcher import DEFAULT_SIMULATIONS, MOST_SIMULATIONS, Blueprint, Searcher
from ..search.selection.novelty import WithNovelty
from ..search.simulator import Method
from ..search.summary import Summary
from ..search.tree.storage import NODES, ROOT, edges_of
from ..search_node import SearchNode, check_tree_size
from .parts import ParetoParts, Point

_TRIES, _LOOKS_A_HORIZON = 16, 4
_HORIZONS_OF_A_LONG_GAME = 20


class _Expected(NamedTuple):
    """Where the last plan's move leads, in a game without chance."""

    position: Position
    earned: NDArray[np.float64]
    points: list[Point]
    """What is left of the lines that start with that move, the chosen one first."""


class ParetoMCTS(Agent):
    """Finds the returns that no other beats in every objective, for a game of one player.

    `plan.front` has one row for each, the chosen one first. Without chance, `lines` gives a whole
    line of play for each row. With chance the rows are the convex hull of expected returns.

    Args:
        simulations, seconds: The budget. Given both, the search stops at the first. In a long
            game rollouts look ahead, and each counts as the dozens of plain ones that it costs.
        weights: Chooses the point with the best weighted sum; by default by the env's weights.
        utility: Chooses by a function of the episode's whole return, an array by objective, in
            which more of an objective is never worse. In a spec, `python:FILE:NAME`.
        guided: Whether to take the game's rollout moves and ratings.
        novelty: Whether to explore first where nothing has been; by default as `mcts` does.

    Raises:
        UnsuitableGameError: For a game of several players, or of one objective.
    """

    name = "pareto"

    def __init__(
        self,
        *,
        simulations: int | None = None,
        seconds: float | None = None,
        weights: Weights | None = None,
        utility: Callable[[NDArray[np.float64]], float] | str | None = None,
        exploration: float = 0.5,
        guided: bool = True,
        novelty: bool | None = None,
        memory_mb: float = 750,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed=seed)
        if simulations is None:
            simulations = DEFAULT_SIMULATIONS if seconds is None else MOST_SIMULATIONS
        self._simulations = check_int("simulations", simulations, 1, MOST_SIMULATIONS)
        self._seconds = check_seconds(seconds)
        self._most_bytes = int(check_float("memory_mb", memory_mb, 0.001, 1e6) * 1e6)
        self._exploration = check_float("exploration", exploration, 0, 1e6)
        self._guided = check_bool("guided", guided)
        self._novelty = None if novelty is None else check_bool("novelty", novelty)
        if weights is not None and utility is not None:
            raise UsageError("weights and utility each choose the point; give one of them")
        self._weights, self._utility = weights, utility
        self._open_utility()
        self._searches: list[tuple[Searcher, ParetoParts]] = []
        self._plan: Plan | None = None
        self._points: list[Point] = []
        self._expected: _Expected | None = None

    def check(self, game: Game) -> None:
        if game.player_count > 1:
            raise self.refuse(game, "it takes one player; use mcts")
        if game.objective_count == 1:
            raise self.refuse(game, "it has one objective; use mcts")
        if self._novelty and game.has_chance:
            raise self.refuse(game, "novelty needs one player and no chance")
        if self._utility is not None and game.has_chance and is_live(game):
            reason = "utility needs the return so far, which a live env with chance doesn't tell"
            raise self.refuse(game, f"{reason}; play it as gym:ID")
        game.traits.weight_vector(self._weights)

    def choose(self, position: Position, stop: threading.Event) -> Plan:
        game, self._plan = position.game, None
        if not self._searches or self._searches[0][0].game != game:
            self._searches = []  # frees the old trees before the new ones are made
            aims = self._aims(game)
            self._searches = [self._new_search(game, aim, len(aims)) for aim in aims]
        earned, kept = self._so_far(position)
        points, spent, lookahead = list(kept), 0, self._lookahead(game)
        owed = self._simulations // (lookahead.cost if lookahead else 1)
        for index, (search, parts) in enumerate(self._searches):
            simulations = max((owed - spent) // (len(self._searches) - index), 1)
            budget = Budget(
                simulations, self._seconds and self._seconds / len(self._searches), stop
            )
            search.run(position, self.random, budget, draw_seed(self.random))
            points += parts.front()
            spent += budget.spent
        returns = np.array([each.returns for each in points])
        if np.isnan(returns).any():
            raise not_a_number(game)
        is_kept = moocore.is_nondominated(returns.round(9), maximise=True)
        points = [each for each, keeps in zip(points, is_kept, strict=True) if keeps]
        worths = self._worths(position, earned, np.array([each.returns for each in points]))
        order = np.argsort(-worths, kind="stable")  # a line being followed wins a tie
        self._points = [points[row] for row in order]
        self._expected = None if game.has_chance else self._after_move(position, earned)
        self._plan = self._plan_for(game, worths[order], spent)
        return self._plan

    def _aims(self, game: Game) -> list[NDArray[np.float64]]:
        """The weights that the game's hints follow, in each of the trees that share the budget.

        Rollouts that stop for every prize miss the front's quick end, and others its rich one.
        """
        ones = np.ones(game.objective_count)
        has_choice = self._guided and isinstance(game, AimsHints) and self._simulations > 1
        return [ones, 0 * ones] if has_choice and not game.has_chance else [ones]

    def _lookahead(self, game: Game) -> Lookahead | None:
        """For a game so long that `mcts` cuts its rollouts short, and guesses the rest."""
        moves = game.traits.search_defaults.get("rollout_depth")
        if not (self._guided and moves and isinstance(game, Evaluates)) or game.has_chance:
            return None
        if check_int("rollout_depth", moves, 1) * _HORIZONS_OF_A_LONG_GAME > game.traits.max_moves:
            return None
        return Lookahead(_TRIES, moves, max(moves // _LOOKS_A_HORIZON, 1))

    def _new_search(
        self, game: Game, aim: NDArray[np.float64], trees: int
    ) -> tuple[Searcher, ParetoParts]:
        parts = ParetoParts(game, self._exploration)
        is_usual = bool(game.traits.search_defaults.get("novelty")) and not game.has_chance
        is_steered = is_usual if self._novelty is None else self._novelty
        guided = self._guided
        blueprint = Blueprint(
            selection=WithNovelty(parts, by_objective=True) if is_steered else parts,
            backup=parts.backup,
            method=Method(
                guided=guided,
                ordered=guided,
                solves=not game.samples_chance,
                lookahead=self._lookahead(game),
            ),
            simulations=self._simulations,
            most_bytes=self._most_bytes // trees,
            stops_at_a_win=False,
            aim=aim,
        )
        return Searcher(game, blueprint, np.ones(game.objective_count)), parts

    def _so_far(self, position: Position) -> tuple[NDArray[np.float64], list[Point]]:
        """What the episode has earned, and the lines from here that earlier plans found."""
        expected = self._expected
        if expected is not None and _is_same(expected.position, position):
            return expected.earned, expected.points
        earned, earlier = np.zeros(position.game.objective_count), Position(position.game)
        try:
            for action in position.history if self._utility is not None else ():
                earlier, rewards = earlier.step(action)
                earned += rewards[0]
        except UsageError as error:
            reason = (
                f"utility needs the return so far, and its moves can't be played again ({error})"
            )
            raise self.refuse(position.game, reason) from None
        return earned, []

    def _after_move(self, position: Position, earned: NDArray[np.float64]) -> _Expected:
        action = self._points[0].line[0]
        following, (rewards,) = position.step(action)
        rest = [each for each in self._points if each.line[0] == action]
        points = [Point(each.returns - rewards, each.line[1:]) for each in rest]
        return _Expected(following, earned + rewards, [each for each in points if each.line])

    def _open_utility(self) -> Callable[[NDArray[np.float64]], Any] | None:
        utility: Any = self._utility
        if isinstance(utility, str) and utility.startswith("python:"):
            utility = python_object(utility.removeprefix("python:"))
        if utility is not None and not callable(utility):
            raise UsageError(f"utility must be a function or python:FILE:NAME, not {utility!r}")
        return utility  # type: ignore[no-any-return]

    def _worths(
        self, position: Position, earned: NDArray[np.float64], returns: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        if (utility := self._open_utility()) is None:
            traits, weights = position.game.traits, self._weights
            return returns @ (
                position.weights if weights is None else traits.weight_vector(weights)
            )
        answers = [utility(earned + each) for each in returns]
        if not all(
            isinstance(each, numbers.Real | np.bool_) and not math.isnan(each) for each in answers
        ):
            raise UsageError(f"utility must give one number for a return, not {answers!r:.80}")
        return np.array(answers, np.float64)

    def _plan_for(self, game: Game, worths: NDArray[np.float64], simulations: int) -> Plan:
        trees = [search.tree for search, _ in self._searches]
        chosen, actions = self._points[0], game.traits.actions
        values, visits = np.full(actions, math.nan), np.zeros(actions, np.int64)
        np.fmax.at(values, [each.line[0] for each in self._points], worths)
        for tree in trees:
            visits[tree.action[edges_of(tree, ROOT)]] += tree.tries[edges_of(tree, ROOT)]
        return Plan(
            action=chosen.line[0],
            policy=Plan.certain(chosen.line[0], actions).policy,
            action_values=values,
            value=float(worths[0]),
            objectives=dict(zip(game.traits.objectives, chosen.returns.tolist(), strict=True)),
            front=np.array([each.returns for each in self._points]),
            exact=any(tree.proven[edges_of(tree, ROOT)].all() for tree in trees),
            visits=visits,
            simulations=simulations,
            nodes=sum(int(tree.counters[NODES]) for tree in trees),
        )

    def lines(self, count: int) -> list[list[int]]:
        return [list(each.line) for each in self._points[:count]] if self._plan else []

    def search_tree(self, depth: int, width: int) -> SearchNode | None:
        """Its nodes' values are mean returns under the weights."""
        depth, width = check_tree_size(depth, width)
        search = self._searches[0][0] if self._searches else None
        if search is None or search.root is None or self._plan is None:
            return None
        root, weights = search.root, self._weights
        vector = root.weights if weights is None else root.game.traits.weight_vector(weights)
        summary = Summary(tree=search.tree, plan=self._plan, weights=vector, side=0, proves=False)
        return summary.outline(depth, width)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._plan = self._expected = None

    def for_another_env(self) -> Self:
        twin = copy.copy(self)
        twin.reset()
        return twin

    def __getstate__(self) -> dict[str, Any]:
        # Each search starts afresh, so a copy plays the same without the trees.
        return vars(self) | {"_searches": []}


def _is_same(expected: Position, position: Position) -> bool:
    if expected.game == position.game:
        return expected.history == position.history
    # Another library's live env is a new game at each move, and has no history.
    is_sequel = expected.game.name == position.game.name and not position.history
    return (
        is_sequel
        and not expected.is_over
        and data_equivalence(expected.observation, position.observation)
    )
