"""A job, the workers that hold copies of it, and the bytes that pass between the two."""

import contextlib
import pickle
import traceback
from collections.abc import Callable, Generator, Iterable
from typing import Any, Protocol, TypeVar

import cloudpickle

from ...envs.core.errors import UsageError
from ...envs.registry import register_game, registered_games
from ...planners.registry import register_agent, registered_agents

Task = TypeVar("Task")
Result = TypeVar("Result")
Task_contra = TypeVar("Task_contra", contravariant=True)
Result_co = TypeVar("Result_co", covariant=True)

PING = b""
"""A request that a worker only has to echo."""


_REGISTRIES: Any = ((registered_games, register_game), (registered_agents, register_agent))


class Job(Protocol[Task_contra, Result_co]):
    """Each worker gets one copy, which may keep what is slow to make from task to task.

    Any task may go to any worker, to a new one too, and may be begun more than once.
    """

    def __call__(self, task: Task_contra, /) -> Result_co: ...

    def close(self) -> None: ...


class Workers(Protocol[Task, Result_co]):
    """The running workers of a `Pool`, each with its copy of one `Job`."""

    def run(
        self,
        tasks: Iterable[Task],
        *,
        tries: int = ...,
        on_lost: Callable[[Task], object] | None = None,
    ) -> Generator[Result_co, None, None]:
        """Yield each task's result, in any order. Closing the generator stops the work.

        A task whose worker is lost runs again. After `tries` losses it is handed to `on_lost`,
        or else raises `WorkerLostError`.
        """
        ...


class JobHost:
    """A worker's side: it holds the job, and answers requests."""

    def __init__(self) -> None:
        self._job: Job[Any, Any] | None = None

    def answer(self, request: bytes) -> bytes:
        if request == PING:
            return request
        try:
            packed_job, task = pickle.loads(request)
            if self._job is None:
                self._job = _unpack_job(packed_job)
            return bytes(cloudpickle.dumps((self._job(task), None)))
        except Exception as error:
            return bytes(cloudpickle.dumps((None, _portable(error))))

    def close(self) -> None:
        job, self._job = self._job, None
        if job is not None:
            job.close()


def pack(value: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except (pickle.PicklingError, TypeError) as error:
        raise UsageError(
            f"the game or an agent can't be sent to other processes ({error}); "
            "name agents by spec, or use one worker"
        ) from error


def pack_job(job: object) -> bytes:
    """With the registered games and agents, so that a spec means the same in every worker."""
    registrations = []
    for place, (registered, _) in enumerate(_REGISTRIES):
        for name, factory in registered().items():
            with contextlib.suppress(UsageError):  # the job may have no use for it
                registrations.append((place, name, pack(factory)))
    return pack((registrations, pack(job)))


def _unpack_job(packed: bytes) -> Any:
    registrations, job = pickle.loads(packed)
    for place, name, factory in registrations:
        registered, register = _REGISTRIES[place]
        if name not in registered():
            with contextlib.suppress(ImportError, AttributeError):
                register(name, pickle.loads(factory))
    return pickle.loads(job)


def unpack_reply(reply: bytes) -> Any:
    """The task's result. An error that the task raised is raised here."""
    result, error = pickle.loads(reply)
    if error is not None:
        raise error
    return result


def _portable(error: Exception) -> Exception:
    trace = "".join(traceback.format_exception(error))
    try:
        copy: Exception = pickle.loads(cloudpickle.dumps(error))
    except Exception:  # an exception with a constructor of its own may not unpickle
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"In the worker process:\n{trace}")
    return copy
