"""What a game declares about itself, so that envs can host it and planners can judge it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from .errors import UsageError, check_choice, check_float, check_int

Weights: TypeAlias = str | Mapping[str, float] | Sequence[float] | NDArray[np.floating[Any]]

MAX_WEIGHT = 1e12


@dataclass(frozen=True, kw_only=True)
class Traits:
    """The facts about a game that `Game.declare` returns."""

    players: int
    actions: int
    """Actions are numbered from 0 to `actions` - 1."""
    max_moves: int
    """No game has more players' moves than this. Envs truncate, and searches stop, past it."""
    observation_space: spaces.Space[Any]
    zero_sum: bool = False
    """The players' rewards, under the game's own `weights`, add up to 0 in every step."""
    simultaneous: bool = False
    """Players choose at once. The rules take the choices one by one, in seat order, and envs hold
    them back until all are made. Every action is legal, unless the game `MasksByPlayer`."""
    chance: Literal["none", "listed", "sampled"] = "none"
    outcomes: int = 0
    """The most outcomes that one listed chance event has."""
    objectives: tuple[str, ...] = ("outcome",)
    weights: tuple[float, ...] = ()
    """The env's reward is this weighted sum of the objectives. Left empty, each weighs 1."""
    weight_presets: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    min_return: float | tuple[float, ...] = -math.inf
    max_return: float | tuple[float, ...] = math.inf
    """Bounds on what a player can still gain from any position: one for all, or per objective."""
    keys: Literal["none", "partial", "complete"] = "none"
    """`complete`: equal keys mean equal futures. `partial`: history can still tell them apart."""
    player_names: tuple[str, ...] = ()
    moves_per_second: float = 2
    """The pace at which the game is shown."""
    ticks_per_move: int = 1
    """Of the game's clock. A policy trained with more holds each of its actions as long."""
    search_defaults: Mapping[str, Any] = field(default_factory=dict)
    """Settings of `mcts` that suit this game, used where the user gives none."""
    cooperative: bool = False
    """The players win or lose together, by `has_won`, and not by who has the highest return."""

    def __post_init__(self) -> None:
        check_int("players", self.players, 1, 100)
        check_int("actions", self.actions, 1)
        check_int("max_moves", self.max_moves, 1)
        check_choice("chance", self.chance, ("none", "listed", "sampled"))
        check_choice("keys", self.keys, ("none", "partial", "complete"))
        check_int("outcomes", self.outcomes, 1 if self.chance == "listed" else 0)
        check_float("moves_per_second", self.moves_per_second, 1e-6)
        check_int("ticks_per_move", self.ticks_per_move, 1)
        if self.player_names and len(self.player_names) != self.players:
            raise UsageError(f"player_names needs one name for each of {self.players} players")
        if not self.objectives:
            raise UsageError("a game needs at least one objective")
        for name in ("weights", "min_return", "max_return"):
            value = getattr(self, name)
            if isinstance(value, tuple | list) and value and len(value) != len(self.objectives):
                raise UsageError(f"{name} needs one number for each of {self.objectives}")

    def player_name(self, player: int) -> str:
        return self.player_names[player] if self.player_names else f"player_{player}"

    def weight_vector(self, weights: Weights | None = None) -> NDArray[np.float64]:
        """One weight per objective, from a preset's name, a mapping or a sequence."""
        if weights is None:
            return np.array(self.weights or [1.0] * len(self.objectives), np.float64)
        return weight_vector(weights, self.objectives, self.weight_presets)

    def return_bounds(self, weights: NDArray[np.float64]) -> tuple[float, float]:
        """The least and the most that a player can still gain under `weights`."""
        counts = weights != 0
        ends = [
            np.broadcast_to(end, weights.shape)[counts] * weights[counts]
            for end in (self.min_return, self.max_return)
        ]
        return float(np.minimum(*ends).sum()), float(np.maximum(*ends).sum())


def parts_of(space: spaces.Space[Any]) -> list[spaces.Space[Any]]:
    """The spaces of the arrays that `Game.observe` fills in."""
    return list(space.spaces.values()) if isinstance(space, spaces.Dict) else [space]


def weight_vector(
    weights: Weights, objectives: Sequence[str], presets: Mapping[str, Mapping[str, float]]
) -> NDArray[np.float64]:
    if isinstance(weights, str):
        weights = presets[check_choice("weights preset", weights, presets)]
    if not isinstance(weights, Mapping):
        listed = weights.tolist() if isinstance(weights, np.ndarray) else weights
        if not isinstance(listed, Sequence) or len(listed) != len(objectives):
            raise UsageError(
                f"weights must be a preset, a mapping such as [{objectives[0]}=1], or one number "
                f"for each of {', '.join(objectives)}; not {weights!r}"
            )
        weights = dict(zip(objectives, listed, strict=True))
    vector = np.zeros(len(objectives))
    for name, weight in weights.items():
        index = objectives.index(check_choice("objective", name, objectives))
        vector[index] = check_float(f"the weight of {name}", weight, -MAX_WEIGHT, MAX_WEIGHT)
    return vector
