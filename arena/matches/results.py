"""Which game of a match it is, and how it went."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Outcome: TypeAlias = Literal["win", "draw", "loss"]

POINTS: dict[Outcome, float] = {"win": 1.0, "draw": 0.5, "loss": 0.0}


class Fixture(NamedTuple):
    """One game that is to be played: among whom, and which."""

    entrants: tuple[int, ...]
    number: int
    """Counts the games among these entrants, from 0."""

    @property
    def seating(self) -> tuple[int, ...]:
        """The entrant in each seat. Everyone moves on by one seat a game."""
        seats = len(self.entrants)
        return tuple(self.entrants[(seat - self.number) % seats] for seat in range(seats))

    @property
    def deal(self) -> int:
        """The games of one full rotation share their level, opening and stream of chance."""
        return self.number // len(self.entrants)


class Forfeit(NamedTuple):
    """The seat whose agent failed, and how."""

    seat: int
    reason: str


@dataclass(frozen=True, kw_only=True)
class GameResult:
    """One finished game. Each tuple has one entry per seat."""

    fixture: Fixture
    outcomes: tuple[Outcome, ...]
    returns: tuple[float, ...]
    moves: tuple[int, ...]
    seconds: tuple[float, ...]
    fingerprint: str
    """Equal for games with the same settings and history."""
    forfeit: Forfeit | None = None
    level: int | str | None = None
    """The level's name or seed, in a game that has levels."""
    length: int | None = None
    """Moves, the opening's included; where all move at once, turns. None in a file of version 1."""
    objectives: tuple[tuple[float, ...], ...] | None = None
    """The unweighted total of each objective. None in a file of version 1."""


def numbered(specs: Sequence[str]) -> list[str]:
    """With a number after each repeat, as in `random #2`."""
    repeats = [specs[:index].count(spec) for index, spec in enumerate(specs)]
    return [f"{spec} #{n + 1}" if n else spec for spec, n in zip(specs, repeats, strict=True)]
