"""The loops of a batch: each plays or observes a range of its games in one call.

A row has one learner, in `slot["seat"]`, or a learner in every seat. Arrays with a `learners` axis
have one place on it in the first case, and one for each player in the second.

A helper that takes numbers in place of the game is typed once, and then serves other games too.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiling import by_reference, whole
from ..compiling.rows import game_in, row_of
from ..core.abilities import is_truncated, mark_legal_for, random_action_for
from ..core.game import CHANCE, NOBODY, Game, Scratch, State
from ..core.randomness import random_below, random_unit

Numbers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Slot: TypeAlias = Any
"""A record of `slot_type`."""

# A row's order. PLAY takes its actions from `Columns.actions`, and restarts a finished row.
PLAY, SKIP, RESUME, RESTART = range(4)
# Why a row stopped. From OPPONENT_TO_MOVE on, it needs Python's help before the step can end.
LEARNER_TO_MOVE, TERMINATED, TRUNCATED, FORFEITED = range(4)
OPPONENT_TO_MOVE, HISTORY_FULL, OVER_UNPLAYED, UNDECLARED_CHANCE = range(4, 8)
ANY_SEAT = NO_CHOICE = NO_REASON = -1
NO_LIMIT = 2**31
ALL_SEATS = ILLEGAL = -2
EVERYONE_CHOSE = -3


def slot_type(game: Game) -> np.dtype[np.void]:
    """A row's bookkeeping. As one record it is a fifth faster than as an array a field."""
    players = (game.player_count,)
    fields = [
        ("rng", np.int64, (1,)),
        ("unpaid", np.float64, (game.player_count, game.objective_count)),
        ("choices", np.int32, players),  # made, and not yet shown to the rules
        ("last_actions", np.int32, players),
        ("turns", np.int32, players),
        ("seat", np.int32, ()),  # the learner's, or ALL_SEATS
        ("opponent", np.int32, ()),  # its place in the pool
        ("chooser", np.int32, ()),  # whose action the row waits for
        ("moves", np.int32, ()),  # of all players
        ("max_moves", np.int32, ()),
        ("steps", np.int32, ()),  # of the env
        ("history_length", np.int32, ()),
    ]
    return np.dtype(fields, align=True)


@by_reference
class Terms(NamedTuple):
    """What is the same in every row."""

    seat: int  # the learner's, ANY_SEAT or ALL_SEATS
    max_turns: int  # of a learner, or NO_LIMIT
    max_steps: int  # or NO_LIMIT
    sticky_actions: float
    start: Any  # the state to restart from; empty where Python places each row's own
    plays_randomly: Flags  # per opponent in the pool
    scratch: Scratch  # its generator stands in for each row's in turn


@by_reference
class Columns(NamedTuple):
    """One row per game."""

    states: Any
    slots: NDArray[np.void]
    histories: NDArray[np.int32]  # (games, room)
    weights: NDArray[np.float64]  # (games, learners, objectives)
    actions: Numbers  # (games, learners); an opponent's action takes the learner's place
    stops: NDArray[np.int8]
    choosing: Flags  # (games, learners): whose actions count next; only with ALL_SEATS
    masks: NDArray[np.int8]  # (games, learners, actions)
    earned: NDArray[np.float64]  # (games, learners, objectives), in the latest step
    rewards: NDArray[np.float64]  # (games, learners): `earned` times `weights`
    playing: Flags  # (games, learners): still in the game; only with ALL_SEATS
    won: Flags  # (games, learners), with ALL_SEATS or one player


def advance(
    like: Game, games: Any, terms: Terms, columns: Columns, orders: Any, first: int, last: int
) -> int:
    """Carry out each row's order and play on until it stops. Returns how many rows need help."""
    needy, players, objectives = 0, like.player_count, like.objective_count
    for row in range(first, last):
        order, last_stop = orders[row], columns.stops[row]
        if order == SKIP:
            continue
        game, state, slot = game_in(like, games, row), columns.states[row], columns.slots[row]
        terms.scratch.rng[0] = slot["rng"][0]
        action = NO_CHOICE
        if order == RESTART or TERMINATED <= last_stop <= FORFEITED:
            _restart(players, objectives, state, terms, slot)
        elif order == PLAY:
            action = _take_actions(players, game.hides_choices, terms, columns, row)
        history = columns.histories[row]
        stop = (
            FORFEITED if action == ILLEGAL else _play_on(game, state, terms, slot, history, action)
        )
        slot["rng"][0] = terms.scratch.rng[0]
        needy += _report(game, state, terms, columns, row, stop) >= OPPONENT_TO_MOVE
    return needy


def observe(
    like: Game, games: Any, columns: Columns, rows: Numbers, as_chooser: bool, out: Any
) -> None:
    """`out` is zeroed, and has an observation for each learner of each of `rows`, row by row."""
    learners = columns.choosing.shape[1]
    for index in range(len(rows)):
        row = rows[index]
        game, slot = game_in(like, games, row), columns.slots[row]
        for place in range(learners):
            player = slot["chooser"] if as_chooser else slot["seat"]
            player = place if player == ALL_SEATS else player
            game.observe(columns.states[row], int(player), row_of(out, index * learners + place))


def draw_below(rng: Any, limit: int) -> int:
    """Like `random_below`, but a choice of one leaves the generator as it is."""
    return random_below(rng, limit) if limit > 1 else 0


def stick(rng: Any, probability: float, last_action: int, action: int, mask: Any) -> int:
    """A sticky action: with `probability` the last one again, where that is legal."""
    repeats = random_unit(rng) < probability
    return last_action if repeats and last_action != NO_CHOICE and mask[last_action] else action


