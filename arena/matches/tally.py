"""One agent's results, added up."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from .intervals import bounded_interval, mean_interval
from .results import POINTS, GameResult

Deals = tuple[tuple[float, ...], ...]


@dataclass(frozen=True, kw_only=True)
class Tally:
    """Counts, means and their 95% intervals. With no games its means are None."""

    wins: int
    draws: int
    losses: int
    mean_return: float | None
    seconds_per_move: float
    deal_points: Deals = field(default=(), repr=False)
    """Each game's points, deal by deal. Without them, each game counts as a deal of its own."""
    deal_returns: Deals = field(default=(), repr=False)
    return_bounds: tuple[float, float] = field(default=(-math.inf, math.inf), repr=False)

    @classmethod
    def of(
        cls,
        entrant: int,
        results: Iterable[GameResult],
        return_bounds: tuple[float, float] = (-math.inf, math.inf),
    ) -> Self:
        deals: dict[int, list[tuple[GameResult, int]]] = {}
        for result in results:
            if entrant in result.fixture.entrants:
                seat = result.fixture.seating.index(entrant)
                deals.setdefault(result.fixture.deal, []).append((result, seat))
        seats = [each for deal in deals.values() for each in deal]
        outcomes = [result.outcomes[seat] for result, seat in seats]
        total = math.fsum(result.returns[seat] for result, seat in seats)
        moves = sum(result.moves[seat] for result, seat in seats)
        return cls(
            wins=outcomes.count("win"),
            draws=outcomes.count("draw"),
            losses=outcomes.count("loss"),
            mean_return=total / len(seats) if seats else None,
            seconds_per_move=sum(result.seconds[seat] for result, seat in seats) / max(moves, 1),
            deal_points=tuple(
                tuple(POINTS[result.outcomes[seat]] for result, seat in deal)
                for deal in deals.values()
            ),
            deal_returns=tuple(
                tuple(result.returns[seat] for result, seat in deal) for deal in deals.values()
            ),
            return_bounds=return_bounds,
        )

    @classmethod
    def pooled(cls, tallies: Sequence["Tally"], moves: Sequence[int]) -> Self:
        """One agent's tallies under several seeds, in each of which it made so many `moves`."""
        returns = tuple(deal for each in tallies for deal in each.deal_returns)
        games = sum(each.games for each in tallies)
        seconds = sum(each.seconds_per_move * n for each, n in zip(tallies, moves, strict=True))
        return cls(
            wins=sum(each.wins for each in tallies),
            draws=sum(each.draws for each in tallies),
            losses=sum(each.losses for each in tallies),
            mean_return=math.fsum(map(math.fsum, returns)) / games if games else None,
            seconds_per_move=seconds / max(sum(moves), 1),
            deal_points=tuple(deal for each in tallies for deal in each.deal_points),
            deal_returns=returns,
            return_bounds=tallies[0].return_bounds,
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

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the score, allowing for draws and for games that share a deal."""
        alone = [(1.0,)] * self.wins + [(0.5,)] * self.draws + [(0.0,)] * self.losses
        return bounded_interval(self.deal_points or alone)

    @cached_property
    def return_interval(self) -> tuple[float, float] | None:
        """The 95% interval of the mean return. None if the games are too few to give one."""
        low, high = self.return_bounds
        seen = {each for deal in self.deal_returns for each in deal}
        is_bounded = -math.inf < low < high < math.inf and all(low <= x <= high for x in seen)
        if seen and is_bounded and (len(seen) == 1 or seen <= {low, (low + high) / 2, high}):
            return bounded_interval(self.deal_returns, low, high)
        ends = mean_interval(self.deal_returns)
        return (max(ends[0], low), min(ends[1], high)) if ends and is_bounded else ends

    def to_dict(self) -> dict[str, Any]:
        names = ("games", "wins", "draws", "losses", "mean_return", "seconds_per_move", "score")
        return {name: getattr(self, name) for name in names} | {
            "interval": list(self.interval),
            "return_interval": self.return_interval and list(self.return_interval),
        }
