"""Assigns tasks to workers, wherever they run, and replaces those that are lost."""

from collections import deque
from collections.abc import Callable, Collection, Generator, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from ...envs.core.errors import UsageError, check_int
from .jobs import PING, Job, Result, Task, pack, pack_job, unpack_reply

Worker = TypeVar("Worker", bound=Hashable)

TRIES = 3


class WorkerLostError(RuntimeError):
    """Workers kept ending in the middle of one task, or none could be started."""


class Loss(NamedTuple):
    cause: str


class Backend(Protocol[Worker]):
    """Where workers run. Each worker is a `JobHost`, with at most one request under way."""

    def start(self) -> Worker: ...

    def send(self, worker: Worker, request: bytes) -> None: ...

    def receive(self, workers: Collection[Worker]) -> tuple[Worker, bytes | Loss]:
        """Wait until one of these workers replies or is lost."""
        ...

    def stop(self, idle: Collection[Worker], others: Collection[Worker]) -> None:
        """End workers: the idle ones once they have closed their job, the others at once."""
        ...


@dataclass
class _Assignment(Generic[Task]):
    place: int
    task: Task
    losses: int = 0


class Dispatcher(Generic[Task, Result]):
    """Workers start as tasks call for them, and get one only after answering a ping.

    So a loss counts against a task only if its worker was alive just before.
    """

    def __init__(self, job: Job[Task, Result], backend: Backend[Any], size: int) -> None:
        self._packed_job = pack_job(job)
        self._backend, self._size = backend, size
        self._pinged: set[Hashable] = set()
        self._idle: list[Hashable] = []
        self._busy: dict[Hashable, _Assignment[Task]] = {}
        self._holding_job: set[Hashable] = set()
        self._last_at: dict[int, Hashable] = {}
        self._failed_starts = 0
        self._is_running = self._is_closed = False

    def run(
        self,
        tasks: Iterable[Task],
        *,
        tries: int = TRIES,
        on_lost: Callable[[Task], object] | None = None,
    ) -> Generator[Result, None, None]:
        check_int("tries", tries, 1)
        if self._is_running:
            raise UsageError("these workers are still in a round; finish or close that one first")
        waiting = deque(_Assignment(place, task) for place, task in enumerate(tasks))
        self._is_running = True
        try:
            while waiting or self._busy:
                self._assign(waiting)
                worker, reply = self._backend.receive([*self._busy, *self._pinged])
                assignment = self._busy.pop(worker, None)
                self._pinged.discard(worker)
                if isinstance(reply, Loss):
                    self._drop(worker, reply, had_task=assignment is not None)
                    if assignment is not None:
                        _try_again(assignment, reply, waiting, tries, on_lost)
                    continue
                self._idle.append(worker)
                self._failed_starts = 0
                if assignment is not None:
                    result = unpack_reply(reply)
                    self._holding_job.add(worker)
                    self._assign(waiting)  # the workers carry on while the caller has the result
                    yield result
        finally:
            self._is_running = False
            stopped, self._busy = list(self._busy), {}
            self._holding_job.difference_update(stopped)
            self._backend.stop((), stopped)

    def close(self) -> None:
        idle, others = self._idle, [*self._busy, *self._pinged]
        self._idle, self._busy, self._pinged, self._is_closed = [], {}, set(), True
        self._backend.stop(idle, others)

    def _assign(self, waiting: deque[_Assignment[Task]]) -> None:
        if self._is_closed:
            raise UsageError("these workers are closed; run tasks inside `with pool.open(job)`")
        while waiting and self._idle:
            # A round's nth task goes to the last round's worker, which may have kept its games.
            worker = self._last_at.get(waiting[0].place)
            if worker not in self._idle:
                worker = self._last_at[waiting[0].place] = self._idle[-1]
            has_job = worker in self._holding_job
            request = pack((None if has_job else self._packed_job, waiting[0].task))
            self._idle.remove(worker)
            self._busy[worker] = waiting.popleft()
            self._backend.send(worker, request)
        while len(self._pinged) < min(len(waiting), self._size - len(self._busy)):
            self._ping(self._backend.start())

    def _ping(self, worker: Hashable) -> None:
        self._pinged.add(worker)
        self._backend.send(worker, PING)

    def _drop(self, worker: Hashable, loss: Loss, had_task: bool) -> None:
        self._backend.stop((), [worker])
        self._failed_starts += not (had_task or worker in self._holding_job)
        self._holding_job.discard(worker)
        if self._failed_starts > self._size + 1:
            raise WorkerLostError(f"workers keep ending before their first task: {loss.cause}")
        while self._idle:  # a whole machine may have gone
            self._ping(self._idle.pop())


def _try_again(
    assignment: _Assignment[Task],
    loss: Loss,
    waiting: deque[_Assignment[Task]],
    tries: int,
    on_lost: Callable[[Task], object] | None,
) -> None:
    assignment.losses += 1
    if assignment.losses < tries:
        waiting.appendleft(assignment)
    elif on_lost is not None:
        on_lost(assignment.task)
    else:
        task = repr(assignment.task)
        shown = task if len(task) <= 80 else f"{task[:77]}..."
        raise WorkerLostError(
            f"the task {shown} ended each worker that took it, {tries} in all. "
            f"The last: {loss.cause}"
        )
