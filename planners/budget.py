"""Runs a search in short chunks, so that it meets deadlines and hears Ctrl-C."""

import math
import threading
import time
from collections.abc import Callable, Sequence

from ..envs.core.errors import check_float

LONGEST_CHUNK_SECONDS = 0.02
MAX_SECONDS = 1e6
INTERPRETED_SLOWDOWN = 50
"""Limits in positions are so many times lower for games and evaluators in plain Python."""
_MOST_GROWTH = 8

Work = Callable[[int], tuple[int, bool]]
"""Does at most so many units of work. Returns how many it did, and whether it has finished."""


def check_seconds(seconds: float | None) -> float | None:
    return None if seconds is None else check_float("seconds", seconds, 1e-6, MAX_SECONDS)


class Budget:
    """So many units of work, so many seconds from now, or whichever runs out first."""

    def __init__(self, units: int, seconds: float | None, stop: threading.Event) -> None:
        self.spent = 0
        self._unclaimed = units
        self._began = time.perf_counter()
        self._deadline = self._began + (math.inf if seconds is None else seconds)
        self._stop = stop
        self._lock = threading.Lock()
        self._halted = False

    def time_left_over_used(self) -> float:
        """Infinite where there is no deadline."""
        now = time.perf_counter()
        return (self._deadline - now) / max(now - self._began, 1e-9)

    def spend(self, work: Work, sharers: int = 1) -> bool:
        """Work until it finishes (True) or the budget ends. Even a late start does one unit."""
        chunk = 1
        while chunk := self._claim(chunk, sharers):
            started = time.perf_counter()
            done, finished = work(chunk)
            now = time.perf_counter()
            with self._lock:
                self.spent += done
                self._unclaimed += chunk - done
            if finished:
                return True
            if now >= self._deadline or self._halted or self._stop.is_set():
                break
            # Half of the time left at a time, so a chunk that runs slow still ends in time.
            seconds = min(LONGEST_CHUNK_SECONDS, (self._deadline - now) / 2)
            affordable = done * seconds / max(now - started, 1e-9)
            chunk = max(1, int(min(affordable, chunk * _MOST_GROWTH)))
        return False

    def spend_together(self, works: Sequence[Work]) -> None:
        """Give each a thread. No thread outlives the call, so forking later is safe."""
        failures: list[BaseException] = []

        def assist(work: Work) -> None:
            try:
                self.spend(work, len(works))
            except BaseException as failure:
                failures.append(failure)
                self._halted = True

        threads = [threading.Thread(target=assist, args=(work,)) for work in works[1:]]
        try:
            for thread in threads:
                thread.start()
            self.spend(works[0], len(works))
        finally:
            self._halted = True
            for thread in threads:
                if thread.is_alive():
                    thread.join()
        if failures:
            raise failures[0]

    def _claim(self, wanted: int, sharers: int) -> int:
        with self._lock:
            claimed = min(wanted, -(-self._unclaimed // sharers))
            self._unclaimed -= claimed
        return claimed
