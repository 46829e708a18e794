"""The loops of a batch: each plays or observes all of its games in one call."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiling import by_reference
from ..compiling.rows import game_in, row_of
from ..core.game import CHANCE, NOBODY, Game, Scratch, State
from ..core.randomness import random_below

Numbers: TypeAlias = NDArray[np.int64]
Slot: TypeAlias = Any
"""A record of `slot_type`."""

# A row's order is an action, or one of these. An action for a finished row restarts it.
SKIP, RESUME, RESTART = -1, -2, -3
# Why a row stopped. From OPPONENT_TO_MOVE on, it needs Python's help before the step can end.
LEARNER_TO_MOVE, TERMINATED, TRUNCATED, FORFEITED = range(4)
OPPONENT_TO_MOVE, HISTORY_FULL, OVER_UNPLAYED, UNDECLARED_CHANCE = range(4, 8)
ANY_SEAT = NO_CHOICE = NO_LIMIT = NO_REASON = -1
EVERYONE_CHOSE = -3


def slot_type(game: Game) -> np.dtype[np.void]:
    """A row's bookkeeping. As one record it is a fifth faster than as an array a field."""
    fields = [
        ("rng", np.int64, (1,)),
        ("unpaid", np.float64, (game.player_count, game.objective_count)),
        ("choices", np.int32, (game.player_count,)),  # made, and not yet shown to the rules
        ("seat", np.int32, ()),  # the learner's
        ("opponent", np.int32, ()),  # its place in the pool
        ("chooser", np.int32, ()),  # whose action the row waits for
        ("moves", np.int32, ()),  # of all players
        ("turns", np.int32, ()),  # of the learner
        ("history_length", np.int32, ()),
    ]
    return np.dtype(fields, align=True)


@by_reference
class Terms(NamedTuple):
    """What is the same in every row."""

    seat: int  # the learner's, or ANY_SEAT
    max_moves: int
    max_turns: int  # of the learner, or NO_LIMIT
    start: Any  # the state to restart from; empty where Python places each row's own
    plays_randomly: NDArray[np.bool_]  # per opponent in the pool
    scratch: Scratch  # its generator stands in for each row's in turn


@by_reference
class Columns(NamedTuple):
    """One row per game."""

    states: Any
    slots: NDArray[np.void]
    histories: NDArray[np.int32]  # (games, room)
    stops: NDArray[np.int8]
    masks: NDArray[np.int8]  # (games, actions), for the chooser
    earned: NDArray[np.float64]  # (games, objectives): by the learner, in its latest step
    won: NDArray[np.bool_]  # in a one-player game


def advance(like: Game, games: Any, terms: Terms, columns: Columns, orders: Numbers) -> int:
    """Carry out each row's order and play on until it stops. Returns how many rows need help."""
    needy = 0
    for row in range(len(orders)):
        order, last_stop = orders[row], columns.stops[row]
        if order == SKIP:
            continue
        game, state, slot = game_in(like, games, row), columns.states[row], columns.slots[row]
        terms.scratch.rng[0] = slot["rng"][0]
        action, is_legal = NO_CHOICE, True
        if order == RESTART or TERMINATED <= last_stop <= FORFEITED:
            _restart(game, state, terms, slot)
        elif order != RESUME:
            slot["turns"] += last_stop == LEARNER_TO_MOVE
            action = _choose(game, slot, slot["chooser"], int(order))
            is_legal = columns.masks[row, order] != 0
        history = columns.histories[row]
        stop = _play_on(game, state, terms, slot, history, action) if is_legal else FORFEITED
        slot["rng"][0] = terms.scratch.rng[0]
        needy += _report(game, state, terms, columns, row, stop) >= OPPONENT_TO_MOVE
    return needy


def observe(
    like: Game, games: Any, columns: Columns, rows: Numbers, as_chooser: bool, out: Any
) -> None:
    for place in range(len(rows)):
        row = rows[place]
        player = columns.slots[row]["chooser"] if as_chooser else columns.slots[row]["seat"]
        game_in(like, games, row).observe(columns.states[row], int(player), row_of(out, place))


def draw_below(rng: Any, limit: int) -> int:
    """Like `random_below`, but a choice of one leaves the generator as it is."""
    return random_below(rng, limit) if limit > 1 else 0


