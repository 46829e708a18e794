"""A bounded memory of moves, and the targets that learners draw from it.

Games are played side by side. Each turn adds one row for every game, so a move's successor is
always `games` rows on. A row that isn't `PLAYING` shows how an episode ended.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...envs import UsageError
from ...envs.compiling import specialise_plain
from ...planners.networks.checkpoints import Tensors
from ...planners.networks.inputs import Arrays, stack_frames
from ..playing.episodes import ENDED, PLAYING

Rows: TypeAlias = NDArray[np.int64]
"""Numbered from the start of the run, so a number stays valid as the memory wraps round."""

MOVE = np.dtype(
    [
        ("action", np.int32),
        ("previous", np.int32),  # turns since the same player's last row of the episode, or 0
        ("player", np.int8),
        ("status", np.int8),
        ("is_random", np.bool_),  # whether the action was not the search's
    ],
    align=True,
)
_LEAST_PRIORITY = 0.01


class Experience(NamedTuple):
    """Arrays of one length."""

    moves: NDArray[np.void]
    rewards: NDArray[np.float32]
    """Tables by player and objective, from the mover's seat on, like the search's `values`."""
    values: NDArray[np.float32]
    masks: NDArray[np.int8]
    policies: NDArray[np.float32]
    observations: Arrays

    def columns(self) -> list[NDArray[Any]]:
        return [
            self.moves,
            self.rewards,
            self.values,
            self.masks,
            self.policies,
            *self.observations,
        ]

    @classmethod
    def of(cls, columns: list[NDArray[Any]]) -> "Experience":
        return cls._make([*columns[:5], columns[5:]])


class Window(NamedTuple):
    """Sampled moves, each with the rows that follow it: shape (batch, steps)."""

    rows: Rows
    is_real: NDArray[np.bool_]
    """Whether the row is of the same episode, its last row included."""
    is_over: NDArray[np.bool_]
    """Whether the game has ended, there or before."""


class Replay:
    def __init__(self, example: Experience, *, games: int, rows: int, most_bytes: float) -> None:
        row_bytes = sum(column[0].nbytes for column in example.columns()) + 4
        self.games = games
        self.capacity = int(min(rows, most_bytes // row_bytes)) // games * games
        if self.capacity < len(example.moves) + games:
            raise UsageError(
                f"the replay memory holds {self.capacity:,} moves, and needs more than one "
                f"iteration's {len(example.moves):,}; raise replay or replay_mb"
            )
        self.held = Experience.of(
            [np.zeros((self.capacity, *each.shape[1:]), each.dtype) for each in example.columns()]
        )
        self.errors = np.zeros(self.capacity, np.float32)
        self.end = 0
        self._reanalysed_to = 0

    @property
    def start(self) -> int:
        return max(self.end - self.capacity, 0)

    def add(self, experience: Experience) -> None:
        places = np.arange(self.end, self.end + len(experience.moves)) % self.capacity
        for ours, theirs in zip(self.held.columns(), experience.columns(), strict=True):
            ours[places] = theirs
        # A move not yet replayed is taken to be more surprising than most, but not than all.
        known = self.errors[: self.end]
        self.errors[places] = min(2 * known.mean(), known.max()) if self.end else 1.0
        self.end += len(places)

    def moves(self, rows: Rows) -> NDArray[np.void]:
        return self.held.moves[rows % self.capacity]

    def rewards(self, rows: Rows) -> NDArray[np.float32]:
        return self.held.rewards[rows % self.capacity]

    def masks(self, rows: Rows) -> NDArray[np.int8]:
        return self.held.masks[rows % self.capacity]

    def policies(self, rows: Rows) -> NDArray[np.float32]:
        return self.held.policies[rows % self.capacity]

    def observations(self, rows: Rows, frames: int) -> Arrays:
        stack = []
        for _ in range(frames):
            stack.append([part[rows % self.capacity] for part in self.held.observations])
            earlier = rows - self.moves(rows)["previous"].astype(np.int64) * self.games
            rows = np.where(earlier >= self.start, earlier, rows)
        return stack_frames(stack, rows.ndim) if frames > 1 else stack[0]

    def sample(
        self, shape: tuple[int, int], priority: float, random: np.random.Generator
    ) -> tuple[Rows, NDArray[np.float32]]:
        """Rows of moves whose successor is known, and weights that halve the bias of priorities."""
        rows = np.arange(self.start, max(self.end - self.games, self.games))
        rows = rows[self.moves(rows)["status"] == PLAYING]
        if not len(rows):
            raise UsageError("the replay memory holds no move to learn from; raise replay")
        if not priority:
            return random.choice(rows, shape), np.ones(shape, np.float32)
        errors = self.errors[rows % self.capacity].astype(np.float64)
        odds = (errors + _LEAST_PRIORITY * errors.mean() + 1e-12) ** priority
        picks = random.choice(len(rows), shape, p=odds / odds.sum())
        weights = odds[picks] ** -0.5
        return rows[picks], (weights / weights.mean()).astype(np.float32)

    def set_errors(self, rows: Rows, errors: NDArray[Any]) -> None:
        self.errors[rows % self.capacity] = errors

    def window(self, firsts: Rows, steps: int) -> Window:
        rows = firsts[:, np.newaxis] + self.games * np.arange(steps)
        is_real = rows < self.end
        rows = np.where(is_real, rows, firsts[:, np.newaxis])
        status = self.moves(rows)["status"]
        is_real[:, 1:] &= np.logical_and.accumulate(status[:, :-1] == PLAYING, axis=1)
        return Window(rows, is_real, np.logical_or.accumulate(is_real & (status == ENDED), axis=1))

    def last_rows(self, rows: Rows) -> tuple[Rows, NDArray[np.bool_]]:
        """The newest row of each row's episode, and whether the game is over there."""
        held = np.arange(self.start, self.end).reshape(-1, self.games)
        stops = np.where(self.held.moves["status"][held % self.capacity] == PLAYING, held[-1], held)
        last = np.minimum.accumulate(stops[::-1])[::-1].ravel()[rows - self.start]
        return last, self.moves(last)["status"] == ENDED

    def returns(self, rows: Rows, n_steps: int, discount: float) -> NDArray[np.float32]:
        """The n-step returns, as a table for each row."""
        held, flat = self.held, np.ascontiguousarray(rows).ravel()
        returns = np.zeros((rows.size, *held.values.shape[1:]), np.float32)
        _returns_kernel()(*held[:3], self.games, self.end, flat, n_steps, float(discount), returns)
        return returns.reshape(*rows.shape, *returns.shape[1:])

    def largest_reward(self) -> float:
        return float(np.abs(self.held.rewards[: self.end]).max())

    def due_for_reanalysis(self, count: int) -> Rows:
        """The next rows of a sweep that runs from the newest rows back, and starts over."""
        if self._reanalysed_to <= self.start:
            self._reanalysed_to = self.end
        rows = np.arange(max(self._reanalysed_to - count, self.start), self._reanalysed_to)
        self._reanalysed_to -= len(rows)
        due: Rows = rows[self.moves(rows)["status"] != ENDED]
        return due

    def revise(self, rows: Rows, policies: NDArray[Any], values: NDArray[Any]) -> None:
        self.held.policies[rows % self.capacity] = policies
        self.held.values[rows % self.capacity] = values

    def state(self) -> Tensors:
        columns = {name: column[: self.end] for name, column in self._named_columns().items()}
        return columns | {"counters": np.array([self.end, self._reanalysed_to])}

    def restore(self, state: Tensors) -> None:
        self.end, self._reanalysed_to = state["counters"].tolist()
        for name, column in self._named_columns().items():
            column[: self.end] = state[name].reshape(-1, *column.shape[1:])

    def _named_columns(self) -> Tensors:
        held = self.held
        return {
            **{name: held.moves[name] for name in MOVE.names or ()},
            **{f"observations.{index}": part for index, part in enumerate(held.observations)},
            "reward": held.rewards,
            "value": held.values,
            "masks": held.masks,
            "policies": held.policies,
            "errors": self.errors,
        }


