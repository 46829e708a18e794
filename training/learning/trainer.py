"""What a run asks of an algorithm.

All randomness follows from the seed and the iteration's number, so there is no generator to save.
"""

import threading
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ...arena import Workers
from ...arena.workers.jobs import Job
from ...planners.networks.checkpoints import Tensors
from ...planners.networks.network import Network
from ..playing.environments import Environment


class Trainer(ABC):
    network: Network
    recipe: Any
    """A dataclass of the settings, with the number of `iterations`."""

    def __init__(self, environment: Environment, seed: int) -> None:
        self.environment, self.seed, self.iteration = environment, seed, 0
        self.sources: dict[str, Any] = {}
        """What it learns from besides its own play. A run goes on only with the same."""

    @property
    @abstractmethod
    def moves(self) -> int:
        """Of self-play so far."""

    @property
    @abstractmethod
    def search(self) -> dict[str, Any]:
        """The settings with which its checkpoint plays."""

    @property
    @abstractmethod
    def curves(self) -> dict[str, str]:
        """The figures of `evaluate` to draw, each with its label."""

    @property
    def ends_stage(self) -> bool:
        """Whether the last iteration must be evaluated, whatever that costs."""
        return False

    @abstractmethod
    def job(self, device: str, workers: int) -> Job[Any, Any]:
        """For the workers that `iterate` gets. `device` is as the user asked for it."""

    @abstractmethod
    def iterate(self, workers: Workers[Any, Any], groups: int) -> dict[str, float]:
        """Returns figures for the log."""

    @abstractmethod
    def evaluate(self, stop: threading.Event) -> dict[str, float]:
        """On the same trials every time, which training never meets."""

    @abstractmethod
    def state(self) -> Tensors:
        """All but the weights and the iteration."""

    @abstractmethod
    def restore(self, iteration: int, weights: Tensors, state: Tensors) -> None: ...

    def random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.iteration, purpose])
