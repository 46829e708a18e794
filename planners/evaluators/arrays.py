"""Evaluators that read a batch of positions as arrays: their observations, and their masks."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...envs import Game, Position, UsageError
from ..networks.inputs import Arrays, Reader, as_batch, leaves_of
from .interface import Evaluator

LEAST_PRIOR = 1e-20
"""A search drops a move with a prior of 0, so no legal one has less than this."""


class Batch(Sequence[Position]):
    """Positions whose arrays a search already has. One is only made if it is asked for."""

    def __init__(self, parts: Arrays, masks: NDArray[Any], make: Callable[[int], Position]) -> None:
        self.parts, self.masks, self._make = parts, masks, make
        self._made: dict[int, Position] = {}

    def __len__(self) -> int:
        return len(self.masks)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(row := range(len(self))[index], range):
            return [self[each] for each in row]
        if row not in self._made:
            self._made[row] = self._make(row)
        return self._made[row]


class ArrayNetwork(Protocol):
    def evaluate(
        self, observations: Arrays, masks: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Probabilities, above 0 for just the legal actions, and the mover's return. With a second
        axis, the returns are every player's, by their seats from the mover on."""


class ArrayEvaluator(Evaluator):
    batch_size = 64

    def __init__(self, network: ArrayNetwork, reader: Reader) -> None:
        self.network, self._reader = network, reader

    def values(self, positions: Sequence[Position], random: np.random.Generator) -> ArrayLike:
        return self._judge(positions)[1]

    def policies(self, positions: Sequence[Position]) -> ArrayLike:
        return self.evaluate(positions)[0]

    def policies_and_values(
        self, positions: Sequence[Position], random: np.random.Generator
    ) -> tuple[ArrayLike, ArrayLike]:
        return self._judge(positions)

    def _judge(self, positions: Sequence[Position]) -> tuple[ArrayLike, ArrayLike]:
        return self.evaluate(positions)

    def evaluate(self, positions: Sequence[Position]) -> tuple[NDArray[Any], NDArray[Any]]:
        if isinstance(positions, Batch):
            return self.network.evaluate(self._reader.read_batch(positions.parts), positions.masks)
        observations = as_batch([self._reader.read(each.observation) for each in positions])
        masks = np.array([each.action_mask for each in positions])
        return self.network.evaluate(observations, masks)


class FunctionNetwork:
    """A user's `function(observations) -> (logits, values)`, or a PyTorch module that is one."""

    def __init__(self, function: Callable[[Any], Any], game: Game) -> None:
        self._function, self._players = function, game.player_count
        self._keys = [key for key, _ in leaves_of(game.traits.observation_space)]

    def evaluate(
        self, observations: Arrays, masks: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        outputs = self._call([part.astype(np.float32) for part in observations])
        logits, values = self._checked(outputs, masks)
        logits = np.where(masks, logits.clip(-1e9, 1e9), -np.inf)
        shares = np.exp(logits - logits.max(axis=1, keepdims=True))
        return (shares / shares.sum(axis=1, keepdims=True)).clip(LEAST_PRIOR) * masks, values

    def _call(self, parts: list[Any]) -> Any:
        function: Any = self._function
        torch: Any = sys.modules.get("torch")  # a module can exist only once torch is imported
        if torch is None or not isinstance(function, torch.nn.Module):
            return function(self._as_one(parts))
        like, modes = next(function.parameters(), torch.zeros(0)), []
        if function.training:  # dropout and batch statistics would make a value depend on luck
            modes = [(each, each.training) for each in function.modules()]
            function.eval()
        try:
            with torch.no_grad():
                return function(self._as_one([torch.from_numpy(each).to(like) for each in parts]))
        finally:
            for module, was_training in modes:
                module.training = was_training

    def _as_one(self, parts: list[Any]) -> Any:
        return parts[0] if self._keys == [None] else dict(zip(self._keys, parts, strict=True))

    def _checked(self, outputs: Any, masks: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        rows = len(masks)
        try:
            arrays = [_as_array(each) for each in outputs if isinstance(outputs, tuple | list)]
        except (TypeError, ValueError):
            arrays = []
        shapes = [each.shape for each in arrays]
        of_values = (rows,), (rows, 1), (rows, self._players)
        if len(shapes) != 2 or shapes[0] != masks.shape or shapes[1] not in of_values:
            raise UsageError(
                f"a network gives (logits, values), of the shapes {masks.shape} and {(rows,)} for "
                f"{rows} observations; this one gave {shapes or type(outputs).__name__}"
            )
        logits, values = arrays
        if np.isnan(logits[masks != 0]).any() or not np.isfinite(values).all():
            raise UsageError(
                "the network gave NaN for a legal action, or a value that isn't finite"
            )
        return logits, values.reshape(rows) if values.size == rows else values


def _as_array(output: Any) -> NDArray[np.float64]:
    return np.asarray(
        output.detach().cpu().double() if hasattr(output, "detach") else output, float
    )
