"""A batch of searches: each wave's leaves, from all games, go through the network at once."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...envs import UsageError
from ...envs.compiling.parts import Pinned, part
from ...envs.core.errors import check_bool, check_choice, check_float, check_int
from ...envs.core.randomness import draw_seed
from ..budget import Budget
from ..networks.checkpoints import Checkpoint, damaged
from . import scales, waves
from .backup.by_rule import BackupByRule
from .backup.guesses import average_with_guess, expect_with_guess, mixed_value
from .backup.path import Backup
from .backup.values import best_child
from .findings import Findings, Report, new_findings, reporter
from .leaves.model import Model
from .lower_bound import best_by_lower_bound
from .selection.by_rule import ByRule
from .selection.chance import most_owed_outcome
from .selection.gumbel import Gumbel, Halving
from .selection.interface import Selection
from .selection.rules import RULES, tries_all_for
from .tree import pruning
from .tree.storage import (
    MOVES_OF_ROOM,
    NONE,
    ROOT,
    Tree,
    child_by_action,
    clear_tree,
    edges_of,
    new_tree,
)
from .user_rules import NotANumberError, RuleSetting, compiling, open_rule, seed_rules
from .walk import DEEPEST, Valuation, new_walk

MOST_SIMULATIONS = 10**7
ROOT_RULES = ("gumbel", "puct")


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    simulations: int = 50
    root: str = "gumbel"
    considered: int = 16
    sharpness: float = 0.5
    softening: float = 1.0
    """When exploring, the temperature of the root's priors. It keeps a policy from collapsing."""
    exploration: float = 1.25
    choose_by: str = "visits"
    """How PUCT picks its move. Gumbel's search has its own way."""
    lanes: int = 1
    memory_mb: float = 750

    def __post_init__(self) -> None:
        check_int("simulations", self.simulations, 0, MOST_SIMULATIONS)
        check_choice("root", self.root, ROOT_RULES)
        check_int("considered", self.considered, 1, 2**16)
        check_float("sharpness", self.sharpness, 0, 1000)
        check_float("softening", self.softening, 1, 100)
        check_float("exploration", self.exploration, 0, 1000)
        check_choice("choose_by", self.choose_by, ("visits", "lower_bound"))
        check_float("memory_mb", self.memory_mb, 0.001, 1e6)
        if check_int("lanes", self.lanes, 1, 1024) > 1 and self.root == "gumbel":
            raise UsageError("Gumbel's search takes one leaf at a time; lanes needs root=puct")

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> Self:
        try:
            return cls(**checkpoint.search)
        except (TypeError, UsageError) as error:
            raise damaged(checkpoint.folder, f"its search can't be read ({error})") from error


_RANGES = {
    "search": scales.by_search,
    "siblings": scales.by_siblings(mixed_value),
    "bounds": scales.by_bounds,
}


@dataclass(frozen=True, kw_only=True)
class Variation:
    """A user's changes to the search. No checkpoint holds them, as they may name a program."""

    selection: RuleSetting = "puct"
    try_all: bool | None = None
    backup: RuleSetting = "mean"
    rescale: str = "search"

    def __post_init__(self) -> None:
        check_choice("rescale", self.rescale, _RANGES)
        if self.try_all is not None:
            check_bool("try_all", self.try_all)
        if (self.selection, self.backup) != ("puct", "mean"):
            self.new_selection(1.0), self.new_backup(False)  # refuses a bad rule now

    def new_selection(self, exploration: float) -> ByRule:
        rule = open_rule("selection", self.selection, RULES, ("node", "move"))
        return ByRule(
            rule=rule,
            value_range=_RANGES[self.rescale],
            node_value=mixed_value,
            tries_all=tries_all_for(rule, self.try_all),
            spreads_out=True,
            exploration=exploration,
        )

    def new_backup(self, zero_sum: bool) -> Backup:
        built_in = {"mean": average_with_guess, "max": best_child}
        if isinstance(self.backup, str) and self.backup in built_in:
            return Backup(built_in[self.backup], expect_with_guess)
        rule = open_rule("backup", self.backup, built_in, ("values", "visits"))
        return BackupByRule(rule, _RANGES[self.rescale], zero_sum, expect_with_guess)


