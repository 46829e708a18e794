"""Tarjan's algorithm, which groups the nodes that share a cycle and puts children first."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...envs.compiling import by_reference, specialise_plain
from ..buffers import Column
from .graph import END, Graph
from .runner import Runner

# The counters: the next root, and the lengths of the three lists.
ROOT, PATH, OPEN, ORDER = range(4)
_UNSEEN, _PLACED = 0, 2**31 - 1


@by_reference
class Grouping(NamedTuple):
    counters: Column
    firsts: Column
    counts: Column
    targets: Column
    tried: Column  # by node, how many of its edges
    lowest: Column  # by node, the earliest place in `open` that it reaches, counting from 1
    path: Column
    open: Column  # the nodes whose group isn't whole yet
    order: Column
    ends_group: Column  # by place in `order`


def group_by_cycles(graph: Graph, runner: Runner) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """All nodes but the end, each group after those that it leads to; and where groups end."""
    job = Grouping(
        np.zeros(4, np.int64),
        graph.firsts,
        graph.counts,
        graph.targets,
        **{name: np.zeros(graph.size, np.int32) for name in ("tried", "lowest", "path", "open")},
        order=np.zeros(graph.size - 1, np.int32),
        ends_group=np.zeros(graph.size - 1, np.bool_),
    )
    job.lowest[END] = _PLACED
    kernel = specialise_plain(_group, job, 0)
    runner.run(
        lambda steps: (steps, kernel(job, steps)),
        "positions put in order",
        lambda: int(job.counters[ORDER]),
    )
    return job.order, job.ends_group


def _group(job: Grouping, steps: int) -> bool:
    counters = job.counters
    for _ in range(steps):
        if counters[PATH] == 0:
            if counters[ORDER] == len(job.order):
                return True
            counters[ROOT] += 1
            _enter_if_unseen(job, counters[ROOT])
            continue
        node = job.path[counters[PATH] - 1]
        if job.tried[node] == job.counts[node]:
            counters[PATH] -= 1
            if job.open[job.lowest[node] - 1] == node:
                _close_group(job, node)
            continue
        child = job.targets[job.firsts[node] + job.tried[node]]
        if not _enter_if_unseen(job, child):  # or else the edge is met again on the way back
            job.lowest[node] = min(job.lowest[node], job.lowest[child])
            job.tried[node] += 1
    return False


def _enter_if_unseen(job: Grouping, node: int) -> bool:
    if job.lowest[node] != _UNSEEN:
        return False
    counters = job.counters
    job.path[counters[PATH]] = job.open[counters[OPEN]] = node
    counters[PATH] += 1
    counters[OPEN] += 1
    job.lowest[node] = counters[OPEN]
    return True


def _close_group(job: Grouping, first: int) -> None:
    counters = job.counters
    while job.lowest[first] != _PLACED:
        counters[OPEN] -= 1
        node = job.order[counters[ORDER]] = job.open[counters[OPEN]]
        job.lowest[node] = _PLACED
        counters[ORDER] += 1
    job.ends_group[counters[ORDER] - 1] = True
