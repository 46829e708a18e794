"""Finds random draws that an env remembers without showing them. A copy would give them away.

A reset or a step is repeated with one random word changed. If the player sees the same, and yet
the env's attributes differ and go on differing, the word was drawn unseen.
"""

import contextlib
import functools
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from ..core.game import NOBODY
from .apis import UnfitEnvError
from .generators import RiggedGenerators, kind_of
from .simulators import Copier, EnvState

RESETS, STEPS, STEPS_OF_A_KIND = 6, 240, 8
CONTINUATIONS, MOVES_TO_FORGET = 4, 12

_Event = Callable[[int, RiggedGenerators], EnvState]
"""A reset or a step, given its seed and the env's own generators."""


class HiddenStateError(UnfitEnvError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what}, and a copy would give it away; to let planners see what is hidden, use "
            "outside_position(env, peek=True) or :peek=true"
        )


def check_draws_are_shown(copier: Copier, start: EnvState | None) -> None:
    """Raises `HiddenStateError`. `start` is a state to play on from, besides fresh games."""
    random = np.random.default_rng(0)
    for seed in range(RESETS if copier.starts_at_random else 0):
        _vary(copier, copier.begin_rigged, seed, "reset()")
    tried: Counter[int] = Counter()
    state = (start or copier.begin(0)).copy()
    for seed in range(STEPS if copier.is_random else 0):
        if state.turn.mover == NOBODY:
            state = copier.begin(seed)
        step = functools.partial(_step, copier, state, int(random.choice(state.turn.legal)))
        state = step(seed, generators := RiggedGenerators())
        # Steps that draw as many words are probably the same code, so a few stand for all.
        tried[generators.words_used] += 1
        if tried[generators.words_used] <= STEPS_OF_A_KIND:
            _vary(copier, step, seed, "step()")


def check_alike(copier: Copier, one: EnvState, other: EnvState, twin: EnvState, cause: str) -> None:
    """`one` and `other` look alike. `twin` is `one` made again, to show what always differs."""
    clocks = differences(copier, one, twin)
    hidden = differences(copier, one, other) - clocks
    random = np.random.default_rng(0)
    if hidden and not all(
        _is_forgotten(copier, one.copy(), other.copy(), clocks, random)
        for _ in range(CONTINUATIONS)
    ):
        name = min(sorted(hidden), key=len)
        raise HiddenStateError(f"{cause} settles `{name}`, which the observation hides")


def _step(
    copier: Copier, state: EnvState, action: int, seed: int, generators: RiggedGenerators
) -> EnvState:
    following = state.copy()
    copier.wake(following, generators)
    copier.advance(following, action, seed)
    return following


def _vary(copier: Copier, event: _Event, seed: int, cause: str) -> None:
    plain, twin = event(seed, generators := RiggedGenerators()), event(seed, RiggedGenerators())
    if plain.turn.mover == NOBODY or plain.turn.label() != twin.turn.label():
        return
    # Other seeds also reach the generators outside the env, which can't be rigged.
    variants = [(seed + 1000 * count, RiggedGenerators()) for count in (1, 2, 3)]
    for variant in variants + [(seed, each) for each in generators.variants()]:
        other = event(*variant)
        if other.turn.label() == plain.turn.label():
            check_alike(copier, plain, other, twin, cause)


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
