"""The generators that stand in for an env's own, so that no copy knows the env's future."""

import contextlib
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..core.errors import UsageError

GENERATOR_TYPES = (
    np.random.Generator,
    np.random.RandomState,
    np.random.BitGenerator,
    random.Random,
)
NUMPY_GENERATOR = 0
"""An index into `GENERATOR_TYPES`."""
GLOBAL_GENERATORS = (vars(random)["_inst"], vars(np.random.mtrand)["_rand"])

_INCREMENT = 0x5851F42D4C957F2D14057B7EF767814F  # any odd number would do


class UnexpectedDrawError(UsageError):
    """An env that was taken for deterministic drew a random number."""


class Dice:
    """One generator of each of `GENERATOR_TYPES`, all reseeded at once."""

    def __init__(self) -> None:
        self._bits = np.random.PCG64(0)
        self._python = _PythonRandom()
        modern, legacy = np.random.Generator(self._bits), np.random.RandomState(self._bits)
        self.generators: Sequence[Any] = (modern, legacy, self._bits, self._python)

    def reseed(self, seed: int) -> None:
        self._bits.state = {
            "bit_generator": "PCG64",
            "state": {"state": seed * _INCREMENT % 2**128, "inc": _INCREMENT},
            "has_uint32": 0,
            "uinteger": 0,
        }
        self._python.follow(self.generators[NUMPY_GENERATOR])


class _PythonRandom(random.Random):
    """Draws from NumPy's generator, because seeding Python's own takes longer than most steps."""

    def seed(self, *arguments: Any, **keywords: Any) -> None:
        self.gauss_next = None
        if arguments and arguments[0] is not None:
            self._source = np.random.default_rng(random.Random(*arguments).getrandbits(64))

    def follow(self, source: np.random.Generator) -> None:
        self._source, self.gauss_next = source, None

    def random(self) -> float:
        return self._source.random()

    def getrandbits(self, count: int, /) -> int:
        size = -(-count // 8)
        return int.from_bytes(self._source.bytes(size)) >> (8 * size - count)


class _Tripwire:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise UnexpectedDrawError(
            "the env drew a random number, though neither its code nor trial games showed any; "
            "draw from `self.np_random` by that name in step(), so that it is seen"
        )


class NoDice(Dice):
    """For deterministic envs: costs nothing, and any draw raises."""

    generators = tuple(_Tripwire() for _ in GENERATOR_TYPES)

    def __init__(self) -> None:
        pass

    def reseed(self, seed: int) -> None:
        pass


def kind_of(value: object) -> int | None:
    """Which of `GENERATOR_TYPES` the value is or stands in for."""
    if type(value) is _Tripwire:
        return NoDice.generators.index(value)
    kinds = (index for index, kind in enumerate(GENERATOR_TYPES) if isinstance(value, kind))
    return next(kinds, None)


@contextlib.contextmanager
def borrowing(generators: Sequence[Any], seed: int) -> Iterator[None]:
    """Reseed generators that live outside the env, such as `np.random`, and put them back after."""
    with contextlib.ExitStack() as stack:
        for generator in generators:
            if isinstance(generator, random.Random):
                stack.callback(generator.setstate, generator.getstate())
                generator.seed(seed)
            elif isinstance(generator, np.random.RandomState):
                stack.callback(generator.set_state, generator.get_state(legacy=False))
                generator.seed(seed)
            else:
                bits = getattr(generator, "bit_generator", generator)
                stack.callback(setattr, bits, "state", bits.state)
                bits.state = type(bits)(seed).state
        yield
