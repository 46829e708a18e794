"""Episodes side by side, and the one loop that plays them.

Where players take turns, a game is one row. Where they move at once, each seat is a row of its own,
which sees the others' moves as part of the game.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...envs import Position, Traits
from ...planners.networks import Design
from ...planners.networks.inputs import Arrays, Reader

Numbers: TypeAlias = NDArray[np.int64]

PLAYING, ENDED, TRUNCATED = range(3)
SKIP = -1
"""In place of an action, for a row that stays as it is."""
MOST_MOVES = 10_000
"""Of an episode that is played to be shown or graded, since an env may have no time limit."""


class OpenGame(NamedTuple):
    """All that is needed to take a row up again, in any process."""

    seed: int
    actions: tuple[int, ...] = ()


class Turn(NamedTuple):
    """What the movers in some rows have before them. In a finished row it is the last mover."""

    rows: Numbers
    players: Numbers
    status: NDArray[np.int8]
    masks: NDArray[np.int8]
    observations: Arrays
    frames: Arrays
    """The same, with each mover's earlier observations stacked behind."""
    previous: Numbers
    """Moves since the mover's last turn, or 0 at their first."""

    def only(self, chosen: NDArray[np.bool_]) -> "Turn":
        if chosen.all():
            return self
        fields: list[Any] = [
            [part[chosen] for part in each] if isinstance(each, list) else each[chosen]
            for each in self
        ]
        return Turn(*fields)


class Episodes(ABC):
    """A subclass keeps `players`, `status` and `masks` up to date. Actions must be legal."""

    def __init__(self, traits: Traits, design: Design, count: int) -> None:
        self.count, self.seats = count, rows_per_game(traits)
        self._design, self._frames = design, design.frames
        self._reader = Reader(traits.observation_space, like=design.parts)
        own = traits.weight_vector()
        is_unknown = design.any_weights and design.unlearned(own)
        self.weights = np.tile(design.usual_weights if is_unknown else own, (count, 1))
        self.draw_weights: Callable[[int], NDArray[np.float64]] | None = None
        """From an episode's seed. Without it, every episode has the game's own."""
        self.players, self.status = np.zeros(count, np.int64), np.zeros(count, np.int8)
        self.masks = np.zeros((count, traits.actions), np.int8)
        self.seeds, self.lengths = [0] * count, np.zeros(count, np.int64)
        self.returns = np.zeros((count, traits.players))
        self._actions = np.zeros((count, 16), np.int32)
        self._last_turns = np.zeros((count, traits.players), np.int64)
        self._stacks: Arrays = []  # for each part: (row, player, frame, ...)

    @abstractmethod
    def _begin(self, rows: Numbers, seeds: Sequence[int]) -> None: ...

    @abstractmethod
    def _step(self, actions: Numbers) -> NDArray[np.float64]:
        """Returns the rewards, by row, player and objective."""

    @abstractmethod
    def _observe(self, rows: Numbers) -> Arrays: ...

    @abstractmethod
    def position(self, row: int) -> Position: ...

    @abstractmethod
    def has_won(self, row: int) -> bool | None:
        """Of a lone player; None in an env that doesn't say."""

    def close(self) -> None:
        return

    def begin(self, rows: Numbers, seeds: Sequence[int]) -> None:
        """All rows of some games, with a seed for each. The same actions then play out alike."""
        for row, seed in zip(rows.tolist(), seeds, strict=True):
            self.seeds[row] = seed
            if self.draw_weights is not None:
                self.weights[row] = self.draw_weights(seed)
        self.lengths[rows], self.returns[rows], self._last_turns[rows] = 0, 0, -1
        self._begin(rows, seeds)

    def look(self, rows: Numbers) -> Turn:
        """Call it once before each move."""
        players, observations = self.players[rows], self._observe(rows)
        if self._design.any_weights:
            observations.append(self._design.weights_input(self.weights[rows]))
        last, now = self._last_turns[rows, players], self.lengths[rows]
        self._last_turns[rows, players] = np.where(self.status[rows] == PLAYING, now, last)
        frames = observations if self._frames == 1 else self._stacked(rows, observations, last < 0)
        previous = np.where(last < 0, 0, now - last)
        return Turn(
            rows, players, self.status[rows], self.masks[rows], observations, frames, previous
        )

    def step(self, actions: Numbers) -> NDArray[np.float64]:
        """An action or `SKIP` for every row. Returns the rewards, not yet weighted."""
        rows = np.flatnonzero(actions != SKIP)
        if self.lengths.max() == self._actions.shape[1]:
            self._actions = np.pad(self._actions, ((0, 0), (0, self._actions.shape[1])))
        self._actions[rows, self.lengths[rows]] = actions[rows]
        self.lengths[rows] += 1
        rewards = self._step(actions)
        self.returns += (rewards @ self.weights[:, :, np.newaxis])[..., 0]
        return rewards

    def actions(self, row: int) -> NDArray[np.int32]:
        return self._actions[row, : self.lengths[row]].copy()

    def open_games(self) -> list[OpenGame]:
        return [
            OpenGame(seed, tuple(self.actions(row).tolist())) for row, seed in enumerate(self.seeds)
        ]

    def take_up(self, games: Sequence[OpenGame]) -> None:
        """Start every row, and make the moves that were made in it."""
        everyone = np.arange(self.count)
        self.begin(everyone, [each.seed for each in games])
        goes_on = np.ones(self.count, np.bool_)
        for move in range(max(len(each.actions) for each in games)):
            actions = np.array([(*each.actions[move : move + 1], SKIP)[0] for each in games])
            # An env that ignores its seed may have gone another way.
            goes_on &= (actions >= 0) & (actions < self.masks.shape[1]) & (self.status == PLAYING)
            goes_on[goes_on] = self.masks[goes_on, actions[goes_on]] != 0
            if not goes_on.any():
                break
            self.look(everyone[goes_on])
            self.step(np.where(goes_on, actions, SKIP))

    def _stacked(self, rows: Numbers, observations: Arrays, is_first: NDArray[np.bool_]) -> Arrays:
        self._stacks = self._stacks or [
            np.zeros((*self.returns.shape, self._frames, *part.shape[1:]), part.dtype)
            for part in observations
        ]
        stacked = []
        for stack, part in zip(self._stacks, observations, strict=True):
            frames = np.concatenate([part[:, None], stack[rows, self.players[rows], :-1]], axis=1)
            frames[is_first] = part[is_first, None]
            stack[rows, self.players[rows]] = frames
            stacked.append(frames.reshape(len(rows), -1, *part.shape[2:]))
        return stacked


