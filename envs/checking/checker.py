"""Plays a game at random, and looks for faults that only whole games show."""

import contextlib
import dataclasses
import math
import pickle
import random
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ..compiling import is_compiled
from ..core.errors import UsageError
from ..core.game import CHANCE, NOBODY, Game, Rewards, State, Symmetry
from ..core.traits import Traits, parts_of
from .inspector import CompiledInspector, Facts, FaultError, Inspector, is_close

MOVES_BETWEEN_COPIES = 3
MOVES_BETWEEN_HINT_CHECKS = 4
MOVES_UNDER_A_SYMMETRY = 24
MOVES_AFTER_EQUAL_KEYS, KEY_TRIALS = 12, 100
MAX_CHANCE_EVENTS_IN_A_ROW = 1_000
TOLERANCE = 1e-6
_OVERTIME = 0.2
"""Seconds that a quick check may take to go over the last game that it played."""


class BrokenGameError(UsageError):
    """A fault in a game's rules. `moves` are the actions and chance outcomes that led there."""

    moves: tuple[int, ...] = ()


class _Move(NamedTuple):
    """A player's action or a chance event, and where it led."""

    action: int
    seed: int
    rewards: Rewards
    after: Facts


class Checker:
    """With `seconds`, a quick check: it compiles nothing, and lets harmless untidiness pass."""

    def __init__(
        self,
        game: Game,
        random: np.random.Generator,
        seconds: float = math.inf,
        inspector: type[Inspector] = Inspector,
    ) -> None:
        self.game, self._inspector = game, inspector
        self._is_thorough = seconds == math.inf
        self._deadline = time.thread_time() + seconds
        self._random = random
        self._path: list[int] = []
        self._keyed: dict[int, tuple[State, Facts, tuple[int, ...]]] = {}
        self._key_trials = 0
        self._keyed_game = game

    def run(self, games: int, moves: int) -> tuple[int, int, int]:
        """Returns the games played, those that ended, and the moves made."""
        played = finished = made = 0
        with self._reporting():
            while played < games and made < moves and not (played and self._time_left() < 0):
                record = self._check_one_game(played, moves - made)
                played += 1
                finished += record[-1].after.mover == NOBODY
                made += len(record)
        return played, finished, made

    def _time_left(self) -> float:
        return self._deadline - time.thread_time()

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except FaultError as fault:
            place = f"after the moves {_shorten(self._path)}" if self._path else "at the start"
            error = BrokenGameError(f"{self.game.name}, {place}: {fault}")
            error.moves = tuple(self._path)
            raise error from fault.__cause__

    def _check_one_game(self, number: int, move_limit: int) -> list[_Move]:
        self._path = []
        game = self.game.for_episode(self._random)
        _check_declarations(game)
        rules = self._inspector(game, self._is_thorough)
        before = _outside_state(game) if self._is_thorough else None
        first = rules.facts(rules.initial_state())
        record = self._play(rules, first, move_limit)
        if before is not None:
            _check_stays_frozen(game, before)
        if record[-1].after.mover == NOBODY:
            self._check_returns(game.traits, record)
        self._replay(
            rules,
            first,
            record,
            "the same moves led elsewhere the second time: the rules draw random numbers of their "
            "own, or keep something outside the state. Let chance move by returning CHANCE from "
            "to_move(), and make a new state in each initial_state()",
        )
        self._check_copies_and_hints(rules, first, record, number)
        # A variant of one of our games may inherit symmetries that it never uses.
        if self._is_thorough or not is_ours(type(game).symmetries):
            self._check_symmetries(rules, first, record, number)
        if self._is_thorough and is_compiled(game):
            self._check_compiled(rules, first, record)
        return record

    def _play(self, rules: Inspector, first: Facts, limit: int) -> list[_Move]:
        """One game straight through, with no copy made."""
        traits, state, now = rules.game.traits, rules.initial_state(), first
        if now.mover == NOBODY:
            raise FaultError("to_move() says NOBODY, so the game is over before it begins")
        record: list[_Move] = []
        players_moves = chance_events = 0
        while now.mover != NOBODY:
            players_moves += now.mover != CHANCE
            chance_events = chance_events + 1 if now.mover == CHANCE else 0
            if players_moves > traits.max_moves:
                if not self._is_thorough and _has_cycle(record, traits):
                    break  # no limit could hold, and envs truncate such a game
                raise FaultError(
                    f"the game goes on after max_moves={traits.max_moves} moves; raise max_moves, "
                    "or have to_move() return NOBODY"
                )
            if chance_events > MAX_CHANCE_EVENTS_IN_A_ROW:
                raise FaultError("to_move() says CHANCE for ever; step() must hand the turn on")
            record.append(self._random_move(rules, state, now, self._path))
            now = record[-1].after
            # Chance that keeps the turn is followed until it hands it on, or is shown not to.
            is_stuck = now.mover == CHANCE and chance_events > 1
            if (len(record) >= limit or self._time_left() < 0) and not is_stuck:
                break
        return record

    def _random_move(self, rules: Inspector, state: State, now: Facts, path: list[int]) -> _Move:
        seed = int(self._random.integers(2**62))
        choice = int(self._random.choice(now.legal)) if now.mover >= 0 else CHANCE
        action, rewards = rules.move(state, choice, seed)
        path.append(action)
        return _Move(action, seed, rewards, rules.facts(state))

    def _check_returns(self, traits: Traits, record: list[_Move]) -> None:
        gains = np.array([move.rewards for move in record])
        totals = np.cumsum(gains[::-1], axis=0)[::-1]  # what is still to come at each move
        low, high = np.asarray(traits.min_return), np.asarray(traits.max_return)
        beyond = (totals < low - TOLERANCE) | (totals > high + TOLERANCE)
        if beyond.any():
            start, player, objective = np.argwhere(beyond)[0]
            raise FaultError(
                f"{traits.player_name(player)} gained {totals[start, player, objective]:g} of "
                f"{traits.objectives[objective]} from move {start + 1} on, outside min_return="
                f"{traits.min_return} and max_return={traits.max_return}"
            )

    def _walk(self, first: Facts, record: list[_Move]) -> Iterator[tuple[Facts, _Move]]:
        """Each move with the position before it, keeping the path for messages up to date."""
        self._path = []
        for move in record:
            if self._time_left() < -_OVERTIME:
                return
            yield first, move
            self._path.append(move.action)
            first = move.after

    def _replay(self, rules: Inspector, first: Facts, record: list[_Move], blame: str) -> None:
        self._path = []
        state = rules.initial_state()
        _expect(first.difference(rules.facts(state)), blame)
        for now, move in self._walk(first, record):
            _expect(_follow(rules, state, now, move), blame)

    def _check_copies_and_hints(
        self, rules: Inspector, first: Facts, record: list[_Move], number: int
    ) -> None:
        blame = (
            "playing on a copy of the state changed the original, or the copy went another way: "
            "copy_state() is too shallow, or the rules keep something outside the state"
        )
        state, sampled_at = rules.initial_state(), self._random.integers(len(record))
        for index, (now, move) in enumerate(self._walk(first, record)):
            if (index + number) % MOVES_BETWEEN_COPIES == 0:
                twin, stray = rules.copy(state), rules.copy(state)
                _expect(now.difference(rules.facts(stray)), blame)
                self._random_move(rules, stray, now, [])
                _expect(now.difference(rules.facts(state)), blame)
                state = twin
            if now.mover == CHANCE:
                rules.check_chance(state, move.seed)
            elif (index + number) % MOVES_BETWEEN_HINT_CHECKS == 0:
                rules.hints(state, now, move.seed)
            if now.mover >= 0 and index == sampled_at and self._is_thorough:
                rules.check_uniform(state, now, move.seed)
                rules.check_play_out(state, move.seed)
            rules.check_rewards_are_added(state, now, move.action, move.seed, move.rewards)
            self._check_key(rules, state, now)
            _expect(_follow(rules, state, now, move), blame)

    def _check_key(self, rules: Inspector, state: State, now: Facts) -> None:
        keys = rules.game.traits.keys
        if keys == "none":
            return
        if rules.game != self._keyed_game:
            self._keyed_game, self._keyed = rules.game, {}
        if now.key not in self._keyed:
            self._keyed[now.key] = (rules.copy(state), now, tuple(self._path))
            return
        other, then, path = self._keyed[now.key]
        problem = "whose turn it is" if then.mover != now.mover else None
        if keys == "complete" and path != tuple(self._path):
            problem = problem or then.difference_in_play(now)
            if not problem and self._key_trials < KEY_TRIALS and then.difference(now):
                self._key_trials += 1
                problem = self._part_ways(rules, rules.copy(state), rules.copy(other), now)
        if problem:
            raise FaultError(
                f"key() is the same here as after the moves {_shorten(list(path))}, but the two "
                f"differ in {problem}; put more of the state in the key, or declare keys='none'"
            )

    def _part_ways(self, rules: Inspector, one: State, other: State, now: Facts) -> str | None:
        for _ in range(MOVES_AFTER_EQUAL_KEYS):
            if now.mover == NOBODY:
                break
            move = self._random_move(rules, one, now, [])
            _, rewards = rules.move(other, _choice(now, move), move.seed)
            if not is_close(rewards, move.rewards):
                return "the rewards that the same moves go on to earn"
            now = move.after
            if problem := now.difference_in_play(rules.facts(other)):
                return f"{problem} after the same further moves"
        return None

    def _check_symmetries(
        self, rules: Inspector, first: Facts, record: list[_Move], number: int
    ) -> None:
        """The game played through a symmetry must look like the game, turned."""
        symmetries = rules.symmetries()
        # The first game tries them all, and later ones take turns.
        for index, symmetry in enumerate(symmetries):
            if number and index != number % len(symmetries):
                continue
            state, turned_action = rules.initial_state(), np.argsort(symmetry.actions)
            if _turning_difference(first, first, symmetry):
                continue  # as with handicap stones: the turned game has another start
            for now, move in self._walk(first, record[:MOVES_UNDER_A_SYMMETRY]):
                if now.mover == CHANCE:
                    break  # nothing says how outcomes turn
                _, rewards = rules.move(state, int(turned_action[move.action]), move.seed)
                problem = _turning_difference(move.after, rules.facts(state), symmetry)
                if problem or not is_close(rewards, move.rewards):
                    raise FaultError(
                        f"symmetries()[{index}] is no symmetry: with every action turned by it, "
                        f"action {move.action} leads to other {problem or 'rewards'}"
                    )

    def _check_compiled(self, rules: Inspector, first: Facts, record: list[_Move]) -> None:
        blame = (
            "the compiled rules differ from the same code run as Python; look for an integer that "
            "overflows, or a global or an attribute that changes (compiled code freezes them)"
        )
        compiled = CompiledInspector(rules.game)
        self._replay(compiled, first, record, blame)
        state = rules.initial_state()
        for index, (now, move) in enumerate(self._walk(first, record)):
            if now.mover >= 0 and index % MOVES_BETWEEN_HINT_CHECKS == 0:
                expected, got = (each.hints(state, now, move.seed) for each in (rules, compiled))
                for method, answer in expected.items():
                    _expect(None if is_close(answer, got[method]) else f"{method}()", blame)
            compiled.move(state, _choice(now, move), move.seed)


