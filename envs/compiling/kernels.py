"""Compiles a kernel for one game and one set of argument types, through the disk cache."""

import contextlib
import functools
import gc
import threading
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.errors import NumbaError

from ..core.errors import UsageError
from .cache import KernelCache, cache_for, entry_digest
from .diagnosis import cause_of
from .game_type import pack
from .linker import Linked, Linker
from .notices import Notice
from .pipeline import KernelCompiler
from .references import type_of

Result = TypeVar("Result")

_lock = threading.RLock()
_dispatchers: dict[tuple[Any, ...], tuple[Any, Callable[..., Any]]] = {}


def is_compiled(game: Any) -> bool:
    return bool(game.compiled) and not numba.config.DISABLE_JIT


def specialise(
    kernel: Callable[..., Result], game: Any, *examples: Any, release_gil: bool = False
) -> Callable[..., Result]:
    """`kernel` with its first argument fixed to `game`, compiled if the game is.

    Later calls skip Numba's type dispatch, so their arguments must have exactly the types of
    `examples`. Never hand the result a user's value unchecked.
    """
    if not is_compiled(game):
        return functools.partial(kernel, game)
    packed = pack(game)
    signature = (packed.numba_type, *map(type_of, examples))
    with blaming(game):
        entry = _entry_point(kernel, signature, release_gil, game.name)
    return functools.partial(entry, packed)


@contextlib.contextmanager
def blaming(game: Any) -> Iterator[None]:
    """Turn Numba's report on the game's rules into one line that names the place and the cause."""
    try:
        yield
    except NumbaError as error:
        raise UsageError(
            f"Numba can't compile the rules of {game.name}: {cause_of(error)}. Mend that, or set "
            "`compiled = False` on the class to run them as plain Python"
        ) from error


def specialise_plain(
    kernel: Callable[..., Result], *examples: Any, release_gil: bool = False
) -> Callable[..., Result]:
    """Like `specialise`, for a kernel that takes no game."""
    if numba.config.DISABLE_JIT:
        return kernel
    return _entry_point(kernel, tuple(map(type_of, examples)), release_gil, "this machine")


@functools.cache
def machine_code(kernel: Callable[..., Any], signature: tuple[Any, ...], subject: str) -> Any:
    """Numba's compile result for a kernel that only compiled code calls, by its address."""
    with _lock, _no_garbage_collection():
        dispatcher = _new_dispatcher(_link(kernel), signature, False, from_python=False)
        with event.install_listener("numba:compile", Notice(subject)):
            dispatcher.compile(signature)
    return dispatcher.overloads[signature]


def _entry_point(
    kernel: Callable[..., Any], signature: tuple[Any, ...], release_gil: bool, subject: str
) -> Callable[..., Any]:
    key = (kernel, signature, release_gil)
    if key not in _dispatchers:
        with _lock, _no_garbage_collection():
            dispatcher = _new_dispatcher(_link(kernel), signature, release_gil)
            with event.install_listener("numba:compile", Notice(subject)):
                _dispatchers.setdefault(key, (dispatcher, dispatcher.compile(signature)))
    return _dispatchers[key][1]


@contextlib.contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Numba makes so many objects that collecting takes a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@functools.cache
def _link(kernel: FunctionType) -> Linked:
    return Linker().link(kernel)


def _new_dispatcher(
    linked: Linked, signature: tuple[Any, ...], release_gil: bool, from_python: bool = True
) -> Any:
    """A dispatcher with cache files of its own, so no two processes race for a shared index."""
    source: FunctionType = linked.value
    digest = entry_digest(signature, linked.digest, release_gil, from_python)
    copy = FunctionType(source.__code__, source.__globals__, closure=source.__closure__)
    copy.__qualname__ = f"{source.__name__}_{digest}"
    options = source.__dict__["options"] | {"nogil": release_gil, "forceinline": False}
    options["no_cpython_wrapper"] = not from_python
    dispatcher = numba.njit(pipeline_class=KernelCompiler, **options)(copy)
    dispatcher._cache = cache_for(copy, KernelCache)
    return dispatcher
