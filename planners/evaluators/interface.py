"""The one interface of evaluators, and plain functions in its form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...envs import Game, Position
from ..overriding import reset_shortcut


class Evaluator:
    """Subclasses write `values`, `policies` or both. A player is to move in every position."""

    batch_size = 1
    """The most positions to ask about at once: in minimax siblings, and in MCTS leaves."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        reset_shortcut(cls, Evaluator, "policies_and_values", {"values", "policies"})

    def check(self, game: Game) -> None:
        """Raise `UnsuitableGameError`, with the reason, for a game that this can't judge."""
        return

    def values(self, positions: Sequence[Position], random: np.random.Generator) -> ArrayLike:
        """What each mover has yet to gain, under the position's `weights`."""
        raise NotImplementedError

    def policies(self, positions: Sequence[Position]) -> ArrayLike:
        """A row for each position, in proportion to the probabilities of all the game's actions."""
        raise NotImplementedError

    def policies_and_values(
        self, positions: Sequence[Position], random: np.random.Generator
    ) -> tuple[ArrayLike, ArrayLike]:
        """Asked where a search needs both. Override it too if one pass gives them."""
        return self.policies(positions), self.values(positions, random)

    @property
    def has_values(self) -> bool:
        return type(self).values is not Evaluator.values

    @property
    def has_policies(self) -> bool:
        return type(self).policies is not Evaluator.policies


@dataclass(frozen=True)
class ValueFunction(Evaluator):
    function: Callable[[Position], Any]

    def values(self, positions: Sequence[Position], random: np.random.Generator) -> ArrayLike:
        return [self.function(position) for position in positions]


@dataclass(frozen=True)
class PolicyFunction(Evaluator):
    function: Callable[[Position], Any]

    def policies(self, positions: Sequence[Position]) -> ArrayLike:
        return [self.function(position) for position in positions]
