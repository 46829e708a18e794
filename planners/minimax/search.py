"""Drives the depth-first kernel: its buffers, one pass to a depth, and the plan from a pass."""

import copy
import math
import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...envs import Game, Position
from ...envs.compiling import is_compiled, specialise
from ...envs.core import abilities
from ...envs.core.game import new_scratch
from ...envs.core.randomness import mix, new_rng
from ...envs.core.referee import referee_of
from ..agent import Plan, not_a_number
from ..budget import Budget
from ..buffers import Workspace, for_kernels, new_states
from ..evaluators import Guidance
from ..search_node import SearchNode
from ..tables.lookup import no_table
from .advice import Adviser
from .kernel import FINISHED, NEEDS_ORDER, NEEDS_VALUE, PAUSED, search
from .lines import players_line
from .outline import Outline
from .records import (
    LEAVES,
    NO_ACTION,
    NODES,
    PLY,
    UNOPENED,
    Options,
    new_stack,
    new_transpositions,
)

DEEPEST = 1000
"""Plies, chance included, at which a line is guessed at whatever the depth."""
MOST_TABLE_SLOTS = 2**20
UNLIMITED = 2**62


@dataclass(frozen=True, kw_only=True)
class Method:
    pruning: bool
    transpositions: bool
    ordering: bool
    value_all: bool
    guidance: Guidance


