"""A sweep: a match for every combination of some settings, under each of several seeds."""

import contextlib
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from ...envs import Game, UsageError, make_game
from ...envs.core.errors import check_int
from ...envs.files.storage import PathLike
from ...planners import Agent
from ..matches.entrants import Entrant, enter
from ..matches.fixtures import MAX_GAMES, FixtureJob
from ..matches.results import Fixture, GameResult
from ..matches.results_file import MAX_STORED_GAMES, Results, SweepFile, Terms
from ..matches.summary import MatchResult
from ..workers.pool import Pool, as_pool
from .braces import MAX_COMBINATIONS, Variant, expand
from .summary import Combination, SweepResult

Task = tuple[int, int, Fixture]
"""The combination's place, the seed, and the game."""


class Sweep:
    """Plays a match for every combination of the values in the specs' braces, and every seed.

    The last agents fill all seats but one, and each of the others takes that seat in turn. With a
    `file`, it keeps the games there, and plays none twice.

    Args:
        agents: Specs, such as `["mcts:simulations={10,100}", "uct"]`.
        seeds, seed: So many matches for each combination, seeded from `seed` on.
        games, openings: As in a `Match`.
    """

    def __init__(
        self,
        game: str | Game,
        agents: Sequence[str | Agent],
        *,
        seeds: int = 1,
        games: int = 10,
        seed: int = 0,
        openings: int = 0,
        file: PathLike | None = None,
    ) -> None:
        if isinstance(agents, str | Agent):
            raise UsageError(f"agents must be a list, such as [{agents!r}, 'random']")
        first = check_int("seed", seed, 0, 2**63)
        self._seeds = range(first, first + check_int("seeds", seeds, 1, MAX_GAMES))
        self._jobs: list[FixtureJob] = []
        self._variants: list[tuple[Variant, ...]] = []
        for variant, rules in _games_of(game):
            for lineup in _lineups(rules, agents):
                self._variants.append((variant, *(each for each, _ in lineup)))
                entrants = [entrant for _, entrant in lineup]
                self._jobs.append(FixtureJob(rules, entrants, seed=first, openings=openings))
        self.entrants = [entrant for job in self._jobs for entrant in job.entrants]
        most = MAX_GAMES if file is None else MAX_STORED_GAMES
        if len(self._jobs) * len(self._seeds) * check_int("games", games, 1) > most:
            raise UsageError(f"this sweep has over {most:,} games; take fewer seeds or games")
        self._games = games
        matches = list(itertools.product(range(len(self._jobs)), self._seeds))
        self.fixtures: list[Task] = [
            (place, seed, fixture) for place, seed in matches for fixture in self._fixtures(place)
        ]
        self._results: dict[tuple[int, int], Results] = {match: {} for match in matches}
        self.file = None if file is None else SweepFile(file)
        if self.file is not None:
            self._terms = {match: self._terms_of(*match) for match in matches}
            self._results = dict(zip(matches, self.file.load(self._terms.values()), strict=True))

    def play(
        self, workers: int | Pool = 1, on_game: Callable[[GameResult], object] | None = None
    ) -> SweepResult:
        """Play the games that remain, calling `on_game` as each one ends."""
        remaining = [task for task in self.fixtures if task[2] not in self._results[task[:2]]]
        pool, has_played = as_pool(workers), False
        with contextlib.closing(pool.run(_SweepJob(self._jobs), remaining)) as games:
            try:
                for place, seed, result in games:
                    self._results[place, seed][result.fixture] = result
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
    def result(self) -> SweepResult:
        return SweepResult(tuple(map(self._combination, range(len(self._jobs)))))

    def _combination(self, place: int) -> Combination:
        job, (game, agent, *others) = self._jobs[place], self._variants[place]
        settings = dict(agent.settings)
        for prefix, variant in (("game_", game), *(("opponent_", each) for each in others)):
            for name, value in variant.settings.items():
                name = prefix + name if prefix != "game_" or name in settings else name
                settings[name + "_" * (name in settings)] = value
        matches = []
        for seed in self._seeds:
            stored = self._results[place, seed]
            results = [stored[each] for each in self._fixtures(place) if each in stored]
            specs = [entrant.spec for entrant in job.entrants]
            matches.append(MatchResult.of(job.game, specs, seed, job.openings, results))
        return Combination(
            game=game.spec,
            agents=matches[0].agents,
            settings=settings,
            family=(game.family, agent.family, *(each.family for each in others)),
            matches=tuple(matches),
        )

    def _fixtures(self, place: int) -> list[Fixture]:
        seats = tuple(range(self._jobs[place].game.player_count))
        return [Fixture(seats, number) for number in range(self._games)]

    def _terms_of(self, place: int, seed: int) -> tuple[Game, Terms]:
        job = self._jobs[place]
        return job.game, Terms.of(job.game, job.entrants, seed, job.openings)

    def _save(self) -> None:
        if self.file is not None:
            self.file.save((*self._terms[match], self._results[match]) for match in self._results)


class _SweepJob:
    """A worker keeps the agents of one combination at a time."""

    def __init__(self, jobs: list[FixtureJob]) -> None:
        self._jobs = jobs
        self._open = jobs[0]

    def __call__(self, task: Task) -> tuple[int, int, GameResult]:
        place, seed, fixture = task
        if self._jobs[place] is not self._open:
            self._open.close()
            self._open = self._jobs[place]
        self._open.seed = seed
        return place, seed, self._open(fixture).result

    def close(self) -> None:
        self._open.close()


def play_sweep(
    game: str | Game, agents: Sequence[str | Agent], *, workers: int | Pool = 1, **options: Any
) -> SweepResult:
    """Make a `Sweep` with these options, and play it."""
    return Sweep(game, agents, **options).play(workers)


def _games_of(game: str | Game) -> list[tuple[Variant, Game]]:
    if isinstance(game, Game):
        return [(Variant(game.name, {}, game.name), game)]
    return [(variant, make_game(variant.spec)) for variant in expand(game)]


def _lineups(
    game: Game, agents: Sequence[str | Agent]
) -> list[tuple[tuple[Variant, Entrant], ...]]:
    """The agent under study first, then the others."""
    studied = len(agents) - game.player_count + 1
    if studied < 1:
        raise UsageError(f"{game.name} needs {game.player_count} agents or more, not {len(agents)}")
    choices = [
        expand(each) if isinstance(each, str) else [Variant(each.name, {}, each.name)]
        for each in agents
    ]
    if sum(map(len, choices[:studied])) * math.prod(map(len, choices[studied:])) > MAX_COMBINATIONS:
        raise UsageError(f"this sweep has over {MAX_COMBINATIONS:,} combinations; take fewer")
    entered = []
    for agent, variants in zip(agents, choices, strict=True):
        entrants = enter(
            game, [each.spec if isinstance(agent, str) else agent for each in variants]
        )
        if any(entrant.is_human for entrant in entrants):
            raise UsageError("human can't take part in a sweep; play a match")
        entered.append(list(zip(variants, entrants, strict=True)))
    return list(itertools.product(itertools.chain(*entered[:studied]), *entered[studied:]))
