"""A batch of searches: each wave's leaves, from all games, go through the network at once."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ...envs import UsageError
from ...envs.compiling import specialise_plain
from ...envs.core.errors import check_choice, check_float, check_int
from ..budget import Budget
from ..networks.checkpoints import Checkpoint, damaged
from ..networks.design import Design
from ..tree import pruning
from ..tree.storage import MOVES_OF_ROOM, NODES, ROOT, clear_tree, edges_of
from . import waves
from .forest import Forest, Leaves, Rule, new_forest, new_leaves
from .reuse import move_root
from .waves import Findings

MOST_SIMULATIONS = 10**7
ROOT_RULES = ("gumbel", "puct")


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    simulations: int = 50
    root: str = "gumbel"
    sharpness: float = 0.5
    softening: float = 1.0
    """When exploring, the temperature of the root's priors. It keeps a policy from collapsing."""
    exploration: float = 1.25
    lanes: int = 1
    memory_mb: float = 750

    def __post_init__(self) -> None:
        check_int("simulations", self.simulations, 0, MOST_SIMULATIONS)
        check_choice("root", self.root, ROOT_RULES)
        check_float("sharpness", self.sharpness, 0, 1000)
        check_float("softening", self.softening, 1, 100)
        check_float("exploration", self.exploration, 0, 1000)
        check_float("memory_mb", self.memory_mb, 0.001, 1e6)
        if check_int("lanes", self.lanes, 1, 1024) > 1 and self.root == "gumbel":
            raise UsageError("Gumbel's search takes one leaf at a time; lanes needs root=puct")

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> Self:
        try:
            return cls(**checkpoint.search)
        except (TypeError, UsageError) as error:
            raise damaged(checkpoint.folder, f"its search can't be read ({error})") from error


class Model(Protocol):
    """Says what the nodes of a forest are: by the rules and a network, or by a network alone."""

    @property
    def design(self) -> Design: ...

    @property
    def choices(self) -> int:
        """The most actions or outcomes that a node has."""

    @property
    def node_bytes(self) -> int:
        """What it keeps for each node."""

    def plant(self, roots: Any, forest: Forest, leaves: Leaves) -> None:
        """Write the priors and values of these roots, one row each."""

    def describe(self, forest: Forest, first: int, last: int, leaves: Leaves) -> None:
        """Write what the nodes from `first` up to `last` are, one row each."""


class Search:
    """Up to `capacity` searches at a time."""

    def __init__(
        self, model: Model, settings: SearchSettings, capacity: int = 1, *, reuses: bool = False
    ) -> None:
        self.model, self.settings, self.reuses = model, settings, reuses
        most_bytes = int(settings.memory_mb * 1e6)
        wave = capacity * settings.lanes
        nodes = capacity * (settings.simulations + 1) * (MOVES_OF_ROOM if reuses else 1)
        nodes = min(nodes, most_bytes // (model.node_bytes + 100 + 21 * model.choices))
        # The spare wave is for the test of room, which comes before each.
        nodes = max(nodes, capacity + wave) + wave + 1
        self.forest = new_forest(roots=capacity, nodes=nodes, choices=model.choices)
        self._leaves = new_leaves(wave, model.choices)
        self._room = np.zeros(model.choices, np.int32)
        self._descend, self._grow, self._report = _kernels()
        self.rule, self._owed = self._rule(0), 0
        if reuses:
            pruning.kernels()  # compiles now, not inside a move's time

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
        forest, rule = self.forest, self._rule(count)
        self.rule = rule
        self._leaves.movers[:count] = self._leaves.rewards[:count] = 0
        self.model.plant(roots, forest, self._leaves)
        if not (moves and move_root(forest, rule, moves)):
            clear_tree(forest.tree)
            self._add_noise(count, random)
            self._grow(forest, rule, 0, self._leaves, self._room)
        self._owed = rule.simulations
        if budget is None:
            self._run_waves(rule.simulations)
        elif rule.simulations:
            budget.spend(functools.partial(self._run_until_decided, budget))
        findings = _new_findings(count, self.model.design.actions)
        self._report(forest, rule, findings)
        return findings

    @property
    def done(self) -> int:
        """The last run's simulations, for each root."""
        return self.rule.simulations - self._owed

    def _run_until_decided(self, budget: Budget, most: int) -> tuple[int, bool]:
        """On the clock, PUCT stops once no other move could catch up with the most visited."""
        waves_run, is_over = self._run_waves(most)
        tree, edges = self.forest.tree, edges_of(self.forest.tree, ROOT)
        second, first = np.sort([0, *tree.tries[edges.start : edges.stop]])[-2:]
        is_decided = first - second > self.done * budget.time_left_over_used()
        return waves_run, is_over or bool(is_decided and not self.rule.gumbel)

    def _run_waves(self, most: int) -> tuple[int, bool]:
        """Returns how many ran, and whether the search is over. A budget counts whole waves, or
        the clock would decide their sizes, and so the result."""
        forest, rule = self.forest, self.rule
        for wave in range(most):
            if self._owed < rule.lanes:
                rule = rule._replace(lanes=self._owed)
            first, begun = int(forest.tree.counters[NODES]), self._descend(forest, rule)
            if (last := int(forest.tree.counters[NODES])) > first:
                self.model.describe(forest, first, last, self._leaves)
                self._grow(forest, rule, first, self._leaves, self._room)
            self._owed -= begun // rule.roots
            if not (begun and self._owed):
                return wave + 1, True
        return most, False

    def _add_noise(self, count: int, random: np.random.Generator | None) -> None:
        noise, priors = self.forest.noise[:count], self._leaves.priors[:count]
        noise[:] = 0
        if random is None:
            return
        priors **= 1 / self.settings.softening
        priors /= priors.sum(axis=1, keepdims=True)
        if self.rule.gumbel:
            noise[:] = random.gumbel(size=noise.shape)
        else:
            priors[:] = with_dirichlet_noise(priors, random)

    def _rule(self, roots: int) -> Rule:
        settings = self.settings
        return Rule(
            roots=roots,
            simulations=int(settings.simulations),
            lanes=int(settings.lanes),
            gumbel=settings.root == "gumbel",
            sharpness=float(settings.sharpness),
            exploration=float(settings.exploration),
            discount=float(self.model.design.discount),
        )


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


def _new_findings(count: int, actions: int) -> Findings:
    return Findings(
        actions=np.zeros(count, np.int64),
        values=np.zeros(count),
        policies=np.zeros((count, actions)),
        action_values=np.full((count, actions), np.nan),
        visits=np.zeros((count, actions), np.int64),
    )


@functools.cache
def _kernels() -> tuple[Callable[..., Any], ...]:
    forest = new_forest(roots=2, nodes=4, choices=2)
    rule = Rule(0, 0, 0, False, 0.0, 0.0, 0.0)
    return (
        specialise_plain(waves.descend, forest, rule),
        specialise_plain(waves.grow, forest, rule, 0, new_leaves(2, 2), np.zeros(2, np.int32)),
        specialise_plain(waves.report, forest, rule, _new_findings(2, 2)),
    )
