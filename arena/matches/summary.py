"""The results of a match or a tournament: added up, rated, and as tables."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from ...envs import Game
from ...envs.core.errors import check_int
from ...envs.core.specs import format_spec
from .formatting import FIGURES, Table, counts, csv_text, figures, percent
from .ratings import Rating, dispersion, fit_ratings
from .results import POINTS, GameResult, numbered
from .tally import Tally


@dataclass(frozen=True, kw_only=True)
class MatchResult:
    """The finished games of a match. `tally` adds them up for one agent."""

    game: str
    agents: tuple[str, ...]
    seed: int
    openings: int
    results: tuple[GameResult, ...] = field(repr=False)
    objectives: tuple[str, ...] = field(default=(), repr=False)
    return_bounds: tuple[float, float] = field(default=(-math.inf, math.inf), repr=False)

    @classmethod
    def of(
        cls,
        game: Game,
        agents: Sequence[str],
        seed: int,
        openings: int,
        results: Iterable[GameResult],
    ) -> Self:
        return cls(
            game=format_spec(game.name, game.settings),
            agents=tuple(agents),
            seed=seed,
            openings=openings,
            results=tuple(results),
            objectives=game.traits.objectives,
            return_bounds=game.traits.return_bounds(game.traits.weight_vector()),
        )

    @property
    def games(self) -> int:
        return len(self.results)

    @property
    def seats(self) -> int:
        return len(self.agents)

    @property
    def distinct_games(self) -> int:
        return len({result.fingerprint for result in self.results})

    def tally(self, agent: int, seat: int | None = None) -> Tally:
        """The results of the agent at this place in the list, in all seats or in one."""
        agent = check_int("agent", agent, 0, len(self.agents) - 1)
        if seat is None:
            return Tally.of(agent, self.results, self.return_bounds)
        seat = check_int("seat", seat, 0, self.seats - 1)
        seated = (each for each in self.results if each.fixture.seating[seat] == agent)
        return Tally.of(agent, seated, self.return_bounds)

    def rows(self) -> list[dict[str, Any]]:
        """A dict for each agent in each game, ready for `pandas.DataFrame`."""
        return [self._row(result, seat) for result in self.results for seat in range(self.seats)]

    def _row(self, result: GameResult, seat: int) -> dict[str, Any]:
        labels = numbered(self.agents)
        names = [labels[each] for each in result.fixture.seating]
        row = {
            "game": self.game,
            "seed": self.seed,
            "number": result.fixture.number,
            "agent": names.pop(seat),
            "opponent": " and ".join(names) or None,
            "seat": seat,
            "return": result.returns[seat],
            "result": result.outcomes[seat],
            "score": POINTS[result.outcomes[seat]],
            "level": result.level,
            "length": result.length,
            "moves": result.moves[seat],
            "thinking_seconds": result.seconds[seat],
        }
        totals = result.objectives[seat] if result.objectives else [None] * len(self.objectives)
        return with_columns(row, dict(zip(self.objectives, totals, strict=False)), "total_")

    def tables(self) -> list[Table]:
        headings, rows = ["Agent", *FIGURES, *["By seat"] * (self.seats > 1)], []
        for agent, spec in enumerate(self.agents):
            scores = " ".join(percent(self.tally(agent, seat).score) for seat in range(self.seats))
            rows.append([spec, *figures(self.tally(agent)), scores][: len(headings)])
        return [Table(headings, rows)]

    @property
    def _caption(self) -> str:
        return f"{self.game}: {self.games:,} games, {self.distinct_games:,} distinct"

    def __str__(self) -> str:
        return "\n\n".join([self._caption, *(table.text() for table in self.tables())])

    def _repr_html_(self) -> str:
        first, *others = self.tables()
        return first.html(self._caption) + "".join(table.html("") for table in others)

    def to_dict(self) -> dict[str, Any]:
        seats = range(self.seats)
        return {
            "game": self.game,
            "seed": self.seed,
            "openings": self.openings,
            "games": self.games,
            "distinct_games": self.distinct_games,
            "agents": [
                {
                    "spec": spec,
                    **self.tally(agent).to_dict(),
                    "by_seat": [self.tally(agent, seat).to_dict() for seat in seats],
                }
                for agent, spec in enumerate(self.agents)
            ],
        }


@dataclass(frozen=True, kw_only=True)
class TournamentResult(MatchResult):
    """The finished games of a tournament. Lists are in the order in which the agents were given."""

    @cached_property
    def cross_table(self) -> list[list[Tally]]:
        """`cross_table[i][j]` is how agent i did against agent j."""
        agents = range(len(self.agents))
        met: dict[frozenset[int], list[GameResult]] = {}
        for result in self.results:
            met.setdefault(frozenset(result.fixture.entrants), []).append(result)
        return [
            [Tally.of(i, met.get(frozenset((i, j)), ()), self.return_bounds) for j in agents]
            for i in agents
        ]

    @cached_property
    def ratings(self) -> list[Rating]:
        """Elo ratings, whose intervals allow for draws and for games that share a deal."""
        return fit_ratings(
            [[tally.points for tally in row] for row in self.cross_table],
            [[dispersion(tally.deal_points) for tally in row] for row in self.cross_table],
        )

    @property
    def ranking(self) -> list[int]:
        """The agents' places in the list, from the strongest down."""
        return sorted(range(len(self.agents)), key=lambda each: -round(self.ratings[each].elo, 6))

    @property
    def seats(self) -> int:
        return 2

    @cached_property
    def forfeits(self) -> list[dict[str, Any]]:
        return [
            {
                "agent": self.agents[result.fixture.seating[result.forfeit.seat]],
                "opponent": self.agents[result.fixture.seating[1 - result.forfeit.seat]],
                "game": result.fixture.number,
                "reason": result.forfeit.reason,
            }
            for result in self.results
            if result.forfeit is not None
        ]

    def to_dict(self) -> dict[str, Any]:
        summary = super().to_dict()
        for entry, rating in zip(summary["agents"], self.ratings, strict=True):
            entry["elo"], entry["elo_interval"] = rating.elo, [rating.low, rating.high]
            entry["forfeits"] = sum(each["agent"] == entry["spec"] for each in self.forfeits)
        scores = [[tally.score for tally in row] for row in self.cross_table]
        return summary | {"cross_table": scores, "forfeits": self.forfeits}

    def to_csv(self) -> str:
        """One row for each agent, the strongest first, ending in its row of the cross table."""
        names = ("games", "wins", "draws", "losses", "forfeits", "score", "mean_return")
        summary, rows = self.to_dict(), []
        for agent in self.ranking:
            totals = [summary["agents"][agent][name] for name in names]
            scores = [summary["cross_table"][agent][rival] for rival in self.ranking]
            elo = [round(each, 1) for each in self.ratings[agent]]
            rows.append([self.agents[agent], *elo, *totals, *scores])
        rivals = [f"vs {self.agents[rival]}" for rival in self.ranking]
        return csv_text(["agent", "elo", "elo_low", "elo_high", *names, *rivals], rows)

    def tables(self) -> list[Table]:
        standings, crossings = [], []
        for place, agent in enumerate(self.ranking, 1):
            name, (elo, low, high) = (
                f"{place} {self.agents[agent]}",
                map(round, self.ratings[agent]),
            )
            totals, score, *_, pace = figures(self.tally(agent))
            standings.append((name, f"{elo:+}", f"{low:+} to {high:+}", totals, score, pace))
            met = (self.cross_table[agent][rival] for rival in self.ranking)
            crossings.append((name, *(counts(tally) if tally.games else "" for tally in met)))
        places = [str(place + 1) for place in range(len(self.agents))]
        return [
            Table(("Agent", "Elo", "95% interval", "W-D-L", "Score", "ms/move"), standings),
            Table(("W-D-L against", *places), crossings),
        ]


def with_columns(row: dict[str, Any], columns: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """A column whose name is taken gets the prefix."""
    return row | {prefix * (name in row) + name: value for name, value in columns.items()}
