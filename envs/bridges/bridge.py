"""What the games made from Gymnasium and PettingZoo envs have in common."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self, cast

import numpy as np

from ..core.game import Game
from ..core.specs import format_spec
from ..core.traits import Traits
from ..registry import make_game


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a game came from."""

    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    is_live: bool = False
    """A game taken from a live env starts where the env stood, and no spec makes it again."""

    def spec(self) -> str:
        plain = {
            key: value.tolist() if isinstance(value, np.ndarray) else value
            for key, value in sorted(self.settings.items())
        }
        return format_spec(self.name, plain)


@dataclass(frozen=True, eq=False, repr=False)
class EnvBridge(Game):
    origin: Origin
    declared: Traits
    starts_at_random: bool

    @property
    def name(self) -> str:
        return self.origin.name

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.origin.settings)

    def declare(self) -> Traits:
        return self.declared

    def for_episode(self, random: np.random.Generator) -> Self:
        if self.origin.is_live or not self.starts_at_random or "seed" in self.origin.settings:
            return self
        return cast(Self, make_game(self.name, **self.settings, seed=int(random.integers(2**31))))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, EnvBridge) or self.origin.is_live or other.origin.is_live:
            return self is other
        is_as_random = self.has_chance == other.has_chance
        return self is other or (is_as_random and self.origin.spec() == other.origin.spec())

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<{self.origin.spec()}>"
