"""The files in which tournaments and sweeps keep their finished games, so that they can resume.

Every save reads the file again under a lock and adds to it, so several processes may share one.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from ...envs import Game, UsageError
from ...envs.core.errors import check_choice, check_float, check_int
from ...envs.core.game import declared_name
from ...envs.core.specs import format_spec
from ...envs.files.identity import Identity, defaults_of, file_digest, identify, names_a_file
from ...envs.files.storage import (
    PathLike,
    as_path,
    encode_document,
    locked,
    prepare_file,
    read_document,
    write_file,
)
from .entrants import Entrant, labels_of
from .results import POINTS, Fixture, Forfeit, GameResult
from .sources import AgentSources

MAX_STORED_GAMES = 100_000
_VERSIONS = {"tournament": 2, "sweep": 1}
_SECONDS_BETWEEN_SAVES = 1.0
_MOST_EXPORTS = 50

Results = dict[Fixture, GameResult]


@dataclass(frozen=True, kw_only=True)
class Terms:
    """All that the games of one match or tournament depend on."""

    game: Identity
    seed: int
    openings: int
    agents: tuple[str, ...]
    sources: tuple[AgentSources, ...]

    @classmethod
    def of(cls, game: Game, entrants: Sequence[Entrant], seed: int, openings: int) -> Self:
        sources = tuple(each.sources for each in entrants if each.sources is not None)
        if len(sources) < len(entrants):
            raise UsageError(
                "a file of results knows agents by their specs, and can't tell whether an object "
                "has changed; give specs, naming your own agents with register_agent"
            )
        agents = tuple(labels_of(entrants))
        return cls(
            game=identify(game), seed=seed, openings=openings, agents=agents, sources=sources
        )

    def difference(self, ours: "Terms", game: Game) -> str | None:
        """What tells these stored terms from `ours`. Either may have more agents at the end."""
        for name in ("seed", "openings"):
            if getattr(self, name) != getattr(ours, name):
                return f"with {name} {getattr(self, name)}"
        if difference := self.game.difference(ours.game, defaults_of(game)):
            return f"of {self.game}: {difference}"
        for index, (theirs, now) in enumerate(zip(self.sources, ours.sources, strict=False)):
            if not theirs.agrees_with(now):
                is_edited = self.agents[index] == ours.agents[index]
                return (
                    f"with {self.agents[index]}" + " before its files or code changed" * is_edited
                )
        return None


class ResultsFile:
    def __init__(self, file: PathLike, kind: str) -> None:
        self.path, self._kind = prepare_file(file), kind
        self._next_save = 0.0
        self._exports: list[Any] = []

    def has_exported(self, file: PathLike) -> bool:
        """Whether that file is a table or picture of these games, just as it was written."""
        self._read()
        return file_digest(file) in self._exports

    def note_export(self, file: PathLike) -> None:
        with locked(self.path):
            if (fields := self._read()) is not None:
                self._exports = [*self._exports[1 - _MOST_EXPORTS :], file_digest(file)]
                self._write(fields, time.monotonic())

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next_save

    def _read(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        fields = read_document(self.path, self._kind, _VERSIONS[self._kind])
        self._exports = exports if isinstance(exports := fields.pop("exports", []), list) else []
        return fields

    def _write(self, fields: Mapping[str, Any], began: float) -> None:
        content = encode_document(
            self._kind, _VERSIONS[self._kind], {**fields, "exports": self._exports}
        )
        write_file(self.path, content, overwrite=True)
        # However large the file grows, saving takes at most a tenth of the time.
        now = time.monotonic()
        self._next_save = now + max(_SECONDS_BETWEEN_SAVES, 9 * (now - began))

    def _parse(self, fields: Any, seats: int | None = None) -> tuple[Terms, Results]:
        try:
            agents = tuple(map(str, fields["agents"]))
            pairs = zip(agents, fields["sources"], strict=True)
            terms = Terms(
                game=Identity.from_fields(fields),
                seed=check_int("seed", fields["seed"], 0, 2**64 - 1),
                openings=check_int("openings", fields["openings"], 0),
                agents=agents,
                sources=tuple(AgentSources(str(files), code) for _, (files, code) in pairs),
            )
            results = [
                _result(each, len(agents), seats or len(agents)) for each in fields["results"]
            ]
        except (KeyError, TypeError, ValueError) as error:
            raise UsageError(
                f"the {self._kind} {self.path} is damaged ({type(error).__name__}: {error})"
            ) from error
        return terms, {result.fixture: result for result in results}


class TournamentFile(ResultsFile):
    """One tournament. It is refused for any other."""

    def __init__(self, file: PathLike, game: Game, terms: Terms) -> None:
        super().__init__(file, "tournament")
        self._game, self._terms = game, terms

    def load(self, *, with_every_agent: bool = False) -> Results:
        """Another process may have added agents at the end, whose games are left out."""
        terms, results = self._stored()
        if with_every_agent and len(terms.agents) > len(self._terms.agents):
            raise self._another(f"with agents {list(terms.agents)}")
        return self._ours(results)

    def save(self, results: Results) -> Results:
        """Add these games. Returns those of ours that are now stored, the file's own preferred."""
        with locked(self.path):
            began = time.monotonic()
            terms, stored = self._stored()
            count = len(self._terms.agents)
            terms = replace(
                self._terms,
                agents=self._terms.agents + terms.agents[count:],
                sources=self._terms.sources + terms.sources[count:],
            )
            self._write(_fields(terms, merged := results | stored), began)
        return self._ours(merged)

    def _ours(self, results: Results) -> Results:
        count = len(self._terms.agents)
        return {fixture: results[fixture] for fixture in results if max(fixture.entrants) < count}

    def _read(self) -> dict[str, Any] | None:
        fields = super()._read()
        return fields if fields is None or "sources" in fields else self._upgraded(fields)

    def _stored(self) -> tuple[Terms, Results]:
        if (fields := self._read()) is None:
            return self._terms, {}
        terms, results = self._parse(fields, 2)
        if difference := terms.difference(self._terms, self._game):
            raise self._another(difference)
        return terms, results

    def _upgraded(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Version 1 has specs and no digests, so only the files' times can show an edit."""
        game, ours, agents = self._game, self._terms, fields.get("agents")
        if not _is_spec_of(fields.get("game"), game):
            raise self._another(f"of {fields.get('game')}")
        if not isinstance(agents, list) or agents != list(ours.agents[: len(agents)]):
            raise self._another(f"with agents {agents}")
        sources = ours.sources[: len(agents)]
        settings = [*game.settings.values(), game.name.removeprefix("python:").rpartition(":")[0]]
        paths = [as_path(each) for each in settings if names_a_file(each)]
        for path in (*paths, *(path for each in sources for path in each.paths)):
            if path.stat().st_mtime > self.path.stat().st_mtime:
                raise UsageError(
                    f"{path} is newer than the games in {self.path}; pick another file for new "
                    f"games, or if it was only copied, touch {self.path}"
                )
        return fields | ours.game.to_fields() | {"sources": [each[:2] for each in sources]}

    def _another(self, difference: str) -> UsageError:
        return UsageError(
            f"{self.path} holds another tournament, {difference}; resume it with the same, or "
            "pick another file"
        )


class SweepFile(ResultsFile):
    """Any number of matches, each known by its terms. Those of other sweeps stay as they are."""

    def __init__(self, file: PathLike) -> None:
        super().__init__(file, "sweep")

    def load(self, matches: Iterable[tuple[Game, Terms]]) -> list[Results]:
        stored = self._stored()
        return [_entry_in(stored, game, terms) for game, terms in matches]

    def save(self, matches: Iterable[tuple[Game, Terms, Results]]) -> None:
        """Add these games, and update each `Results` to what is now stored."""
        with locked(self.path):
            began, stored = time.monotonic(), self._stored()
            for game, terms, results in matches:
                entry = _entry_in(stored, game, terms)
                entry.update(results | entry)
                results.update(entry)
            self._write({"matches": [_fields(*each) for each in stored if each[1]]}, began)

    def _stored(self) -> list[tuple[Terms, Results]]:
        matches = (self._read() or {"matches": []}).get("matches")
        return [self._parse(each) for each in (matches if isinstance(matches, list) else [None])]


def _entry_in(stored: list[tuple[Terms, Results]], game: Game, ours: Terms) -> Results:
    for terms, results in stored:
        if terms.seed == ours.seed and terms.difference(ours, game) is None:
            return results
    stored.append((ours, {}))
    return stored[-1][1]


def _is_spec_of(spec: Any, game: Game) -> bool:
    """Whether version 1 could have written this for `game`, which may have gained settings."""
    defaults = defaults_of(game)
    settings = dict(game.settings)
    for name, value in game.settings.items():
        is_written = any(f"{mark}{name}=" in str(spec) for mark in ":,")
        if not is_written and name in defaults and defaults[name] == value:
            del settings[name]
    return spec in (format_spec(name, settings) for name in (game.name, declared_name(game)))


def _fields(terms: Terms, results: Results) -> dict[str, Any]:
    return terms.game.to_fields() | {
        "seed": terms.seed,
        "openings": terms.openings,
        "agents": terms.agents,
        "sources": [(each.files, each.code) for each in terms.sources],
        "results": [vars(results[fixture]) for fixture in sorted(results)],
    }


def _result(entry: Any, agents: int, seats: int) -> GameResult:
    listed, number = entry["fixture"]
    entrants = tuple(check_int("an agent", each, 0, agents - 1) for each in listed)
    outcomes: Any = tuple(check_choice("outcome", each, POINTS) for each in entry["outcomes"])
    objectives, level, length = map(entry.get, ("objectives", "level", "length"))
    by_seat = (entrants, outcomes, entry["returns"], entry["moves"], entry["seconds"])
    if any(len(each) != seats for each in (*by_seat, objectives or entrants)):
        raise UsageError(f"a game must have {seats} seats")
    leaders = [each for each in outcomes if each != "loss"]
    is_possible = leaders == ["win"] or (len(leaders) > 1 and "win" not in leaders)
    if entrants != tuple(sorted(set(entrants))) or (seats > 1 and not is_possible):
        raise UsageError(f"no game of {entrants} ends in {outcomes}")
    forfeit = None
    if entry["forfeit"] is not None:
        seat, reason = entry["forfeit"]
        forfeit = Forfeit(check_int("a seat", seat, 0, seats - 1), str(reason))
    return GameResult(
        fixture=Fixture(entrants, check_int("a game's number", number, 0)),
        outcomes=outcomes,
        returns=_numbers("a return", entry["returns"]),
        moves=tuple(check_int("moves", each, 0) for each in entry["moves"]),
        seconds=tuple(check_float("seconds", each, 0) for each in entry["seconds"]),
        fingerprint=str(entry["fingerprint"]),
        forfeit=forfeit,
        level=level if level is None or isinstance(level, int) else str(level),
        length=None if length is None else check_int("a length", length, 0),
        objectives=tuple(_numbers("a total", each) for each in objectives) if objectives else None,
    )


def _numbers(name: str, values: Any) -> tuple[float, ...]:
    return tuple(check_float(name, each) for each in values)