class Search:
    def __init__(
        self, game: Game, method: Method, nodes: int, weights: NDArray[np.float64]
    ) -> None:
        self.game, self._method = game, method
        keys = game.traits.keys if method.transpositions else "none"
        slots = min(2 * nodes, MOST_TABLE_SLOTS)
        self._stack = new_stack(game, DEEPEST + 1)
        self._known = new_transpositions(
            game, slots, method.ordering and keys != "none", keys == "complete"
        )
        example = game.initial_state() if is_compiled(game) else None
        self._space = Workspace(
            states=new_states(game, example, DEEPEST + 1),
            scratch=new_scratch(game, new_rng(np.random.default_rng(0))),
            rewards=referee_of(game).new_rewards(),
        )
        self._options = self._new_options(0, game.traits.weight_vector())
        self._buffers = for_kernels(game, self._stack), for_kernels(game, self._known), self._space
        self._aim(weights)
        self._outline: Outline | None = None

    def _aim(self, weights: NDArray[np.float64]) -> None:
        """The game's hints may follow the weights."""
        game, self._aimed_at = abilities.for_search(self.game, weights), weights.tolist()
        table = None if self._method.guidance.table is None else no_table()
        self._search = specialise(
            search, game, self._options, *self._buffers, table, 0, release_gil=True
        )

    def begin(
        self, position: Position, weights: NDArray[np.float64], random: np.random.Generator
    ) -> None:
        stack, guidance = self._stack, self._method.guidance
        if weights.tolist() != self._aimed_at:
            self._aim(weights)
        self._position, self._random = position, random
        self._first_draw = random.bit_generator.state
        self._passes: list[int] = []
        self._options = self._new_options(position.player, weights)
        table = guidance.lookup(self.game, weights)
        self._table = None if table is None else for_kernels(self.game, table)
        self._adviser = Adviser(
            guidance, position, self._options, stack, self._space.states, random
        )
        self._space.states[0] = position.state
        self._known.salt[0] = mix(self._known.salt[0])
        stack.counters[:] = 0
        # Tiny differences make the seed choose among equally good moves.
        stack.cutoffs[:] = 1 + 1e-3 * random.random(stack.cutoffs.shape)

    def look_ahead(self, depth: int, budget: Budget) -> Plan | None:
        """One pass, and its plan if it finished within the budget."""
        stack = self._stack
        stack.counters[PLY] = 0
        stack.depth[0], stack.count[0] = depth, UNOPENED
        stack.alpha[0], stack.beta[0] = -math.inf, math.inf
        stack.root_values[:] = math.nan
        if not budget.spend(self._work):
            return None
        plan = self._plan()
        self._passes.append(depth)
        valued = np.flatnonzero(~np.isnan(plan.action_values))
        others = valued[np.argsort(-plan.action_values[valued], kind="stable")]
        self._lines = stack.root_lines[[plan.action, *others[others != plan.action]]]
        return plan

    @property
    def counts(self) -> dict[str, int]:
        nodes, leaves = self._stack.counters[[NODES, LEAVES]].tolist()
        return {"nodes": nodes, "leaves": leaves}

    def lines(self, count: int) -> list[list[int]]:
        if not self._passes:
            return []
        found = self._lines[:count].tolist()
        return [players_line(self._position, each, self._passes[-1], self._known) for each in found]

    def search_tree(self, depth: int, width: int) -> SearchNode | None:
        """Makes the finished passes again, with the same random draws, and watches the last."""
        if not self._passes:
            return None
        twin = copy.copy(self)  # it shares the buffers, and leaves this plan's record as it is
        random = np.random.default_rng(0)
        random.bit_generator.state = self._first_draw
        twin.begin(self._position, self._options.weights, random)
        budget = Budget(UNLIMITED, None, threading.Event())
        for reach in self._passes[:-1]:
            twin.look_ahead(reach, budget)
        twin._options = twin._options._replace(watched=depth)
        twin._outline = Outline(self._stack, twin._options, depth, width)
        plan = twin.look_ahead(self._passes[-1], budget)
        assert plan is not None
        return twin._outline.root(plan.action)

    def _plan(self) -> Plan:
        """The result of the pass that has just finished."""
        stack, traits = self._stack, self.game.traits
        value, action = float(stack.value[0]), int(stack.best_action[0])
        if action == NO_ACTION or math.isnan(value):
            raise not_a_number(self.game)
        best = stack.root_values == value
        best[action] = True
        parts = stack.value_parts[0]
        if len(parts) == 1 and self._options.weights[0]:
            parts = value / self._options.weights
            action = self._break_tie(np.flatnonzero(best).tolist(), action)
        return Plan(
            action=action,
            value=value + 0.0,
            policy=best / best.sum(),
            action_values=stack.root_values + 0.0,
            objectives=dict(zip(traits.objectives, parts.tolist(), strict=True)),
            exact=bool(stack.proven[0]),
            depth=int(stack.depth[0]),
        )

    def _break_tie(self, actions: list[int], found: int) -> int:
        """Where moves are taken in order: of equal ones, a random one of those that pay now."""
        if self._method.ordering or len(actions) == 1:
            return found
        player, weights = self._options.player, self._options.weights
        gains = np.array([self._position.step(action)[1][player] @ weights for action in actions])
        return int(self._random.choice(np.array(actions)[gains == gains.max()]))

    def _work(self, nodes: int) -> tuple[int, bool]:
        counters, options = self._stack.counters, for_kernels(self.game, self._options)
        first = int(counters[NODES])
        while True:
            nodes_left = first + nodes - int(counters[NODES])
            status = self._search(options, *self._buffers, self._table, nodes_left)
            if status in (PAUSED, FINISHED):
                return int(counters[NODES]) - first, status == FINISHED
            if status == NEEDS_VALUE:
                self._adviser.give_value(int(counters[PLY]))
            elif status == NEEDS_ORDER:
                self._adviser.give_order(int(counters[PLY]))
            elif self._outline is not None:
                self._outline.add_child_of(int(counters[PLY]))

    def _new_options(self, player: int, weights: NDArray[np.float64]) -> Options:
        loss, win = self.game.traits.return_bounds(weights)
        method = self._method
        has_policy = method.guidance.policy is not None
        return Options(
            player=player,
            weights=weights,
            loss=loss,
            win=win,
            prunes=method.pruning,
            orders=method.ordering and not has_policy,
            values_all=method.value_all,
            asks_value=method.guidance.evaluator is not None,
            asks_order=has_policy,
            watched=0,
        )
