"""What only some games can do. A game has an ability by defining its method; it inherits nothing.

Each protocol documents one ability. The functions after them ask any game, in Python or in a
kernel, and give the default answer for a game that lacks the method.
"""

from collections.abc import Iterable
from typing import NamedTuple, Protocol, Self, TypeVar, cast, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ..compiling import optional_rule
from .game import Actions, Game, Probabilities, Rewards, Scratch, State
from .randomness import random_below

GameT = TypeVar("GameT", bound=Game)


# Search hints


@runtime_checkable
class Evaluates(Protocol):
    def evaluate(self, state: State, rewards: Rewards) -> None:
        """Add to `rewards` a guess of what each player has yet to gain in an unfinished game."""


@runtime_checkable
class GuidesRollouts(Protocol):
    def rollout_action(self, state: State, scratch: Scratch) -> int:
        """A quick, plausible legal action."""


@runtime_checkable
class StepsRollouts(Protocol):
    def rollout_step(self, state: State, action: int, rewards: Rewards) -> None:
        """`step` for a rollout's move. It may waive a cost that only aimless play runs up."""


@runtime_checkable
class PredictsActions(Protocol):
    def predicted_action(self, state: State) -> int:
        """Where all move at once: what the mover will most likely do, with no luck in it."""


@runtime_checkable
class RatesActions(Protocol):
    def rate_actions(self, state: State, actions: Actions, ratings: Probabilities) -> None:
        """Change the ratings, all 1 to start with, of `actions`: higher ones are tried sooner.

        RAVE reads them as the odds of a good move, and tries one of `MUST_TRY` at once.
        """


@runtime_checkable
class PlaysOut(Protocol):
    def play_out(self, state: State, scratch: Scratch, rewards: Rewards) -> bool:
        """Play uniformly random moves to the end in one go; False leaves that to the search."""


@runtime_checkable
class PreparesHints(Protocol):
    def for_search(self) -> Self:
        """Plain Python. A copy of the game with tables that only the hints above read."""


@runtime_checkable
class AimsHints(Protocol):
    def for_weights(self, weights: NDArray[np.float64]) -> Self:
        """Plain Python. Like `for_search`, with hints that lead to what `weights` reward."""


@optional_rule
def evaluate(game: Game, state: State, rewards: Rewards) -> None:
    return


@optional_rule
def rollout_action(game: Game, state: State, scratch: Scratch) -> int:
    return game.random_action(state, scratch)


@optional_rule
def rollout_step(game: Game, state: State, action: int, rewards: Rewards) -> None:
    game.step(state, action, rewards)


@optional_rule
def predicted_action(game: Game, state: State) -> int:
    raise NotImplementedError


@optional_rule
def rate_actions(game: Game, state: State, actions: Actions, ratings: Probabilities) -> None:
    return


@optional_rule
def play_out(game: Game, state: State, scratch: Scratch, rewards: Rewards) -> bool:
    return False


def for_search(game: GameT, weights: NDArray[np.float64] | None = None) -> GameT:
    """The game that a planner searches, with its hints aimed at `weights` where it can."""
    if weights is not None and hasattr(game, "for_weights"):
        return cast(GameT, game.for_weights(weights))
    return game.for_search() if hasattr(game, "for_search") else game


# How a game ends


class Ending(NamedTuple):
    """A game's advice on whether to stop."""

    action: int
    """The legal action by which the mover offers to stop."""
    gains: Rewards | None
    """In a settled game, what each player can expect; None while there is more to play for."""


@runtime_checkable
class EndsByAgreement(Protocol):
    def ending(self, state: State) -> Ending:
        """Plain Python. `mcts` asks once a move, and stops when the game is settled."""


@runtime_checkable
class HasMargin(Protocol):
    def margin(self, state: State) -> float:
        """Player 0's lead in a finished game that pays only for the sign of that lead."""


@runtime_checkable
class Truncates(Protocol):
    def is_truncated(self, state: State, player: int) -> bool:
        """Whether a time limit from outside the rules has stopped the player.

        Searches take that as the end. Envs report a truncation, and learners bootstrap.
        """


@optional_rule
def margin(game: Game, state: State) -> float:
    return 0.0


@optional_rule
def is_truncated(game: Game, state: State, player: int) -> bool:
    return False


# Where all move at once


@runtime_checkable
class MasksByPlayer(Protocol):
    def legal_actions_of(self, state: State, player: int, actions: Actions) -> int:
        """Like `legal_actions`, for any player who has yet to choose in this turn.

        Without it, every action of a simultaneous game must always be legal.
        """


@optional_rule
def legal_actions_of(game: Game, state: State, player: int, actions: Actions) -> int:
    return game.legal_actions(state, actions)


def mark_legal_for(
    game: Game, state: State, player: int, actions: Actions, mask: NDArray[np.int8]
) -> None:
    """`Game.mark_legal` for the mover, or for a player who chooses at the same moment."""
    if game.hides_choices:
        mask[:] = 0
        for index in range(legal_actions_of(game, state, player, actions)):
            mask[actions[index]] = 1
    else:
        game.mark_legal(state, actions, mask)


def random_action_for(game: Game, state: State, player: int, scratch: Scratch) -> int:
    """`Game.random_action` for the mover, or for a player who chooses at the same moment."""
    if game.hides_choices:
        count = legal_actions_of(game, state, player, scratch.actions)
        return int(scratch.actions[random_below(scratch.rng, count)])
    return game.random_action(state, scratch)


# Endgame tables


@runtime_checkable
class SharesTableKeys(Protocol):
    def table_key(self, state: State) -> int:
        """Like `key`, but positions with the same mover and worth, as mirror images, share one."""


@runtime_checkable
class HasManyStarts(Protocol):
    def starts(self) -> Iterable[State]:
        """Plain Python. Every state that a game may start from; a table covers all that follows."""


@optional_rule
def table_key(game: Game, state: State) -> int:
    return game.key(state)


def starts(game: Game) -> Iterable[State]:
    return game.starts() if isinstance(game, HasManyStarts) else [game.initial_state()]


def start_settings(game: Game) -> tuple[str, ...]:
    """The settings that only say where a game starts, so that one table serves them all."""
    return tuple(getattr(game, "start_settings", ()))


# Showing a game


@runtime_checkable
class NamesByState(Protocol):
    def move_name(self, state: State, action: int) -> str:
        """Plain Python. The name of a legal action or a chance outcome in this position."""
