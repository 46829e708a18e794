"""Runs one job over many tasks, in this process or in workers."""

import contextlib
import multiprocessing
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager
from typing import Generic

from ...envs.core.errors import UsageError, check_choice, check_int
from .dispatcher import TRIES, Dispatcher
from .jobs import Job, Result, Task, Workers
from .processes import Processes

MAX_WORKERS = 512


class Pool(ABC):
    """Where a job's tasks run: here, in local processes, or on a cluster."""

    workers: int
    """How many tasks run side by side."""

    @abstractmethod
    def open(self, job: Job[Task, Result]) -> AbstractContextManager[Workers[Task, Result]]:
        """Workers that each keep one copy of `job` until the block ends, and then close it."""

    def run(self, job: Job[Task, Result], tasks: Iterable[Task]) -> Generator[Result, None, None]:
        """Open the pool for one round of tasks."""
        with self.open(job) as workers:
            yield from workers.run(tasks)

    def close(self) -> None:
        """Let go of any connection. Opening the pool again makes a new one."""
        return


class LocalPool(Pool):
    """Processes on this machine. One worker means this process itself."""

    def __init__(self, workers: int = 1, start_method: str = "spawn") -> None:
        self.workers = check_int("workers", workers, 1, MAX_WORKERS)
        methods = multiprocessing.get_all_start_methods()
        self._start_method = check_choice("start method", start_method, methods)

    def open(self, job: Job[Task, Result]) -> AbstractContextManager[Workers[Task, Result]]:
        if self.workers == 1:
            return contextlib.closing(_ThisProcess(job))
        return contextlib.closing(Dispatcher(job, Processes(self._start_method), self.workers))


class _ThisProcess(Generic[Task, Result]):
    def __init__(self, job: Job[Task, Result]) -> None:
        self._job = job
        self._is_closed = False

    def run(
        self,
        tasks: Iterable[Task],
        *,
        tries: int = TRIES,
        on_lost: Callable[[Task], object] | None = None,
    ) -> Generator[Result, None, None]:
        if self._is_closed:
            raise UsageError("these workers are closed; run tasks inside `with pool.open(job)`")
        yield from map(self._job, tasks)

    def close(self) -> None:
        self._is_closed = True
        self._job.close()


def as_pool(workers: int | Pool) -> Pool:
    return workers if isinstance(workers, Pool) else LocalPool(workers)
