"""Freezes an env, even one that `deepcopy` gets wrong, and thaws copies of it quickly.

Pickle walks the objects, since it keeps aliases and loads at the speed of C. What can't change is
kept aside and shared by all copies. Generators, windows and recording wrappers are left out.
"""

import copyreg
import enum
import functools
import io
import pickle
import threading
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from gymnasium import Env, Wrapper, spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import EzPickle
from pettingzoo import AECEnv

from ..core.game import Game
from .generators import GENERATOR_TYPES, NUMPY_GENERATOR, Generators, LazyGenerators, kind_of
from .known_envs import is_transparent

_PLAIN = frozenset((type(None), bool, int, float, str, bytes, tuple, list, dict, set, frozenset))
_CONSTANT = (type, ModuleType, CodeType, enum.Enum, np.dtype, np.number, np.bool_, EnvSpec, Game)
_SIMPLE_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiBinary, spaces.MultiDiscrete)
_LOCKS = {type(threading.Lock()): threading.Lock, type(threading.RLock()): threading.RLock}
_GENERATOR = LazyGenerators().members[NUMPY_GENERATOR]


class Snapshot:
    def __init__(self, env: Any) -> None:
        """Raises whatever pickle does for an env that holds a file, a socket or a C object."""
        file = io.BytesIO()
        freezer = _Freezer(file)
        freezer.dump(env)
        self._data = file.getvalue()
        self.shared = freezer.shared
        """Among them are the class of every object in the env, and the functions that it holds."""

    def thaw(self, generators: Generators) -> Any:
        thawer = _Thawer(io.BytesIO(self._data))
        thawer.persistent_load = [*generators.members, *self.shared].__getitem__  # type: ignore[method-assign]
        return thawer.load()


class _Thawer(pickle.Unpickler):
    """Unlike its base, takes `persistent_load` as an attribute in every version of Python."""


class _Freezer(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.shared: list[Any] = []
        self._places: dict[int, int] = {}

    def persistent_id(self, value: Any) -> int | None:
        kind: type = type(value)
        if kind in _PLAIN:
            return None
        if id(value) not in self._places:
            if _is_constant(kind) or (kind is FunctionType and not value.__closure__):
                self._share(value)
            else:
                return kind_of(value) if _is_generator(kind) else None
        return self._places[id(value)]

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is np.ndarray:
            return self._reduce_array(value)
        if kind in _SIMPLE_SPACES:
            return _space, (self._share(_space(value, None)), _GENERATOR)
        if is_transparent(value):
            return _same, (value.env,)
        if isinstance(value, Env | AECEnv | EzPickle | spaces.Space):
            return _blank, (kind,), _attributes(value), None, None, _fill
        # A closure may hold the env itself, or something that a step changes.
        if kind is FunctionType:
            emptied = _closure(_Template(value), tuple(CellType() for _ in value.__closure__))
            return _closure, (self._share(_Template(emptied)), value.__closure__)
        if kind is CellType:
            return _blank_cell, (), (value.cell_contents,), None, None, _fill_cell
        if kind in _LOCKS:
            return _LOCKS[kind], ()
        if kind.__module__.startswith("pygame") and not _has_own_reduction(kind):
            return _same, (None,)
        return NotImplemented

    def _reduce_array(self, array: Any) -> Any:
        if array.dtype.hasobject:
            return NotImplemented
        base = array.base
        if type(base) is np.ndarray and base.flags.forc and array.size:  # a view stays a view
            offset = array.ctypes.data - base.ctypes.data
            return np.ndarray, (array.shape, array.dtype, base, offset, array.strides)
        return _copy_array, (self._share(_Template(array.copy("K"))),)

    def _share(self, value: Any) -> Any:
        self._places[id(value)] = len(GENERATOR_TYPES) + len(self.shared)
        self.shared.append(value)
        return value


class _Template:
    """What each copy makes its own array or closure from."""

    def __init__(self, original: Any) -> None:
        self.original = original


@functools.cache
def _is_constant(kind: type) -> bool:
    return issubclass(kind, _CONSTANT)


@functools.cache
def _is_generator(kind: type) -> bool:
    return issubclass(kind, (*GENERATOR_TYPES, type(_GENERATOR)))


def _has_own_reduction(kind: type) -> bool:
    """Rectangles, vectors and sprites are part of a game; surfaces, clocks and fonts only draw."""
    in_python = kind.__module__ == "pygame.sprite"
    return in_python or kind in copyreg.dispatch_table or "__reduce__" in vars(kind)


def _attributes(value: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """All that the object holds. EzPickle would give the constructor's arguments: a fresh game."""
    state = object.__getstate__(value)
    held, slots = state if isinstance(state, tuple) else (state, {})
    held = dict(held or {})
    if isinstance(value, Env | spaces.Space) and not isinstance(value, Wrapper):
        held.update(_np_random=_GENERATOR, _np_random_seed=-1)
    if held.get("render_mode") == "human":
        held["render_mode"] = None
    return held, slots


def _blank(kind: type) -> Any:
    return object.__new__(kind)


def _fill(value: Any, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    value.__dict__.update(state[0])
    for name, item in state[1].items():
        setattr(value, name, item)


def _same(value: Any) -> Any:
    return value


def _copy_array(template: _Template) -> Any:
    return template.original.copy("K")


def _space(model: Any, generator: Any) -> Any:
    space = object.__new__(type(model))
    space.__dict__.update(model.__dict__, _np_random=generator)
    return space


def _closure(template: _Template, cells: tuple[CellType, ...]) -> FunctionType:
    model = template.original
    function = FunctionType(model.__code__, model.__globals__, None, model.__defaults__, cells)
    function.__kwdefaults__ = model.__kwdefaults__
    return function


def _blank_cell() -> CellType:
    return CellType()


def _fill_cell(cell: CellType, contents: tuple[Any]) -> None:
    cell.cell_contents = contents[0]


def code_in(snapshot: Snapshot) -> list[Any]:
    """The classes and functions that the frozen env is made of."""
    values = (each.original if type(each) is _Template else each for each in snapshot.shared)
    return [value for value in values if isinstance(value, type | FunctionType)]
