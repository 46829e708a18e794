"""Runs the stages of a long analysis so that they report progress and can be stopped."""

import threading
import time
from collections.abc import Callable
from typing import TypeAlias

from ..budget import Budget, Work

Progress: TypeAlias = Callable[[str, int], None]
"""Called up to ten times a second, with what is being counted and how many there are so far."""

_UNLIMITED = 2**62
_SECONDS_BETWEEN_REPORTS = 0.1


class StoppedError(Exception):
    """The stop event was set before the table was finished."""


class Runner:
    def __init__(
        self, progress: Progress | None = None, stop: threading.Event | None = None
    ) -> None:
        self._progress, self._stop = progress, stop or threading.Event()
        self._next_report = 0.0

    def run(self, work: Work, label: str, count: Callable[[], int]) -> None:
        def reporting(units: int) -> tuple[int, bool]:
            result = work(units)
            if self._progress is not None and time.monotonic() >= self._next_report:
                self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
                self._progress(label, count())
            return result

        if not Budget(_UNLIMITED, None, self._stop).spend(reporting):
            raise StoppedError
