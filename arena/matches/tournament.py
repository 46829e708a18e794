"""A round robin of a two-player game, with Elo ratings."""

import csv
import io
import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...envs import Game, UsageError, make_game
from ...envs.core.errors import check_int
from ...envs.core.specs import format_spec
from ...envs.files.storage import PathLike
from ...planners import Agent
from ..workers.pool import Pool
from .entrants import enter, labels_of
from .fixtures import MAX_GAMES, Fixture, FixtureJob, GameResult
from .ledger import MAX_STORED_GAMES, Ledger
from .match import MatchResult
from .ratings import Rating, elo_ratings
from .tally import Tally

_SECONDS_BETWEEN_SAVES = 1.0


@dataclass(frozen=True, kw_only=True)
class TournamentResult(MatchResult):
    """Lists are in the order in which the agents were given."""

    @cached_property
    def cross_table(self) -> list[list[Tally]]:
        """`cross_table[i][j]` is how agent i did against agent j."""
        agents = range(len(self.agents))
        met: dict[frozenset[int], list[GameResult]] = {}
        for result in self.results:
            met.setdefault(frozenset(result.fixture.entrants), []).append(result)
        return [[Tally.of(i, met.get(frozenset((i, j)), ())) for j in agents] for i in agents]

    @cached_property
    def ratings(self) -> list[Rating]:
        return elo_ratings([[tally.points for tally in row] for row in self.cross_table])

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
        counts = ("games", "wins", "draws", "losses", "forfeits", "score", "mean_return")
        summary, text = self.to_dict(), io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        rivals = [f"vs {self.agents[rival]}" for rival in self.ranking]
        writer.writerow(["agent", "elo", "elo_low", "elo_high", *counts, *rivals])
        for agent in self.ranking:
            figures = [summary["agents"][agent][name] for name in counts]
            scores = [summary["cross_table"][agent][rival] for rival in self.ranking]
            elo = [round(each, 1) for each in self.ratings[agent]]
            writer.writerow([_as_text(self.agents[agent]), *elo, *figures, *scores])
        return text.getvalue()


class Tournament:
    """Every pair plays `games` games. With a `file`, it keeps them there and resumes from it.

    An agent that raises an exception or moves illegally forfeits that game.
    """

    def __init__(
        self,
        game: str | Game,
        agents: Sequence[str | Agent],
        *,
        games: int = 10,
        seed: int = 0,
        openings: int = 0,
        file: PathLike | None = None,
    ) -> None:
        self.game = make_game(game)
        if self.game.player_count != 2:
            raise UsageError(
                f"a tournament needs a game of two players, and this {self.game.name} has "
                f"{self.game.player_count}; change its settings, or play a match"
            )
        self.entrants = enter(self.game, agents)
        if file is not None and not all(isinstance(agent, str) for agent in agents):
            raise UsageError(
                "a tournament's file knows agents by their specs, and can't tell whether an object "
                "has changed; give specs, naming your own agents with register_agent"
            )
        if len(self.entrants) < 2:
            raise UsageError("a tournament needs at least two agents")
        pairs = list(itertools.combinations(range(len(self.entrants)), 2))
        most = MAX_GAMES if file is None else MAX_STORED_GAMES
        numbers = range(check_int("games", games, 1, most // len(pairs)))
        # Round by round, so that a tournament cut short is still even.
        self.fixtures = [Fixture(pair, number) for number in numbers for pair in pairs]
        self._job = FixtureJob(
            self.game, self.entrants, seed=seed, openings=openings, forfeits=True
        )
        self._terms: dict[str, Any] = {
            "game": format_spec(self.game.name, self.game.settings),
            "agents": tuple(labels_of(self.entrants)),
            "seed": self._job.seed,
            "openings": self._job.openings,
        }
        self._ledger = None if file is None else Ledger(file, **self._terms)
        stored = [] if self._ledger is None else self._ledger.read()
        self._results = {result.fixture: result for result in stored}

    def play(
        self, workers: int | Pool = 1, on_game: Callable[[GameResult], object] | None = None
    ) -> TournamentResult:
        """Play the games that remain, calling `on_game` as each one ends."""
        remaining = [fixture for fixture in self.fixtures if fixture not in self._results]
        next_save = 0.0
        with self._job.play(remaining, workers) as games:
            try:
                for result, _, _ in games:
                    self._results[result.fixture] = result
                    if time.monotonic() >= next_save:
                        self._save()
                        next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
                    if on_game is not None:
                        on_game(result)
            finally:
                if next_save:
                    self._save()
        return self.result

    @property
    def result(self) -> TournamentResult:
        results = (self._results[each] for each in self.fixtures if each in self._results)
        return TournamentResult(**self._terms, results=tuple(results))

    def _save(self) -> None:
        if self._ledger is not None:
            self._ledger.write(self._results[fixture] for fixture in sorted(self._results))


def play_tournament(
    game: str | Game, agents: Sequence[str | Agent], *, workers: int | Pool = 1, **options: Any
) -> TournamentResult:
    """Make a `Tournament` with these options, and play it."""
    return Tournament(game, agents, **options).play(workers)


def _as_text(name: str) -> str:
    """A spreadsheet runs a cell such as `=1+1`, and converts `1e3`, unless a quote comes first."""
    return name if name[:1].isalpha() and name.upper() not in ("TRUE", "FALSE") else f"'{name}"