class BatchedSearch:
    """Up to `capacity` searches at a time."""

    def __init__(
        self,
        model: Model,
        settings: SearchSettings,
        capacity: int = 1,
        *,
        reuses: bool = False,
        variation: Variation | None = None,
    ) -> None:
        self.model, self.settings, self.reuses = model, settings, reuses
        variation = variation or Variation()
        noise = np.zeros((capacity, model.choices))
        self._halving = Halving(
            int(settings.simulations), int(settings.considered), float(settings.sharpness), noise
        )
        self._selection: Selection = Gumbel(self._halving, _RANGES[variation.rescale])
        if settings.root == "puct":
            self._selection = variation.new_selection(float(settings.exploration))
        self._backup = variation.new_backup(model.zero_sum)
        nodes_a_root = (settings.simulations + 1) * (MOVES_OF_ROOM if reuses else 1)
        self.tree = self._new_tree(capacity, nodes_a_root)
        deepest = min(nodes_a_root, DEEPEST)
        valuation = Valuation(np.array(model.weights, float), float(model.discount), *model.bounds)
        if variation.rescale == "bounds" and not np.isfinite(model.bounds).all():
            raise UsageError("rescale=bounds needs a game with bounds on the return")
        self._by_lower_bound = (settings.root, settings.choose_by) == ("puct", "lower_bound")
        self.walk = new_walk(self.tree, valuation, model.shape, model.choices, DEEPEST, deepest)
        self._leaves = waves.new_leaves(
            capacity * settings.lanes, model.choices, model.shape, deepest
        )
        self._findings = new_findings(capacity, model.actions, model.shape)
        self._compile(_RANGES[variation.rescale])
        model.attach(self.tree, self._leaves)
        self._roots = self._owed = 0

    def _new_tree(self, capacity: int, nodes_a_root: int) -> Tree:
        model, wave = self.model, capacity * self.settings.lanes
        numbers, notes = model.shape[0] * model.shape[1], self._selection.edge_columns
        node_bytes = model.node_bytes + 21 + 24 * numbers + (21 + 4 * notes) * model.choices
        nodes = min(capacity * nodes_a_root, int(self.settings.memory_mb * 1e6) // node_bytes)
        return new_tree(
            # The spare wave is for the test of room, which comes before each.
            nodes=max(nodes, capacity + wave) + wave + 1,
            width=model.choices,
            reward_shape=model.shape,
            most_bytes=2**62,
            roots=capacity,
            node_columns=2 * numbers,
            edge_columns=notes,
        )

    def _compile(self, value_range: scales.Range) -> None:
        """Now, and not inside a move's time."""
        walk = Pinned(self.walk)
        with compiling(self._selection.rule):
            selector = self._selection.attach(walk, None)
            descend = selector.descent(walk, most_owed_outcome)
        back_up, self._begun = (
            self._backup.attach(walk, bool(selector.learners)),
            np.zeros(1, np.int64),
        )
        learners = np.array([each.handle for each in selector.learners], np.int64)
        wave = waves.Wave(descend.handle, back_up.handle, learners, self._leaves, self._begun)
        self._find_leaves = part(waves.find_leaves, wave, walk, descend, back_up, selector)
        self._grow = part(waves.grow, wave, walk, back_up, selector)
        report = Report(self._findings, self._halving, self.settings.root == "gumbel")
        self._report = part(reporter(value_range), report, walk)
        self._report(0)
        if self.reuses:
            pruning.kernels()

    def run(
        self,
        roots: Any,
        count: int,
        random: np.random.Generator | None,
        budget: Budget | None = None,
        moves: Sequence[int] = (),
    ) -> Findings:
        """Search from `count` roots. With a generator it explores: the root gets noise.

        In one that `reuses`, `moves` lead from the last run's only root to this, with its mover.
        """
        leaves = self._leaves
        leaves.roots[:count] = leaves.nodes[:count] = range(count)
        leaves.depths[:count] = leaves.movers[:count] = leaves.rewards[:count] = 0
        self.model.describe_roots(roots)
        self._roots, self._owed = count, self.settings.simulations
        try:
            if not (moves and self._move_root(moves)):
                clear_tree(self.tree)
                self._add_noise(count, random)
                self._grow(count)
            if budget is None:
                self._run_waves(self._owed)
            elif self._owed:
                budget.spend(functools.partial(self._run_until_decided, budget))
        except NotANumberError as error:
            raise self._selection.failure() or self._backup.failure() or error from None
        self._report(count)
        found = Findings(*(column[:count].copy() for column in self._findings))
        if self._by_lower_bound and found.visits.any():
            found.actions[:] = best_by_lower_bound(
                found.action_values, found.visits, self._spreads()
            )
        return found

    def seed(self, random: np.random.Generator) -> None:
        """For a selection or a backup that draws."""
        self.walk.rng[0] = draw_seed(random)
        seed_rules([self._selection.rule, self._backup.rule], random)

    @property
    def done(self) -> int:
        """The last run's simulations, for each root."""
        return self.settings.simulations - self._owed

    def _move_root(self, moves: Sequence[int]) -> bool:
        """False if the tree never got there, or would be left more than half full."""
        tree, node = self.tree, ROOT
        for action in moves:
            if (node := child_by_action(tree, node, action)) == NONE:
                return False
        if not tree.edge_count[node] or 2 * tree.visits[node] > tree.most_nodes:
            return False
        pruning.keep_subtree(tree, node)
        return True

    def _run_until_decided(self, budget: Budget, most: int) -> tuple[int, bool]:
        """On the clock, PUCT stops once no other move could catch up with its choice."""
        waves_run, is_over = self._run_waves(most)
        tree, edges = self.tree, edges_of(self.tree, ROOT)
        tries, values = (each[edges.start : edges.stop] for each in (tree.tries, tree.value))
        second, first = np.sort([0, *tries])[-2:]
        is_decided = first - second > self.done * budget.time_left_over_used()
        if is_decided and self._by_lower_bound:
            (best,) = best_by_lower_bound(values[None], tries[None], self._spreads()[:1])
            is_decided = tries[best] == first
        return waves_run, is_over or bool(is_decided and self.settings.root == "puct")

    def _spreads(self) -> NDArray[Any]:
        """For each root, the range of the game's returns, or else of the values below it."""
        low, high = self.model.bounds
        if np.isfinite(high - low):
            return np.full(self._roots, high - low)
        spreads: NDArray[Any] = np.diff(self.tree.extremes[: self._roots, 0])[:, 0]
        return spreads

    def _run_waves(self, most: int) -> tuple[int, bool]:
        """Returns how many ran, and whether the search is over. A budget counts whole waves, or
        the clock would decide their sizes, and so the result."""
        for wave in range(most):
            if count := self._find_leaves(self._roots, min(self.settings.lanes, self._owed)):
                self.model.describe(count)
                self._grow(count)
            begun = self._begun.item()
            self._owed -= begun // self._roots
            if not (begun and self._owed):
                return wave + 1, True
        return most, False

    def _add_noise(self, count: int, random: np.random.Generator | None) -> None:
        noise, priors = self._halving.noise[:count], self._leaves.priors[:count]
        noise[:] = 0
        if random is None:
            return
        priors **= 1 / self.settings.softening
        priors /= priors.sum(axis=1, keepdims=True)
        if self.settings.root == "gumbel":
            noise[:] = random.gumbel(size=noise.shape)
        else:
            priors[:] = with_dirichlet_noise(priors, random)


def with_dirichlet_noise(priors: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
    """A quarter noise, with AlphaZero's concentration: about 10 over the number of moves."""
    legal = priors > 0
    concentration = np.minimum(10 / legal.sum(axis=1, keepdims=True), 1)
    noise = (random.standard_gamma(concentration, priors.shape) + 1e-30) * legal
    noisy: NDArray[Any] = 0.75 * priors + 0.25 * noise / noise.sum(axis=1, keepdims=True)
    return noisy


def at_temperature(
    policies: NDArray[Any], temperature: float, random: np.random.Generator
) -> NDArray[Any]:
    """An action for each row, drawn in proportion to its policy to the power 1 / temperature."""
    with np.errstate(divide="ignore"):
        scores = np.log(policies) + temperature * random.gumbel(size=policies.shape)
    actions: NDArray[Any] = scores.argmax(axis=1)
    return actions
