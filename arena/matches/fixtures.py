"""One game of a match or tournament, which depends on nothing but its number and the seed."""

import contextlib
import copy
import hashlib
import itertools
import sys
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...envs import Episode, Game, UsageError
from ...envs.core.errors import check_int
from ...envs.core.game import Rewards
from ...envs.core.openings import opening_move
from ...envs.core.position import check_action, illegal_action
from ...envs.files.identity import identify
from ...envs.files.records import GameRecord
from ...planners import Agent
from ...planners.human import Human
from ..workers.jobs import Workers
from ..workers.pool import LocalPool, Pool, as_pool
from .entrants import Entrant, SourceChangedError, warm_up
from .results import Fixture, Forfeit, GameResult, Outcome

MAX_GAMES = 1_000_000
_OPENING_TRIES = 200
_DEAL, _AGENT = range(2)  # the two families of random streams
_TRIES = 2
_ENDED_ITS_PROCESS = "its process ended while it chose a move"


class Prefix(NamedTuple):
    """A fixture's first `moves` moves. A worker that has just played one fewer carries on."""

    fixture: Fixture
    moves: int


class Played(NamedTuple):
    result: GameResult
    record: GameRecord
    gif: bytes | None


class FixtureJob:
    """The job that plays fixtures. It makes each agent once, and resets it for every game."""

    def __init__(
        self,
        game: Game,
        entrants: Sequence[Entrant],
        *,
        seed: int,
        openings: int,
        forfeits: bool = False,
        gifs: range = range(0),
    ) -> None:
        self.game = game
        self.entrants = entrants
        self.seed = check_int("seed", seed, 0, 2**64 - 1)
        self.openings = check_int("openings", openings, 0, game.traits.max_moves - 1)
        self._rules = identify(game).code
        self._forfeits = forfeits
        self._gifs = gifs
        self._agents: dict[int, Agent] = {}
        self._paused: tuple[Prefix, Iterator[Played]] | None = None

    def play(
        self, fixtures: Sequence[Fixture], workers: int | Pool
    ) -> contextlib.closing[Generator[Played, None, None]]:
        pool = as_pool(workers)
        is_here = isinstance(pool, LocalPool) and pool.workers == 1
        if not is_here and any(entrant.is_human for entrant in self.entrants):
            raise UsageError("human reads this terminal, so it can't play with several workers")
        if self._forfeits:
            return contextlib.closing(self._play_despite_crashes(fixtures, pool))
        return contextlib.closing(pool.run(self, fixtures))

    def __call__(self, task: Fixture | Prefix) -> Played:
        if isinstance(task, Fixture):
            self._paused = None
            return next(self._reports(task, every_move=False))
        paused, self._paused = self._paused, None
        if paused is not None and paused[0] == task._replace(moves=task.moves - 1):
            reports = paused[1]
            played = next(reports)
        else:
            reports = self._reports(task.fixture, every_move=True)
            played = deque(itertools.islice(reports, task.moves + 1), maxlen=1).pop()
        self._paused = task, reports
        return played

    def _play_despite_crashes(
        self, fixtures: Sequence[Fixture], pool: Pool
    ) -> Generator[Played, None, None]:
        fatal: list[Any] = []
        with pool.open(self) as workers:
            yield from workers.run(fixtures, tries=_TRIES, on_lost=fatal.append)
            for fixture in fatal:
                yield _play_move_by_move(fixture, workers)

    def _reports(self, fixture: Fixture, every_move: bool) -> Iterator[Played]:
        """The finished game. With `every_move`, first how it ends if each mover's process does."""
        if self._rules and identify(self.game).code not in (self._rules, None):
            raise SourceChangedError(f"{self.game.name} has been edited since play began")
        episode, earned = self._deal(fixture.deal)
        returns = None  # unless a forfeit decides them, they follow from what was earned
        seats = len(fixture.entrants)
        moves, seconds = [0] * seats, [0.0] * seats
        agents: dict[int, Agent] = {}
        forfeit = resigned = None
        while not (episode.is_over or episode.is_overlong):
            seat, position = episode.player, episode.position()
            entrant = self.entrants[fixture.seating[seat]]
            if every_move:
                ended, fault = copy.copy(episode), Forfeit(seat, _ENDED_ITS_PROCESS)
                penalty = np.array(ended.forfeit())
                yield self._report(fixture, ended, earned, penalty, moves, seconds, fault, None)
            try:
                if seat not in agents:
                    agents[seat] = self._seat(fixture, seat, episode)
                started = time.perf_counter()
                plan = agents[seat].plan(position)
                action = _checked(plan.action, episode, entrant.spec)
                seconds[seat] += time.perf_counter() - started
            except (Exception, SystemExit) as error:
                if not self._forfeits or entrant.is_human or isinstance(error, SourceChangedError):
                    raise
                forfeit = Forfeit(seat, " ".join(f"{type(error).__name__}: {error}".split())[:500])
                returns = np.array(episode.forfeit())
                with contextlib.suppress(Exception):  # it starts its next game afresh
                    self._close_agent(fixture.seating[seat])
                break
            moves[seat] += 1
            if plan.resigns:
                resigned, returns = seat, np.array(episode.forfeit())
                break
            earned += episode.play(action)
        people = [agent for agent in agents.values() if isinstance(agent, Human)]
        if people and forfeit is None and resigned is None:
            people[0].show(episode.position())
        elif people and resigned is not None:
            print(f"{self.game.traits.player_name(resigned)} resigns.", file=sys.stderr)
        if returns is None:
            returns = earned @ episode.weights
        yield self._report(fixture, episode, earned, returns, moves, seconds, forfeit, resigned)

    def _report(
        self,
        fixture: Fixture,
        episode: Episode,
        earned: Rewards,
        returns: NDArray[np.float64],
        moves: list[int],
        seconds: list[float],
        forfeit: Forfeit | None,
        resigned: int | None,
    ) -> Played:
        notes = {"number": fixture.number, "openings": self.openings}
        record = GameRecord.of(
            episode,
            returns=returns.tolist(),
            agents=[self.entrants[index].spec for index in fixture.seating],
            seed=self.seed,
            notes=notes if resigned is None else notes | {"resigned": resigned},
        )
        result = GameResult(
            fixture=fixture,
            outcomes=_outcomes(episode, record.returns, resigned),
            returns=record.returns,
            moves=tuple(moves),
            seconds=tuple(seconds),
            fingerprint=hashlib.sha256(f"{record.spec}{record.history}".encode()).hexdigest()[:16],
            forfeit=forfeit,
            level=_level_of(episode.game, self.game),
            length=_length_of(episode, moves, self.openings),
            objectives=tuple(map(tuple, earned.tolist())),
        )
        gif = record.gif(episode.game) if fixture.number in self._gifs else None
        return Played(result, record, gif)

    def close(self) -> None:
        with contextlib.ExitStack() as stack:
            for index in list(self._agents):
                stack.callback(self._close_agent, index)

    def _deal(self, deal: int) -> tuple[Episode, Rewards]:
        """An episode past its random opening, and what that earned."""
        random = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(_DEAL, deal)))
        for _ in range(_OPENING_TRIES):
            episode = Episode.begin(self.game, random)
            earned = np.zeros((self.game.player_count, self.game.objective_count))
            while episode.moves < self.openings and not episode.is_over:
                earned += episode.play(opening_move(episode, random))
            if not (episode.is_over and self.openings):
                return episode, earned
        raise UsageError(
            f"{self.openings} random moves all but always end {self.game.name}; use fewer openings"
        )

    def _seat(self, fixture: Fixture, seat: int, episode: Episode) -> Agent:
        index = fixture.seating[seat]
        entrant = self.entrants[index]
        if index not in self._agents:
            self._agents[index] = entrant.open(self.game)
            warm_up(self._agents[index], episode.position())
        key = (_AGENT, fixture.number, seat, *fixture.entrants, entrant.seed)
        seed = np.random.SeedSequence(self.seed, spawn_key=key).generate_state(1)[0]
        self._agents[index].reset(int(seed))
        return self._agents[index]

    def _close_agent(self, index: int) -> None:
        self.entrants[index].close(self._agents.pop(index))


