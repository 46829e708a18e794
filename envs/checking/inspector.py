"""Calls a game's rules with no trust at all, for `check_game`: every answer is examined."""

import contextlib
import math
import traceback
from collections.abc import Callable, Iterator
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..core import abilities, referee
from ..core.errors import UsageError
from ..core.game import (
    CHANCE,
    NOBODY,
    Actions,
    Game,
    Rewards,
    Scratch,
    State,
    Symmetry,
    new_scratch,
)
from ..core.randomness import new_rng
from ..core.referee import Mask, Referee, list_outcomes, referee_of

DRAWS_PER_ACTION, MAX_DRAWS = 30, 2_000
UNWRITTEN = -(2**31)


class FaultError(Exception):
    """What is wrong, in words; `check_game` adds where."""


class Facts(NamedTuple):
    """All that a position shows."""

    mover: int
    legal: tuple[int, ...]
    chances: dict[int, float]
    observations: list[NDArray[Any]]  # each player's, flattened
    standing: list[tuple[bool, bool]]  # whether each plays, and has won
    key: int
    array: NDArray[Any] | None  # the state itself, if it is an array of numbers

    def difference_in_play(self, other: "Facts") -> str | None:
        if self.mover != other.mover:
            return "whose turn it is"
        if sorted(self.legal) != sorted(other.legal):
            return "the legal actions"
        same_odds = self.chances.keys() == other.chances.keys() and all(
            math.isclose(odds, other.chances[outcome], rel_tol=1e-6)
            for outcome, odds in self.chances.items()
        )
        return None if same_odds else "the chance outcomes"

    def difference(self, other: "Facts") -> str | None:
        if problem := self.difference_in_play(other):
            return problem
        if not all(map(_is_same, self.observations, other.observations)):
            return "the observations"
        if self.standing != other.standing:
            return "is_playing() or has_won()"
        if self.key != other.key:
            return "key()"
        return None if _is_same(self.array, other.array) else "the state"


def is_close(one: Any, other: Any) -> bool:
    """`np.allclose` is slow, and nearly all that is compared is equal."""
    return bool(np.all(one == other) or np.allclose(one, other))


def _is_same(one: Any, other: Any) -> bool:
    if one is other or (one.shape == other.shape and one.tobytes() == other.tobytes()):
        return True
    if one.dtype.kind != "f" or one.shape != other.shape:
        return bool(np.array_equal(one, other))
    return bool(np.allclose(one, other, equal_nan=True))


def _defines(game: Game, name: str) -> bool:
    method = getattr(type(game), name, None)
    return callable(method) and method is not getattr(Game, name, None)


def _mark_legal(game: Game, state: State, actions: Actions, mask: Mask) -> None:
    game.mark_legal(state, actions, mask)


def _play_out(game: Game, state: State, scratch: Scratch, rewards: Rewards) -> bool:
    return abilities.play_out(game, state, scratch, rewards)


