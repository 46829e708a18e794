"""One game being played: the part that all single envs, matches and windows share."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import UsageError, check_int
from .game import CHANCE, NOBODY, Game, Rewards, new_scratch
from .position import Position, check_action, illegal_action
from .randomness import Rng, new_rng
from .referee import Mask, referee_of


def forfeit_reward(game: Game, weights: NDArray[np.float64]) -> float:
    """What an illegal move pays: the worst return, or -1 where there is no worst."""
    return forfeit_rewards(game, weights)[0]


def forfeit_rewards(game: Game, weights: NDArray[np.float64]) -> tuple[float, float]:
    """For the player who made an illegal move, and for each of the others."""
    worst, best = game.traits.return_bounds(weights)
    return worst if math.isfinite(worst) else -1.0, best if math.isfinite(best) else 1.0


class Episode:
    """Plays chance by itself, so `player` is always a player's number, or `NOBODY` at the end.

    Start one by `Episode.begin(game, random)`, which also draws the level, and call `play(action)`
    until `is_over`. Each call returns what was earned, of shape (players, objectives).
    """

    player: int
    mask: Mask

    def __init__(
        self, start: Position, random: np.random.Generator, rng: Rng | None = None
    ) -> None:
        """Chance draws from `rng`, or else from a stream that `random` seeds."""
        if start.is_over:
            raise UsageError("can't start from a finished game; pick an earlier position")
        self.game: Game = start.game
        self.state = start.state
        self.history = list(start.history)
        self.weights = start.weights
        self.moves = 0
        """Players' moves since the start, hidden choices included."""
        self._traits = self.game.traits
        self._referee = referee_of(self.game)
        self.players_leave_early = type(self.game).is_playing is not Game.is_playing
        self._scratch = None
        if self.game.has_chance:
            self._scratch = new_scratch(self.game, new_rng(random) if rng is None else rng)
        self._choices: list[int] = []  # made at the same moment, and not yet shown to the rules
        self._forfeited = False
        # Whatever chance pays before the first move is paid along with it.
        self._unpaid = self._referee.new_rewards()
        self.player, self.mask = start.player, start.action_mask
        if self._traits.simultaneous or self.player == CHANCE:
            self.player, self.mask = self._referee.survey(self.state)
            self._play_chance(self._unpaid)

    @classmethod
    def begin(cls, game: Game, random: np.random.Generator) -> "Episode":
        return cls(Position(game.for_episode(random)), random)

    @property
    def is_over(self) -> bool:
        return self.player == NOBODY

    @property
    def is_overlong(self) -> bool:
        """Whether the rules have failed to end the game within its declared limit."""
        return self.moves >= self._traits.max_moves and self.player != NOBODY

    def is_truncated(self, player: int) -> bool:
        """Whether a limit on time, and not the rules, has stopped the player."""
        if self.is_overlong and self.is_playing(player):
            return True
        return not self._forfeited and self._referee.is_truncated(self.state, self._checked(player))

    def mask_of(self, player: int) -> Mask:
        """Like `mask`. Where all move at once, it can be asked of any player in the game."""
        if self._referee.masks_by_player and not self.is_over:
            return self._referee.mask_of(self.state, self._checked(player))
        return self.mask

    def position(self, player: int | None = None) -> Position:
        """The position for the player to move; where all move at once, for any `player`."""
        if self._forfeited:
            raise UsageError("the game ended with an illegal move; call reset() to start another")
        if player is None and self._traits.simultaneous and not self.is_over:
            player = self.player
        history = tuple(self.history)
        return Position(self.game, self.state, history=history, player=player, weights=self.weights)

    def observe(self, player: int) -> Any:
        return self._referee.observe(self.state, self._checked(player))

    def is_playing(self, player: int) -> bool:
        player = self._checked(player)
        if self.player == NOBODY:
            return False
        return not self.players_leave_early or self._referee.is_playing(self.state, player)

    def play(self, action: int) -> Rewards:
        """Make the mover's move and any chance moves after it. Returns what they earned."""
        action = check_action(self.game, action)
        if self.mask[action]:
            return self.play_unchecked(action)
        if self.is_over:
            raise UsageError("the game is over; start another")
        raise illegal_action(self.game, action, self.mask)

    def play_unchecked(self, action: int) -> Rewards:
        """`play`, for a plain number that the caller has checked against `mask`."""
        rewards, self._unpaid = self._unpaid, self._referee.new_rewards()
        self.moves += 1
        if self._traits.simultaneous:
            self._choose_in_secret(action, rewards)
        else:
            self._apply(action, rewards)
        return rewards

    def forfeit(self) -> list[float]:
        """End the game against the mover. Returns each player's reward: the loss, or the win."""
        if self.is_over:
            raise UsageError("the game is over; start another")
        loss, win = forfeit_rewards(self.game, self.weights)
        rewards = [win] * self._traits.players
        rewards[self.player] = loss
        self._forfeited = True
        self.player, self.mask = NOBODY, np.zeros_like(self.mask)
        return rewards

    def _checked(self, player: int) -> int:
        if type(player) is int and 0 <= player < self._traits.players:  # the quick way, every step
            return player
        return check_int("player", player, 0, self._traits.players - 1)

    def _choose_in_secret(self, action: int, rewards: Rewards) -> None:
        self._choices.append(action)
        for player in range(self.player + 1, self._traits.players):
            if self.is_playing(player):
                self.player, self.mask = player, self.mask_of(player)
                return
        for choice in self._choices:
            self._apply(choice, rewards)
        self._choices.clear()

    def _apply(self, action: int, rewards: Rewards) -> None:
        self.player, self.mask = self._referee.advance(self.state, action, rewards)
        self.history.append(action)
        if self.player == CHANCE:
            self._play_chance(rewards)

    def _play_chance(self, rewards: Rewards) -> None:
        while self.player == CHANCE:
            if self._scratch is None:
                raise UsageError(f"{self.game.name} lets chance move, but declares chance='none'")
            self.history.append(self._referee.resolve_chance(self.state, self._scratch, rewards))
            self.player, self.mask = self._referee.survey(self.state)