def _play_move_by_move(fixture: Fixture, workers: Workers[Fixture | Prefix, Played]) -> Played:
    """Finds which agent ends the workers of a fixture. That one forfeits."""
    (played,) = workers.run([Prefix(fixture, 0)])
    while (forfeit := played.result.forfeit) and forfeit.reason == _ENDED_ITS_PROCESS:
        prefix = Prefix(fixture, sum(played.result.moves) + 1)
        survived = list(workers.run([prefix], tries=_TRIES, on_lost=lambda _: None))
        if not survived:
            break
        (played,) = survived
    return played


def _level_of(played: Game, asked: Game) -> int | str | None:
    """The level's name or seed, or else whatever setting the episode drew."""
    settings = played.settings
    drawn = [name for name in settings if name not in asked.settings]
    for name in ("level", "level_seed", *drawn):
        if isinstance(level := settings.get(name), int | str):
            return level
    return None


def _length_of(episode: Episode, moves: list[int], openings: int) -> int:
    """Moves, or where all move at once, turns."""
    if episode.game.traits.simultaneous:
        return max(moves) + openings // len(moves)
    return episode.moves


def _checked(action: int, episode: Episode, name: str) -> int:
    try:
        action = check_action(episode.game, action)
        if not episode.mask[action]:
            raise illegal_action(episode.game, action, episode.mask)
    except UsageError as error:
        raise UsageError(f"{name} made an illegal move: {error}") from error
    return action


def _outcomes(
    episode: Episode, returns: Sequence[float], resigned: int | None
) -> tuple[Outcome, ...]:
    """A lone player or a team wins by reaching the goal; a rival, by the highest return."""
    if len(returns) == 1 or episode.game.traits.cooperative:
        has_won = resigned is None and all(map(episode.position().has_won, range(len(returns))))
        outcome: Outcome = "win" if has_won else "loss"
        return (outcome,) * len(returns)
    leads = np.isclose(returns, max(returns), rtol=1e-12, atol=1e-9)
    best: Outcome = "win" if leads.sum() == 1 else "draw"
    return tuple(best if is_leading else "loss" for is_leading in leads)
