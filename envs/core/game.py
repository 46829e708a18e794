"""The game interface: rules written once, for every env and every planner."""

import copy
import dataclasses
import inspect
import pkgutil
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiling import by_reference
from .randomness import Rng, index_at, random_below, random_unit
from .settings import check_settings
from .traits import Traits

CHANCE = -1
NOBODY = -2
MUST_TRY = 1000.0
"""The rating of an action that a search should try before all others."""

State: TypeAlias = Any
"""A one-dimensional NumPy array in a compiled game, and any object in a plain Python one."""
Actions: TypeAlias = NDArray[np.int32]
Probabilities: TypeAlias = NDArray[np.float64]
Rewards: TypeAlias = NDArray[np.float64]
"""Shape (players, objectives)."""


@by_reference
class Scratch(NamedTuple):
    """What a method that draws at random may use and overwrite."""

    rng: Rng
    actions: Actions  # room for every action, or every chance outcome
    probabilities: Probabilities  # as long as `actions`


class Symmetry(NamedTuple):
    """Index tables: the turned arrays are `observation.ravel()[cells]` and `policy[actions]`."""

    cells: NDArray[np.intp]
    actions: NDArray[np.intp]


class Game(ABC):
    """Subclass it as a frozen dataclass whose fields are the settings.

    With `compiled = True`, Numba compiles the methods named in `RULES` and whatever they call.
    They may read any numeric attribute or property of the game. A game never changes, holds no
    randomness, and keeps all that a move changes in the state.

    What only some games can do, such as giving hints to a search, is in `abilities.py`.
    """

    compiled: ClassVar[bool] = False
    trusted: ClassVar[bool] = False
    """Skips the quick check that a game from outside planzoo gets before its first use."""
    view_class: ClassVar[str] = "planzoo.envs.drawing.text_view:TextView"
    """As `module:Class`, so that the rules import neither their view nor pygame."""
    RULES: ClassVar[tuple[str, ...]] = (
        *("to_move", "legal_actions", "step", "observe", "chance_outcomes", "resolve_chance"),
        *("is_playing", "has_won", "key", "mark_legal", "random_action"),
    )

    def __post_init__(self) -> None:
        """Checks the fields that are declared with a `Setting`."""
        self._store(**check_settings(type(self), vars(self)))

    def __init_subclass__(cls, **keywords: Any) -> None:
        """Tables, checkpoints and records know a game by its name, so a variant gets its own."""
        super().__init_subclass__(**keywords)
        if "name" not in vars(cls) and isinstance(inspect.getattr_static(cls, "name"), str):
            cls.name = cls.__name__  # type: ignore[assignment, method-assign]

    # Required

    @abstractmethod
    def declare(self) -> Traits:
        """The facts about this game with these settings; read them back from `traits`."""

    @abstractmethod
    def initial_state(self) -> State: ...

    @abstractmethod
    def to_move(self, state: State) -> int:
        """A player's number, `CHANCE`, or `NOBODY` once the game is over."""

    @abstractmethod
    def legal_actions(self, state: State, actions: Actions) -> int:
        """Write the mover's legal actions to the front of `actions`, and return their count."""

    @abstractmethod
    def step(self, state: State, action: int, rewards: Rewards) -> None:
        """Apply a legal action or a chance outcome in place, and add what it earns to `rewards`."""

    @abstractmethod
    def observe(self, state: State, player: int, observation: Any) -> None:
        """Fill in zeroed `observation`: an array, or for a Dict space a tuple in its key order."""

    # For games of chance

    def chance_outcomes(self, state: State, outcomes: Actions, probabilities: Probabilities) -> int:
        """Write the outcomes that can happen and their probabilities, and return their count."""
        return 0

    def resolve_chance(self, state: State, scratch: Scratch, rewards: Rewards) -> int:
        """Let chance move, and return the outcome.

        A game whose chance is `sampled` overrides this, and returns a label below 2**31 that is
        the same whenever the same thing happened.
        """
        count = self.chance_outcomes(state, scratch.actions, scratch.probabilities)
        index = index_at(scratch.probabilities, count, random_unit(scratch.rng))
        outcome = int(scratch.actions[index])
        self.step(state, outcome, rewards)
        return outcome

    # For games that players leave one by one, or play alone

    def is_playing(self, state: State, player: int) -> bool:
        return self.to_move(state) != NOBODY

    def has_won(self, state: State, player: int) -> bool:
        """Whether the player reached the goal; matches of one player count these as wins."""
        return False

    # For searches that meet a position twice

    def key(self, state: State) -> int:
        """A signed 64-bit number for the position, as `Traits.keys` describes."""
        return 0

    # Worth overriding only to do the same thing faster

    def mark_legal(self, state: State, actions: Actions, mask: NDArray[np.int8]) -> None:
        """Set each entry of `mask` to 1 for a legal action, else to 0. `actions` is scratch."""
        mask[:] = 0
        for index in range(self.legal_actions(state, actions)):
            mask[actions[index]] = 1

    def random_action(self, state: State, scratch: Scratch) -> int:
        """A uniformly random legal action."""
        count = self.legal_actions(state, scratch.actions)
        return int(scratch.actions[random_below(scratch.rng, count)])

    # Always plain Python

    def for_episode(self, random: np.random.Generator) -> Self:
        """The game to play after a reset: itself, or a copy with, say, a newly drawn level."""
        return self

    def copy_state(self, state: State) -> State:
        return state.copy() if isinstance(state, np.ndarray) else copy.deepcopy(state)

    def symmetries(self) -> list[Symmetry]:
        return []

    def action_name(self, action: int) -> str:
        return str(action)

    def outcome_name(self, outcome: int) -> str:
        return str(outcome)

    def text(self, state: State) -> str:
        return str(state)

    def view(self) -> Any:
        """A new `View` of the game: one of `view_class`, unless this method is overridden."""
        return pkgutil.resolve_name(self.view_class)(self)

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that make this game again."""
        if not dataclasses.is_dataclass(self):
            return {}
        return {
            each.name: getattr(self, each.name) for each in dataclasses.fields(self) if each.init
        }

    @cached_property
    def traits(self) -> Traits:
        return self.declare()

    @cached_property
    def player_count(self) -> int:
        return self.traits.players

    @cached_property
    def objective_count(self) -> int:
        return len(self.traits.objectives)

    @cached_property
    def has_chance(self) -> bool:
        return self.traits.chance != "none"

    @cached_property
    def samples_chance(self) -> bool:
        return self.traits.chance == "sampled"

    @cached_property
    def hides_choices(self) -> bool:
        return self.traits.simultaneous and self.traits.players > 1

    def _store(self, **checked: Any) -> None:
        """Replace settings by their checked forms, from a frozen dataclass's `__post_init__`."""
        vars(self).update(checked)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        # Compiled entry points belong to one process.
        return {name: value for name, value in vars(self).items() if name not in _PER_PROCESS}