def play(
    episodes: Episodes,
    choose: Callable[[Turn], Numbers],
    new_seeds: Callable[[Numbers], Sequence[int]] | None = None,
) -> Iterator[tuple[Turn, NDArray[np.float64]]]:
    """Yield each turn, with its rewards by row, player and objective, until every episode is over.

    With `new_seeds` it never stops: a finished game has one more turn, which shows how it ended,
    and then starts again with the seed that is given for its first row.
    """
    everyone = np.arange(episodes.count)
    while len(rows := everyone if new_seeds else everyone[episodes.status == PLAYING]):
        turn, actions = episodes.look(rows), np.full(episodes.count, SKIP)
        actions[rows] = np.where(turn.status == PLAYING, choose(turn), SKIP)
        rewards = episodes.step(actions)[rows]
        if new_seeds:
            is_over = (turn.status != PLAYING).reshape(-1, episodes.seats).all(axis=1)
            if len(finished := rows[is_over.repeat(episodes.seats)]):
                seeds = new_seeds(finished[:: episodes.seats])
                episodes.begin(finished, np.repeat(seeds, episodes.seats).tolist())
        yield turn, rewards


def rows_per_game(traits: Traits) -> int:
    return traits.players if traits.simultaneous else 1


def new_games(traits: Traits, seeds: Iterable[int]) -> list[OpenGame]:
    return [OpenGame(seed) for seed in seeds for _ in range(rows_per_game(traits))]
