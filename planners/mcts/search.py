"""A tree, its workers and their compiled kernel, kept for as long as the game stays the same."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs import NOBODY, Game, Position
from ...envs.compiling import is_compiled, specialise
from ...envs.core.game import State, new_scratch
from ...envs.core.position import is_same_state
from ...envs.core.randomness import draw_seed, new_rng
from ...envs.core.referee import referee_of
from ..agent import Plan
from ..budget import Budget, Work
from ..buffers import for_kernels, new_states
from ..evaluators import Guidance
from ..tables.lookup import Lookup, no_table
from ..tree import pruning
from ..tree.backup import Trail, Valuation
from ..tree.storage import (
    EDGE_COLUMNS,
    EDGES,
    MOVES_OF_ROOM,
    NODE_COLUMNS,
    NODES,
    NONE,
    ROOT,
    add_node,
    child_by_action,
    clear_tree,
    has_room,
    new_tree,
)
from .guided import GuidedGame, Played
from .lines import best_paths, players_actions, rollout_after
from .novelty import forget_places, new_novelty
from .options import DEEPEST, START, Options, Worker
from .planting import plant
from .settings import Tuning
from .simulation import MOST_SAMPLED_OUTCOMES, simulate
from .steering import TreeSide

MOST_VISITS = 2**31 - 1
LONGEST_ROLLOUT_SHOWN = 60


@dataclass(frozen=True)
class Limits:
    simulations: int
    depth: int | None
    threads: int
    most_bytes: int


class Search:
    def __init__(self, game: Game, tuning: Tuning, limits: Limits, guidance: Guidance) -> None:
        self.game, self.tuning, self._limits, self._guidance = game, tuning, limits, guidance
        searched = self._searched_game = (
            GuidedGame(game, guidance, tuning) if guidance.calls_python else game.for_search()
        )
        traits = game.traits
        # Python's rules hold the GIL, and the edges of sampled chance move as they grow.
        can_share = is_compiled(searched) and not (game.samples_chance or tuning.novelty)
        threads = limits.threads if can_share else 1
        width = max(
            traits.actions, MOST_SAMPLED_OUTCOMES if game.samples_chance else traits.outcomes
        )
        self.tree = new_tree(
            nodes=MOVES_OF_ROOM * limits.simulations + 1 + DEEPEST * tuning.novelty,  # see `plant`
            width=width,
            reward_shape=(game.player_count, game.objective_count),
            most_bytes=limits.most_bytes,
            shared=threads > 1,
            rave=tuning.rave > 0,
        )
        self._width = width
        self._root: Position | None = None
        self.plan: Plan | None = None
        """The last one, which `lines` start with."""
        self.valuation = self._valuation(traits.weight_vector())
        self._workers = [self._new_worker() for _ in range(threads)]
        self._kernel_tree = for_kernels(searched, self.tree)
        self._novelty = new_novelty(game, self.tree) if tuning.novelty else None
        examples = self.tree, self.valuation, self._options(0, 0), self._workers[0]
        aids = self._novelty, None if guidance.table is None else no_table()
        self._simulate = specialise(simulate, searched, *examples, *aids, 0, release_gil=True)
        # These compile now, not inside a move's time.
        self._works(self._options(0, 0), None)
        if tuning.reuse:
            pruning.kernels()

    def forget(self) -> None:
        self._root = self.plan = None

    def run(
        self,
        position: Position,
        weights: NDArray[np.float64],
        random: np.random.Generator,
        budget: Budget,
        known_line: list[int],
    ) -> None:
        """`known_line` is a puzzle's line from here, which a new tree starts with."""
        salt, searched = draw_seed(random), self._searched_game
        table = self._guidance.lookup(self.game, weights)
        if isinstance(searched, GuidedGame):
            searched.prepare(weights, random)
        if self._novelty is not None:
            forget_places(self._novelty, self.tree)
        self._move_root(position, weights, salt)
        options = self._options(position.player, salt)
        if known_line:
            trail, state = self._workers[0].trail, self._state_of(position)
            plant(searched, self.tree, self.valuation, options, trail, state, known_line)
        for worker in self._workers:
            worker.states[START] = self._state_of(position)
            worker.scratch.rng[0] = worker.scratch.rng[1] = draw_seed(random)
        budget.spend_together(self._works(options, table))
        # Set last: an interrupted search may have left the tree half updated.
        self._root = position

    def _state_of(self, position: Position) -> State:
        is_guided = self._guidance.calls_python
        return Played(position.state, position.history) if is_guided else position.state

    def _works(self, options: Options, table: Lookup | None) -> list[Work]:
        game, workers = self._searched_game, self._workers
        if not is_compiled(game):
            (worker,) = workers
            shape = game.player_count, game.objective_count
            side = TreeSide(
                self.tree, self.valuation, options, worker.trail, worker.scratch.rng, *shape
            )
            trail = for_kernels(game, worker.trail)
            workers = [worker._replace(trail=trail, shortcuts=side.shortcuts())]
        common = self._kernel_tree, for_kernels(game, self.valuation), for_kernels(game, options)
        aids = self._novelty, None if table is None else for_kernels(game, table)
        return [functools.partial(self._simulate, *common, worker, *aids) for worker in workers]

    def lines(self, count: int, longest_rollout: int = LONGEST_ROLLOUT_SHOWN) -> list[list[int]]:
        if self._root is None or self.plan is None:
            return []
        tuning, tree = self.tuning, self.tree
        paths = best_paths(tree, count, tuning.choose_by == "value", self.plan.action)
        lines = [players_actions(tree, path) for path in paths]
        if tuning.backup == "max" and tuning.guided and not self.game.samples_chance:
            for line, path in zip(lines, paths, strict=True):
                moves = min(tuning.rollout_depth, longest_rollout)
                line += rollout_after(
                    self._searched_game, tree, self._state_of(self._root), path, moves
                )
        return lines

    def _move_root(self, position: Position, weights: NDArray[np.float64], seed: int) -> None:
        tree, root = self.tree, NONE
        if weights.tolist() == self.valuation.weights.tolist():
            root = self._find(position)
        else:
            self.valuation = self._valuation(weights)
        self._root = None
        if root not in (NONE, ROOT):
            pruning.keep_subtree(tree, root)
        is_usable = (
            root != NONE
            and has_room(tree, self._width + len(tree.visits) // MOVES_OF_ROOM // 2, self._width)
            and int(tree.visits[ROOT]) + self._limits.simulations <= MOST_VISITS
        )
        if not is_usable:
            clear_tree(tree)
            add_node(tree, position.player)
            tree.seed[ROOT] = seed

    def _find(self, position: Position) -> int:
        """The node for `position`, if the game got there from the last root."""
        old, tree = self._root, self.tree
        if old is None or not self.tuning.reuse or self._limits.depth is not None:
            return NONE
        if position.history[: len(old.history)] != old.history:
            return NONE
        hides_choices = self.game.hides_choices
        if self.game.samples_chance or (hides_choices and position.player != old.player):
            return NONE  # sampled outcomes can't be replayed, and another seat's tree is no use
        referee, state, node = referee_of(self.game), old.state, ROOT
        for action in position.history[len(old.history) :]:
            mover, mask = referee.survey(state)
            if not hides_choices or mover == old.player:
                node = child_by_action(tree, node, action)
            elif mover == NOBODY or not 0 <= action < len(mask):
                return NONE
            if node == NONE:
                return NONE
            referee.step(state, action, referee.new_rewards())
        return node if is_same_state(state, position) else NONE

    def _valuation(self, weights: NDArray[np.float64]) -> Valuation:
        loss, win = self.game.traits.return_bounds(weights)
        sure = (loss, win) if self.tuning.discount == 1 else (-math.inf, math.inf)
        return Valuation(
            weights, self.tuning.discount, self.tuning.backup == "max", loss, win, *sure
        )

    def _options(self, player: int, salt: int) -> Options:
        game, tuning = self._searched_game, self.tuning
        in_stages = tuning.simulation_type == "multi"
        # A guided game heeds those two settings itself.
        guided, ordered = (
            each or self._guidance.calls_python for each in (tuning.guided, tuning.ordered)
        )
        is_uniform = not guided or type(game).rollout_action is Game.rollout_action
        is_whole = self._limits.depth is None and tuning.rollout_depth >= game.traits.max_moves
        is_plain = (
            tuning.discount == 1 and tuning.simulation_type == "regular" and tuning.backup == "mean"
        )
        determinises = tuning.outcomes == "likeliest" and game.has_chance
        return Options(
            player=player,
            salt=salt,
            horizon=self._limits.depth or game.traits.max_moves,
            exploration=tuning.exploration,
            rave=tuning.rave if self.valuation.win - self.valuation.loss < math.inf else 0.0,
            scales_by_siblings=tuning.rescale == "siblings",
            solves=tuning.solve and not (game.samples_chance or game.hides_choices or determinises),
            determinises=determinises,
            ordered=ordered,
            guided=guided,
            plays_out=is_uniform and is_whole and is_plain and not (determinises or tuning.rave),
            rollout_depth=tuning.rollout_depth,
            rollouts=1 if tuning.simulation_type == "regular" else tuning.rollouts,
            stage_depth=tuning.stage_depth if in_stages else tuning.rollout_depth,
        )

    def _new_worker(self) -> Worker:
        game = self._searched_game
        shape = game.player_count, game.objective_count
        trail = Trail(
            nodes=np.zeros(DEEPEST + 1, np.int64),
            edges=np.zeros(DEEPEST + 1, np.int64),
            gains=np.zeros(DEEPEST + 1),
            rewards=np.empty((DEEPEST + 1, *shape)),
            # The spare rows keep two threads' tables off one cache line.
            returns=np.zeros((16, *shape))[8],
        )
        example = game.initial_state() if is_compiled(game) else None
        return Worker(
            states=new_states(game, example, 4),
            scratch=new_scratch(game, new_rng(np.random.default_rng(0))),
            trail=trail,
            first_player=np.zeros(game.traits.actions, np.int8),
            step_rewards=trail.rewards,
            returns=trail.returns,
            spare=np.zeros((4, *shape)),
        )

    def __getstate__(self) -> dict[str, Any]:
        """The used part of the tree, so that a copied agent goes on as the original would."""
        nodes, edges = self.tree.counters[[NODES, EDGES]]
        lengths = {"counters": None, "extremes": None}
        lengths |= dict.fromkeys(NODE_COLUMNS, nodes) | dict.fromkeys(EDGE_COLUMNS, edges)
        return {
            "arguments": (self.game, self.tuning, self._limits, self._guidance),
            "columns": {name: getattr(self.tree, name)[:used] for name, used in lengths.items()},
            "root": self._root,
            "plan": self.plan,
            "valuation": self.valuation,
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        Search.__init__(self, *saved["arguments"])
        for name, column in saved["columns"].items():
            getattr(self.tree, name)[: len(column)] = column
        self._root, self.plan, self.valuation = saved["root"], saved["plan"], saved["valuation"]
