"""Says so whenever the program pauses to compile: once a pause, however many kernels it takes."""

import logging
import math
import sys
import time
import traceback
from typing import Any, ClassVar

from numba.core import event

_PACKAGE = __name__.partition(".")[0]
_LONGEST_GAP = 1.0
"""Seconds between two compilations that still feel like one pause."""

_log = logging.getLogger(_PACKAGE)


class Notice(event.Listener):  # type: ignore[misc]
    """Listens to `numba:compile`, which Numba raises only when its cache misses."""

    _last_call: object = None
    _last_end = -math.inf
    _announced: ClassVar[set[str]] = set()

    def __init__(self, subject: str) -> None:
        self._subject, self._has_started = subject, False

    def on_start(self, _: Any) -> None:
        if self._has_started:  # each helper of a kernel raises the event too
            return
        self._has_started, call = True, _users_call()
        if call != Notice._last_call or time.monotonic() - Notice._last_end > _LONGEST_GAP:
            if self._subject in Notice._announced:
                _log.warning("planzoo: compiling more for %s", self._subject)
            else:
                _log.warning(
                    "planzoo: compiling for %s; later runs load it from the cache", self._subject
                )
            Notice._announced.add(self._subject)
        Notice._last_call = call

    def on_end(self, _: Any) -> None:
        Notice._last_end = time.monotonic()


def _users_call() -> list[tuple[str, int]]:
    """The stack outside the outermost call into the package."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())][::-1]
    stack = []
    for frame in frames:
        if frame.f_globals.get("__name__", "").startswith(f"{_PACKAGE}."):
            break
        stack.append((frame.f_code.co_filename, frame.f_lineno))
    return stack
