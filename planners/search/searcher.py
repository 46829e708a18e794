"""A tree and the simulators that grow it, kept while the game and the weights stay the same."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs import NOBODY, Game, Position
from ...envs.compiling import is_compiled
from ...envs.core import abilities
from ...envs.core.position import is_same_state
from ...envs.core.randomness import draw_seed
from ...envs.core.referee import referee_of
from ..budget import Budget
from ..evaluators import Guidance
from .backup.path import Backup
from .leaves.evaluators import Adviser
from .leaves.rules import width_of
from .selection.interface import Selection
from .simulator import Method, Simulator
from .tree import pruning
from .tree.storage import (
    MOVES_OF_ROOM,
    NONE,
    ROOT,
    add_node,
    child_by_action,
    clear_tree,
    has_room,
    new_tree,
)
from .user_rules import seed_rules
from .walk import DEEPEST, IS_WAITING, valuation_of

DEFAULT_SIMULATIONS = 1000
MOST_SIMULATIONS = 10**9
_MOST_VISITS = 2**31 - 1
# A batch grows with the tree, so that most of its leaves were chosen with knowledge.
_FEWEST_LANES, _VISITS_A_LANE, _MOST_LANES = 4, 8, 32
_SHARE_FOR_ANSWERS = 0.1


@dataclass(frozen=True, kw_only=True)
class Blueprint:
    """A search as a choice of parts, with its limits."""

    selection: Selection
    backup: Backup = field(default_factory=Backup)
    method: Method = field(default_factory=Method)
    guidance: Guidance = field(default_factory=Guidance)
    simulations: int
    most_bytes: int
    nodes_a_simulation: int = 1
    walks: int = 1
    """Simulations that may be under way at once: threads, or the leaves of an evaluator's batch."""
    discount: float = 1.0
    by_turns: bool = False
    reuses: bool = False
    stops_at_a_win: bool = True
    """Whether a move that reaches the bound on the return settles its node."""
    aim: NDArray[np.float64] | None = None
    """The weights that the game's hints follow, if not the search's own."""


def walks_for(game: Game, guidance: Guidance, simulations: int, threads: int) -> int:
    if game.samples_chance:  # its edges move as they grow
        return 1
    if guidance.evaluator is not None:
        return min(guidance.evaluator.batch_size, _batch_size(simulations))
    return threads if is_compiled(game) and not guidance.calls_python else 1  # Python holds the GIL


