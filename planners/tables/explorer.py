"""Drives the walk over a game's positions: its roots, its growing buffers and its limits."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs import NOBODY, Game, UsageError
from ...envs.compiling import is_compiled, specialise, specialise_plain
from ...envs.core.game import State, new_scratch
from ...envs.core.randomness import new_rng
from ...envs.core.referee import referee_of
from ..agent import not_a_number
from ..buffers import Workspace, for_kernels, new_states
from .graph import END, Graph
from .runner import Runner
from .walk import (
    EDGES,
    FINISHED,
    FIRST_WAITING,
    KEYS_CLASH,
    NEEDS_ROOM,
    NODES,
    OFFERED,
    TOP,
    Found,
    fill_index,
    walk,
)

# The most that the whole analysis holds at one time, of which the walk's buffers are a part.
_BYTES_A_NODE, _BYTES_AN_EDGE = 90, 34
_BYTES_AN_OBJECTIVE = 16  # of each node and each edge
_BYTES_A_PYTHON_STATE = 1000  # a guess
MOST_MEMORY_MB = 100_000
"""Keeps the count of edges within 32 bits."""


class TooLargeError(UsageError):
    """The game has more positions than the limits allow."""


class Explorer:
    def __init__(self, game: Game, max_positions: int, memory_mb: float) -> None:
        self._game, self._max_positions = game, max_positions
        self._memory_mb = memory_mb
        self._found = found = Found(
            counters=np.zeros(5, np.int64),
            index=np.zeros(2, np.int32),
            keys=np.zeros(1, np.int64),
            movers=np.full(1, NOBODY, np.int8),
            firsts=np.zeros(1, np.int32),
            counts=np.zeros(1, np.int32),
            targets=np.zeros(1, np.int32),
            rewards=np.zeros((1, game.objective_count)),
            probabilities=np.zeros(int(game.has_chance)),
            waiting=np.zeros(1, np.int32),
        )
        found.counters[NODES], found.counters[TOP] = END + 1, FIRST_WAITING
        self._space = Workspace(
            states=new_states(game, game.initial_state() if is_compiled(game) else None, 1),
            scratch=new_scratch(game, new_rng(np.random.default_rng(0))),
            rewards=referee_of(game).new_rewards(),
        )
        self._make_room()
        self._walk = specialise(walk, game, self._view, self._space, 0, release_gil=True)

    def explore(self, roots: Iterable[State], runner: Runner) -> tuple[Graph, NDArray[np.int64]]:
        """All that can follow the roots, and the key of each node."""
        self._roots = iter(roots)
        runner.run(self._work, "positions found", lambda: self._positions)
        found = self._found
        nodes, edges = found.counters[[NODES, EDGES]].tolist()
        graph = Graph(
            *(column[:nodes] for column in (found.movers, found.firsts, found.counts)),
            *(column[:edges] for column in (found.targets, found.rewards, found.probabilities)),
        )
        if not graph.counts[END + 1 :].all():
            raise UsageError(
                f"{self._game.name} has a position that isn't over and has no move; "
                "check_game finds where"
            )
        if not (np.isfinite(graph.rewards).all() and np.isfinite(graph.probabilities).all()):
            raise not_a_number(self._game)
        return graph, found.keys[:nodes]

    @property
    def _positions(self) -> int:
        return int(self._found.counters[NODES]) - 1

    @property
    def _expanded(self) -> int:
        return self._positions - int(self._found.counters[TOP] - FIRST_WAITING)

    def _work(self, positions: int) -> tuple[int, bool]:
        before = self._expanded
        status = self._walk(self._view, self._space, positions)
        done = self._expanded - before
        self._check_limits()
        if status == KEYS_CLASH:
            raise UsageError(
                f"{self._game.name} gives one key to positions in which different players are to "
                "move; put the mover in the key"
            )
        if status == NEEDS_ROOM:
            self._make_room()
        elif status == FINISHED:
            for root in self._roots:
                counters = self._found.counters
                self._space.states[counters[TOP]] = referee_of(self._game).own_copy(root)
                counters[OFFERED] = 1
                return done, False
            return done, True
        return done, False

    def _check_limits(self) -> None:
        nodes, edges, slots = self._found.counters[[NODES, EDGES, TOP]].tolist()
        states, name = self._space.states, self._game.name
        if self._positions > self._max_positions:
            raise TooLargeError(
                f"{name} has more than max_positions={self._max_positions:,} positions; raise "
                "that, or solve a smaller game or an endgame"
            )
        needed = (
            nodes * _BYTES_A_NODE
            + edges * _BYTES_AN_EDGE
            + (nodes + edges) * _BYTES_AN_OBJECTIVE * self._game.objective_count
            + slots * (_BYTES_A_PYTHON_STATE if isinstance(states, list) else 3 * states[0].nbytes)
        )
        if needed > self._memory_mb * 1e6:
            raise TooLargeError(
                f"{name} needs more than memory_mb={self._memory_mb:,g}, with {self._positions:,} "
                "positions found so far; raise that, or solve a smaller game or an endgame"
            )

    def _make_room(self) -> None:
        found, width = self._found, len(self._space.scratch.actions)

        def grown(counter: int, *names: str) -> dict[str, Any]:
            needed = int(found.counters[counter]) + width + 1
            if needed <= len(getattr(found, names[0])):
                return {}
            return {name: _longer(getattr(found, name), 2 * needed) for name in names}

        by_edge = ["targets", "rewards", *["probabilities"] * self._game.has_chance]
        found = found._replace(
            **grown(NODES, "keys", "movers", "firsts", "counts"),
            **grown(EDGES, *by_edge),
            **grown(TOP, "waiting"),
        )
        if len(found.index) < 1.3 * len(found.keys):
            found = found._replace(
                index=np.zeros(1 << int(1.3 * len(found.keys)).bit_length(), np.int32)
            )
            specialise_plain(fill_index, found)(found)
        self._space = self._space._replace(states=_longer(self._space.states, len(found.waiting)))
        self._found, self._view = found, for_kernels(self._game, found)


def _longer(column: Any, length: int) -> Any:
    if len(column) == length:
        return column
    if isinstance(column, list):
        return column + [None] * (length - len(column))
    longer = np.zeros((length, *column.shape[1:]), column.dtype)
    longer[: len(column)] = column
    return longer
