"""Retrograde analysis of a game's graph, in which play that never ends earns nothing more.

Nodes are valued children first. Those that share a cycle start from 0 together, and are valued
again whenever a child changes. That can leave a cycle whose nodes only vouch for each other, so
the distances double as a proof: a value is real if best moves can force the game on from there to
its end, or to a deadlock.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...envs import CHANCE, UsageError
from ...envs.compiling import specialise_plain
from .components import group_by_cycles
from .graph import END, Graph
from .passes import FINISHED, LENGTH, RESTLESS, TAKEN, UNBOUNDED, Queue, Valuing, retreat, revalue
from .runner import Runner

ENDLESS = 2**30
"""Added to the distance where best play never ends. The rest counts the moves to a deadlock."""
_UNREACHED = -1

# Shares of the largest reward or value.
_PRECISION = 1e-14  # a smaller change isn't passed on round a cycle
_TIE, _TIE_WITH_CYCLES = 1e-12, 1e-9  # moves that are closer than this count as equally good

_MOST_REPAIRS = 100
_REWARDS_A_MOVE = 10  # allows for chance events that pay too


class UnsettledError(UsageError):
    """The game's cycles leave it without values."""


class Solution(NamedTuple):
    values: NDArray[np.float64]  # the first player's
    distances: NDArray[np.int32]
    best_edges: NDArray[np.bool_]
    tolerance: float


class Retrograde:
    """The values of a graph under one reward an edge."""

    def __init__(
        self, graph: Graph, rewards: NDArray[np.float64], max_moves: int, runner: Runner
    ) -> None:
        self._graph, self._runner = graph, runner
        self._queue = self._new_queue(np.ones(len(graph.targets), np.bool_))
        order, ends_group = group_by_cycles(graph, runner)
        self._has_cycles = not ends_group.all() or bool((graph.sources == graph.targets).any())
        scale = float(max(rewards.max(initial=0), -rewards.min(initial=0)))
        self._job = Valuing(
            graph.movers,
            graph.firsts,
            graph.counts,
            graph.targets,
            graph.probabilities,
            rewards,
            order,
            ends_group,
            values=np.zeros(graph.size),
            fixed=np.zeros(graph.size, np.bool_),
            held=np.zeros(graph.size, np.bool_),
            precision=_PRECISION,
            scale=scale,
            limit=scale * _REWARDS_A_MOVE * max_moves if self._has_cycles else math.inf,
        )

    def values(self, zeroed: NDArray[np.bool_] | bool = False) -> NDArray[np.float64]:
        """Values that agree with their children's, except that the `zeroed` nodes stay at 0."""
        job, queue = self._job, self._queue
        job.fixed[:], job.held[:], queue.counters[:] = zeroed, True, 0
        job.values[job.fixed] = 0
        kernel = specialise_plain(revalue, queue, job, 0)

        def advance(steps: int) -> int:
            status = kernel(queue, job, steps)
            if status == UNBOUNDED:
                raise UnsettledError("a cycle in it pays or costs without end")
            if status == RESTLESS:
                raise UnsettledError("the values on its cycles don't settle")
            return status

        self._run(advance, queue, "values worked out")
        return np.asarray(job.values)

    def solve(self) -> Solution:
        random = np.random.default_rng(0)
        for repair in range(_MOST_REPAIRS):
            solution = self._measure(self.values())
            unproven = solution.distances == _UNREACHED
            if not unproven.any():
                return solution
            # Unproven nodes start again from 0, once all else has settled without them. Some only
            # lead to the false cycle, and at 0 they can feed it again; so later tries take half.
            if repair:
                unproven &= random.random(len(unproven)) < 0.5
            self.values(zeroed=unproven)
        raise UnsettledError("the rewards on its cycles add up to no definite total")

    def _measure(self, values: NDArray[np.float64]) -> Solution:
        """Distances by best moves: the longest way if the mover is behind, else the shortest."""
        graph, sources = self._graph, self._graph.sources
        tie = _TIE_WITH_CYCLES if self._has_cycles else _TIE
        tolerance = tie * max(self._job.scale, float(np.abs(values).max()))
        is_choice = graph.movers > CHANCE
        loss = values[graph.targets]
        loss += self._job.rewards
        loss -= values[sources]
        best = (np.abs(loss, out=loss) <= tolerance) | ~is_choice[sources]
        del loss
        delays = is_choice & (values * (1 - 2 * graph.movers) < -tolerance)
        best_counts = np.zeros(graph.size, np.int32)
        np.add.at(best_counts, sources[best], np.int32(1))

        queue, waiting = self._new_queue(best), np.where(delays, best_counts, 1)
        distances = np.full(graph.size, _UNREACHED, np.int32)
        self._retreat(queue, END, 0, waiting, is_choice, distances)
        if (distances == _UNREACHED).any():
            # In a deadlock the value is 0, and best play can go round for ever.
            marks = np.full(graph.size, _UNREACHED, np.int32)
            others = (distances != _UNREACHED) | (np.abs(values) > tolerance)
            self._retreat(queue, others, 0, np.where(is_choice, best_counts, 1), is_choice, marks)
            self._retreat(queue, marks == _UNREACHED, ENDLESS, waiting, is_choice, distances)
        return Solution(values, distances, best, tolerance)

    def _new_queue(self, kept: NDArray[np.bool_]) -> Queue:
        nodes = np.zeros(self._graph.size, np.int32)
        return Queue(np.zeros(5, np.int64), nodes, *self._graph.parents(kept))

    def _retreat(
        self,
        queue: Queue,
        seeds: int | NDArray[np.bool_],
        seed_distance: int,
        waiting: NDArray[np.int32],
        costs: NDArray[np.bool_],
        distances: NDArray[np.int32],
    ) -> None:
        distances[seeds], waiting[seeds] = seed_distance, 0
        nodes = np.flatnonzero(distances == seed_distance)
        queue.nodes[: len(nodes)], queue.counters[:] = nodes, 0
        queue.counters[LENGTH] = len(nodes)
        kernel = specialise_plain(retreat, queue, waiting, costs, distances, 0)
        self._run(
            lambda steps: kernel(queue, waiting, costs, distances, steps),
            queue,
            "positions traced back",
        )

    def _run(self, advance: Callable[[int], int], queue: Queue, label: str) -> None:
        self._runner.run(
            lambda steps: (steps, advance(steps) == FINISHED),
            label,
            lambda: int(queue.counters[TAKEN]),
        )


def gains_by_objective(
    graph: Graph, solution: Solution, max_moves: int, runner: Runner
) -> NDArray[np.float64]:
    """What one line of best play gains of each objective; NaN for one that it gains for ever."""
    sources, distances = graph.sources, solution.distances
    is_on_course = distances[graph.targets] + 1 == distances[sources]
    chosen = graph.following(solution.best_edges & (is_on_course | (distances == ENDLESS)[sources]))
    gains = np.full((graph.size, graph.rewards.shape[1]), math.nan)
    for objective, rewards in enumerate(chosen.rewards.T):
        try:
            gains[:, objective] = Retrograde(chosen, rewards.copy(), max_moves, runner).values()
        except UnsettledError:
            continue
    return gains
