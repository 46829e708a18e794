"""A trained network as an evaluator. Torch is imported only once one is made."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...envs import Game, Position, UsageError
from ...envs.files.storage import PathLike
from ..agent import UnsuitableGameError
from ..networks import Checkpoint, read_checkpoint
from ..networks.fitting import misfit, warn_of_other_settings
from ..networks.inputs import Reader, as_batch
from ..networks.runtime import torch_threads
from .interface import Evaluator


class NetworkEvaluator(Evaluator):
    """The values and the policy of a folder that `planzoo train` wrote."""

    batch_size = 64

    def __init__(self, checkpoint: Checkpoint | PathLike) -> None:
        if not isinstance(checkpoint, Checkpoint):
            checkpoint = read_checkpoint(checkpoint)
        self.checkpoint = checkpoint
        self.network: Any = self.checkpoint.network()
        if checkpoint.design.frames > 1:
            raise UsageError(
                f"the checkpoint in {checkpoint.folder} reads several frames, not one position; "
                f"play it as {checkpoint.algorithm}:checkpoint=..."
            )
        self._game: Game | None = None

    def check(self, game: Game) -> None:
        if game is self._game:
            return
        if reason := misfit(self.checkpoint, game):
            raise UnsuitableGameError(f"can't evaluate {game.name}: {reason}")
        warn_of_other_settings(self.checkpoint, game)
        self._game, self._reader = game, Reader(game.traits.observation_space)

    def values(self, positions: Sequence[Position], random: np.random.Generator) -> ArrayLike:
        weights, trained = positions[0].weights, list(self.checkpoint.design.weights)
        if weights.tolist() != trained:
            raise UnsuitableGameError(
                f"the values in {self.checkpoint.folder} are for the weights {trained}, not "
                f"{weights.tolist()}; give it as policy= to use its policy alone"
            )
        values = self._evaluate(positions)[1].astype(np.float64)
        return values.clip(*positions[0].game.traits.return_bounds(weights))

    def policies(self, positions: Sequence[Position]) -> ArrayLike:
        return self._evaluate(positions)[0]

    def _evaluate(self, positions: Sequence[Position]) -> tuple[NDArray[Any], NDArray[Any]]:
        self.check(positions[0].game)
        observations = as_batch([self._reader.read(each.observation) for each in positions])
        masks = np.array([each.action_mask for each in positions])
        with torch_threads(1):
            policies, values = self.network.evaluate(observations, masks)
        return policies, values