class _PlainReferee(Referee):
    def call(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        return kernel(self._game, *arguments)


class Inspector:
    """Runs the rules as Python, where an index out of range raises instead of doing harm."""

    def __init__(self, game: Game, is_thorough: bool = True) -> None:
        self.game, self._is_thorough = game, is_thorough
        self._traits = game.traits
        hints = ("random_action", "rollout_action", "rate_actions", "evaluate")
        self._hints = [name for name in hints if _defines(game, name)]
        self._has_table_key = isinstance(game, abilities.SharesTableKeys)
        with self._calling("initial_state"):
            self._referee = self._new_referee()

    def _new_referee(self) -> Referee:
        return _PlainReferee(self.game)

    def initial_state(self) -> State:
        with self._calling("initial_state"):
            return self.game.initial_state()

    def copy(self, state: State) -> State:
        with self._calling("copy_state"):
            return self.game.copy_state(state)

    def facts(self, state: State) -> Facts:
        is_array = isinstance(state, np.ndarray) and not state.dtype.hasobject
        array = state.copy() if is_array else None
        mover, players = self._mover(state), range(self._traits.players)
        legal = self._legal(state) if mover >= 0 else ()
        chances = self._chances(state) if mover == CHANCE else {}
        # Observing takes most of the time, so a quick check does it for the mover alone.
        observers = players if self._is_thorough else [max(mover, 0)]
        observations = [self._observation(state, player) for player in observers]
        standing = [self._standing(state, player, mover) for player in players]
        key = self._key(state) if self._traits.keys != "none" else 0
        self._check_table_key_and_margin(state, mover)
        if mover == NOBODY and self._is_thorough:
            with self._calling("text"):
                if not isinstance(self.game.text(self.copy(state)), str):
                    raise FaultError("text() must return a string")
        return Facts(mover, legal, chances, observations, standing, key, array)

    def move(self, state: State, action: int, seed: int) -> tuple[int, Rewards]:
        """Play an action, or for `CHANCE` whatever the seed brings. Returns it with its rewards."""
        rewards = self._referee.new_rewards()
        action = self._move(state, action, seed, rewards)
        self._check_rewards("step", rewards)
        return action, rewards

    def _move(self, state: State, action: int, seed: int, rewards: Rewards) -> int:
        if action != CHANCE:
            with self._calling("step", f"given action {action}, "):
                self._referee.step(state, action, rewards)
            return action
        listed = self._chances(state)
        with self._calling("resolve_chance"):
            outcome = self._referee.resolve_chance(state, self._scratch(seed), rewards)
        if not 0 <= outcome < 2**31 or (listed and outcome not in listed):
            wanted = f"one of {list(listed)}" if listed else "a label from 0 to 2**31 - 1"
            raise FaultError(f"resolve_chance() returned {outcome}, which is not {wanted}")
        return outcome

    def check_rewards_are_added(
        self, state: State, now: Facts, action: int, seed: int, earned: Rewards
    ) -> None:
        if not earned.any():
            return
        rewards = np.ones_like(earned)
        self._move(self.copy(state), CHANCE if now.mover == CHANCE else action, seed, rewards)
        if np.allclose(rewards[earned != 0], earned[earned != 0]):
            raise FaultError("step() overwrites `rewards`; add to it instead, with += or -=")

    def check_chance(self, state: State, seed: int) -> None:
        """The same outcome must lead to the same choices, however it came about."""
        one, other = self.copy(state), self.copy(state)
        outcome, rewards = self.move(one, CHANCE, seed)
        if self._traits.chance == "listed":
            _, again = self.move(other, outcome, seed)
            problem = self.facts(one).difference(self.facts(other))
            if problem or not np.allclose(rewards, again):
                raise FaultError(f"resolve_chance() and step() disagree on outcome {outcome}")
        elif self.move(other, CHANCE, seed + 1)[0] == outcome and (
            problem := self.facts(one).difference_in_play(self.facts(other))
        ):
            raise FaultError(
                f"resolve_chance() gave the label {outcome} to outcomes that differ in {problem}"
            )

    def hints(self, state: State, now: Facts, seed: int) -> dict[str, Any]:
        """What the methods that guide planners answer, by name."""
        if not self._hints:
            return {}
        state, answers = self.copy(state), dict[str, Any]()
        for kernel in (referee.random_action, referee.rollout_action):
            if kernel.__name__ in self._hints:
                answers[kernel.__name__] = self._draw(kernel, state, now, self._scratch(seed))
        if "rate_actions" in self._hints:
            answers["rate_actions"] = ratings = np.ones(len(now.legal))
            legal = np.array(now.legal, np.int32)
            with self._calling("rate_actions"):
                self._referee.call(referee.rate_actions, state, legal, ratings)
            if not (np.isfinite(ratings) & (ratings >= 0)).all():
                raise FaultError(f"rate_actions() must give finite ratings of 0 or more: {ratings}")
        if "evaluate" in self._hints:
            with self._calling("evaluate"):
                answers["evaluate"] = self._referee.evaluate(state)
            self._check_rewards("evaluate", answers["evaluate"])
        if problem := now._replace(array=None).difference(self.facts(state)._replace(array=None)):
            raise FaultError(f"one of {', '.join(answers)} changed {problem}; only step() may")
        return answers

    def check_uniform(self, state: State, now: Facts, seed: int) -> None:
        choices = len(now.legal)
        if "random_action" not in self._hints or choices == 1:
            return
        scratch, draws = self._scratch(seed), min(DRAWS_PER_ACTION * max(choices, 10), MAX_DRAWS)
        drawn = [self._draw(referee.random_action, state, now, scratch) for _ in range(draws)]
        counts, expected = np.bincount(drawn, minlength=self._traits.actions), draws / choices
        chi_square = ((counts[list(now.legal)] - expected) ** 2).sum() / expected
        # A fair draw passes this bound all but once in e**20 times (Laurent and Massart).
        if chi_square > choices + 2 * math.sqrt(20 * choices) + 2 * 20:
            raise FaultError(
                f"random_action() is not uniform: it drew action {counts.argmax()}, one of "
                f"{choices}, {counts.max()} times in {draws}; put preferences in rollout_action()"
            )

    def check_play_out(self, state: State, seed: int) -> None:
        if not isinstance(self.game, abilities.PlaysOut):
            return
        results = [self._referee.new_rewards() for _ in range(4)]
        for rewards in results:
            with self._calling("play_out"):
                self._referee.call(_play_out, self.copy(state), self._scratch(seed), rewards)
            self._check_rewards("play_out", rewards)
            if not np.array_equal(rewards, results[0]):
                raise FaultError("play_out() must draw from scratch.rng, and from nothing else")

    def symmetries(self) -> list[Symmetry]:
        with self._calling("symmetries"):
            symmetries = [Symmetry(*map(np.asarray, each)) for each in self.game.symmetries()]
        for index, symmetry in enumerate(symmetries):
            cells = len(self._observation(self.initial_state(), 0))
            for table, size in zip(symmetry, (cells, self._traits.actions), strict=True):
                if not np.array_equal(np.sort(table), np.arange(size)):
                    raise FaultError(
                        f"symmetries()[{index}] must reorder all {cells} cells of the observation "
                        f"and all {self._traits.actions} actions, each exactly once"
                    )
        return symmetries

    def _mover(self, state: State) -> int:
        with self._calling("to_move"):
            mover = self._referee.call(referee.to_move, state)
        if not isinstance(mover, Integral) or not NOBODY <= int(mover) < self._traits.players:
            raise FaultError(
                f"to_move() returned {mover!r}, not a player from 0 to {self._traits.players - 1}, "
                "CHANCE or NOBODY"
            )
        if mover == CHANCE and self._traits.chance == "none":
            raise FaultError("to_move() says CHANCE (-1), but the game declares chance='none'")
        return int(mover)

    def _legal(self, state: State) -> tuple[int, ...]:
        actions = np.full(self._traits.actions, UNWRITTEN, np.int32)
        with self._calling("legal_actions"):
            count = self._referee.call(referee.legal_actions, state, actions)
        legal = _written("legal_actions", "action", actions, count)
        if max(legal) >= len(actions):
            raise FaultError(
                f"legal_actions() gave action {max(legal)}, but actions={len(actions)} numbers "
                f"them from 0 to {len(actions) - 1}"
            )
        if self._referee.masks_by_player:
            with self._calling("legal_actions_of"):
                own = self._referee.mask_of(state, self._mover(state))
            if np.flatnonzero(own).tolist() != sorted(legal):
                raise FaultError("legal_actions_of() the mover disagrees with legal_actions()")
        elif self._traits.simultaneous and len(legal) < len(actions):
            raise FaultError(
                "in a simultaneous game every action must always be legal, unless it has "
                "legal_actions_of()"
            )
        if _defines(self.game, "mark_legal"):
            self._check_mask(state, legal)
        return legal

    def _check_mask(self, state: State, legal: tuple[int, ...]) -> None:
        mask = np.full(self._traits.actions, -1, np.int8)
        with self._calling("mark_legal"):
            self._referee.call(_mark_legal, state, np.zeros(len(mask), np.int32), mask)
        wrong = np.flatnonzero(mask != np.bincount(legal, minlength=len(mask)))
        if len(wrong):
            raise FaultError(
                f"mark_legal() disagrees with legal_actions() on action {wrong[0]}; it must set "
                "every entry, to 1 or to 0"
            )

    def _chances(self, state: State) -> dict[int, float]:
        if self._traits.chance != "listed":
            return {}
        outcomes = np.full(self._traits.outcomes, UNWRITTEN, np.int32)
        probabilities = np.zeros(len(outcomes))
        with self._calling("chance_outcomes"):
            count = self._referee.call(list_outcomes, state, outcomes, probabilities)
        listed = _written("chance_outcomes", "outcome", outcomes, count)
        odds = probabilities[:count]
        if not ((odds >= 0).all() and math.isclose(odds.sum(), 1, abs_tol=1e-6)):
            raise FaultError(
                f"chance_outcomes() gave the probabilities {odds.tolist()}; none may be negative, "
                "and they must add up to 1"
            )
        return dict(zip(listed, odds.tolist(), strict=True))

    def _observation(self, state: State, player: int) -> NDArray[Any]:
        space = self._traits.observation_space
        with self._calling("observe"):
            seen = self._referee.observe(state, player)
            arrays = seen.values() if isinstance(seen, dict) else [seen]
            is_blank = not any(map(np.count_nonzero, arrays))
            observe: Any = self.game.observe
            if is_blank and observe(state, player, self._referee.blank_observation()) is not None:
                raise FaultError(
                    "observe() must fill in the array that it is given, not return one"
                )
        is_dict = isinstance(space, spaces.Dict)
        parts = space.spaces if isinstance(space, spaces.Dict) else {"": space}
        for name, part in parts.items():
            values = seen[name] if is_dict else seen
            if self._is_thorough and not part.contains(values):
                raise FaultError(
                    f"observe() gave {self._traits.player_name(player)} values from {values.min()} "
                    f"to {values.max()}, outside the observation space {name and f'{name}: '}{part}"
                )
        return np.concatenate([each.ravel() for each in arrays])

    def _standing(self, state: State, player: int, mover: int) -> tuple[bool, bool]:
        with self._calling("is_playing"):
            plays = self._referee.is_playing(state, player)
        if (player == mover and not plays) or (mover == NOBODY and plays):
            when = "it is their turn" if player == mover else "the game is over"
            raise FaultError(f"is_playing() says {plays} for player {player}, though {when}")
        with self._calling("has_won"):
            is_asked = self._is_thorough or not plays
            return plays, is_asked and self._referee.has_won(state, player)

    def _check_table_key_and_margin(self, state: State, mover: int) -> None:
        if self._has_table_key:
            with self._calling("table_key"):
                if not -(2**63) <= abilities.table_key(self.game, state) < 2**63:
                    raise FaultError("table_key() must fit a signed 64-bit integer")
        if mover == NOBODY:
            with self._calling("margin"):
                if not math.isfinite(abilities.margin(self.game, self.copy(state))):
                    raise FaultError("margin() must be a finite number")

    def _key(self, state: State) -> int:
        with self._calling("key"):
            key = self._referee.key(state)
        if not -(2**63) <= key < 2**63:
            problem = f"key() returned {key}, which doesn't fit a signed 64-bit integer"
            raise FaultError(problem) from OverflowError()
        return key

    def _draw(self, kernel: Any, state: State, now: Facts, scratch: Scratch) -> int:
        method = kernel.__name__
        with self._calling(method):
            action = self._referee.call(kernel, state, scratch)
        if not isinstance(action, Integral) or action not in now.legal:
            raise FaultError(f"{method}() returned {action}, which legal_actions() doesn't list")
        return int(action)

    def _check_rewards(self, method: str, rewards: Rewards) -> None:
        if not rewards.any():
            return
        if not np.isfinite(rewards).all():
            raise FaultError(f"{method}() gave rewards that aren't finite: {rewards.tolist()}")
        if self._traits.zero_sum and abs((rewards @ self._traits.weight_vector()).sum()) > 1e-6:
            raise FaultError(
                f"{method}() gave the rewards {rewards.tolist()}, which don't add up to 0 over the "
                "players, but the game declares zero_sum=True"
            )

    def _scratch(self, seed: int) -> Scratch:
        return new_scratch(self.game, new_rng(np.random.default_rng(seed)))

    @contextlib.contextmanager
    def _calling(self, method: str, detail: str = "") -> Iterator[None]:
        try:
            yield
        except FaultError:
            raise
        except UsageError as error:  # among them, that Numba can't compile the rules
            raise FaultError(f"in {method}(), {error}") from error
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            danger = "; compiled code checks no index, so this would corrupt memory"
            raise FaultError(
                f"{detail}{method}() raised {type(error).__name__}: {error} "
                f"({Path(frame.filename).name}, line {frame.lineno})"
                f"{danger if self.game.compiled and isinstance(error, IndexError) else ''}"
            ) from error


class WideInspector(Inspector):
    """Holds small integers in 64 bits, as compiled code does while it calculates."""

    def initial_state(self) -> State:
        state = super().initial_state()
        return state.astype(np.int64) if state.dtype.kind in "iu" else state


class CompiledInspector(Inspector):
    """Only for moves that have passed as Python."""

    def _new_referee(self) -> Referee:
        return referee_of(self.game)


def _written(method: str, noun: str, buffer: Actions, count: Any) -> tuple[int, ...]:
    if not isinstance(count, Integral) or not 0 <= int(count) <= len(buffer):
        raise FaultError(
            f"{method}() must write to the array that it is given and return how many it wrote, "
            f"at most {len(buffer)}; it returned {count!r}"
        )
    if count == 0:
        raise FaultError(f"{method}() gave no {noun}, though to_move() says that the game goes on")
    values = tuple(buffer[: int(count)].tolist())
    if UNWRITTEN in values:
        raise FaultError(f"{method}() returned {count}, but wrote fewer {noun}s than that")
    if min(values) < 0:
        raise FaultError(f"{method}() gave the negative {noun} {min(values)}")
    if len(set(values)) < len(values):
        repeated = max(values, key=values.count)
        raise FaultError(f"{method}() gave {noun} {repeated} more than once")
    return values
