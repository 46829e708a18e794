"""What an algorithm adds to `ReplayTrainer`'s loop: how it chooses moves, and its losses."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ...planners.guided.search import SearchSettings
from ...planners.guided.waves import Findings
from ...planners.networks.inputs import Arrays
from ...planners.networks.layers import Network
from ..run.recipe import Recipe
from .domains import Domain, Play
from .replay import Replay, Rows
from .symmetries import Turner


class Chooser(ABC):
    """Plans for many games at once, by a network whose weights may change between calls."""

    @abstractmethod
    def choose(
        self,
        plays: Sequence[Play],
        observations: Arrays,
        masks: NDArray[np.int8],
        random: np.random.Generator | None,
    ) -> Findings:
        """With a generator it explores. In reanalysis there are no `plays`."""


class Losses(NamedTuple):
    terms: dict[str, Tensor]
    """By name, each with one number for each row. Their sum is minimised."""
    errors: NDArray[Any]
    """How far off each row's value was, for prioritised replay."""


class Learner(ABC):
    name: ClassVar[str]
    """Of the algorithm, its agent, and its entry in `checkpoints.NETWORKS`."""
    needs_rules: ClassVar[bool]
    """Whether its chooser needs positions. If not, it can reanalyse, and train on any env."""

    def __init__(self, domain: Domain, recipe: Recipe) -> None:
        self.domain, self.recipe = domain, recipe
        self.turner = Turner(domain, recipe.frames)

    @classmethod
    @abstractmethod
    def unfit(cls, domain: Domain, recipe: Recipe) -> str | None:
        """Why it can't learn this game, or with these settings."""

    @abstractmethod
    def chooser(self, network: Any, search: SearchSettings, capacity: int) -> Chooser:
        """For up to `capacity` games at a time."""

    @abstractmethod
    def losses(
        self, network: Any, replay: Replay, rows: Rows, random: np.random.Generator
    ) -> Losses: ...


def cross_entropy(network: Network, log_policy: Tensor, targets: NDArray[Any]) -> Tensor:
    return -(network.tensor(targets) * log_policy).sum(dim=-1)
