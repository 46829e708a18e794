"""Whole games of Go, kept as moves. A position is played out again whenever it is needed, which
costs a hundredth of a network's pass, so memory is a few bytes a move."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....envs.compiling import by_reference
from ....envs.core.game import Actions, Rewards, State
from ....envs.core.referee import referee_of
from ....envs.go import Go
from ....envs.go.board import BLACK, WHITE
from ....envs.go.learned_playouts import CUES, list_cues
from ....envs.go.planes import PLANES
from ...selfplay.replay import Rows

REPLIES = 2


@by_reference
class Games(NamedTuple):
    """A row is one move, and the position before it."""

    starts: NDArray[np.int64]  # the distinct states that games start from
    # By game:
    start: NDArray[np.int64]
    first_row: NDArray[np.int64]
    komi: NDArray[np.float32]
    results: NDArray[np.float32]  # Black's under that komi
    areas: NDArray[np.float32]  # (game, point): from 1 if Black owned it in the end, to -1
    # By row:
    game: NDArray[np.int32]
    actions: NDArray[np.int16]


class Played(NamedTuple):
    start: State
    actions: NDArray[Any]
    """All legal, since compiled code replays them."""
    komi: float
    result: float
    areas: NDArray[Any]


class Samples(NamedTuple):
    """Positions with what followed them, from the mover's side."""

    observations: NDArray[np.int8]
    masks: NDArray[np.int8]
    actions: NDArray[np.int64]
    replies: NDArray[np.int64]
    """The `REPLIES` moves after that one. Past the end of a game they are passes."""
    komi: NDArray[np.float32]
    results: NDArray[np.float32]
    areas: NDArray[np.float32]


def final_standing(game: Go, state: State, komi: float) -> tuple[float, NDArray[Any]]:
    """The `result` and `areas` of a finished game, had it been played with this komi."""
    owners, lead = game.owners(state), game.score(state) + game.komi - komi
    return float(np.sign(lead)), (owners == BLACK).astype(np.float32) - (owners == WHITE)


def collect(played: Sequence[Played]) -> Games:
    """Games with the same start should share its array, which is then stored once."""
    starts = {id(each.start): each.start for each in played}
    places = {key: place for place, key in enumerate(starts)}
    lengths = np.array([len(each.actions) for each in played], np.int64)
    return Games(
        starts=np.array(list(starts.values())),
        start=np.array([places[id(each.start)] for each in played], np.int64),
        first_row=lengths.cumsum() - lengths,
        komi=np.array([each.komi for each in played], np.float32),
        results=np.array([each.result for each in played], np.float32),
        areas=np.array([each.areas.ravel() for each in played], np.float32),
        game=np.repeat(np.arange(len(played), dtype=np.int32), lengths),
        actions=np.concatenate(
            [each.actions for each in played], dtype=np.int16, casting="same_kind"
        ),
    )


def samples_of(game: Go, games: Games, rows: Rows) -> Samples:
    observations = np.zeros((len(rows), game.board_size, game.board_size, PLANES), np.int8)
    masks = np.zeros((len(rows), game.traits.actions), np.int8)
    signs = np.zeros(len(rows), np.float32)
    referee_of(game).call(_show, games, _own(rows), *_room(game, games), observations, masks, signs)
    whose = games.game[rows]
    results, areas = signs * games.results[whose], signs[:, np.newaxis] * games.areas[whose]
    later = np.add.outer(rows, np.arange(1 + REPLIES))
    ends = np.append(games.first_row[1:], len(games.actions))[whose, np.newaxis]
    moves = np.where(later < ends, games.actions.take(later, mode="clip"), game.pass_action)
    actions, replies = moves[:, 0].astype(np.int64), moves[:, 1:].astype(np.int64)
    return Samples(observations, masks, actions, replies, games.komi[whose], results, areas)


def cues_of(game: Go, games: Games, rows: Rows) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
    """The rollout policy's cues by row and action, and which actions it considers."""
    masks = np.zeros((len(rows), game.traits.actions), np.int8)
    cues = np.zeros((*masks.shape, CUES), np.int32)
    referee_of(game).call(_list_cues, games, _own(rows), *_room(game, games), cues, masks)
    return cues, masks


def _own(rows: Rows) -> Rows:
    return np.array(rows, np.int64)


def _room(game: Go, games: Games) -> tuple[State, Rewards, Actions]:
    actions = np.empty(game.traits.actions, np.int32)
    return games.starts[0].copy(), referee_of(game).new_rewards(), actions


def _replay(game: Go, games: Games, row: int, state: State, rewards: Rewards) -> None:
    start = games.starts[games.start[games.game[row]]]
    for index in range(len(state)):
        state[index] = start[index]
    for earlier in range(games.first_row[games.game[row]], row):
        game.step(state, int(games.actions[earlier]), rewards)


def _show(
    game: Go,
    games: Games,
    rows: Rows,
    state: State,
    rewards: Rewards,
    actions: Actions,
    observations: Any,
    masks: Any,
    signs: Any,
) -> None:
    for index in range(len(rows)):
        _replay(game, games, rows[index], state, rewards)
        mover = game.to_move(state)
        game.observe(state, mover, observations[index])
        game.mark_legal(state, actions, masks[index])
        signs[index] = 1 - 2 * mover


def _list_cues(
    game: Go,
    games: Games,
    rows: Rows,
    state: State,
    rewards: Rewards,
    actions: Actions,
    cues: Any,
    masks: Any,
) -> None:
    for index in range(len(rows)):
        _replay(game, games, rows[index], state, rewards)
        list_cues(game, state, actions, cues[index], masks[index])
