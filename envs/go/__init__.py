"""Go, and its records in SGF."""

from .course import Move, Setup
from .rules import Go
from .sgf import SgfGame, SgfWarning, iterate_sgf, load_sgf

__all__ = ["Go", "Move", "Setup", "SgfGame", "SgfWarning", "iterate_sgf", "load_sgf"]
