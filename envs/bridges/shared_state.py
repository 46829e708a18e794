"""The globals and class attributes that an env's code names. Its copies share them."""

import contextlib
import copy
import pickle
import random
import sys
import sysconfig
from collections import deque
from collections.abc import Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from gymnasium import Env
from pettingzoo import AECEnv

from ..compiling.linker import read_code
from .generators import GENERATOR_TYPES, GLOBAL_GENERATORS

_LIBRARIES = sys.stdlib_module_names | {"numpy", "pygame", __name__.partition(".")[0]}
_INSTALLED = sysconfig.get_path("purelib")
_CONTAINERS = (list, dict, set, deque, np.ndarray)


class SharedState:
    """`code` is the env's classes and the functions that it holds."""

    def __init__(self, code: Iterable[Any]) -> None:
        self.generators = list(GLOBAL_GENERATORS)
        self.global_envs: list[str] = []
        self._variables: list[tuple[Any, str]] = []
        self._waiting = list(code)
        self._packages = {_package_of(each) for each in self._waiting} - _LIBRARIES
        seen = set()
        for each in self._waiting:  # which grows meanwhile
            if id(each) not in seen and self._is_envs_own(each):
                seen.add(id(each))
                self._look_into(each)

    @contextlib.contextmanager
    def restoring(self) -> Iterator[None]:
        """Undo what the block does to them."""
        with contextlib.ExitStack() as stack:
            for owner, name in self._variables:
                value = _namespace(owner).get(name)
                stack.callback(_rebind, owner, name, value)
                if isinstance(value, _CONTAINERS):
                    with contextlib.suppress(Exception):  # what can't be copied goes unwatched
                        stack.callback(_refill, value, pickle.dumps(value), copy.deepcopy(value))
            yield

    def _is_envs_own(self, value: Any) -> bool:
        package = _package_of(value)
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        is_library = package in _LIBRARIES or file.startswith(_INSTALLED)
        return package in self._packages or not is_library

    def _look_into(self, value: Any) -> None:
        if isinstance(value, FunctionType):
            global_names, attributes, _ = read_code(value.__code__)
            self._note(value.__globals__, global_names)
            for module in map(value.__globals__.get, sorted(global_names)):
                if isinstance(module, ModuleType) and self._is_envs_own(module):
                    self._note(vars(module), attributes)
        elif hasattr(value, "__dict__"):
            self._note(value, vars(value))
            self._waiting += value.__bases__ if isinstance(value, type) else [type(value)]

    def _note(self, owner: Any, names: Iterable[str]) -> None:
        for name in sorted(_namespace(owner).keys() & names):
            value = _namespace(owner)[name]
            generator = getattr(value, "__self__", value) if callable(value) else value
            if isinstance(value, Env | AECEnv):
                self.global_envs.append(name)
            elif isinstance(generator, GENERATOR_TYPES):
                if generator not in self.generators and type(generator) is not random.SystemRandom:
                    self.generators.append(generator)
            elif isinstance(value, staticmethod | classmethod | property):
                self._waiting.append(value.fget if isinstance(value, property) else value.__func__)
            elif not isinstance(value, ModuleType):
                self._waiting.append(value)
                if not callable(value) and not name.startswith("__"):
                    self._variables.append((owner, name))


def _package_of(value: Any) -> str:
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0]
    holder = value if isinstance(value, type | FunctionType) else type(value)
    return str(holder.__module__).partition(".")[0]


def _namespace(owner: Any) -> Any:
    return owner if isinstance(owner, dict) else vars(owner)


def _rebind(owner: Any, name: str, value: Any) -> None:
    if _namespace(owner).get(name) is value:
        return
    if isinstance(owner, dict):
        owner[name] = value
    else:
        setattr(owner, name, value)


def _refill(container: Any, before: bytes, contents: Any) -> None:
    with contextlib.suppress(Exception):
        if pickle.dumps(container) == before:
            return
    if isinstance(container, list | np.ndarray):
        container[:] = contents
    else:
        container.clear()
        (container.extend if isinstance(container, deque) else container.update)(contents)
