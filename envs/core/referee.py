"""Calls a game's rules from Python, one at a time, through their compiled forms."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..compiling import is_compiled, specialise
from . import abilities
from .errors import UsageError
from .game import Actions, Game, Probabilities, Rewards, Scratch, State
from .traits import parts_of

Mask: TypeAlias = NDArray[np.int8]


def survey(game: Game, state: State, actions: Actions, mask: Mask) -> int:
    """Mark the legal actions in zeroed `mask`, and return who is to move."""
    mover = game.to_move(state)
    if mover >= 0:
        game.mark_legal(state, actions, mask)
    return int(mover)


def _step(game: Game, state: State, action: int, rewards: Rewards) -> None:
    game.step(state, action, rewards)


def _advance(
    game: Game, state: State, action: int, rewards: Rewards, actions: Actions, mask: Mask
) -> int:
    game.step(state, action, rewards)
    return survey(game, state, actions, mask)


def to_move(game: Game, state: State) -> int:
    return game.to_move(state)


def legal_actions(game: Game, state: State, actions: Actions) -> int:
    return game.legal_actions(state, actions)


def observe(game: Game, state: State, player: int, observation: Any) -> None:
    game.observe(state, player, observation)


def random_action(game: Game, state: State, scratch: Scratch) -> int:
    return game.random_action(state, scratch)


def rollout_action(game: Game, state: State, scratch: Scratch) -> int:
    return abilities.rollout_action(game, state, scratch)


def rate_actions(game: Game, state: State, actions: Actions, ratings: Probabilities) -> None:
    abilities.rate_actions(game, state, actions, ratings)


def table_key(game: Game, state: State) -> int:
    return abilities.table_key(game, state)


def list_outcomes(game: Game, state: State, outcomes: Actions, probabilities: Probabilities) -> int:
    return game.chance_outcomes(state, outcomes, probabilities)


def _resolve_chance(game: Game, state: State, scratch: Scratch, rewards: Rewards) -> int:
    return game.resolve_chance(state, scratch, rewards)


def _is_playing(game: Game, state: State, player: int) -> bool:
    return game.is_playing(state, player)


def _has_won(game: Game, state: State, player: int) -> bool:
    return game.has_won(state, player)


def _is_truncated(game: Game, state: State, player: int) -> bool:
    return abilities.is_truncated(game, state, player)


def _key(game: Game, state: State) -> int:
    return game.key(state)


def _evaluate(game: Game, state: State, rewards: Rewards) -> None:
    abilities.evaluate(game, state, rewards)


class Referee:
    """Trusts its arguments: `Position` and `Episode` check what users give before it gets here."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._traits = game.traits
        self._reward_shape = (game.player_count, game.objective_count)
        self._kernels: dict[Callable[..., Any], Callable[..., Any]] = {}
        self._is_compiled = is_compiled(game)
        # Each kernel takes a moment to compile, so none is made for a rule that the game lacks.
        self._can_win = type(game).has_won is not Game.has_won
        self._evaluates = hasattr(game, "evaluate")
        self._truncates = hasattr(game, "is_truncated")
        self.masks_by_player = game.hides_choices and hasattr(game, "legal_actions_of")
        self._actions = np.empty(self._traits.actions, np.int32)
        space = self._traits.observation_space
        self._keys = tuple(space.spaces) if isinstance(space, spaces.Dict) else None
        parts = parts_of(space)
        self._layouts = [(part.shape or (), part.dtype) for part in parts]
        self._is_number = [isinstance(part, spaces.Discrete) for part in parts]
        self._example = game.initial_state() if game.compiled else None
        if game.compiled and getattr(self._example, "ndim", None) != 1:
            raise UsageError(f"the state of compiled game {game.name} must be a 1-D NumPy array")

    def call(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        """Run `kernel(game, *arguments)`. The first call fixes the arguments' types."""
        bound = self._kernels.get(kernel)
        if bound is None:
            bound = self._kernels[kernel] = specialise(kernel, self._game, *arguments)
        return bound(*arguments)

    def own_copy(self, state: State) -> State:
        """A copy, if it has the shape and type that compiled code expects. It isn't read."""
        example = self._example
        if example is not None and (
            getattr(state, "shape", None) != example.shape or state.dtype != example.dtype
        ):
            raise UsageError(f"that is no state of {self._game.name} with {self._game.settings}")
        return self._game.copy_state(state)

    def survey(self, state: State) -> tuple[int, Mask]:
        """Who is to move, and the mask of their legal actions."""
        mask = np.zeros(self._traits.actions, np.int8)
        return self.call(survey, state, self._room(), mask), mask

    def advance(self, state: State, action: int, rewards: Rewards) -> tuple[int, Mask]:
        """`step`, then `survey`, in one call."""
        mask = np.zeros(self._traits.actions, np.int8)
        return self.call(_advance, state, action, rewards, self._room(), mask), mask

    def _room(self) -> Actions:
        # Compiled kernels hold the GIL throughout, so threads can share their scratch.
        return self._actions if self._is_compiled else np.empty_like(self._actions)

    def __reduce__(self) -> tuple[Any, ...]:
        return referee_of, (self._game,)

    def new_rewards(self) -> Rewards:
        return np.zeros(self._reward_shape)

    def step(self, state: State, action: int, rewards: Rewards) -> None:
        self.call(_step, state, action, rewards)

    def resolve_chance(self, state: State, scratch: Scratch, rewards: Rewards) -> int:
        return int(self.call(_resolve_chance, state, scratch, rewards))

    def chance_outcomes(self, state: State) -> dict[int, float]:
        room = self._traits.outcomes
        outcomes, probabilities = np.zeros(room, np.int32), np.zeros(room)
        count = self.call(list_outcomes, state, outcomes, probabilities)
        return dict(zip(outcomes[:count].tolist(), probabilities[:count].tolist(), strict=True))

    def observe(self, state: State, player: int) -> Any:
        if self._keys is None:
            observation = np.zeros(*self._layouts[0])
            self.call(observe, state, player, observation)
            return observation[()] if self._is_number[0] else observation
        parts = tuple(np.zeros(*layout) for layout in self._layouts)
        self.call(observe, state, player, parts)
        named = zip(self._keys, parts, self._is_number, strict=True)
        return {key: part[()] if is_number else part for key, part, is_number in named}

    def blank_observation(self) -> Any:
        """As `Game.observe` is given it."""
        parts = tuple(np.zeros(*layout) for layout in self._layouts)
        return parts[0] if self._keys is None else parts

    def is_playing(self, state: State, player: int) -> bool:
        return bool(self.call(_is_playing, state, player))

    def has_won(self, state: State, player: int) -> bool:
        return self._can_win and bool(self.call(_has_won, state, player))

    def is_truncated(self, state: State, player: int) -> bool:
        return self._truncates and bool(self.call(_is_truncated, state, player))

    def mask_of(self, state: State, player: int) -> Mask:
        """In a game that `masks_by_player`, for a player who has yet to choose."""
        mask = np.zeros(self._traits.actions, np.int8)
        self.call(abilities.mark_legal_for, state, player, self._room(), mask)
        return mask

    def key(self, state: State) -> int:
        return int(self.call(_key, state))

    def evaluate(self, state: State) -> Rewards:
        guess = self.new_rewards()
        if self._evaluates:
            self.call(_evaluate, state, guess)
        return guess


def referee_of(game: Game) -> Referee:
    referee: Referee | None = game.__dict__.get("_referee")
    if referee is None:
        referee = game.__dict__["_referee"] = Referee(game)
    return referee