def _batch_size(visits: int) -> int:
    return min(_FEWEST_LANES + visits // _VISITS_A_LANE, _MOST_LANES)


class Searcher:
    def __init__(self, game: Game, blueprint: Blueprint, weights: NDArray[np.float64]) -> None:
        self.game, self.blueprint = game, blueprint
        self._width = width_of(game)
        nodes = blueprint.simulations * blueprint.nodes_a_simulation
        self.tree = new_tree(
            nodes=MOVES_OF_ROOM * nodes + DEEPEST + 1,  # a known line may be that long
            width=self._width,
            reward_shape=(game.player_count, game.objective_count),
            most_bytes=blueprint.most_bytes,
            shared=blueprint.walks > 1 and not blueprint.guidance.calls_python,
            node_columns=blueprint.selection.node_columns,
            edge_columns=blueprint.selection.edge_columns,
        )
        self.root: Position | None = None
        """Of the last search that ended well."""
        self._assemble(weights)
        if blueprint.reuses:
            pruning.kernels()  # compiles now, not inside a move's time

    def _assemble(self, weights: NDArray[np.float64]) -> None:
        blueprint, guidance = self.blueprint, self.blueprint.guidance
        valuation = valuation_of(self.game, weights, blueprint.discount, blueprint.by_turns)
        if not blueprint.stops_at_a_win:
            valuation = valuation._replace(sure_win=np.inf)
        self._adviser = None
        if guidance.calls_python:
            room = int(blueprint.most_bytes * _SHARE_FOR_ANSWERS) // (500 + 16 * self._width)
            leaves_are_nodes = blueprint.method.rollout_depth == 0
            self._adviser = Adviser(guidance, blueprint.walks, leaves_are_nodes, max(room, 1000))
        parts = blueprint.selection, blueprint.backup, blueprint.method
        aids: dict[str, Any] = {"adviser": self._adviser}
        aids["table"] = guidance.lookup(self.game, weights)
        aim = weights if blueprint.aim is None else blueprint.aim
        searched = abilities.for_search(self.game, aim)
        self.simulators = [
            Simulator(searched, self.tree, valuation, *parts, **aids)
            for _ in range(blueprint.walks)
        ]
        self.valuation = valuation

    def serves(self, game: Game, weights: NDArray[np.float64]) -> bool:
        return bool(self.game == game and weights.tolist() == self.valuation.weights.tolist())

    def seed_rules(self, random: np.random.Generator) -> None:
        seed_rules([self.blueprint.selection.rule, self.blueprint.backup.rule], random)

    def run(
        self,
        position: Position,
        random: np.random.Generator,
        budget: Budget,
        salt: int = 0,
        known_line: list[int] | None = None,
    ) -> None:
        """`salt` orders chance's outcomes and seeds the root's own rollout. `known_line` is a
        puzzle's line from here, which a new tree starts with."""
        reused = self.move_root(position, salt)
        self.blueprint.selection.start(self.tree)
        if self._adviser is not None:
            self._adviser.start(position, self.valuation.weights, random, reused)
        for simulator in self.simulators:
            simulator.start(position.state, position.player, salt, draw_seed(random))
        self.seed_rules(random)
        if known_line:
            self.simulators[0].follow(known_line)
        if self._adviser is None or len(self.simulators) == 1:
            budget.spend_together([each.work for each in self.simulators])
        else:
            self._waiting = 0
            budget.spend(self._work_in_batches)
            self._finish_batch()
        # Set last: an interrupted search may have left the tree half updated.
        self.root = position

    def _work_in_batches(self, count: int) -> tuple[int, bool]:
        """A batch outlasts a call, so that the clock has no say in which leaves share one."""
        assert self._adviser is not None
        for begun in range(1, count + 1):
            simulator = self.simulators[self._waiting]
            _, is_finished = simulator.work(1)
            if simulator.walk.counts[IS_WAITING]:
                if self._adviser.expect(simulator.rules):
                    self._waiting += 1
                else:
                    _, is_finished = simulator.work(1)
            if self._waiting >= min(len(self.simulators), _batch_size(self.tree.visits[ROOT])):
                is_finished |= self._finish_batch()
            if is_finished:
                return begun, True
        return count, False

    def _finish_batch(self) -> bool:
        waiting, self._waiting = self.simulators[: self._waiting], 0
        return any([simulator.work(1)[1] for simulator in waiting])  # noqa: C419 - each must run

    def move_root(self, position: Position, seed: int) -> bool:
        """Keep the tree below `position`, or start a new one. Returns whether one was kept."""
        tree, root, self.root = self.tree, self._find(position), None
        if root not in (NONE, ROOT):
            pruning.keep_subtree(tree, root)
        is_usable = (
            root != NONE
            and has_room(tree, self._width + tree.most_nodes // MOVES_OF_ROOM // 2, self._width)
            and int(tree.visits[ROOT]) + self.blueprint.simulations <= _MOST_VISITS
        )
        if not is_usable:
            clear_tree(tree)
            by_turns = self.valuation.by_turns  # then all choose, whoever is planning
            add_node(
                tree, Position(self.game, position.state).player if by_turns else position.player
            )
            tree.seed[ROOT] = seed
        return is_usable

    def _find(self, position: Position) -> int:
        """The node for `position`, if the game got there from the last root."""
        old, tree = self.root, self.tree
        if old is None or not self.blueprint.reuses:
            return NONE
        if position.history[: len(old.history)] != old.history:
            return NONE
        hides_others = self.game.hides_choices and not self.valuation.by_turns
        if self.game.samples_chance or (hides_others and position.player != old.player):
            return NONE  # sampled outcomes can't be replayed, and another seat's tree is no use
        referee, state, node = referee_of(self.game), old.state, ROOT
        for action in position.history[len(old.history) :]:
            mover, mask = referee.survey(state)
            if not hides_others or mover == old.player:
                node = child_by_action(tree, node, action)
            elif mover == NOBODY or not 0 <= action < len(mask):
                return NONE
            if node == NONE:
                return NONE
            referee.step(state, action, referee.new_rewards())
        return node if is_same_state(state, position) else NONE
