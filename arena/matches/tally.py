"""One agent's results, added up."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Self

from .fixtures import GameResult

Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, kw_only=True)
class Tally:
    """With no games its means are None."""

    wins: int
    draws: int
    losses: int
    mean_return: float | None
    seconds_per_move: float

    @classmethod
    def of(cls, entrant: int, results: Iterable[GameResult]) -> Self:
        seats = [
            (result, result.fixture.seating.index(entrant))
            for result in results
            if entrant in result.fixture.entrants
        ]
        outcomes = [result.outcomes[seat] for result, seat in seats]
        total = math.fsum(result.returns[seat] for result, seat in seats)
        moves = sum(result.moves[seat] for result, seat in seats)
        return cls(
            wins=outcomes.count("win"),
            draws=outcomes.count("draw"),
            losses=outcomes.count("loss"),
            mean_return=total / len(seats) if seats else None,
            seconds_per_move=sum(result.seconds[seat] for result, seat in seats) / max(moves, 1),
        )

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def points(self) -> float:
        return self.wins + self.draws / 2

    @property
    def score(self) -> float | None:
        """The share of the points."""
        return self.points / self.games if self.games else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval of the score. Draws vary less than it assumes, so it errs wide."""
        if self.score is None:
            return 0.0, 1.0
        centre = (self.points + Z_95**2 / 2) / (self.games + Z_95**2)
        spread = Z_95 * math.sqrt(self.points * (1 - self.score) + Z_95**2 / 4)
        reach = spread / (self.games + Z_95**2)
        # Rounding must not leave a score of 0 or 1 outside its own interval.
        low, high = min(centre - reach, self.score), max(centre + reach, self.score)
        return max(low, 0.0), min(high, 1.0)

    def to_dict(self) -> dict[str, Any]:
        figures = {"games": self.games, **vars(self), "score": self.score}
        return figures | {"interval": list(self.interval)}
