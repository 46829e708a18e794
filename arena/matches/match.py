"""A match: one agent a seat, with the seats rotating from game to game."""

import pkgutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...envs import Game, UsageError, make_game
from ...envs.core.errors import check_int
from ...envs.files.records import GameRecord, check_recordable
from ...envs.files.storage import PathLike, prepare_folder, write_file
from ...planners import Agent
from ..workers.pool import Pool
from .entrants import enter
from .fixtures import MAX_GAMES, FixtureJob
from .results import Fixture, GameResult
from .summary import MatchResult


class Match:
    """Games with one agent a seat, the seats rotating.

    Everything is checked as it is made. After Ctrl-C, `result` still has the finished games.

    Args:
        agents: A spec or an agent for each seat.
        seed: Decides the levels, the chance and the agents' draws.
        openings: So many random moves start each game.
        first_game: The number of the first, so that a match can be played in parts.
        record: A folder that gets each game's record.

    Raises:
        UsageError: For a bad spec, or an agent that can't play the game.
    """

    def __init__(
        self,
        game: str | Game,
        agents: Sequence[str | Agent],
        *,
        games: int = 10,
        seed: int = 0,
        openings: int = 0,
        first_game: int = 0,
        record: PathLike | None = None,
    ) -> None:
        self.game = make_game(game)
        self.entrants = enter(self.game, agents)
        seats = self.game.player_count
        if len(self.entrants) != seats:
            raise UsageError(
                f"{self.game.name} takes one agent for each seat: {seats}, not {len(self.entrants)}"
                + ("; a tournament compares more" if len(self.entrants) > seats == 2 else "")
            )
        first = check_int("first_game", first_game, 0)
        numbers = range(first, first + check_int("games", games, 1, MAX_GAMES))
        self.fixtures = [Fixture(tuple(range(seats)), number) for number in numbers]
        gifs = range(0) if record is None else numbers
        self._job = FixtureJob(self.game, self.entrants, seed=seed, openings=openings, gifs=gifs)
        # A game may name classes that store its records in formats of its own, by suffix.
        self._formats: dict[str, str] = getattr(self.game, "record_formats", {})
        self._folder = None if record is None else self._prepare(record, numbers)
        self._results: dict[Fixture, GameResult] = {}
        self.first_record: GameRecord | None = None

    def play(
        self, workers: int | Pool = 1, on_game: Callable[[GameResult], object] | None = None
    ) -> MatchResult:
        """Play the games that remain, calling `on_game` as each one ends."""
        remaining = [fixture for fixture in self.fixtures if fixture not in self._results]
        with self._job.play(remaining, workers) as games:
            for result, record, gif in games:
                if self._folder is not None and gif is not None:
                    self._write(self._folder / _stem(result.fixture.number), record, gif)
                if result.fixture == self.fixtures[0]:
                    self.first_record = record
                self._results[result.fixture] = result
                if on_game is not None:
                    on_game(result)
        return self.result

    @property
    def result(self) -> MatchResult:
        specs = [entrant.spec for entrant in self.entrants]
        results = [self._results[fixture] for fixture in sorted(self._results)]
        return MatchResult.of(self.game, specs, self._job.seed, self._job.openings, results)

    def _write(self, stem: Path, record: GameRecord, gif: bytes) -> None:
        record.save(stem.with_suffix(".json"))
        write_file(stem.with_suffix(".gif"), gif)
        for suffix, writer in self._formats.items():
            pkgutil.resolve_name(writer).of(record, self.game).save(stem.with_suffix(suffix))

    def _prepare(self, record: PathLike, numbers: range) -> Path:
        check_recordable(self.game)
        folder = prepare_folder(record)
        for number in numbers:
            for file in (
                folder / f"{_stem(number)}{suffix}" for suffix in (".json", ".gif", *self._formats)
            ):
                if file.exists():
                    raise UsageError(f"{file} already exists; record into another folder")
        return folder


def play_match(
    game: str | Game, agents: Sequence[str | Agent], *, workers: int | Pool = 1, **options: Any
) -> MatchResult:
    """Make a `Match` with these options, and play it."""
    return Match(game, agents, **options).play(workers)


def _stem(number: int) -> str:
    return f"game-{number:04}"
