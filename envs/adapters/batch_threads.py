"""Shares the rows of a batch among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ..compiling import specialise
from ..core.game import Game, new_scratch


class RowThreads:
    """Each takes a range of rows, and the caller's own thread the first."""

    def __init__(self, game: Game, count: int) -> None:
        self._game, self._count = game, count
        # The padding keeps two threads' generators off one cache line.
        self.scratches = [new_scratch(game, np.zeros(16, np.int64)) for _ in range(count)]
        self._kernels: dict[Callable[..., Any], Callable[..., Any]] = {}
        self._pool: ThreadPoolExecutor | None = None

    def run(
        self, kernel: Callable[..., Any], rows: int, arguments: Callable[[int, int, int], Any]
    ) -> list[Any]:
        """`arguments(thread, first row, last row)` follow the game in each call of `kernel`."""
        own = arguments(0, 0, rows // self._count)
        bound = self._kernels.get(kernel)
        if bound is None:
            bound = self._kernels[kernel] = specialise(kernel, self._game, *own, release_gil=True)
        if self._count == 1:
            return [bound(*own)]
        self._pool = self._pool or ThreadPoolExecutor(self._count - 1)
        ends = [rows * thread // self._count for thread in range(self._count + 1)]
        others = [
            self._pool.submit(bound, *arguments(thread, ends[thread], ends[thread + 1]))
            for thread in range(1, self._count)
        ]
        return [bound(*own), *(each.result() for each in others)]

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown()
        self._pool = None

    def __reduce__(self) -> tuple[Any, ...]:
        return RowThreads, (self._game, self._count)
