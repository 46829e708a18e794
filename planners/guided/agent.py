"""What agents that search with a checkpoint's network have in common."""

import copy
import dataclasses
import math
import threading
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...envs import Game, Position, UsageError
from ...envs.core.errors import check_float
from ...envs.files.storage import PathLike
from ..agent import Agent, Plan
from ..budget import Budget, check_seconds
from ..networks import Checkpoint, read_checkpoint
from ..networks.fitting import how_to_train, misfit, shipped_for, warn_of_other_settings
from ..networks.runtime import check_device, require_learn_extra, torch_threads
from ..search_node import SearchNode, check_tree_size
from ..tree.storage import NODES
from .outline import best_lines, outline
from .search import MOST_SIMULATIONS, Search, SearchSettings, at_temperature

if TYPE_CHECKING:
    from ..networks.network import Network

# Gumbel's search is the better with few simulations. With many, or with no number known ahead,
# PUCT's leaves can go through the network in batches.
_MOST_FOR_GUMBEL = 200
_PUCT_LANES = 8


class GuidedAgent(Agent):
    def __init__(
        self,
        *,
        checkpoint: PathLike | None = None,
        network: Any = None,
        simulations: int | None = None,
        seconds: float | None = None,
        root: str | None = None,
        exploration: float | None = None,
        lanes: int | None = None,
        temperature: float = 0,
        memory_mb: float = 750,
        device: str = "cpu",
        seed: int | None = None,
    ) -> None:
        super().__init__(seed=seed)
        require_learn_extra(self.name)
        self._seconds = check_seconds(seconds)
        self._temperature = check_float("temperature", temperature, 0, 100)
        self._device = check_device(device)
        if seconds is not None and simulations is None:
            if root == "gumbel":
                raise UsageError("root=gumbel shares out its simulations ahead, so give a number")
            simulations = MOST_SIMULATIONS
        if root == "gumbel" and exploration is not None:
            raise UsageError("exploration is PUCT's constant, so it needs root=puct")
        given = dict(simulations=simulations, root=root, exploration=exploration, lanes=lanes)  # noqa: C408
        self._given: dict[str, Any] = {
            name: each for name, each in given.items() if each is not None
        }
        self._given["memory_mb"] = memory_mb
        self._settings_with({})  # refuses a bad setting now, before any game is known
        self._is_bare = checkpoint is None
        self.checkpoint: Checkpoint | None = None
        self.network: Network | None = None
        self._game: Game | None = None
        self._search: Search | None = None
        self._last: tuple[Position | None, int, Plan] | None = None
        self._held: tuple[Position, Plan, int] | None = None
        if checkpoint is not None:
            self._load(read_checkpoint(checkpoint), network)

    @abstractmethod
    def _unfit(self, game: Game) -> str | None:
        """Why no network could play the game this way."""

    @abstractmethod
    def _think(self, position: Position, stop: threading.Event) -> Plan: ...

    def check(self, game: Game) -> None:
        if game is self._game:
            return
        if reason := self._unfit(game):
            raise self.refuse(game, reason)
        if self._is_bare and (self.checkpoint is None or misfit(self.checkpoint, game)):
            if (shipped := shipped_for(self.name, game)) is None:
                raise self.refuse(game, how_to_train(self.name, game))
            self._load(shipped)
        assert self.checkpoint is not None
        if reason := misfit(self.checkpoint, game):
            raise self.refuse(game, reason)
        warn_of_other_settings(self.checkpoint, game)
        assert self.network is not None
        self._game, self.network = game, self.network.for_game(game)

    def choose(self, position: Position, stop: threading.Event) -> Plan:
        """A network trained at a slower pace, as with a frame skip, holds each action as long."""
        assert self.checkpoint is not None
        pace = position.game.traits.moves_per_second / self.checkpoint.moves_per_second
        if self._held is not None and follows(position, self._held[0]):
            earlier, plan, age = self._held
            age += position.history != earlier.history
            if 0 < age < round(pace) and position.action_mask[plan.action]:
                self._held = position, plan, age
                return plan
        plan = self._think(position, stop)
        self._held = (position, plan, 0) if round(pace) > 1 else None
        return plan

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._held = self._last = None

    def for_another_env(self) -> Self:
        twin = copy.copy(self)  # which shares the network, and leaves the search behind
        twin.reset()
        return twin

    def lines(self, count: int) -> list[list[int]]:
        if self._search is None or self._last is None:
            return []
        return best_lines(self._search.forest, count, self._last[2].action)

    def search_tree(self, depth: int, width: int) -> SearchNode | None:
        depth, width = check_tree_size(depth, width)
        if self._search is None or self._last is None:
            return None
        return outline(self._search.forest, *self._last, depth, width)

    def _budget(self, stop: threading.Event) -> Budget:
        return Budget(self._settings.simulations, self._seconds, stop)

    def _run(
        self, search: Search, roots: Any, player: int, budget: Budget, moves: Sequence[int] = ()
    ) -> Plan:
        """`roots` is a list of one position, or what a learned model is shown of it."""
        self._last = None  # an interrupted search leaves no tree to go on from
        with torch_threads(1):
            findings = search.run(roots, 1, None, budget, moves)
        action = int(findings.actions[0])
        if self._temperature:
            action = int(at_temperature(findings.policies, self._temperature, self.random)[0])
        value = float(findings.action_values[0, action])
        plan = Plan(
            action=action,
            policy=findings.policies[0],
            action_values=findings.action_values[0],
            value=float(findings.values[0]) if math.isnan(value) else value,
            visits=findings.visits[0],
            simulations=search.done,
            nodes=int(search.forest.tree.counters[NODES]),
        )
        if np.count_nonzero(weights := search.model.design.weights) == len(weights) == 1:
            names = self._game.traits.objectives if self._game else ("reward",)
            plan = dataclasses.replace(plan, objectives={names[0]: plan.value / weights[0]})
        self._last = roots[0] if isinstance(roots, list) else None, player, plan
        return plan

    def _load(self, checkpoint: Checkpoint, network: Any = None) -> None:
        if checkpoint.algorithm != self.name:
            raise UsageError(
                f"the checkpoint in {checkpoint.folder} is {checkpoint.algorithm}'s, not "
                f"{self.name}'s; play {checkpoint.algorithm}:checkpoint={checkpoint.folder}"
            )
        SearchSettings.of(checkpoint)  # so that a fault there isn't blamed on the user's settings
        self._settings = self._settings_with(checkpoint.search)
        self.network = checkpoint.network(self._device, network)
        self.checkpoint, self._search = checkpoint, None
        self._held = self._last = None

    def _settings_with(self, trained: dict[str, Any]) -> SearchSettings:
        settings = trained | self._given
        simulations = SearchSettings(simulations=settings.get("simulations", 0)).simulations
        wants_puct = "lanes" in self._given or "exploration" in self._given
        settings.setdefault(
            "root", "puct" if wants_puct or simulations > _MOST_FOR_GUMBEL else "gumbel"
        )
        if settings["root"] == "puct" and simulations > _MOST_FOR_GUMBEL:
            settings.setdefault("lanes", _PUCT_LANES)
        return SearchSettings(**settings)

    def __getstate__(self) -> dict[str, Any]:
        # A search holds compiled entry points, and nothing that the next plan needs.
        return vars(self) | {"_search": None, "_last": None}


def follows(position: Position, earlier: Position) -> bool:
    """Whether it is the same game, there or further on."""
    same_start = position.history[: len(earlier.history)] == earlier.history
    return same_start and position.game == earlier.game
