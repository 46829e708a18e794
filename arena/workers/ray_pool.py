"""A pool whose workers run on a Ray cluster."""

import contextlib
from contextlib import AbstractContextManager

from ...envs.core.errors import UsageError, check_int
from ...envs.core.extras import require
from .dispatcher import Dispatcher
from .jobs import Job, Result, Task, Workers
from .pool import Pool

MAX_WORKERS = 100_000


class RayPool(Pool):
    """Joins a running cluster, at `HOST:PORT` or `auto`, and never starts one.

    Each worker takes one of its CPUs, and by default there is a worker for every CPU.
    """

    def __init__(self, address: str, workers: int | None = None) -> None:
        if workers is not None:
            workers = check_int("workers", workers, 1, MAX_WORKERS)
        require("cluster", "a cluster", "ray")
        from . import ray_actors

        ray_actors.connect(address)
        self.address = address
        self.workers = workers or ray_actors.count_cpus()
        if not self.workers:
            raise UsageError(
                f"the Ray cluster at {address} has no CPUs; add a node, or give a number of "
                "workers for its autoscaler to find"
            )

    def open(self, job: Job[Task, Result]) -> AbstractContextManager[Workers[Task, Result]]:
        from . import ray_actors

        ray_actors.connect(self.address)
        return contextlib.closing(Dispatcher(job, ray_actors.Actors(), self.workers))

    def close(self) -> None:
        """Leave the cluster, unless the caller had joined it with a `ray.init` of its own."""
        from . import ray_actors

        ray_actors.disconnect()
