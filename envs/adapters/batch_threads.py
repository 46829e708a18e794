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

    def call(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        """`kernel(game, *arguments)`, without the GIL."""
        bound = self._kernels.get(kernel)
        if bound is None:
            bound = specialise(kernel, self._game, *arguments, release_gil=True)
            self._kernels[kernel] = bound
        return bound(*arguments)

    def share(self, work: Callable[..., int], rows: int, *arguments: Any) -> int:
        """The sum of `work(thread, first row, last row, *arguments)` over the threads."""
        if self._count == 1 or rows < self._count:
            return work(0, 0, rows, *arguments)
        self._pool = self._pool or ThreadPoolExecutor(self._count - 1)
        ends = [rows * thread // self._count for thread in range(self._count + 1)]
        others = [
            self._pool.submit(work, thread, ends[thread], ends[thread + 1], *arguments)
            for thread in range(1, self._count)
        ]
        try:
            own = work(0, 0, ends[1], *arguments)
        finally:  # even after Ctrl-C, no thread may go on writing
            theirs = sum(each.result() for each in others)
        return own + theirs

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown()
        self._pool = None

    def __reduce__(self) -> tuple[Any, ...]:
        return RowThreads, (self._game, self._count)
