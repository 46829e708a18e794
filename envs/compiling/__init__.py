"""Turns plain Python functions over a game into machine code, cached on disk."""

from .game_type import address_of, game_at, optional_rule, same_type
from .kernels import is_compiled, specialise, specialise_plain
from .linker import native, outlined, whole
from .references import by_reference

__all__ = [
    "address_of",
    "by_reference",
    "game_at",
    "is_compiled",
    "native",
    "optional_rule",
    "outlined",
    "same_type",
    "specialise",
    "specialise_plain",
    "whole",
]
