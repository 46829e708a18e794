"""When a run saves, evaluates and stops. Nothing that it learns depends on the clock."""

import contextlib
import logging
import os
import signal
import threading
import time
from collections.abc import Iterator


class Periodic:
    """Due again after `rest` seconds, or later if it would take over `share` of the time."""

    def __init__(self, *, rest: float = 0, share: float = 1) -> None:
        self._rest, self._share = rest, share
        self._due = 0.0
        self._has_run = False
        self.seconds = 0.0
        """What it took the last time."""

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    @contextlib.contextmanager
    def timed(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        # The first time may have gone into compiling.
        self.seconds = time.monotonic() - started if self._has_run else 0.0
        self._has_run = True
        self._due = started + max(self._rest, self.seconds / self._share)


class Schedule:
    def __init__(self, seconds: float, first: int, until: int) -> None:
        self._seconds, self._first, self._until = seconds, first, until
        self._began = time.monotonic()
        self.iteration = Periodic()
        self.evaluation = Periodic(share=0.1)
        self.saving = Periodic(rest=30, share=0.05)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def has_time_for(self, iteration: int) -> bool:
        """For one more, and for the last evaluation and save."""
        needed = self.iteration.seconds + self.evaluation.seconds + self.saving.seconds
        return iteration < self._until and self.elapsed + needed < self._seconds

    def share(self, iteration: int) -> float:
        by_count = (iteration - self._first) / (self._until - self._first)
        return min(max(by_count, self.elapsed / self._seconds), 1)


def own_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def deferred_interrupts() -> Iterator[threading.Event]:
    """Notes a first Ctrl-C or `kill`, as half an iteration can't be saved. A second raises."""
    interrupted = threading.Event()

    def note(number: int, frame: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()
        logging.getLogger("planzoo").warning("planzoo: saving after this iteration; again to quit")

    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, note) or signal.SIG_DFL)
        yield interrupted
