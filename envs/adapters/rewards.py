"""What envs pay: each player's weights, the bounds of a vector reward, and forfeits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..core.episode import forfeit_rewards
from ..core.errors import UsageError
from ..core.game import Game

Floats = NDArray[np.float64]


def agents_of(game: Game) -> list[str]:
    return [f"player_{player}" for player in range(game.player_count)]


def take_player_weights(settings: dict[str, Any]) -> Any:
    """Remove and return `weights` if they differ by player. Others are the game's own setting."""
    weights = settings.get("weights")
    if isinstance(weights, Mapping):
        is_by_player = any(str(key).startswith("player_") for key in weights)
    else:
        entries = weights.tolist() if isinstance(weights, np.ndarray) else weights
        is_by_player = isinstance(entries, list | tuple) and any(
            isinstance(each, str | Mapping | list | tuple | np.ndarray) for each in entries
        )
    return settings.pop("weights") if is_by_player else None


def player_weights(game: Game, weights: Any) -> Floats | None:
    """Shape (players, objectives), from a mapping by agent or a list in seat order."""
    if weights is None:
        return None
    agents = agents_of(game)
    if isinstance(weights, Mapping):
        weights = [weights[agent] for agent in agents] if set(weights) == set(agents) else ()
    if len(weights) != len(agents):
        raise UsageError(f"weights that differ by player need an entry for each of {agents}")
    return np.array([game.traits.weight_vector(each) for each in weights])


def reward_space_of(game: Game) -> spaces.Box:
    """Bounds on one step's objectives: a step gains the difference of two returns."""
    shape = (game.objective_count,)
    low = np.minimum(np.broadcast_to(game.traits.min_return, shape), 0)
    high = np.maximum(np.broadcast_to(game.traits.max_return, shape), 0)
    return spaces.Box((low - high).astype(np.float32), (high - low).astype(np.float32))


def rewards_of_forfeit(game: Game, weights: Floats, loser: int) -> Floats:
    """What each player gets for `loser`'s illegal move. `weights` has a row for each."""
    return np.array([forfeit_rewards(game, own)[seat != loser] for seat, own in enumerate(weights)])


def forfeit_objectives(game: Game, loser: int) -> Floats:
    """The same for each objective alone: shape (players, objectives)."""
    losses, wins = np.transpose(
        [forfeit_rewards(game, each) for each in np.eye(game.objective_count)]
    )
    return np.array([losses if seat == loser else wins for seat in range(game.player_count)])
