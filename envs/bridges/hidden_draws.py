"""Finds random draws that an env remembers without showing them. A copy would give them away.

A reset or a step is repeated with one random word changed. If the player sees the same, and yet
the env's attributes differ and go on differing, the word was drawn unseen.
"""

import contextlib
import functools
import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from ..core.game import NOBODY
from .apis import UnfitEnvError
from .generators import RiggedGenerators, kind_of
from .simulators import Copier, EnvState

RESETS, SEEDS, STEPS, STEPS_OF_A_KIND = 6, 30, 240, 16
CONTINUATIONS, MOVES_TO_FORGET = 80, 12

_Event = Callable[[int, RiggedGenerators], EnvState]
"""A reset or a step, given its seed and the env's own generators."""
_Alike = tuple[EnvState, EnvState, EnvState]
"""A state; the same made again, to show what always differs; and another that looks the same."""


class HiddenStateError(UnfitEnvError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what}, and a copy would give it away; to let planners see what is hidden, use "
            "outside_position(env, peek=True) or :peek=true"
        )


def find_hidden_draw(copier: Copier, start: EnvState | None) -> HiddenStateError | None:
    """`start` is a state to play on from, besides fresh games."""
    harmless: list[set[str]] = []
    for cause, (one, twin, other) in itertools.chain(
        (("reset()", states) for states in _like_starts(copier)),
        (("step()", states) for states in _like_steps(copier, start)),
    ):
        clocks = differences(copier, one, twin)
        hidden = differences(copier, one, other) - clocks
        if hidden and hidden not in harmless:
            random = np.random.default_rng(0)
            for _ in range(CONTINUATIONS):
                if not _is_forgotten(copier, one.copy(), other.copy(), clocks, random):
                    name = min(sorted(hidden), key=len)
                    return HiddenStateError(
                        f"{cause} settles `{name}`, which the observation hides"
                    )
            harmless.append(hidden)
    return None


def _like_starts(copier: Copier) -> Iterator[_Alike]:
    if not copier.starts_at_random:
        return
    for seed in range(RESETS):
        yield from _varied(copier.begin_rigged, seed)
    # An env may instead make a generator of its own from the seed.
    first_seeds: dict[int, int] = {}
    for seed in range(SEEDS):
        state = copier.begin(seed)
        if (first := first_seeds.setdefault(state.turn.label(), seed)) != seed:
            yield copier.begin(first), copier.begin(first), state


def _like_steps(copier: Copier, start: EnvState | None) -> Iterator[_Alike]:
    random, state = np.random.default_rng(0), start or copier.begin(0)
    tried: Counter[int] = Counter()
    for seed in range(STEPS if copier.is_random else 0):
        if state.turn.mover == NOBODY:
            state = copier.begin(seed)
        step = functools.partial(_step, copier, state, int(random.choice(state.turn.legal)))
        state = step(seed, generators := RiggedGenerators())
        # Steps that draw as many words are probably the same code, so a few stand for all.
        tried[generators.words_used] += 1
        if tried[generators.words_used] <= STEPS_OF_A_KIND:
            yield from _varied(step, seed)


def _step(
    copier: Copier, state: EnvState, action: int, seed: int, generators: RiggedGenerators
) -> EnvState:
    following = state.copy()
    copier.wake(following, generators)
    copier.advance(following, action, seed)
    return following


def _varied(event: _Event, seed: int) -> Iterator[_Alike]:
    plain, twin = event(seed, generators := RiggedGenerators()), event(seed, RiggedGenerators())
    if plain.turn.mover == NOBODY or plain.turn.label() != twin.turn.label():
        return
    # Other seeds also reach the generators outside the env, which can't be rigged.
    variants = [(seed + 1000 * count, RiggedGenerators()) for count in (1, 2, 3)]
    for variant in variants + [(seed, each) for each in generators.variants()]:
        other = event(*variant)
        if other.turn.label() == plain.turn.label():
            yield plain, twin, other


def _is_forgotten(
    copier: Copier, one: EnvState, other: EnvState, clocks: set[str], random: np.random.Generator
) -> bool:
    """Whether the same random moves overwrite the difference before it has any effect."""
    for _ in range(MOVES_TO_FORGET):
        action, seed = int(random.choice(one.turn.legal)), int(random.integers(2**31))
        if copier.advance(one, action, seed).label() != copier.advance(other, action, seed).label():
            return False
        if differences(copier, one, other) <= clocks:
            return True
        if one.turn.mover == NOBODY:
            break
    return False


def differences(copier: Copier, one: EnvState, other: EnvState) -> set[str]:
    """The attributes in which two states' envs differ, written as in code."""
    return set(_paths_that_differ(copier.wake(one), copier.wake(other), "env", set()))


def _paths_that_differ(one: Any, other: Any, path: str, seen: set[int]) -> Iterator[str]:
    if (
        one is other
        or kind_of(one) is not None
        or isinstance(one, FunctionType | ModuleType | type)
    ):
        return
    with contextlib.suppress(ValueError, RuntimeError):  # arrays have no single truth value
        if isinstance(one, list | tuple | dict) and one == other:
            return
    if isinstance(one, float | np.floating | np.ndarray) and np.asarray(one).dtype.kind == "f":
        # An observation may round what it shows.
        with contextlib.suppress(TypeError):
            if np.shape(one) == np.shape(other) and np.allclose(one, other, 1e-5, 1e-6, True):
                return
        yield path
    elif (ours := _members(one)) is None or (theirs := _members(other)) is None:
        is_plain = isinstance(one, np.ndarray | np.generic | int | str | bytes | set | None)
        if type(one) is not type(other) or (is_plain and not np.array_equal(one, other)):
            yield path
    elif ours.keys() != theirs.keys():
        yield path
    elif id(one) not in seen:
        seen.add(id(one))
        for name, value in ours.items():
            if "seed" not in name.lower():  # what a kept seed leads to shows in play
                yield from _paths_that_differ(value, theirs[name], path + name, seen)


def _members(value: Any) -> dict[str, Any] | None:
    if isinstance(value, Mapping):
        return {f"[{key!r}]": item for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        value = list(value.flat)
    if isinstance(value, list | tuple | deque):
        return {f"[{index}]": item for index, item in enumerate(value)}
    state = object.__getstate__(value) if hasattr(value, "__slots__") else None
    held = getattr(value, "__dict__", {}) | (state[1] if isinstance(state, tuple) else {})
    return {f".{name}": item for name, item in held.items()} or None