def is_ours(definition: Any) -> bool:
    return bool(definition.__module__.startswith(f"{__name__.partition('.')[0]}."))


def _has_cycle(record: list[_Move], traits: Traits) -> bool:
    reached = [move.after for move in record]
    if traits.keys == "complete":
        return len({each.key for each in reached}) < len(reached)
    arrays = [each.array.tobytes() for each in reached if each.array is not None]
    return len(set(arrays)) < len(arrays)


def _choice(now: Facts, move: _Move) -> int:
    return CHANCE if now.mover == CHANCE else move.action


def _follow(rules: Inspector, state: State, now: Facts, move: _Move) -> str | None:
    """Make a recorded move again, and name what comes out differently."""
    action, rewards = rules.move(state, _choice(now, move), move.seed)
    if action != move.action:
        return "the outcome of chance"
    if not is_close(rewards, move.rewards):
        return f"the rewards of move {move.action}"
    problem = move.after.difference(rules.facts(state))
    return problem and f"{problem} after move {move.action}"


def _expect(difference: str | None, blame: str) -> None:
    if difference:
        raise FaultError(f"{blame} (the difference is in {difference})")


def _turning_difference(plain: Facts, turned: Facts, symmetry: Symmetry) -> str | None:
    if plain.mover != turned.mover:
        return "turns"
    if sorted(symmetry.actions[list(turned.legal)]) != sorted(plain.legal):
        return "legal actions"
    pairs = zip(plain.observations, turned.observations, strict=True)
    same = all(np.array_equal(one[symmetry.cells], other) for one, other in pairs)
    return None if same else "observations"


