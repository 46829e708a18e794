"""A network as an evaluator. Torch is imported only for a checkpoint."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...envs import Game, Position, UsageError
from ...envs.files.storage import PathLike
from ..agent import UnsuitableGameError
from ..networks import Checkpoint, read_checkpoint
from ..networks.fitting import misfit, warn_of_other_settings
from ..networks.inputs import Reader
from ..networks.runtime import torch_threads
from .arrays import ArrayEvaluator, FunctionNetwork


class NetworkEvaluator(ArrayEvaluator):
    """The values and the policy of a network.

    Args:
        checkpoint: A folder that `planzoo train` wrote.
        network: With a checkpoint, the class that it was trained with, if that was your own.
            Without one, a PyTorch module or a function from a float32 batch of observations to
            `(logits, values)`.
    """

    def __init__(
        self,
        checkpoint: Checkpoint | PathLike | None = None,
        *,
        network: Callable[..., Any] | None = None,
    ) -> None:
        if checkpoint is not None and not isinstance(checkpoint, Checkpoint):
            checkpoint = read_checkpoint(checkpoint)
        self.checkpoint = checkpoint
        self._game: Game | None = None
        self._source: Any = network
        if checkpoint is None and (isinstance(network, type) or not callable(network)):
            raise UsageError(
                "without a checkpoint, network must be a PyTorch module or a function of a batch "
                f"of observations, not {network!r}; a class needs the checkpoint of its weights"
            )
        if checkpoint is not None:
            if checkpoint.design.frames > 1:
                raise UsageError(
                    f"the checkpoint in {checkpoint.folder} reads several frames, not one "
                    f"position; play it as {checkpoint.algorithm}:checkpoint=..."
                )
            self.network = self._source = checkpoint.network(network=network)

    def check(self, game: Game) -> None:
        if game is self._game:
            return
        space = game.traits.observation_space
        if self.checkpoint is None:
            super().__init__(FunctionNetwork(self._source, game), Reader(space, raw=True))
        else:
            if reason := misfit(self.checkpoint, game):
                raise UnsuitableGameError(f"can't evaluate {game.name}: {reason}")
            warn_of_other_settings(self.checkpoint, game)
            network = self._source.for_game(game)
            super().__init__(network, Reader(space, like=network.design.parts))
        self._game = game

    def _judge(self, positions: Sequence[Position]) -> tuple[ArrayLike, ArrayLike]:
        first = positions[0]
        if self.checkpoint and first.weights.tolist() != list(self.checkpoint.design.value_weights):
            raise UnsuitableGameError(
                f"the values in {self.checkpoint.folder} are for the weights "
                f"{list(self.checkpoint.design.value_weights)}, not {first.weights.tolist()}; "
                "give it as policy= to use its policy alone"
            )
        policies, values = self.evaluate(positions)
        movers = values.reshape(len(values), -1)[:, 0].astype(np.float64)
        return policies, movers.clip(*first.game.traits.return_bounds(first.weights))

    def evaluate(self, positions: Sequence[Position]) -> tuple[NDArray[Any], NDArray[Any]]:
        self.check(positions[0].game)
        if self.checkpoint is None:
            return super().evaluate(positions)
        with torch_threads(1):
            return super().evaluate(positions)
