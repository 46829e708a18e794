"""What the single and the batched Gymnasium envs agree on about the learner's seat."""

import copy
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..core.episode import forfeit_reward
from ..core.errors import UsageError, check_int
from ..core.game import Game
from .batch_kernels import ANY_SEAT

MAX_FALSE_STARTS = 1000
"""A game that ends before the learner's first move is dealt again, up to this many times."""


def check_seat(game: Game, seat: object) -> int:
    if isinstance(seat, str) and seat == "random":
        return ANY_SEAT
    return check_int('seat, unless "random",', seat, 0, game.player_count - 1)


def never_moves(game: Game) -> UsageError:
    return UsageError(
        f"{MAX_FALSE_STARTS} games of {game.name} in a row ended before the learner's first move; "
        "pick another seat"
    )


def observation_space_of(game: Game) -> spaces.Space[Any]:
    # Spaces hold a generator, so each env has its own.
    return copy.deepcopy(game.traits.observation_space)


def reward_space_of(game: Game) -> spaces.Box:
    """Bounds on one step's objectives: a step gains the difference of two returns."""
    shape = (game.objective_count,)
    low = np.minimum(np.broadcast_to(game.traits.min_return, shape), 0)
    high = np.maximum(np.broadcast_to(game.traits.max_return, shape), 0)
    return spaces.Box((low - high).astype(np.float32), (high - low).astype(np.float32))


def forfeit_objectives(game: Game) -> NDArray[np.float64]:
    return np.array([forfeit_reward(game, alone) for alone in np.eye(game.objective_count)])
