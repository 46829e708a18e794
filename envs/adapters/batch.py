"""Many games played side by side, with a learner in one seat of each, or in every seat."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces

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
    ALL_SEATS,
    FORFEITED,
    HISTORY_FULL,
    NO_LIMIT,
    OPPONENT_TO_MOVE,
    OVER_UNPLAYED,
    PLAY,
    RESTART,
    RESUME,
    SKIP,
    TERMINATED,
    UNDECLARED_CHANCE,
    Columns,
    Flags,
    Numbers,
    Terms,
    draw_below,
    slot_type,
)
from .batch_threads import RowThreads
from .options import MAX_FALSE_STARTS, episode_info, never_moves
from .rewards import Floats

_FIRST_HISTORY_ROOM = 16
_CACHED_BYTES = 2**18


class Others(Protocol):
    """The pool that the other seats' player is drawn from."""

    plays_randomly: Flags

    def answer(self, member: int, batch: "Batch", rows: Numbers) -> Sequence[int]:
        """A legal action for the chooser in each of `rows`."""


class Batch:
    """Seed each row, `restart` it, then `play`; `columns` holds what came of each call.

    It trusts its arguments: the vector envs check what users give before it gets here.
    """

    def __init__(
        self,
        game: Game,
        count: int,
        *,
        seat: int = ALL_SEATS,
        others: Others | None = None,
        player_weights: Floats | None = None,
        threads: int = 1,
    ) -> None:
        self.game = game
        self.games = GameRows([game] * count)
        """The game of each row's present episode."""
        self.sources = [game] * count
        """The game that each row's episodes are drawn from."""
        self.all_rows = np.arange(count)
        self.generators: list[np.random.Generator | None] = [None] * count
        self.episode_infos: dict[str, Any] = {}
        """Each row's `episode_info`, as a vector env's info has it."""
        self._others, self._player_weights = others, player_weights
        self._next_sources: dict[int, Game] = {}
        self._awaiting_stream: set[int] = set()
        self._start = referee_of(game).own_copy(game.initial_state())
        self._terms = Terms(
            seat=seat,
            max_turns=NO_LIMIT,
            max_steps=NO_LIMIT,
            sticky_actions=0.0,
            start=self._start if is_compiled(game) else (),
            plays_randomly=np.zeros(1, np.bool_) if others is None else others.plays_randomly,
            scratch=new_scratch(game, np.zeros(1, np.int64)),
        )
        self._starts_in_python = False
        varies = type(game).for_episode is not Game.for_episode
        if varies or episode_info(game) or not is_compiled(game):
            self._start_in_python()
        self.learners = game.player_count if seat == ALL_SEATS else 1
        self.columns = _new_columns(game, self._start, count, self.learners)
        self._adopt(slice(None), game)
        self._play_all = np.full(count, PLAY, np.int8)
        self._threads = RowThreads(game, min(threads, count) if is_compiled(game) else 1)
        space = game.traits.observation_space
        self._names = list(space.spaces) if isinstance(space, spaces.Dict) else None
        self._shapes = [part.shape or () for part in parts_of(space)]
        self._dtypes: list[Any] = [part.dtype for part in parts_of(space)]
        sizes = zip(self._shapes, self._dtypes, strict=True)
        row_bytes = self.learners * sum(math.prod(shape) * dtype.itemsize for shape, dtype in sizes)
        self._rows_at_once = max(_CACHED_BYTES // max(row_bytes, 1), 1)

    def seed(self, row: int, generator: np.random.Generator) -> None:
        """`generator` draws the row's levels, and seeds its stream of everything else."""
        self.generators[row] = generator
        if self._terms.seat == ALL_SEATS and self._starts_in_python:
            self._awaiting_stream.add(row)  # PettingZoo's envs draw the first level before it
        else:
            self._seed_stream(row, generator)

    def seed_for_others(self) -> int:
        """A seed that follows from the first row's, and draws nothing."""
        return int(self.columns.slots["rng"][0, 0]) % 2**64

    def set_terms(self, **terms: Any) -> None:
        """Change `seat`, `max_turns`, `max_steps` or `sticky_actions` in every row."""
        plain: Any = {name: NO_LIMIT if value is None else value for name, value in terms.items()}
        self._terms = self._terms._replace(**plain)

    def set_source(self, row: int, game: Game, *, once: bool = False) -> None:
        """Draw the row's episodes, or with `once` only its next, from a game of the same spaces."""
        self._start_in_python()
        if once:
            self._next_sources[row] = game
        else:
            self.sources[row] = game

    def face(self, others: Others) -> None:
        """Draw each row's opponent from another pool, from the next move on."""
        self._others = others
        self._terms = self._terms._replace(plays_randomly=others.plays_randomly)
        for slot in self.columns.slots:
            slot["opponent"] = draw_below(slot["rng"], len(others.plays_randomly))

    def restart(self, chosen: Flags) -> None:
        self._advance(np.where(chosen, RESTART, SKIP).astype(np.int8))
        self._next_sources.clear()

    def play(self, actions: Any, chosen: Flags | None = None) -> None:
        """Take `actions[row, learner]` of those who are choosing, and play to the next choice.

        A row that had ended restarts instead. Rows that aren't `chosen` stay as they are.
        """
        self.columns.actions[:] = actions
        orders = self._play_all if chosen is None else np.where(chosen, PLAY, SKIP).astype(np.int8)
        self._advance(orders)

    def observe(self, rows: Numbers, *, as_chooser: bool = False, dtypes: Any = None) -> Any:
        """New arrays of what the learner, or whoever is to choose, sees in each of `rows`.

        With a learner in every seat, their axes are [row, player]. `dtypes` has one for each part
        of an observation, by default the game's own.
        """
        count = len(rows) * self.learners
        layouts = zip(self._shapes, dtypes or self._dtypes, strict=False)
        arrays = [np.empty((count, *shape), dtype) for shape, dtype in layouts]
        self._threads.share(self._observe_range, len(rows), rows, as_chooser, arrays)
        if self._terms.seat == ALL_SEATS:
            arrays = [each.reshape(len(rows), self.learners, *each.shape[1:]) for each in arrays]
        return arrays[0] if self._names is None else dict(zip(self._names, arrays, strict=True))

    def history(self, row: int) -> tuple[int, ...]:
        return tuple(
            self.columns.histories[row, : self.columns.slots["history_length"][row]].tolist()
        )

    def position(self, row: int, player: int | None = None) -> Position:
        """The position for whoever is to choose in that row; where all do, for any `player`."""
        chooser = int(self.columns.slots["chooser"][row])
        if player is None and self.game.hides_choices and chooser >= 0:
            player = chooser
        weights = None
        if self._player_weights is not None:
            weights = self._player_weights[max(chooser, 0) if player is None else player]
        game, state = self.games[row], self.columns.states[row]
        return Position(game, state, history=self.history(row), player=player, weights=weights)

    def close(self) -> None:
        self._threads.close()

    def _advance(self, orders: Any) -> None:
        false_starts = 0
        while self._run(orders):
            stops = self.columns.stops
            if (stops == UNDECLARED_CHANCE).any():
                raise UsageError(f"{self.game.name} lets chance move, but declares chance='none'")
            orders = np.full(len(stops), SKIP, np.int8)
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
            orders[waiting] = PLAY
            members = self.columns.slots["opponent"][waiting]
            for member in np.unique(members).tolist():
                assert self._others is not None
                rows = waiting[members == member]
                self.columns.actions[rows, 0] = self._others.answer(member, self, rows)

    def _run(self, orders: Any) -> int:
        if self._starts_in_python:
            is_over = (self.columns.stops >= TERMINATED) & (self.columns.stops <= FORFEITED)
            for row in np.flatnonzero((orders == RESTART) | (is_over & (orders != SKIP))).tolist():
                self._deal(row)
        return self._threads.share(self._advance_range, len(orders), orders)

    def _advance_range(self, thread: int, first: int, last: int, orders: Any) -> int:
        terms = self._terms
        if thread:
            terms = terms._replace(scratch=self._threads.scratches[thread])
        arguments = self.games.table, terms, self.columns, orders, first, last
        return int(self._threads.call(kernels.advance, *arguments))

    def _observe_range(
        self, thread: int, first: int, last: int, rows: Numbers, as_chooser: bool, arrays: list[Any]
    ) -> int:
        """A few rows at a time, so that zeroing, filling and casting them stay in the cache."""
        for start in range(first, last, self._rows_at_once):
            stop = min(start + self._rows_at_once, last)
            places, own = slice(start * self.learners, stop * self.learners), []
            for array, dtype in zip(arrays, self._dtypes, strict=False):
                part = array[places]
                own.append(part if part.dtype == dtype else np.empty(part.shape, dtype))
                own[-1].fill(0)
            out = own[0] if self._names is None else tuple(own)
            arguments = self.games.table, self.columns, rows[start:stop], as_chooser, out
            self._threads.call(kernels.observe, *arguments)
            for array, part in zip(arrays, own, strict=False):
                if part.dtype != array.dtype:
                    array[places] = part
        return 0

    def _start_in_python(self) -> None:
        self._starts_in_python = True
        self._terms = self._terms._replace(start=self._terms.start[:0])

    def _seed_stream(self, row: int, generator: np.random.Generator) -> None:
        if self._terms.seat == ALL_SEATS and not self.game.has_chance:
            (generator,) = generator.spawn(1)  # PettingZoo's envs then draw nothing but levels
        self.columns.slots["rng"][row] = new_rng(generator)[0]

    def _deal(self, row: int) -> None:
        generator = self.generators[row]
        assert generator is not None
        game = self._next_sources.get(row, self.sources[row]).for_episode(generator)
        if row in self._awaiting_stream:
            self._awaiting_stream.remove(row)
            self._seed_stream(row, generator)
        state, start = game.initial_state(), self._start
        if is_compiled(game) and (state.shape, state.dtype) != (start.shape, start.dtype):
            raise UsageError(
                f"{game.name} can't be batched, as its states differ in size between episodes; "
                "give them one size"
            )
        if game.traits is not self.games[row].traits:
            self._adopt(row, game)
        self.games[row] = game
        self.columns.states[row] = state
        self._note(row, episode_info(game))

    def _adopt(self, rows: int | slice, game: Game) -> None:
        """Take over the traits that a game's settings can change."""
        weights = self._player_weights
        self.columns.weights[rows] = game.traits.weight_vector() if weights is None else weights
        self.columns.slots["max_moves"][rows] = game.traits.max_moves

    def _note(self, row: int, info: Mapping[str, Any]) -> None:
        infos = self.episode_infos
        for name in [name for name in infos if not name.startswith("_") and name not in info]:
            infos[name][row], infos[f"_{name}"][row] = 0, False
        for name, value in info.items():
            if name not in infos:
                is_number = type(value) in (int, float, bool)
                infos[name] = np.zeros(len(self.sources), type(value) if is_number else object)
                infos[f"_{name}"] = np.zeros(len(self.sources), np.bool_)
            if isinstance(value, int) and value >= 2**63:
                infos[name] = infos[name].astype(np.uint64)
            infos[name][row], infos[f"_{name}"][row] = value, True


def _new_columns(game: Game, start: Any, count: int, learners: int) -> Columns:
    room = min(game.traits.max_moves + 1, _FIRST_HISTORY_ROOM)
    shape = (count, learners)
    return Columns(
        states=np.tile(start, (count, 1)) if is_compiled(game) else [start] * count,
        slots=np.zeros(count, slot_type(game)),
        histories=np.zeros((count, room), np.int32),
        weights=np.zeros((*shape, game.objective_count)),
        actions=np.zeros(shape, np.int64),
        stops=np.zeros(count, np.int8),
        choosing=np.zeros(shape, np.bool_),
        masks=np.zeros((*shape, game.traits.actions), np.int8),
        earned=np.zeros((*shape, game.objective_count)),
        rewards=np.zeros(shape),
        playing=np.zeros(shape, np.bool_),
        won=np.zeros(shape, np.bool_),
    )
