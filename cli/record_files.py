"""Opens a file that may be one of our records or SGF."""

import contextlib
import itertools
import json
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .output import note

if TYPE_CHECKING:
    from ..envs.files.records import GameRecord
    from ..envs.go.sgf import SgfGame

_MOST_WARNINGS = 10


def load_records(
    file: Path, number: int | None, most: int | None = None
) -> "Sequence[GameRecord | SgfGame]":
    """The game with this number, counted from 1, or else every game, up to `most` of them."""
    from ..envs.core.errors import UsageError, check_int
    from ..envs.files.records import GameRecord

    if os.path.isdir(file):  # noqa: PTH112 - unlike Path.is_dir, it raises for no name
        raise UsageError(f"{file} is a folder; name one record, such as {file / 'game-0000.json'}")
    first = 1 if number is None else check_int("--game", number, 1)
    if _holds_json(file):
        check_int("--game", first, 1, 1)
        return [GameRecord.load(file)]
    return _load_sgf(file, first, most if number is None else 1)


def _holds_json(file: Path) -> bool:
    if file.suffix.lower() not in (".json", ".sgf"):
        with contextlib.suppress(OSError):
            if file.is_file():  # a pipe can be read only once
                with file.open("rb") as stream:
                    start = stream.read(256)
                return start.decode(json.detect_encoding(start), "ignore").lstrip()[:1] == "{"
    return file.suffix.lower() == ".json"


def _load_sgf(file: Path, first: int, most: int | None) -> "list[SgfGame]":
    from ..envs.go import SgfWarning, iterate_sgf

    def refuse(error: Exception) -> None:
        raise error  # without the advice that Python's callers get

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SgfWarning)
        records = list(itertools.islice(iterate_sgf(file, first=first, on_fault=refuse), most))
    for warning in caught[:_MOST_WARNINGS]:
        note(f"Warning: {warning.message}")
    if len(caught) > _MOST_WARNINGS:
        note(f"There were {len(caught)} warnings in all.")
    return records
