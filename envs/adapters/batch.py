"""Many games played side by side, each with a learner in one seat."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..compiling import is_compiled
from ..compiling.rows import GameRows
from ..core.errors import UsageError
from ..core.game import Game, new_scratch
from ..core.position import Position
from ..core.randomness import new_rng
from ..core.referee import referee_of
from ..core.traits import parts_of
from . import batch_kernels as kernels
from .batch_kernels import (
    FORFEITED,
    HISTORY_FULL,
    NO_LIMIT,
    OPPONENT_TO_MOVE,
    OVER_UNPLAYED,
    RESTART,
    RESUME,
    SKIP,
    TERMINATED,
    UNDECLARED_CHANCE,
    Columns,
    Numbers,
    Terms,
    draw_below,
    slot_type,
)
from .seats import MAX_FALSE_STARTS, never_moves

_FIRST_HISTORY_ROOM = 16


class Others(Protocol):
    """The pool that the other seats' player is drawn from."""

    plays_randomly: NDArray[np.bool_]

    def answer(self, member: int, batch: "Batch", rows: Numbers) -> Sequence[int]:
        """A legal action for the chooser in each of `rows`."""


class Batch:
    """Trusts its arguments: the vector env checks what users give before it gets here."""

    def __init__(
        self, game: Game, count: int, *, seat: int, max_turns: int | None, others: Others
    ) -> None:
        self.game = game
        self.games = GameRows([game] * count)
        self.all_rows = np.arange(count)
        self.generators: list[np.random.Generator | None] = [None] * count
        self._others = others
        self._start = referee_of(game).own_copy(game.initial_state())
        varies = type(game).for_episode is not Game.for_episode
        self._starts_in_python = varies or not is_compiled(game)
        start = self._start if is_compiled(game) else ()
        self._terms = Terms(
            seat=seat,
            max_moves=game.traits.max_moves,
            max_turns=NO_LIMIT if max_turns is None else max_turns,
            start=start[:0] if self._starts_in_python else start,
            plays_randomly=others.plays_randomly,
            scratch=new_scratch(game, np.zeros(1, np.int64)),
        )
        self.columns = _new_columns(game, self._start, count)
        space = game.traits.observation_space
        self._names = list(space.spaces) if isinstance(space, spaces.Dict) else None
        parts = parts_of(space)
        self._layouts = [(part.shape or (), part.dtype) for part in parts]

    def seed(self, row: int, generator: np.random.Generator) -> None:
        """`generator` draws the row's levels, and seeds its stream of everything else."""
        self.generators[row] = generator
        self.columns.slots["rng"][row] = new_rng(generator)[0]

    def seed_for_others(self) -> int:
        """A seed that follows from the first row's, and draws nothing."""
        return int(self.columns.slots["rng"][0, 0]) % 2**64

    def face(self, others: Others) -> None:
        """Draw each row's opponent from another pool, from the next move on."""
        self._others = others
        self._terms = self._terms._replace(plays_randomly=others.plays_randomly)
        for slot in self.columns.slots:
            slot["opponent"] = draw_below(slot["rng"], len(others.plays_randomly))

    def advance(self, orders: Numbers) -> None:
        """Give each row the learner's action, `RESTART` or `SKIP`; then play to its next turn."""
        false_starts = 0
        while self._run(orders):
            stops = self.columns.stops
            if (stops == UNDECLARED_CHANCE).any():
                raise UsageError(f"{self.game.name} lets chance move, but declares chance='none'")
            orders = np.full(len(stops), SKIP)
            if (stops == HISTORY_FULL).any():
                room = self.columns.histories.shape[1]
                longer = np.pad(self.columns.histories, ((0, 0), (0, room)))
                self.columns = self.columns._replace(histories=longer)
                orders[stops == HISTORY_FULL] = RESUME
            if (stops == OVER_UNPLAYED).any():
                orders[stops == OVER_UNPLAYED] = RESTART
                false_starts += 1
                if false_starts == MAX_FALSE_STARTS:
                    raise never_moves(self.game)
            waiting = np.flatnonzero(stops == OPPONENT_TO_MOVE)
            members = self.columns.slots["opponent"][waiting]
            for member in np.unique(members).tolist():
                rows = waiting[members == member]
                orders[rows] = self._others.answer(member, self, rows)

    def observe(self, rows: Numbers, *, as_chooser: bool = False) -> Any:
        """New arrays of what the learner, or whoever is to choose, sees in each of `rows`."""
        arrays = [np.zeros((len(rows), *shape), dtype) for shape, dtype in self._layouts]
        out = arrays[0] if self._names is None else tuple(arrays)
        referee = referee_of(self.game)
        referee.call(kernels.observe, self.games.table, self.columns, rows, as_chooser, out)
        return out if self._names is None else dict(zip(self._names, arrays, strict=True))

    def history(self, row: int) -> tuple[int, ...]:
        return tuple(
            self.columns.histories[row, : self.columns.slots["history_length"][row]].tolist()
        )

    def position(self, row: int) -> Position:
        """The position for whoever is to choose in that row."""
        chooser = int(self.columns.slots["chooser"][row])
        player = chooser if self.game.hides_choices and chooser >= 0 else None
        state = self.columns.states[row]
        return Position(self.games[row], state, history=self.history(row), player=player)

    def _run(self, orders: Numbers) -> int:
        if self._starts_in_python:
            is_over = (self.columns.stops >= TERMINATED) & (self.columns.stops <= FORFEITED)
            for row in np.flatnonzero((orders == RESTART) | (is_over & (orders != SKIP))).tolist():
                self._deal(row)
        arguments = (self.games.table, self._terms, self.columns, orders)
        return int(referee_of(self.game).call(kernels.advance, *arguments))

    def _deal(self, row: int) -> None:
        generator = self.generators[row]
        assert generator is not None
        game = self.game.for_episode(generator)
        state = game.initial_state()
        if is_compiled(game) and (state.shape, state.dtype) != (
            self._start.shape,
            self._start.dtype,
        ):
            raise UsageError(
                f"{game.name} can't be batched, as its states differ in size between episodes; "
                "give them one size"
            )
        self.games[row] = game
        self.columns.states[row] = state


def _new_columns(game: Game, start: Any, count: int) -> Columns:
    room = min(game.traits.max_moves + 1, _FIRST_HISTORY_ROOM)
    return Columns(
        states=np.tile(start, (count, 1)) if is_compiled(game) else [start] * count,
        slots=np.zeros(count, slot_type(game)),
        histories=np.zeros((count, room), np.int32),
        stops=np.zeros(count, np.int8),
        masks=np.zeros((count, game.traits.actions), np.int8),
        earned=np.zeros((count, game.objective_count)),
        won=np.zeros(count, np.bool_),
    )