def _restart(game: Game, state: State, terms: Terms, slot: Slot) -> None:
    for index in range(len(terms.start)):
        state[index] = terms.start[index]
    rng = terms.scratch.rng
    slot["seat"] = draw_below(rng, game.player_count) if terms.seat == ANY_SEAT else terms.seat
    slot["opponent"] = draw_below(rng, len(terms.plays_randomly))
    slot["moves"] = slot["turns"] = slot["history_length"] = 0
    for player in range(game.player_count):
        slot["choices"][player] = NO_CHOICE
        for objective in range(game.objective_count):
            slot["unpaid"][player, objective] = 0


def _choose(game: Game, slot: Slot, player: int, action: int) -> int:
    """Count a player's choice. Returns it, or `NO_CHOICE` if it must be held back for now."""
    slot["moves"] += 1
    if not game.hides_choices:
        return action
    slot["choices"][player] = action
    return NO_CHOICE


def _play_on(game: Game, state: State, terms: Terms, slot: Slot, history: Any, action: int) -> int:
    """Play `action`, if any, then chance and random opponents. Returns why that had to stop."""
    rewards, length, stop = slot["unpaid"][:], int(slot["history_length"]), HISTORY_FULL
    while length < len(history):
        if action == NO_CHOICE:
            mover = game.to_move(state)
            if game.has_chance and mover == CHANCE:
                history[length] = game.resolve_chance(state, terms.scratch, rewards)
                length += 1
                continue
            chooser = _next_chooser(game, state, slot, mover)
            if game.hides_choices and chooser == EVERYONE_CHOSE:
                action, slot["choices"][mover] = int(slot["choices"][mover]), NO_CHOICE
            else:
                reason = _reason_to_stop(game, state, terms, slot, chooser)
                if reason != NO_REASON:
                    stop, slot["chooser"] = reason, chooser
                    break
                action = _choose(game, slot, chooser, game.random_action(state, terms.scratch))
                if game.hides_choices:
                    continue
        game.step(state, action, rewards)
        history[length], action = action, NO_CHOICE
        length += 1
    slot["history_length"] = length
    return stop


def _next_chooser(game: Game, state: State, slot: Slot, mover: int) -> int:
    """Where all move at once, the rules see no choice until every player has made one."""
    if not game.hides_choices or mover < 0:
        return mover
    for player in range(mover, game.player_count):
        if slot["choices"][player] == NO_CHOICE and game.is_playing(state, player):
            return player
    return EVERYONE_CHOSE


def _reason_to_stop(game: Game, state: State, terms: Terms, slot: Slot, chooser: int) -> int:
    if chooser < 0:
        return TERMINATED if chooser == NOBODY else UNDECLARED_CHANCE
    if not game.is_playing(state, int(slot["seat"])):
        return TERMINATED
    if slot["moves"] >= terms.max_moves:
        return TRUNCATED
    if chooser == slot["seat"]:
        return TRUNCATED if slot["turns"] == terms.max_turns else LEARNER_TO_MOVE
    return NO_REASON if terms.plays_randomly[slot["opponent"]] else OPPONENT_TO_MOVE


def _report(game: Game, state: State, terms: Terms, columns: Columns, row: int, stop: int) -> int:
    """Write down what Python reads of a row that has stopped, and return its final `stop`."""
    slot, mask = columns.slots[row], columns.masks[row]
    has_moved = slot["turns"] > 0
    if stop in (TERMINATED, TRUNCATED) and not has_moved:
        stop = OVER_UNPLAYED
    columns.stops[row] = stop
    if stop in (LEARNER_TO_MOVE, OPPONENT_TO_MOVE):
        game.mark_legal(state, terms.scratch.actions, mask)
    else:
        mask[:] = 0
    if game.player_count == 1:
        columns.won[row] = stop == TERMINATED and game.has_won(state, 0)
    if stop < OPPONENT_TO_MOVE:
        # What is earned before the learner's first move is paid along with it.
        for objective in range(game.objective_count):
            gain = slot["unpaid"][slot["seat"], objective] if has_moved else 0.0
            columns.earned[row, objective] = gain
            slot["unpaid"][slot["seat"], objective] -= gain
    return stop
