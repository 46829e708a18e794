"""Reads levels in the Mario AI Framework's alphabet or the Video Game Level Corpus's (VGLC)."""

import codecs
import re
from pathlib import Path

import numpy as np

from ..core.errors import UsageError, suggest
from ..files.storage import as_path, reason_of
from .level import TILE_CHARACTERS, WALKER_CHARACTERS, Grid, Level, build_level
from .pieces import VIEW_TILES

MAX_COLUMNS, MAX_ROWS = 4096, 64
MAX_BYTES = 2**21

ALPHABETS = {
    "framework": frozenset("".join([*TILE_CHARACTERS.values(), *WALKER_CHARACTERS.values()])),
    "vglc": frozenset("-XSo?QE<>[]Bbx"),
}
_FROM_VGLC = str.maketrans("Qx", "D-")
_DESIGNED = Path(__file__).with_name("levels")


def level_names() -> list[str]:
    """The levels that come with the game."""
    return sorted(path.stem for path in _DESIGNED.glob("*.txt"))


def load_level(source: str, alphabet: str = "auto") -> Level:
    """The designed level of this name, or else the level in the file at this path."""
    if source in level_names():
        path, alphabet = _DESIGNED / f"{source}.txt", "framework"
    else:
        path = as_path(source)
    try:
        return parse_level(_read(path), alphabet)
    except UsageError as error:
        raise UsageError(f"level {source!r}: {error}") from None


def parse_level(text: str, alphabet: str = "auto") -> Level:
    lines = [line.rstrip() for line in re.split(r"\r*\n|\r", text.rstrip(" \t\r\n\x1a"))]
    first = next((number for number, line in enumerate(lines) if line), None)
    if first is None:
        raise UsageError("it is empty")
    rows, columns = len(lines) - first, max(map(len, lines))
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise UsageError(
            f"it has {columns:,} columns and {rows:,} rows, and a level has at most "
            f"{MAX_COLUMNS:,} and {MAX_ROWS}"
        )
    if _check_characters(lines, alphabet) == "vglc":
        lines = [line.translate(_FROM_VGLC) for line in lines]
    return build_level(_grid(lines, columns))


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
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")


def _check_characters(lines: list[str], alphabet: str) -> str:
    """The alphabet that the lines are in."""
    used = set().union(*lines)
    if alphabet == "auto":
        # VGLC's is nearly a subset of the other, and its files never mark a start or a goal.
        alphabet = "framework" if used & (ALPHABETS["framework"] - ALPHABETS["vglc"]) else "vglc"
        named = (
            "the Mario AI Framework's alphabet" if alphabet == "framework" else "either alphabet"
        )
    else:
        named = f"the {alphabet} alphabet"
    unknown = used - ALPHABETS[alphabet]
    for number, line in enumerate(lines, 1):
        if not unknown.isdisjoint(line):
            column = next(index for index, each in enumerate(line) if each in unknown)
            others = ", ".join(map(repr, sorted(unknown - {line[column]})[:20]))
            raise UsageError(
                f"{line[column]!r} at line {number}, column {column + 1} is no tile of {named}"
                + (f", nor are {others}" if others else "")
                + f"; use only {''.join(sorted(ALPHABETS[alphabet]))}"
            )
    return alphabet


def _grid(lines: list[str], columns: int) -> Grid:
    """Sky on top is cut, or added, to fill the view, so that it can't matter how much was saved."""
    first = next((number for number, line in enumerate(lines) if line.strip("-")), len(lines))
    rows = [""] * (VIEW_TILES - (len(lines) - first)) + lines[first:]
    data = "".join(row.ljust(columns, "-") for row in rows).encode()
    return np.frombuffer(data, np.uint8).reshape(len(rows), columns).T
