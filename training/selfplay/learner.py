"""What an algorithm adds to `ReplayTrainer`'s loop: how it chooses moves, and its losses."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ...envs import Position
from ...planners.networks import Design
from ...planners.networks.inputs import Arrays
from ...planners.networks.network import Network
from ...planners.search.batch import SearchSettings
from ...planners.search.findings import Findings
from ..playing.environments import Environment
from ..playing.episodes import Episodes, Turn
from ..playing.symmetries import Symmetries
from .recipe import Recipe
from .replay import Replay, Rows


class Roots(NamedTuple):
    """Where moves are to be chosen."""

    observations: Arrays
    masks: NDArray[np.int8]
    positions: Callable[[], Sequence[Position]] = tuple
    """There are none in reanalysis, or in a Gymnasium env."""

    @classmethod
    def of(cls, episodes: Episodes, turn: Turn) -> "Roots":
        return cls(turn.frames, turn.masks, lambda: [*map(episodes.position, turn.rows.tolist())])


Actor: TypeAlias = Callable[[Roots, np.random.Generator | None], Findings]
"""Plans in many games at once, by the network's latest weights. With a generator it explores."""


class Losses(NamedTuple):
    terms: dict[str, Tensor]
    """By name, each with one number for each row. Their sum is minimised."""
    errors: NDArray[Any]
    """How far off each row's value was, for prioritised replay."""
    inputs: Arrays
    heads: dict[str, tuple[Tensor, Tensor]]
    """Outputs and their targets, by which a dead head is noticed."""


class Learner(ABC):
    name: ClassVar[str]
    """Of the algorithm, its agent, and its entry in `factories.NETWORKS`."""
    needs_rules: ClassVar[bool]
    """Whether its actor needs positions. If not, it can reanalyse, and train on any env."""

    def __init__(self, environment: Environment, recipe: Recipe, design: Design) -> None:
        self.environment, self.recipe = environment, recipe
        self.symmetries = Symmetries(environment.game, design)

    @classmethod
    @abstractmethod
    def unfit(cls, environment: Environment, recipe: Recipe) -> str | None:
        """Why it can't learn this game, or with these settings."""

    @abstractmethod
    def actor(self, network: Any, search: SearchSettings, capacity: int) -> Actor:
        """For up to `capacity` games at a time."""

    @abstractmethod
    def losses(
        self, network: Any, replay: Replay, rows: Rows, random: np.random.Generator
    ) -> Losses: ...


def cross_entropy(network: Network, log_policy: Tensor, targets: NDArray[Any]) -> Tensor:
    return -(network.tensor(targets) * log_policy).sum(dim=-1)