_PER_PROCESS = ("_packed", "_referee")


def declared_name(game: Game) -> str:
    """Its name, which for a `python:FILE:CLASS` game is the same wherever the file lies."""
    if not game.name.startswith("python:"):
        return game.name
    declared = inspect.getattr_static(type(game).__mro__[1], "name")
    return declared if isinstance(declared, str) else type(game).__name__


def unwritten_rules(game_class: type[Game]) -> str | None:
    """What keeps the class from being made, if anything."""
    missing = ", ".join(sorted(game_class.__abstractmethods__))
    return f"{game_class.__name__} has yet to define {missing}" if missing else None


def new_scratch(game: Game, rng: Rng) -> Scratch:
    room = max(game.traits.actions, game.traits.outcomes)
    return Scratch(rng, np.zeros(room, np.int32), np.zeros(room))


def square_symmetries(size: int, planes: int, other_actions: int = 0) -> list[Symmetry]:
    """The eight symmetries of a board whose first actions are its cells, row by row."""
    cells = np.arange(size * size * planes).reshape(size, size, planes)
    unmoved = np.arange(size * size, size * size + other_actions)
    turned = [np.rot90(side, turns) for side in (cells, cells[::-1]) for turns in range(4)]
    return [
        Symmetry(each.ravel(), np.concatenate([each[..., 0].ravel() // planes, unmoved]))
        for each in turned
    ]