def _restart(players: int, objectives: int, state: State, terms: Terms, slot: Slot) -> None:
    for index in range(len(terms.start)):
        state[index] = terms.start[index]
    rng = terms.scratch.rng
    slot["seat"] = draw_below(rng, players) if terms.seat == ANY_SEAT else terms.seat
    slot["opponent"] = draw_below(rng, len(terms.plays_randomly))
    slot["moves"] = slot["steps"] = slot["history_length"] = 0
    for player in range(players):
        slot["choices"][player] = slot["last_actions"][player] = NO_CHOICE
        slot["turns"][player] = 0
        for objective in range(objectives):
            slot["unpaid"][player, objective] = 0


def _take_actions(players: int, hides: bool, terms: Terms, columns: Columns, row: int) -> int:
    slot = columns.slots[row]
    slot["steps"] += columns.stops[row] == LEARNER_TO_MOVE
    # One learner gets no loop, which would cost a quick game a tenth of its time.
    if terms.seat != ALL_SEATS:
        return _take_action(hides, terms, columns, row, whole(0), whole(slot["chooser"]))
    action = NO_CHOICE
    for player in range(players):
        if columns.choosing[row, player] and action != ILLEGAL:
            action = _take_action(hides, terms, columns, row, player, player)
    return action


def _take_action(
    hides: bool, terms: Terms, columns: Columns, row: int, place: int, player: int
) -> int:
    """`_choose` for an action that Python gave, or `ILLEGAL`."""
    slot, action = columns.slots[row], int(columns.actions[row, place])
    if terms.sticky_actions > 0 and columns.stops[row] == LEARNER_TO_MOVE:
        last_action, mask = int(slot["last_actions"][player]), columns.masks[row, place]
        action = stick(terms.scratch.rng, terms.sticky_actions, last_action, action, mask)
        slot["last_actions"][player] = action
    if columns.masks[row, place, action] == 0:
        slot["chooser"] = player
        return ILLEGAL
    return _choose(hides, slot, player, action)


def _choose(hides: bool, slot: Slot, player: int, action: int) -> int:
    """Count a player's choice. Returns it, or `NO_CHOICE` if it must be held back for now."""
    slot["moves"] += 1
    slot["turns"][player] += 1
    if not hides:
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
                action = random_action_for(game, state, chooser, terms.scratch)
                action = _choose(game.hides_choices, slot, chooser, action)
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
    seat = int(slot["seat"])
    if chooser < 0 and chooser != NOBODY:
        return UNDECLARED_CHANCE
    if chooser == NOBODY or (seat != ALL_SEATS and not game.is_playing(state, seat)):
        for player in range(game.player_count):
            if _is_learner(seat, player) and is_truncated(game, state, player):
                return TRUNCATED
        return TERMINATED
    return _reason_to_wait(terms, slot, chooser)


def _is_learner(seat: int, player: int) -> bool:
    return (seat == ALL_SEATS) | (seat == player)


def _reason_to_wait(terms: Terms, slot: Slot, chooser: int) -> int:
    if slot["moves"] >= slot["max_moves"]:
        return TRUNCATED
    if _is_learner(int(slot["seat"]), chooser):
        is_last = slot["turns"][chooser] >= terms.max_turns or slot["steps"] >= terms.max_steps
        return TRUNCATED if is_last else LEARNER_TO_MOVE
    return NO_REASON if terms.plays_randomly[slot["opponent"]] else OPPONENT_TO_MOVE


def _report(game: Game, state: State, terms: Terms, columns: Columns, row: int, stop: int) -> int:
    """Write down what Python reads of a row that has stopped, and return its final `stop`."""
    slot, has_one_seat = columns.slots[row], terms.seat != ALL_SEATS
    stop, chooser = _note_stop(columns, row, stop), whole(slot["chooser"])
    # A truncated row keeps its masks, for the learners to bootstrap with.
    is_open = _waits_for_a_choice(stop) and chooser >= 0
    for place in range(1 if has_one_seat else game.player_count):
        seat, player = place, place
        if has_one_seat:
            seat, player = whole(slot["seat"]), chooser
            has_mask = is_open and (stop != TRUNCATED or chooser == seat)
        else:
            is_playing = columns.playing[row, place] = is_open and game.is_playing(state, place)
            has_mask = is_playing and (place == chooser or game.hides_choices)
            columns.choosing[row, place] = has_mask and stop != TRUNCATED
        if has_mask:
            mark_legal_for(game, state, player, terms.scratch.actions, columns.masks[row, place])
        else:
            _clear_mask(columns, row, place)
        if game.player_count == 1 or not has_one_seat:
            columns.won[row, place] = stop == TERMINATED and game.has_won(state, place)
        _pay(game.objective_count, columns, row, place, seat, stop)
    return stop


def _note_stop(columns: Columns, row: int, stop: int) -> int:
    is_unplayed = TERMINATED <= stop <= TRUNCATED and columns.slots[row]["steps"] == 0
    columns.stops[row] = stop = OVER_UNPLAYED if is_unplayed else stop
    return stop


def _waits_for_a_choice(stop: int) -> bool:
    return stop in (LEARNER_TO_MOVE, OPPONENT_TO_MOVE, TRUNCATED)


def _clear_mask(columns: Columns, row: int, place: int) -> None:
    columns.masks[row, place] = 0


def _pay(objectives: int, columns: Columns, row: int, place: int, seat: int, stop: int) -> None:
    slot, reward = columns.slots[row], 0.0
    if stop < OPPONENT_TO_MOVE:
        # What is earned before the learner's first move is paid along with it.
        for objective in range(objectives):
            gain = slot["unpaid"][seat, objective] if slot["steps"] > 0 else 0.0
            columns.earned[row, place, objective] = gain
            slot["unpaid"][seat, objective] -= gain
            reward += gain * columns.weights[row, place, objective]
        columns.rewards[row, place] = reward
