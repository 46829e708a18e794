"""Reads levels in the Mario AI Framework's alphabet or the Video Game Level Corpus's (VGLC)."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import chardet
import numpy as np

from ..core.errors import UsageError, suggest
from ..files.storage import as_path, reason_of
from .level import TEAM_CHARACTERS, TILE_CHARACTERS, WALKER_CHARACTERS, Level, build_level
from .pieces import VIEW_TILES

Rows: TypeAlias = tuple[str, ...]
"""A level's characters, top row first, in the one form that all ways of saving it come to."""

MAX_COLUMNS, MAX_ROWS = 4096, 64
MAX_BYTES = 2**21

_FRAMEWORK = frozenset("".join([*TILE_CHARACTERS.values(), *WALKER_CHARACTERS.values()]))
_VGLC = frozenset("-XSo?QE<>[]Bbx")
_ALL = _FRAMEWORK.union(_VGLC, TEAM_CHARACTERS.values())
ALPHABETS = {"auto": _ALL, "framework": _FRAMEWORK, "vglc": _VGLC}
"""No character has two meanings, so naming an alphabet only refuses all other characters."""

_DESIGNED = Path(__file__).with_name("levels")
_DESIGNED_IN_VERSION_1 = "bowling cavern fortress meadow pipeworks summit treetops".split()  # noqa: SIM905


def level_names() -> list[str]:
    """The levels that come with the game."""
    return sorted(path.stem for path in _DESIGNED.glob("*.txt"))


def load_level(source: str | Sequence[str], alphabet: str = "auto") -> tuple[Rows, Level]:
    """A designed level by its name, a file by its path, or a level given as its rows."""
    try:
        if not isinstance(source, str):
            rows = parse_rows("\n".join(source), alphabet)
        elif source not in level_names():
            rows = parse_rows(_read(as_path(source)), alphabet)
        elif Path(source).is_file():
            raise UsageError(
                f"both a designed level and a file here have that name; write ./{source} for the "
                "file, or rename the file to play the designed level"
            )
        else:
            rows = parse_rows(_read(_DESIGNED / f"{source}.txt"))
        grid = np.frombuffer("".join(rows).encode(), np.uint8).reshape(len(rows), -1).T
        return rows, build_level(grid)
    except UsageError as error:
        named = f"level {source!r}" if isinstance(source, str) else "level"
        raise UsageError(f"{named}: {error}") from None


def rows_of_version_1(source: str, alphabet: str) -> Rows:
    """The level as a version 1 record was played on it.

    A file with only VGLC's characters had spent blocks for `Q`, unless it was called `framework`.
    """
    if source in _DESIGNED_IN_VERSION_1:
        return load_level(str(_DESIGNED / f"{source}.txt"))[0]
    rows = load_level(f"./{source}" if source in level_names() else source, alphabet)[0]
    if alphabet != "framework" and _VGLC.issuperset("".join(rows)):
        return tuple(row.replace("Q", "D") for row in rows)
    return rows


def parse_rows(text: str, alphabet: str = "auto") -> Rows:
    lines = [line.rstrip() for line in re.split(r"\r*\n|\r", text.rstrip(" \t\r\n\x1a"))]
    first = next((number for number, line in enumerate(lines) if line), None)
    if first is None:
        raise UsageError("it is empty")
    height, width = len(lines) - first, max(map(len, lines))
    if height > MAX_ROWS or width > MAX_COLUMNS:
        raise UsageError(
            f"it has {width:,} columns and {height:,} rows, and a level has at most "
            f"{MAX_COLUMNS:,} and {MAX_ROWS}"
        )
    _check_characters(lines, alphabet)
    # VGLC marks a solution's path with `x`.
    rows = [line.replace("x", "-").ljust(width, "-") for line in lines]
    # Sky on top is cut, or added, to fill the view, so it doesn't matter how much was saved.
    top = next((number for number, row in enumerate(rows) if row.strip("-")), len(rows))
    return ("-" * width,) * (VIEW_TILES - len(rows) + top) + tuple(rows[top:])


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        hint = suggest(path.name, level_names())
        raise UsageError(f"there is no such file, nor a level of that name; {hint}") from None
    except (OSError, ValueError) as error:
        raise UsageError(f"can't read it: {reason_of(error)}") from None
    if len(data) > MAX_BYTES:
        raise UsageError(
            f"the file is over {MAX_BYTES >> 20} MiB, and a level has at most {MAX_COLUMNS:,} "
            f"columns and {MAX_ROWS} rows"
        )
    encoding = chardet.detect(data)["encoding"]
    if encoding is None:
        raise UsageError("it is not a text file")
    return data.decode(encoding, "replace")


def _check_characters(lines: list[str], alphabet: str) -> None:
    unknown = set().union(*lines) - ALPHABETS[alphabet]
    for number, line in enumerate(lines, 1):
        if not unknown.isdisjoint(line):
            column = next(index for index, each in enumerate(line) if each in unknown)
            named = "either alphabet" if alphabet == "auto" else f"the {alphabet} alphabet"
            others = ", ".join(map(repr, sorted(unknown - {line[column]})[:20]))
            raise UsageError(
                f"{line[column]!r} at line {number}, column {column + 1} is no tile of {named}"
                + (f", nor are {others}" if others else "")
                + f"; use only {''.join(sorted(ALPHABETS[alphabet]))}"
            )
