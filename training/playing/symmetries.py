"""Turns each sampled move by one of the game's symmetries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs import Game
from ...planners.networks import Design
from ...planners.networks.inputs import IMAGE, Arrays


class Symmetries:
    """Arrays have the batch first. `turns` has one entry for each of its rows."""

    def __init__(self, game: Game | None, design: Design) -> None:
        is_one_array = len(design.parts) == design.frames == 1 and design.parts[0].kind != IMAGE
        symmetries = game.symmetries() if game and is_one_array and not design.any_weights else []
        self._count = len(symmetries)
        self._cells = np.array([each.cells for each in symmetries])
        self._actions = np.array([each.actions for each in symmetries])
        self._new_action = np.argsort(self._actions, axis=-1)

    def draw(self, rows: int, random: np.random.Generator) -> NDArray[np.int64]:
        return random.integers(max(self._count, 1), size=rows)

    def observations(self, observations: Arrays, turns: NDArray[np.int64]) -> Arrays:
        if not self._count:
            return observations
        return [_taken(observations[0], self._cells, turns)]

    def by_action(self, numbers: NDArray[Any], turns: NDArray[np.int64]) -> NDArray[Any]:
        """Policies or masks."""
        return _taken(numbers, self._actions, turns) if self._count else numbers

    def actions(self, actions: NDArray[Any], turns: NDArray[np.int64]) -> NDArray[np.int64]:
        if not self._count:
            return actions.astype(np.int64)
        turned: NDArray[np.int64] = self._new_action[turns, actions.T].T
        return np.ascontiguousarray(turned)


def _taken(array: NDArray[Any], tables: NDArray[Any], turns: NDArray[np.int64]) -> NDArray[Any]:
    flat = array.reshape(len(array), -1, tables.shape[1])
    turned = np.empty_like(flat)
    for turn, table in enumerate(tables):
        turned[turns == turn] = flat[turns == turn][..., table]
    return turned.reshape(array.shape)
