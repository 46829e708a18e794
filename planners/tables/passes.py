"""The two kernels that work back from the end of a game's graph. Both can pause."""

import math
from typing import NamedTuple

from ...envs import CHANCE
from ...envs.compiling import by_reference
from ..buffers import Column

PAUSED, FINISHED, UNBOUNDED, RESTLESS = range(4)

# A queue's counters. The last two are `revalue`'s: its place in the order, and its updates left.
HEAD, LENGTH, TAKEN, LOADED, TRIES_LEFT = range(5)

_TRIES_A_NODE = 100_000


@by_reference
class Queue(NamedTuple):
    """A ring with room for every node, and each node's parents, which may join it."""

    counters: Column
    nodes: Column
    starts: Column
    parents: Column


@by_reference
class Valuing(NamedTuple):
    movers: Column
    firsts: Column
    counts: Column
    targets: Column
    probabilities: Column
    rewards: Column  # by edge, weighted
    order: Column
    ends_group: Column
    values: Column
    fixed: Column  # whether a node keeps its value
    held: Column  # whether a node is in the queue, or is kept out of it
    precision: float
    scale: float
    limit: float


def retreat(queue: Queue, waiting: Column, costs: Column, distances: Column, steps: int) -> int:
    """Breadth first: a node is reached once `waiting[node]` of its children have been."""
    for _ in range(steps):
        if queue.counters[LENGTH] == 0:
            return FINISHED
        node = _take(queue)
        for link in range(queue.starts[node], queue.starts[node + 1]):
            parent = queue.parents[link]
            waiting[parent] -= 1
            if waiting[parent] == 0:
                distances[parent] = distances[node] + costs[parent]
                _put(queue, parent, costs[parent] == 0)
    return PAUSED


def revalue(queue: Queue, job: Valuing, steps: int) -> int:
    """Group by group, value each node by its children, and again whenever one of them changes."""
    counters = queue.counters
    for _ in range(steps):
        if counters[LENGTH] == 0:
            if counters[LOADED] == len(job.order):
                return FINISHED
            _load_group(queue, job)
        counters[TRIES_LEFT] -= 1
        if counters[TRIES_LEFT] == 0:
            return RESTLESS
        node = _take(queue)
        if job.fixed[node]:
            continue
        job.held[node] = False
        value = _backed_up(job, node)
        if abs(value) > job.limit:
            return UNBOUNDED
        change = abs(value - job.values[node])
        job.values[node] = value
        if change > job.precision * max(job.scale, abs(value)):
            for link in range(queue.starts[node], queue.starts[node + 1]):
                parent = queue.parents[link]
                if not job.held[parent]:
                    job.held[parent] = True
                    _put(queue, parent, False)
    return PAUSED


def _load_group(queue: Queue, job: Valuing) -> None:
    counters = queue.counters
    while counters[LENGTH] == 0 or not job.ends_group[counters[LOADED] - 1]:
        _put(queue, job.order[counters[LOADED]], False)
        counters[LOADED] += 1
    counters[TRIES_LEFT] = _TRIES_A_NODE * counters[LENGTH]


def _backed_up(job: Valuing, node: int) -> float:
    first, mover = job.firsts[node], job.movers[node]
    total, best, sign = 0.0, -math.inf, 1 - 2 * mover
    for edge in range(first, first + job.counts[node]):
        value = job.rewards[edge] + job.values[job.targets[edge]]
        if mover == CHANCE:
            total += job.probabilities[edge] * value
        else:
            best = max(best, sign * value)
    return total if mover == CHANCE else float(sign * best)


def _take(queue: Queue) -> int:
    counters = queue.counters
    node = int(queue.nodes[counters[HEAD]])
    counters[HEAD] = _in_ring(queue, counters[HEAD] + 1)
    counters[LENGTH] -= 1
    counters[TAKEN] += 1
    return node


def _put(queue: Queue, node: int, in_front: bool) -> None:
    counters = queue.counters
    if in_front:
        counters[HEAD] = _in_ring(queue, counters[HEAD] + len(queue.nodes) - 1)
    queue.nodes[_in_ring(queue, counters[HEAD] + (0 if in_front else counters[LENGTH]))] = node
    counters[LENGTH] += 1


def _in_ring(queue: Queue, place: int) -> int:
    return place if place < len(queue.nodes) else place - len(queue.nodes)
