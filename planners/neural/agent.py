"""What the agents that search with a network have in common."""

import contextlib
import copy
import math
import threading
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...envs import Game, Position, UsageError
from ...envs.core.errors import check_float
from ...envs.files.storage import PathLike
from ..agent import Agent, Plan
from ..budget import Budget, check_seconds
from ..networks import Checkpoint, read_checkpoint
from ..networks.checkpoints import WEIGHTS
from ..networks.fitting import how_to_train, misfit, shipped_for, warn_of_other_settings
from ..networks.runtime import check_device, require_learn_extra, torch_threads
from ..search.batch import (
    MOST_SIMULATIONS,
    BatchedSearch,
    SearchSettings,
    Variation,
    at_temperature,
)
from ..search.findings import Findings
from ..search.leaves.model import Model
from ..search.summary import Summary
from ..search.tree.storage import NODES
from ..search.user_rules import RuleSetting, check_reads
from ..search_node import SearchNode, check_tree_size

# Gumbel's search is the better with few simulations. With many, or with no number known ahead,
# PUCT's leaves can go through the network in batches.
_MOST_FOR_GUMBEL = 200
_PUCT_LANES = 8
_ONLY_FOR_PUCT = ("exploration", "choose_by", "selection", "try_all")
_USUAL = Variation()


class Searched(NamedTuple):
    root: Position | None
    """None in a learned model."""
    player: int
    plan: Plan