def _check_declarations(game: Game) -> None:
    try:
        traits = game.traits
    except UsageError as error:
        raise FaultError(f"in declare(), {error}") from error
    if not isinstance(traits, Traits):
        raise FaultError(f"declare() must return Traits, not {traits!r}")
    space = traits.observation_space
    parts = parts_of(space)
    if not all(isinstance(part, spaces.Space) and part.shape is not None for part in parts):
        raise FaultError(f"observation_space must be a Box, a Discrete or a Dict of them: {space}")
    if traits.chance == "sampled" and type(game).resolve_chance is Game.resolve_chance:
        raise FaultError("chance='sampled' needs a resolve_chance() of the game's own")


def _outside_state(game: Game) -> dict[str, bytes]:
    """What the rules must leave alone, each part named as a message would."""
    held = {f"the game's attribute `{name}`": value for name, value in vars(game).items()}
    held["Python's `random`"] = random.getstate()
    held["`np.random`"] = np.random.get_state()  # noqa: NPY002
    plain = (int, float, str, tuple, list, dict, set, np.ndarray)
    generators = (np.random.Generator, np.random.RandomState, random.Random)
    frozen = {}
    for name, value in held.items():
        if isinstance(value, plain + generators):
            with contextlib.suppress(Exception):  # what doesn't pickle goes unwatched
                frozen[name] = pickle.dumps(value)
    return frozen


def _check_stays_frozen(game: Game, before: dict[str, bytes]) -> None:
    if dataclasses.is_dataclass(game) and type(game).__hash__ is None:
        raise FaultError("a game never changes, so declare the class @dataclass(frozen=True)")
    after = _outside_state(game)
    for name, value in before.items():
        if after.get(name) != value:
            raise FaultError(
                f"playing changed {name}. Keep all that changes in the state, and let chance move "
                "by returning CHANCE from to_move()"
            )


def _shorten(path: list[int]) -> str:
    return str(path) if len(path) <= 40 else f"[... {str(path[-20:])[1:]} ({len(path)} in all)"
