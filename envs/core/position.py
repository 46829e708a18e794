"""A moment of a game, frozen: what planners are asked about and evaluators are shown."""

import math
import operator
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .display import small_png
from .errors import UsageError, check_int
from .game import CHANCE, NOBODY, Game, Rewards, State
from .referee import Mask, referee_of
from .traits import Weights


def check_action(game: Game, action: Any) -> int:
    """`action` as a plain number inside the action space."""
    try:
        number = None if isinstance(action, bool) else operator.index(action)
    except TypeError:
        number = None
    if number is not None and 0 <= number < game.traits.actions:
        return number
    # A live env from elsewhere may have negative actions, which count from the end.
    if number is not None and getattr(game, "lowest_action", 0) <= number < 0:
        return number + game.traits.actions
    raise UsageError(
        f"an action of {game.name} is a whole number from 0 to {game.traits.actions - 1}, "
        f"not {action!r}"
    )


def _check_weights(game: Game, weights: Weights) -> NDArray[np.float64]:
    if isinstance(weights, np.ndarray) and weights.shape == (game.objective_count,):
        vector = weights.astype(np.float64)
        if math.isfinite(vector.sum()):  # the short way, since every position comes through here
            return vector
    return game.traits.weight_vector(weights)


class Position:
    """`Position(game)` is the start of a game, and `after` gives the positions that follow.

    Args:
        state: In place of the game's first. It is copied.
        player: Where all move at once, whose choice is wanted.
        weights: Of the objectives: a preset's name, a mapping or a list. By default the game's.

    Raises:
        UsageError: For a player who has no move there, and from `step` for an illegal action.
    """

    def __init__(
        self,
        game: Game,
        state: State = None,
        *,
        history: tuple[int, ...] = (),
        player: int | None = None,
        weights: Weights | None = None,
    ) -> None:
        if not isinstance(game, Game):
            raise UsageError(f"a Position takes a game, as make_game gives one, not {game!r}")
        self.game = game
        self._state = game.initial_state() if state is None else referee_of(game).own_copy(state)
        self.history = history
        """The actions and chance outcomes that led here."""
        self._player = None if player is None else self._check_chooser(player)
        self._weights = None if weights is None else _check_weights(game, weights)

    @property
    def state(self) -> State:
        """A copy of the state, free to change."""
        return self.game.copy_state(self._state)

    @cached_property
    def _survey(self) -> tuple[int, Mask]:
        return referee_of(self.game).survey(self._state)

    @property
    def _mask(self) -> Mask:
        """Of `player`. Where all move at once, the rules may be waiting for somebody else."""
        mover, mask = self._survey
        if self._player in (None, mover) or mover < 0 or not referee_of(self.game).masks_by_player:
            return mask
        return referee_of(self.game).mask_of(self._state, self.player)

    @property
    def player(self) -> int:
        """Who is to choose: a player's number, `CHANCE` or `NOBODY`."""
        return self._survey[0] if self._player is None or self.is_over else self._player

    @property
    def is_over(self) -> bool:
        return self._survey[0] == NOBODY

    @property
    def weights(self) -> NDArray[np.float64]:
        """How the env weighs the objectives."""
        return self.game.traits.weight_vector() if self._weights is None else self._weights.copy()

    @property
    def action_mask(self) -> Mask:
        return self._mask.copy()

    @property
    def legal_actions(self) -> list[int]:
        return np.flatnonzero(self._mask).tolist()

    @property
    def chance_outcomes(self) -> dict[int, float]:
        """Each outcome's probability, where chance is to move and can be listed."""
        return referee_of(self.game).chance_outcomes(self._state) if self.player == CHANCE else {}

    @property
    def key(self) -> int:
        return referee_of(self.game).key(self._state)

    @property
    def observation(self) -> Any:
        """What the player to move sees."""
        return self.observe(self.player)

    def observe(self, player: int) -> Any:
        return referee_of(self.game).observe(self._state, self._check_player(player))

    def is_playing(self, player: int) -> bool:
        return referee_of(self.game).is_playing(self._state, self._check_player(player))

    def has_won(self, player: int) -> bool:
        """Whether the player reached the game's goal. Board games have none, only rewards."""
        return referee_of(self.game).has_won(self._state, self._check_player(player))

    def step(self, action: int) -> tuple["Position", Rewards]:
        """The position after one action or chance outcome, and what that earned."""
        action = self._check_legal(action)
        referee = referee_of(self.game)
        history = (*self.history, action)
        following = Position(self.game, self._state, history=history, weights=self._weights)
        rewards = referee.new_rewards()
        referee.step(following._state, action, rewards)
        return following, rewards

    def after(self, actions: Iterable[int]) -> "Position":
        position = self
        for action in actions:
            position, _ = position.step(action)
        return position

    def with_weights(self, weights: Weights) -> "Position":
        return Position(
            self.game, self._state, history=self.history, player=self._player, weights=weights
        )

    def _check_player(self, player: int) -> int:
        return check_int("player", player, 0, self.game.player_count - 1)

    def _check_chooser(self, player: int) -> int:
        player = self._check_player(player)
        if self.game.hides_choices:
            may_choose = self.is_playing(player)
        else:
            may_choose = self._survey[0] == player
        if not (may_choose or self.is_over):
            raise UsageError(f"player {player} has no move to choose in this position")
        return player

    def _check_legal(self, action: int) -> int:
        if self.is_over:
            raise UsageError(
                f"the game is over after {len(self.history)} moves; no move can follow"
            )
        if self.player == CHANCE:
            if self.game.traits.chance == "sampled":
                raise UsageError(
                    f"chance is to move, and in {self.game.name} it can only be drawn, not chosen; "
                    "play on in an env or an Episode"
                )
            if action not in self.chance_outcomes:
                raise UsageError(
                    f"chance is to move, and {action!r} is none of its outcomes "
                    f"{list(self.chance_outcomes)}"
                )
            return int(action)
        action = check_action(self.game, action)
        if not self._survey[1][action]:
            raise illegal_action(self.game, action, self._survey[1])
        return action

    def __str__(self) -> str:
        return self.game.text(self.state)

    def _repr_png_(self) -> tuple[bytes, dict[str, Any]]:
        return small_png(self.game.view().picture(self.state))

    def __repr__(self) -> str:
        return f"<Position of {self.game.name} after {len(self.history)} moves>"


def is_same_state(state: State, position: Position) -> bool:
    """Equal histories can mislead: stones may have been set up, or a turn skipped."""
    if isinstance(state, np.ndarray):
        return state.tobytes() == bytes(position.state.tobytes())
    game = position.game
    return game.traits.keys != "none" and referee_of(game).key(state) == position.key


def illegal_action(game: Game, action: int, mask: Mask) -> UsageError:
    legal = np.flatnonzero(mask).tolist()
    choices = str(legal) if len(legal) <= 12 else "those that the action mask marks"
    return UsageError(
        f"action {action} ({game.action_name(action)}) is illegal here; choose from {choices}"
    )