class NetworkAgent(Agent):
    """Plays by a network, with or without a search.

    Args:
        checkpoint: A run's folder. With neither this nor `network`, the shipped weights.
        network: The class that the checkpoint was trained with, if that was your own. `AlphaZero`
            also takes, with no checkpoint, a PyTorch module or any function from a float32 batch
            of observations to `(logits, values)`, or an `Evaluator`.
        simulations: 0 plays by the network alone.
        root: `gumbel`, or `puct` for a search by `selection` throughout.
        selection, try_all, backup: Rules of your own, as in `MCTS`.
        rescale: The values that count as -1 and 1: the extremes of the `search`, those among
            `siblings`, or the game's `bounds`.
        exploration, lanes: PUCT's constant, and its leaves in one batch.
        choose_by: PUCT plays the move with the most `visits`, or the best value's `lower_bound`.
        considered: The most moves that Gumbel's sequential halving starts with.
        sharpness: How far values move Gumbel's policy from the prior.
        temperature: Above 0, the move is drawn from the search's policy.

    Raises:
        UsageError: For a bad setting or checkpoint.
    """

    def __init__(
        self,
        *,
        checkpoint: PathLike | None = None,
        network: Callable[..., Any] | str | None = None,
        simulations: int | None = None,
        seconds: float | None = None,
        root: str | None = None,
        selection: RuleSetting | None = None,
        try_all: bool | None = None,
        backup: RuleSetting | None = None,
        rescale: str | None = None,
        exploration: float | None = None,
        choose_by: str | None = None,
        considered: int | None = None,
        sharpness: float | None = None,
        lanes: int | None = None,
        temperature: float = 0,
        memory_mb: float = 750,
        device: str = "cpu",
        seed: int | None = None,
    ) -> None:
        given = {name: each for name, each in locals().items() if each is not None}
        super().__init__(seed=seed)
        self._seconds = check_seconds(seconds)
        self._temperature = check_float("temperature", temperature, 0, 100)
        if seconds is not None and simulations is None:
            if root == "gumbel":
                raise UsageError("root=gumbel shares out its simulations ahead, so give a number")
            given["simulations"] = MOST_SIMULATIONS
        for_puct = [name for name in _ONLY_FOR_PUCT if name in given]
        if root == "gumbel" and for_puct:
            raise UsageError(f"Gumbel's search has no {for_puct[0]}, so that needs root=puct")
        self._wants_puct = bool(for_puct) or lanes is not None
        self._given = _only(SearchSettings, given)
        self._variation = Variation(**_only(Variation, given))
        if exploration is not None:
            check_reads(self._variation.new_selection(exploration).rule, "exploration")
        self._settings = self._settings_with({})  # refuses a bad setting before any game is known
        self._is_bare = checkpoint is None and network is None
        self.checkpoint: Checkpoint | None = None
        self.network: Any = None
        self._game: Game | None = None
        self._search: BatchedSearch | None = None
        self._for_many: BatchedSearch | None = None
        self._last: Searched | None = None
        self._held: tuple[Position, Plan, int] | None = None
        if checkpoint is None and network is not None:
            self._adopt(network, device)
            return
        require_learn_extra(self.name)
        self._device = check_device(device)
        if checkpoint is not None:
            self._load(read_checkpoint(checkpoint), network)

    @abstractmethod
    def _unfit(self, game: Game) -> str | None:
        """Why no network could play the game this way."""

    @abstractmethod
    def _think(self, position: Position, stop: threading.Event) -> Plan: ...

    def _adopt(self, network: Any, device: str) -> None:
        """Take a network that no checkpoint holds."""
        raise UsageError(f"{self.name}'s network= is the class of a checkpoint; give that too")

    def check(self, game: Game) -> None:
        if game is self._game:
            return
        if reason := self._unfit(game):
            raise self.refuse(game, reason)
        # Weights for any size of board fit them all, but a size may have better ones.
        own = self.checkpoint
        if self._is_bare and (own is None or own.design.any_size or misfit(own, game)):
            if (shipped := shipped_for(self.name, game)) is None:
                raise self.refuse(game, how_to_train(self.name, game))
            if own is None or shipped.folder != own.folder:
                self._load(shipped)
        if self.checkpoint is not None:
            if reason := misfit(self.checkpoint, game):
                raise self.refuse(game, reason)
            warn_of_other_settings(self.checkpoint, game)
        self._game = game

    def content_digest(self) -> str:
        """Ties a stored tournament to shipped weights, which no spec names."""
        return "" if self.checkpoint is None else self.checkpoint.files[WEIGHTS]

    def choose(self, position: Position, stop: threading.Event) -> Plan:
        moves = self._moves_held(position.game)
        if self._held is not None and follows(position, self._held[0]):
            earlier, plan, age = self._held
            age += position.history != earlier.history
            if 0 < age < moves and position.action_mask[plan.action]:
                self._held = position, plan, age
                return plan
        plan = self._think(position, stop)
        self._held = (position, plan, 0) if moves > 1 else None
        return plan

    def _moves_held(self, game: Game) -> int:
        """A network trained on longer moves, as with a frame skip, holds each action as long."""
        trained = self.checkpoint.ticks_per_move if self.checkpoint else 1
        return round(trained / game.traits.ticks_per_move)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._held = self._last = None

    def for_another_env(self) -> Self:
        twin = copy.copy(self)  # which shares the network, and leaves the search behind
        twin.reset()
        return twin

    def lines(self, count: int) -> list[list[int]]:
        return summary.lines(count) if (summary := self._summary()) else []

    def search_tree(self, depth: int, width: int) -> SearchNode | None:
        depth, width = check_tree_size(depth, width)
        return summary.outline(depth, width) if (summary := self._summary()) else None

    def _summary(self) -> Summary | None:
        if self._search is None or self._last is None:
            return None
        (_, player, plan), model = self._last, self._search.model
        players = max(model.shape.player_count, player + 1)
        return Summary(
            tree=self._search.tree,
            plan=plan,
            weights=model.weights,
            side=0,
            seats=[(player + seat) % players for seat in range(players)],
            has_priors=True,
            names_outcomes=model.names_outcomes,
        )

    def _new_search(self, model: Model, reuses: bool = False) -> BatchedSearch:
        self._last = None
        return BatchedSearch(model, self._settings, reuses=reuses, variation=self._variation)

    def _budget(self, stop: threading.Event) -> Budget:
        return Budget(self._settings.simulations, self._seconds, stop)

    def _run(
        self,
        roots: Any,
        player: int,
        weights: Sequence[float],
        budget: Budget,
        moves: Sequence[int] = (),
    ) -> Plan:
        """`roots` is a list of one position, or what a learned model is shown of it."""
        assert self._search is not None
        search, self._last = (
            self._search,
            None,
        )  # an interrupted search leaves no tree to go on from
        findings, actions = self._find(search, roots, 1, budget, moves)
        action = int(actions[0])
        value = float(findings.action_values[0, action])
        value = float(findings.values[0]) if math.isnan(value) else value
        names = self._game.traits.objectives if self._game else ("reward",)
        plan = Plan(
            action=action,
            policy=findings.policies[0],
            action_values=findings.action_values[0],
            value=value,
            objectives={names[0]: value / float(weights[0])}
            if len(weights) == 1 and weights[0]
            else {},
            visits=findings.visits[0],
            simulations=search.done,
            nodes=int(search.tree.counters[NODES]),
        )
        self._last = Searched(roots[0] if isinstance(roots, list) else None, player, plan)
        return plan

    def _find(
        self,
        search: BatchedSearch,
        roots: Any,
        count: int,
        budget: Budget | None = None,
        moves: Sequence[int] = (),
    ) -> tuple[Findings, NDArray[np.int64]]:
        """With the action to take at each root."""
        if self._variation != _USUAL:
            search.seed(self.random)
        with torch_threads(1) if self.checkpoint else contextlib.nullcontext():
            findings = search.run(roots, count, None, budget, moves)
        if not self._temperature:
            return findings, findings.actions
        return findings, at_temperature(findings.policies, self._temperature, self.random)

    def _load(self, checkpoint: Checkpoint, network: Any = None) -> None:
        if checkpoint.algorithm != self.name:
            raise UsageError(
                f"the checkpoint in {checkpoint.folder} is {checkpoint.algorithm}'s, not "
                f"{self.name}'s; play {checkpoint.algorithm}:checkpoint={checkpoint.folder}"
            )
        SearchSettings.of(checkpoint)  # so that a fault there isn't blamed on the user's settings
        self._settings = self._settings_with(self._search_of(checkpoint))
        self.network = checkpoint.network(self._device, network)
        self.checkpoint, self._search, self._for_many = checkpoint, None, None
        self._held = self._last = None

    def _search_of(self, checkpoint: Checkpoint) -> dict[str, Any]:
        return checkpoint.search

    def _settings_with(self, trained: dict[str, Any]) -> SearchSettings:
        settings = trained | self._given
        simulations = SearchSettings(simulations=settings.get("simulations", 0)).simulations
        if self._wants_puct:
            settings["root"] = self._given.get("root", "puct")
        settings.setdefault("root", "puct" if simulations > _MOST_FOR_GUMBEL else "gumbel")
        if settings["root"] == "puct" and simulations > _MOST_FOR_GUMBEL:
            settings.setdefault("lanes", _PUCT_LANES)
        return SearchSettings(**settings)

    def __getstate__(self) -> dict[str, Any]:
        # A search holds compiled entry points, and nothing that the next plan needs.
        return vars(self) | {"_search": None, "_for_many": None, "_last": None}


def _only(settings: Any, given: dict[str, Any]) -> dict[str, Any]:
    return {name: given[name] for name in settings.__dataclass_fields__ if name in given}


def follows(position: Position, earlier: Position) -> bool:
    """Whether it is the same game, there or further on."""
    same_start = position.history[: len(earlier.history)] == earlier.history
    return same_start and position.game == earlier.game
