"""The tables and pictures that a command writes. They replace only their own earlier versions."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from .output import note

if TYPE_CHECKING:
    from ..arena.matches.results_file import ResultsFile


class Exports:
    """Checks the files, given by option, before the work. `results` is the file behind `--out`."""

    def __init__(
        self, files: Mapping[str, Path | None], results: "ResultsFile | None", overwrite: bool
    ) -> None:
        from ..envs import UsageError
        from ..envs.files.storage import prepare_file, prepare_new_file

        self._results, self._overwrite = results, overwrite
        taken = {} if results is None else {os.path.realpath(results.path): "--out"}
        for option, file in files.items():
            if file is not None:
                other = taken.setdefault(os.path.realpath(prepare_file(file)), option)
                if other != option:
                    raise UsageError(f"{option} and {other} name the same file; give each its own")
                prepare_new_file(file, self._may_replace(file))

    def write(self, file: Path, content: bytes) -> None:
        from ..envs.files.storage import write_file

        path = write_file(file, content, overwrite=self._may_replace(file))
        if self._results is not None and path.is_file():
            self._results.note_export(path)
        note(f"Wrote {path}")

    def _may_replace(self, file: Path) -> bool:
        if self._overwrite or self._results is None:
            return self._overwrite
        return file.expanduser().is_file() and self._results.has_exported(file)


def csv_bytes(text: str) -> bytes:
    """With the byte order mark, without which Excel misreads names that aren't ASCII."""
    return text.encode("utf-8-sig", "replace")
