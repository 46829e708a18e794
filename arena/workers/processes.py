"""Workers as processes on this machine."""

import contextlib
import functools
import multiprocessing
import multiprocessing.util
import os
import signal
import sys
import time
from collections.abc import Collection
from multiprocessing.connection import Connection, wait
from typing import Any, cast

from .dispatcher import Loss
from .jobs import JobHost

SECONDS_TO_CLOSE = 3
_STOP = b"stop"
_MOST_WAITED = 60  # Windows waits on at most 63 handles at a time
_SECONDS_BETWEEN_CHECKS, _SECONDS_A_GROUP = 1.0, 0.001


class Processes:
    """A worker is known by our end of its pipe."""

    def __init__(self, start_method: str) -> None:
        self._context: Any = multiprocessing.get_context(start_method)
        self._processes: dict[Connection, Any] = {}
        self._has_heard = False
        self._turn = 0
        # At exit, multiprocessing waits for every child that is no daemon. This comes first.
        multiprocessing.util.Finalize(self, _kill_all, (self._processes,), exitpriority=0)

    def start(self) -> Connection:
        ours, theirs = self._context.Pipe()
        with theirs:
            process = self._context.Process(
                target=_serve, args=(theirs,)
            )  # no daemon, so it may start others
            process.start()
        self._processes[ours] = process
        return cast(Connection, ours)

    def send(self, worker: Connection, request: bytes) -> None:
        with contextlib.suppress(OSError):  # a worker that has ended is noticed when it is read
            worker.send_bytes(request)

    def receive(self, workers: Collection[Connection]) -> tuple[Connection, bytes | Loss]:
        worker = self._first_ready(list(workers))
        try:
            if not worker.poll():
                raise EOFError
            reply = worker.recv_bytes()
        except (EOFError, OSError):
            return worker, Loss(self._cause_of_end(self._processes[worker]))
        self._has_heard = True
        return worker, reply

    def stop(self, idle: Collection[Connection], others: Collection[Connection]) -> None:
        for worker in idle:
            self.send(worker, _STOP)
        for worker in others:
            self._processes[worker].terminate()
        deadline = time.monotonic() + SECONDS_TO_CLOSE
        for worker in (*idle, *others):
            process = self._processes.pop(worker)
            process.join(max(0, deadline - time.monotonic()))
            process.kill()
            process.join()
            worker.close()

    def _first_ready(self, workers: list[Connection]) -> Connection:
        """One that has replied or ended. A helper that outlives a worker keeps its pipe open."""
        groups = [workers[at : at + _MOST_WAITED] for at in range(0, len(workers), _MOST_WAITED)]
        patience = _SECONDS_BETWEEN_CHECKS if len(groups) == 1 else _SECONDS_A_GROUP
        while True:
            self._turn += 1  # so that no group waits on a busier one
            first = self._turn % len(groups)
            for group in groups[first:] + groups[:first]:
                ready = wait(group, patience) or [
                    each for each in group if not self._processes[each].is_alive()
                ]
                if ready:
                    return cast(Connection, ready[0])

    def _cause_of_end(self, process: Any) -> str:
        process.join(SECONDS_TO_CLOSE)
        status = process.exitcode or 0
        if status < 0:
            hint = ", as when memory runs out" if -status == signal.SIGKILL else ""
            return f"its process got signal {-status} ({signal.strsignal(-status)}){hint}"
        hint = "" if self._has_heard else "; the script may lack `if __name__ == '__main__':`"
        return f"its process ended with status {status}{hint}"


def _kill_all(processes: dict[Connection, Any]) -> None:
    for process in processes.values():
        process.kill()


def _interrupt(worker: int, *_: object) -> None:
    """The worker unwinds and closes its job. A process that it forked just ends."""
    if os.getpid() != worker:
        os._exit(1)
    raise KeyboardInterrupt


def _serve(connection: Connection) -> None:
    # Ctrl-C reaches every process of the terminal. The parent answers it, and ends the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, functools.partial(_interrupt, os.getpid()))
    with (
        contextlib.suppress(EOFError, ConnectionError, KeyboardInterrupt),
        contextlib.redirect_stdout(sys.stderr),  # the caller's results go there
        contextlib.closing(JobHost()) as host,
    ):
        while (request := connection.recv_bytes()) != _STOP:
            connection.send_bytes(host.answer(request))
