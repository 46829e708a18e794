"""Reaches the position to analyze: from the start of a game or in a record, then by typed moves."""

import itertools
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ...envs import CHANCE, Game, Position, UsageError, make_game, position_of
from ...envs.core.errors import check_int
from ...envs.core.game import new_scratch
from ...envs.core.move_names import find_move, first_few, move_names
from ...envs.core.randomness import new_rng
from ...envs.core.referee import referee_of
from ...envs.files.records import Replayable

Moves: TypeAlias = str | Sequence[str | int]

_LONGEST_NAME = 4  # in words


def starting_point(
    source: Any, at: int | None, random: np.random.Generator
) -> tuple[Position, int | None]:
    """The position, and in a record the move that was played there."""
    if isinstance(source, Replayable):
        return in_record(source, at)
    if at is not None:
        raise UsageError("`at` picks a move of a record; reach other positions by their moves")
    if isinstance(source, str | Game):
        return Position(make_game(source).for_episode(random)), None
    return position_of(source), None


def in_record(
    record: Replayable, at: int | None, game: Game | None = None
) -> tuple[Position, int | None]:
    """After `at` players' moves; by default, the last position in which a player is to move."""
    positions, actions = record.positions(game), record.history
    turns = 0
    for position, action in itertools.zip_longest(positions, actions):  # one at a time, for memory
        is_last = action is None
        if (not turns or not position.is_over) if is_last else position.player != CHANCE:
            if at is None or at == turns:
                found = position, action
            turns += 1
    if at is not None:
        check_int("at", at, 0, turns - 1)
    return found


def play_moves(position: Position, moves: Moves, random: np.random.Generator) -> Position:
    """Chance's outcomes are named like moves. Where none is left, or can be named, one is drawn."""
    if isinstance(moves, str):
        moves = [moves]
    elif not isinstance(moves, Sequence | np.ndarray):
        raise UsageError(f"moves must be text or a list, not {moves!r}")
    words: list[Any] = []
    for move in moves:
        words += re.findall(r"[^\s,]+", move) if isinstance(move, str) else [move]
    number = 0
    while words or position.player == CHANCE:
        if position.player == CHANCE and (position.game.samples_chance or not words):
            position = _after_chance(position, random)
            continue
        number += 1
        try:
            position, _ = position.step(_take_move(position, words))
        except UsageError as error:
            raise UsageError(f"move {number}: {error}") from error
    return position


def _take_move(position: Position, words: list[Any]) -> Any:
    """Removes the words of the next move: its name, which may have spaces, or else its number."""
    if position.is_over:
        raise UsageError(f"the game is over, so {words[0]!r} can't follow")
    if not isinstance(words[0], str):
        return words.pop(0)
    game, mover, names = position.game, position.player, move_names(position)
    for length in range(min(len(words), _LONGEST_NAME), 0, -1):
        typed = " ".join(map(str, words[:length]))
        if (action := find_move(typed, names)) is not None:
            del words[:length]
            return action
    listed = first_few(list(names.values()))
    if mover == CHANCE:
        raise UsageError(f"chance is to move, and {typed!r} is none of its outcomes: {listed}")
    raise UsageError(
        f"{typed!r} is no legal move for {game.traits.player_name(mover)}; choose from: {listed}"
    )


def _after_chance(position: Position, random: np.random.Generator) -> Position:
    game, state = position.game, position.state
    referee = referee_of(game)
    scratch = new_scratch(game, new_rng(random))
    history = (*position.history, referee.resolve_chance(state, scratch, referee.new_rewards()))
    return Position(game, state, history=history, weights=position.weights)
