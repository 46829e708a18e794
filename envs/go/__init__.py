"""Go, and its records in SGF."""

from .game import Go
from .replay import Move, Setup
from .sgf import SgfGame, iterate_sgf, load_sgf
from .sgf_reading import SgfWarning

__all__ = ["Go", "Move", "Setup", "SgfGame", "SgfWarning", "iterate_sgf", "load_sgf"]
