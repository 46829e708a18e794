"""Workers as Ray actors, and the connection to their cluster. Only this file imports Ray."""

import contextlib
import logging
import os
import signal
import socket
import textwrap
import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError

from ...envs.core.errors import UsageError
from .dispatcher import Loss, WorkerLostError
from .jobs import JobHost
from .processes import SECONDS_TO_CLOSE

SECONDS_TO_FIND_A_CPU = 600
_SECONDS_TO_CONNECT = 5
_joined: set[str] = set()


def connect(address: str) -> None:
    """Ray allows a process one connection, which all pools share."""
    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if address not in ("auto", current, *_joined):
            raise UsageError(
                f"this process is connected to the Ray cluster at {current}; "
                f"use the address auto for that one, or call ray.shutdown() first"
            )
        return
    if address != "auto":
        _check_reachable(address)
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    with contextlib.ExitStack() as stack:
        # Ray would turn `kill` into a plain exit, and a caller may want to save its work first.
        handler = signal.getsignal(signal.SIGTERM)
        if handler is not None and threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, handler)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError) as error:
            cause = _one_line(error.__cause__ or error)
            raise UsageError(
                f"can't join the Ray cluster at {address}, of which this machine must be a node: "
                f"{cause}"
            ) from error
    _joined.clear()
    _joined.add(address)


def disconnect() -> None:
    if _joined:
        _joined.clear()
        ray.shutdown()


def count_cpus() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


def _check_reachable(address: object) -> None:
    """Ray itself would go on trying for minutes."""
    host, _, port = str(address).rpartition(":")
    is_port = port.isascii() and port.isdigit() and len(port) <= 5 and 0 < int(port) < 2**16
    if not (host and is_port) or "/" in host:
        raise UsageError(
            f"a Ray address is the head node's HOST:PORT, such as 10.0.0.5:6379, or auto; "
            f"not {address!r}"
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_CONNECT).close()
    except (OSError, UnicodeError) as error:
        raise UsageError(
            f"no Ray cluster answers at {address} ({error}); start one with `ray start --head`"
        ) from error


class _RemoteHost(JobHost):
    def __init__(self, folder: str) -> None:
        super().__init__()
        # Where nodes share a file system, relative paths mean what they do to the caller.
        with contextlib.suppress(OSError):
            os.chdir(folder)


class Actors:
    """Ray restarts and retries nothing: a `Dispatcher` does, and knows which task is to blame."""

    def __init__(self) -> None:
        self._actor_class: Any = ray.remote(num_cpus=1, max_restarts=0)(_RemoteHost)
        self._replies: dict[Any, Any] = {}
        self._unheard: set[Any] = set()

    def start(self) -> Any:
        worker = self._actor_class.remote(str(Path.cwd()))
        self._unheard.add(worker)
        return worker

    def send(self, worker: Any, request: bytes) -> None:
        self._replies[worker] = worker.answer.remote(request)

    def receive(self, workers: Collection[Any]) -> tuple[Any, bytes | Loss]:
        senders = {self._replies[worker]: worker for worker in workers}
        patience = SECONDS_TO_FIND_A_CPU if self._unheard.issuperset(workers) else None
        ready, _ = ray.wait(list(senders), timeout=patience)
        if not ready:
            raise WorkerLostError(
                f"the Ray cluster has had no free CPU for {patience} seconds; see `ray status`"
            )
        worker = senders[ready[0]]
        self._unheard.discard(worker)
        try:
            return worker, ray.get(self._replies.pop(worker))
        except RayError as error:
            if getattr(error, "actor_init_failed", False):
                raise UsageError(
                    f"a Ray node can't start a worker ({str(error).strip().splitlines()[-1]}); "
                    "install the same planzoo on every node"
                ) from error
            return worker, Loss(_one_line(error))

    def stop(self, idle: Collection[Any], others: Collection[Any]) -> None:
        if not ray.is_initialized():  # the process is ending, and its actors with it
            return
        if closings := [worker.close.remote() for worker in idle]:
            ray.wait(closings, num_returns=len(closings), timeout=SECONDS_TO_CLOSE)
        for worker in (*idle, *others):
            self._replies.pop(worker, None)
            self._unheard.discard(worker)
            ray.kill(worker)


def _one_line(error: BaseException) -> str:
    """Without the indented lines in which Ray lists an actor's ids."""
    lines = [line for line in str(error).splitlines() if not line.startswith("\t")]
    return textwrap.shorten(" ".join(lines), 240, placeholder=" ...")
