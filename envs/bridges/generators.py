"""The generators that stand in for an env's own, so that no copy knows the env's future."""

import contextlib
import pickle
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

GENERATOR_TYPES = (
    np.random.Generator,
    np.random.RandomState,
    np.random.BitGenerator,
    random.Random,
)
NUMPY_GENERATOR, _LEGACY = 0, 1
"""Indexes into `GENERATOR_TYPES`."""
GLOBAL_GENERATORS = (vars(random)["_inst"], vars(np.random.mtrand)["_rand"])

_INCREMENT = 0x5851F42D4C957F2D14057B7EF767814F  # any odd number would do
_TABLE_WORDS, _MOST_VARIED = 624, 24
_GIVES_ALL_ONES = 0x12DD9BB3  # the entry that the twister tempers into 2**32 - 1


class Generators:
    """One generator of each of `GENERATOR_TYPES`, all reseeded at once."""

    def __init__(self, bits: np.random.BitGenerator | None = None) -> None:
        self._bits: Any = bits or np.random.PCG64(0)
        self._python = _PythonRandom()
        modern, legacy = np.random.Generator(self._bits), np.random.RandomState(self._bits)
        self.members: Sequence[Any] = (modern, legacy, self._bits, self._python)

    def reseed(self, seed: int) -> None:
        self._seeded = self._state_for(seed)
        # The legacy generator also keeps a spare normal draw.
        self.members[_LEGACY].set_state(self._seeded | {"has_gauss": 0, "gauss": 0.0})
        self._python.follow(self.members[NUMPY_GENERATOR])

    @property
    def has_drawn(self) -> bool:
        """Since the last `reseed`."""
        return bool(self._bits.state != self._seeded)

    def _state_for(self, seed: int) -> dict[str, Any]:
        return {
            "bit_generator": "PCG64",
            "state": {"state": seed * _INCREMENT % 2**128, "inc": _INCREMENT},
            "has_uint32": 0,
            "uinteger": 0,
        }


class RiggedGenerators(Generators):
    """Gives the same 32-bit words for a seed, but one of them can be set to another `value`.

    A Mersenne Twister serves, since its state is a table of the next words.
    """

    def __init__(self, word: int | None = None, value: int = 0) -> None:
        super().__init__(np.random.MT19937(0))
        self._word, self._value = word, value

    @property
    def words_used(self) -> int:
        now = self._bits.state["state"]
        has_wrapped = now["key"][-1] != self._seeded["state"]["key"][-1]
        return _TABLE_WORDS if has_wrapped else int(now["pos"])

    @property
    def has_drawn(self) -> bool:
        return self.words_used > 0

    def variants(self) -> list["RiggedGenerators"]:
        """With some of the words used so far at each extreme, which brings on a rare event too."""
        used = self.words_used
        words = np.unique(np.linspace(0, used - 1, min(used, _MOST_VARIED)).round().astype(int))
        return [RiggedGenerators(word, value) for word in words for value in (0, _GIVES_ALL_ONES)]

    def _state_for(self, seed: int) -> dict[str, Any]:
        table = np.random.default_rng(seed).integers(2**32, size=_TABLE_WORDS, dtype=np.uint32)
        if self._word is not None:
            table[self._word] = self._value
        return {"bit_generator": "MT19937", "state": {"key": table, "pos": 0}}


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


class LazyGenerators(Generators):
    """For envs that have never been seen to draw: nearly free, until one does."""

    def __init__(self) -> None:
        self.members = [StandIn(self, kind) for kind in range(len(GENERATOR_TYPES))]
        self.reseed(0)

    def reseed(self, seed: int) -> None:
        self._seed = seed
        self._real: Generators | None = None

    @property
    def has_drawn(self) -> bool:
        return self._real is not None and self._real.has_drawn

    def real(self) -> Generators:
        if self._real is None:
            self._real = Generators()
            self._real.reseed(self._seed)
        return self._real


class StandIn:
    def __init__(self, owner: LazyGenerators, kind: int) -> None:
        self._owner, self._kind = owner, kind

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._owner.real().members[self._kind], name)


def states_of(generators: Sequence[Any]) -> list[object]:
    """Values that differ once the generator has drawn."""
    return list(map(_state_of, generators))


def _state_of(generator: Any) -> object:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.RandomState):
        return pickle.dumps(generator.get_state(legacy=False))
    return pickle.dumps(getattr(generator, "bit_generator", generator).state)


def kind_of(value: object) -> int | None:
    """Which of `GENERATOR_TYPES` the value is or stands in for."""
    if type(value) is StandIn:
        return value._kind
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
