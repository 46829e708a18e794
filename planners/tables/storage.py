"""A table's file: a zip of a JSON header and `.npy` arrays, so `numpy.load` opens it too."""

import io
import json
import math
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from ...envs import UsageError
from ...envs.files.identity import Identity
from ...envs.files.storage import PathLike, as_path, encode_document, reason_of, write_file

KIND, VERSION = "endgame table", 2

_HEADER = "header.json"
_COLUMNS = {"keys": np.int64, "values": np.float64, "distances": np.int32, "gains": np.float64}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, TypeError, ValueError),
    *(tokenize.TokenError, SyntaxError, OverflowError),  # NumPy parses an array's header as Python
)


def write_table(file: PathLike, table: Mapping[str, Any], overwrite: bool) -> Path:
    """`table` has the fields of an `EndgameTable`."""
    header = table["game"].to_fields() | {name: table[name] for name in ("weights", "tolerance")}
    content = io.BytesIO()
    # Members opened by name carry no date, so equal tables make equal files.
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(_HEADER, "w") as member:
            member.write(encode_document(KIND, VERSION, header))
        for name in _COLUMNS:
            if (column := table[name]) is not None:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    npy.write_array(member, column, allow_pickle=False)
    return write_file(file, content.getvalue(), overwrite=overwrite)


def read_table(file: PathLike) -> dict[str, Any]:
    """The fields of an `EndgameTable`, checked, since compiled code will trust them."""
    try:
        with zipfile.ZipFile(as_path(file)) as archive:
            header = json.loads(archive.read(_HEADER))
            _check_version(file, header)
            return _read_fields(archive, header)
    except UsageError:
        raise
    except (OSError, MemoryError) as error:
        raise UsageError(f"can't read the table {file}: {reason_of(error)}") from error
    except _DAMAGE as error:
        raise UsageError(
            f"{file} is damaged, or is no planzoo {KIND} ({error}); planzoo solve makes one"
        ) from error


def _check_version(file: PathLike, header: Any) -> None:
    if header["format"] != f"planzoo {KIND}":
        raise ValueError(f"it calls itself {header['format']!r}")
    if header["version"] not in range(1, VERSION + 1):
        raise UsageError(
            f"{file} is an {KIND} of version {header['version']!r}, and this planzoo reads up to "
            f"version {VERSION}; upgrade planzoo"
        )


def _read_fields(archive: zipfile.ZipFile, header: Any) -> dict[str, Any]:
    weights, tolerance = np.array(header["weights"], np.float64), float(header["tolerance"])
    columns: dict[str, Any] = {"gains": None}
    for name, dtype in _COLUMNS.items():
        if name != "gains" or len(weights) != 1 or weights[0] == 0:
            with archive.open(f"{name}.npy") as member:
                column = npy.read_array(member, allow_pickle=False)
                if member.read(1):  # the checksum is tested only at the end
                    raise ValueError(f"its {name} run on")
            columns[name] = column.astype(dtype, order="C", casting="equiv", copy=False)
    keys, gains = columns["keys"], columns["gains"]
    if not (
        keys.shape == columns["values"].shape == columns["distances"].shape == (len(keys),)
        and weights.ndim == 1
        and (gains is None or gains.shape == (len(keys), len(weights)))
        and (keys[1:] > keys[:-1]).all()
        and np.isfinite(columns["values"]).all()
        and 0 <= tolerance < math.inf
    ):
        raise ValueError("its parts don't fit together")
    game = Identity.from_fields(header)
    return {"game": game, "weights": weights, "tolerance": tolerance, **columns}