def _n_step_returns(
    moves: Any,
    rewards: Any,
    values: Any,
    games: int,
    end: int,
    rows: Rows,
    n_steps: int,
    discount: float,
    returns: Any,
) -> None:
    """The sum stops early at a random move, since what follows says nothing of the policy."""
    seats, objectives = returns.shape[1:]
    for index in range(len(rows)):
        row = rows[index]
        player, scale = moves[row % len(moves)]["player"], 1.0
        for step in range(n_steps + 1):
            place, move = row % len(moves), moves[row % len(moves)]
            if move["status"] == ENDED:
                break
            row += games
            stops = step == n_steps or move["is_random"] or move["status"] != PLAYING or row >= end
            gains = values if stops else rewards
            share = -scale if seats == 1 and move["player"] != player else scale
            for seat in range(seats):
                column = (seat + player - move["player"]) % seats
                for objective in range(objectives):
                    returns[index, seat, objective] += share * gains[place, column, objective]
            if stops:
                break
            scale *= discount


@functools.cache
def _returns_kernel() -> Callable[..., None]:
    moves, rows, tables = np.zeros(2, MOVE), np.zeros(2, np.int64), np.zeros((2, 2, 2), np.float32)
    return specialise_plain(_n_step_returns, moves, tables, tables, 0, 0, rows, 0, 0.0, tables)
