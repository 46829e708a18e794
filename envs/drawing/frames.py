"""The states of a whole game, in memory that grows only with what its moves change."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.game import State


class Frames(Sequence[State]):
    """Keeps one array and each step's changes, so the states near the last one read are quickest.

    States that are no arrays, or that change their shape, are kept whole.
    """

    def __init__(self, states: Iterable[State]) -> None:
        self._current: State = None
        self._changes: list[tuple[NDArray[np.intp], NDArray[Any], NDArray[Any]]] = []
        self._whole: list[State] = []
        self._at = -1
        for state in states:
            if self._whole or not self._continues(state):
                self._whole.append(state)
                continue
            if self._current is not None:
                places = np.flatnonzero(state != self._current)
                self._changes.append((places, self._current[places], state[places]))
            self._current, self._at = state.copy(), self._at + 1
        self._arrays = self._at + 1

    def _continues(self, state: State) -> bool:
        if not isinstance(state, np.ndarray) or state.ndim != 1 or state.dtype.hasobject:
            return False
        known = self._current
        return known is None or (state.shape, state.dtype) == (known.shape, known.dtype)

    def __len__(self) -> int:
        return self._arrays + len(self._whole)

    def __getitem__(self, index: int | slice) -> Any:
        wanted = range(len(self))[index]
        if isinstance(wanted, range):
            return [self[each] for each in wanted]
        if wanted >= self._arrays:
            return self._whole[wanted - self._arrays]
        for places, _, after in self._changes[self._at : wanted]:
            self._current[places] = after
        for places, before, _ in reversed(self._changes[wanted : self._at]):
            self._current[places] = before
        self._at = wanted
        return self._current.copy()
