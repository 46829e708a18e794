"""Workers as processes on this machine."""

import contextlib
import multiprocessing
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


class Processes:
    """A worker is known by our end of its pipe."""

    def __init__(self, start_method: str) -> None:
        self._context: Any = multiprocessing.get_context(start_method)
        self._processes: dict[Connection, Any] = {}
        self._has_heard = False

    def start(self) -> Connection:
        ours, theirs = self._context.Pipe()
        with theirs:
            process = self._context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
        self._processes[ours] = process
        return cast(Connection, ours)

    def send(self, worker: Connection, request: bytes) -> None:
        with contextlib.suppress(OSError):  # a worker that has ended is noticed when it is read
            worker.send_bytes(request)

    def receive(self, workers: Collection[Connection]) -> tuple[Connection, bytes | Loss]:
        worker: Any = wait(workers)[0]
        try:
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

    def _cause_of_end(self, process: Any) -> str:
        process.join(SECONDS_TO_CLOSE)
        status = process.exitcode or 0
        if status < 0:
            hint = ", as when memory runs out" if -status == signal.SIGKILL else ""
            return f"its process got signal {-status} ({signal.strsignal(-status)}){hint}"
        hint = "" if self._has_heard else "; the script may lack `if __name__ == '__main__':`"
        return f"its process ended with status {status}{hint}"


def _serve(connection: Connection) -> None:
    # Ctrl-C reaches every process of the terminal. The parent answers it, and ends the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        contextlib.suppress(EOFError, ConnectionError, KeyboardInterrupt),
        contextlib.redirect_stdout(sys.stderr),  # the caller's results go there
        contextlib.closing(JobHost()) as host,
    ):
        while (request := connection.recv_bytes()) != _STOP:
            connection.send_bytes(host.answer(request))
