"""A generator small enough to inline in compiled code, and the hash that it is built on.

It is SplitMix64, and gives the same numbers compiled and interpreted.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiling import native

Rng: TypeAlias = NDArray[np.int64]

_GOLDEN_GAMMA = 0x9E3779B97F4A7C15 - 2**64
_FIRST_MULTIPLIER = 0xBF58476D1CE4E5B9
_SECOND_MULTIPLIER = 0x94D049BB133111EB
_WORD = 2**64 - 1
_SIGN = 2**63
_CACHE_LINE_WORDS = 8


def draw_seed(source: np.random.Generator) -> int:
    """A number below 2**63, at a fifth of the cost of `source.integers`."""
    return int(source.bit_generator.random_raw()) >> 1


def new_rng(source: np.random.Generator) -> Rng:
    # The padding keeps two threads' generators off one cache line.
    rng = np.zeros(2 * _CACHE_LINE_WORDS, np.int64)
    rng[0] = draw_seed(source)
    return rng


def start_new_stream(rng: Rng) -> None:
    """Go to a fresh part of the sequence, even if `rng[0]` was set back to play something again."""
    rng[0] = rng[1] = mix(rng[1])


def _mix_wrapping(number: int) -> Any:
    bits = np.uint64(number + _GOLDEN_GAMMA)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(_FIRST_MULTIPLIER)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(_SECOND_MULTIPLIER)
    return np.int64(bits ^ (bits >> np.uint64(31)))


@native(_mix_wrapping)
def mix(number: int) -> int:
    """A well-scrambled signed 64-bit hash. Chain it for keys: `mix(mix(a) ^ b)`."""
    bits = (int(number) + _GOLDEN_GAMMA) & _WORD
    bits = ((bits ^ (bits >> 30)) * _FIRST_MULTIPLIER) & _WORD
    bits = ((bits ^ (bits >> 27)) * _SECOND_MULTIPLIER) & _WORD
    return ((bits ^ (bits >> 31)) ^ _SIGN) - _SIGN


def _advance_wrapping(rng: Rng) -> Any:
    rng[0] += _GOLDEN_GAMMA
    return rng[0]


@native(_advance_wrapping)
def _advance(rng: Rng) -> int:
    rng[0] = counter = ((int(rng[0]) + _GOLDEN_GAMMA + _SIGN) & _WORD) - _SIGN
    return counter


def random_below(rng: Rng, limit: int) -> int:
    """A whole number from 0 to `limit` - 1, for a limit below 2**31."""
    return ((mix(_advance(rng)) & 0xFFFFFFFF) * int(limit)) >> 32


def random_unit(rng: Rng) -> float:
    """A number in [0, 1)."""
    return unit_of(mix(_advance(rng)))


def unit_of(bits: int) -> float:
    return (bits & 0xFFFFFFFFFFFFF) / 0x10000000000000


def index_at(probabilities: Any, count: int, fraction: float) -> int:
    """The index whose share of [0, 1) holds `fraction`."""
    chosen = 0
    for index in range(count - 1):  # with no branch, which luck would decide
        fraction -= probabilities[index]
        chosen += fraction >= 0
    return int(chosen)
