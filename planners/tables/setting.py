"""The `table` setting of an agent."""

import os
from collections.abc import Sequence
from typing import TypeAlias

from ...envs import UsageError
from ...envs.files.storage import PathLike
from .table import EndgameTable

TableSetting: TypeAlias = EndgameTable | PathLike | Sequence[EndgameTable | PathLike] | None


def open_table(setting: TableSetting) -> EndgameTable | None:
    if setting is None:
        return None
    if isinstance(setting, list | tuple) and setting:
        return EndgameTable.join([_open_one(each) for each in setting])
    return _open_one(setting)


def _open_one(setting: object) -> EndgameTable:
    if isinstance(setting, EndgameTable):
        return setting
    if isinstance(setting, str | os.PathLike):
        return EndgameTable.load(setting)
    raise UsageError(
        f"table must be a file from planzoo solve, an EndgameTable or a list, not {setting!r}"
    )
