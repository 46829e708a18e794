"""A round robin of a two-player game, with Elo ratings."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from ...envs import Game, UsageError, make_game
from ...envs.core.errors import check_int
from ...envs.files.storage import PathLike
from ...planners import Agent
from ..workers.pool import Pool
from .entrants import enter, labels_of
from .fixtures import MAX_GAMES, FixtureJob
from .results import Fixture, GameResult
from .results_file import MAX_STORED_GAMES, Results, Terms, TournamentFile
from .summary import TournamentResult


class Tournament:
    """Every pair plays `games` games. With a `file`, it keeps them there and resumes from it.

    An agent that raises an exception or moves illegally forfeits that game.

    Args:
        agents: Specs or agents, two or more.
        seed, openings: As in a `Match`.

    Raises:
        UsageError: For a game without two rivals, and a file that was played on other terms.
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
        if self.game.traits.cooperative:
            raise UsageError(
                f"a tournament ranks rivals, and this {self.game.name} has a team; play a match"
            )
        self.entrants = enter(self.game, agents)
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
        self._results: Results = {}
        self.file = None
        if file is not None:
            terms = Terms.of(self.game, self.entrants, self._job.seed, self._job.openings)
            self.file = TournamentFile(file, self.game, terms)
            self._results = self.file.load(with_every_agent=True)

    def play(
        self, workers: int | Pool = 1, on_game: Callable[[GameResult], object] | None = None
    ) -> TournamentResult:
        """Play the games that remain, calling `on_game` as each one ends."""
        if self.file is not None:
            self._results |= self.file.load()  # other processes may have played since
        remaining = [fixture for fixture in self.fixtures if fixture not in self._results]
        has_played = False
        with self._job.play(remaining, workers) as games:
            try:
                for result, _, _ in games:
                    self._results.setdefault(result.fixture, result)
                    has_played = True
                    if self.file is not None and self.file.is_due:
                        self._save()
                    if on_game is not None:
                        on_game(result)
            finally:
                if has_played:
                    self._save()
        return self.result

    @property
    def result(self) -> TournamentResult:
        results = (self._results[each] for each in self.fixtures if each in self._results)
        job = self._job
        return TournamentResult.of(
            self.game, labels_of(self.entrants), job.seed, job.openings, results
        )

    def _save(self) -> None:
        if self.file is not None:
            self._results = self.file.save(self._results)


def play_tournament(
    game: str | Game, agents: Sequence[str | Agent], *, workers: int | Pool = 1, **options: Any
) -> TournamentResult:
    """Make a `Tournament` with these options, and play it."""
    return Tournament(game, agents, **options).play(workers)
