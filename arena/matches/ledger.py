"""The file in which a tournament keeps its finished games, so that it can be resumed."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ...envs.core.errors import UsageError, check_choice, check_float, check_int
from ...envs.files.storage import PathLike, encode_document, prepare_file, read_document, write_file
from .fixtures import Fixture, Forfeit, GameResult

VERSION = 1
MAX_STORED_GAMES = 100_000
"""More might make a file that is too big to be read again."""


class Ledger:
    def __init__(
        self, file: PathLike, *, game: str, agents: Sequence[str], seed: int, openings: int
    ) -> None:
        self.path: Path = prepare_file(file)
        self._terms = {"game": game, "seed": seed, "openings": openings}
        self._agents = list(agents)

    def read(self) -> list[GameResult]:
        """The games stored so far. Agents may have been added, at the end of the list."""
        if not self.path.exists():
            return []
        stored = read_document(self.path, "tournament", VERSION)
        agents = stored.get("agents")
        known = self._agents[: len(agents)] if isinstance(agents, list) else self._agents
        for name, ours in (*self._terms.items(), ("agents", known)):
            if stored.get(name) != ours:
                raise UsageError(
                    f"{self.path} holds another tournament, with {name} {stored.get(name)!r}; "
                    "resume it with the same, or pick another file"
                )
        try:
            return [_parse(entry, len(known)) for entry in stored["results"]]
        except (KeyError, TypeError, ValueError) as error:
            raise UsageError(
                f"the tournament {self.path} is damaged ({type(error).__name__}: {error})"
            ) from error

    def write(self, results: Iterable[GameResult]) -> None:
        fields = {**self._terms, "agents": self._agents, "results": list(map(vars, results))}
        write_file(self.path, encode_document("tournament", VERSION, fields), overwrite=True)


def _parse(entry: Any, agents: int) -> GameResult:
    (first, second), number = entry["fixture"]
    first = check_int("an agent", first, 0, agents - 2)
    entrants = (first, check_int("an agent", second, first + 1, agents - 1))
    forfeit = None
    if entry["forfeit"] is not None:
        seat, reason = entry["forfeit"]
        forfeit = Forfeit(check_int("a seat", seat, 0, 1), str(reason))
    outcomes = tuple(entry["outcomes"])
    check_choice("outcomes", " ".join(outcomes), ("win loss", "draw draw", "loss win"))
    if any(len(entry[name]) != 2 for name in ("outcomes", "returns", "moves", "seconds")):
        raise UsageError("a game must have two seats")
    return GameResult(
        fixture=Fixture(entrants, check_int("a game's number", number, 0)),
        outcomes=outcomes,
        returns=tuple(check_float("a return", each) for each in entry["returns"]),
        moves=tuple(check_int("moves", each, 0) for each in entry["moves"]),
        seconds=tuple(check_float("seconds", each, 0) for each in entry["seconds"]),
        fingerprint=str(entry["fingerprint"]),
        forfeit=forfeit,
    )
