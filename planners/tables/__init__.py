"""Endgame tables by retrograde analysis."""

from .agent import TableAgent
from .explorer import TooLargeError
from .runner import StoppedError
from .setting import TableSetting, open_table
from .solver import solve
from .table import EndgameTable, Entry

__all__ = [
    "EndgameTable",
    "Entry",
    "StoppedError",
    "TableAgent",
    "TableSetting",
    "TooLargeError",
    "open_table",
    "solve",
]
