"""Copies a function and all that it calls into a form that Numba compiles.

The originals stay plain Python, so one source also runs interpreted. Each copy is named by a
digest of the code and constants that it reaches. Numba's own cache watches one file only, and its
symbols collide between same-named functions; names that follow content cure both.
"""

import dis
import enum
import functools
import sys
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

import llvmlite.ir
import numba
import numpy as np
from numba.core.typing.templates import builtin_registry
from numba.np.ufunc.dufunc import DUFunc

from .cache import digest_of
from .pipeline import register_helper

Function = TypeVar("Function", bound=Callable[..., Any])

_KNOWN_TO_NUMBA = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}
_PACKAGE = __name__.partition(".")[0]
_copies: dict[str, FunctionType] = {}


class Linked(NamedTuple):
    value: Any
    digest: str


def native(implementation: Any) -> Callable[[Function], Function]:
    """Give a Python function another body in compiled code: a function or a Numba intrinsic."""

    def attach(function: Function) -> Function:
        function.__dict__["native"] = implementation
        return function

    return attach


def outlined(function: Function) -> Function:
    """Keep a large function a real call. Others are inlined, which costs compile time per call."""
    function.__dict__["outlined"] = True
    return function


def _jit_options(function: FunctionType) -> dict[str, Any]:
    return {
        # Our own code never allocates, and reference counts would be most of its cost.
        "_nrt": not (function.__module__ or "").startswith(f"{_PACKAGE}."),
        "forceinline": "outlined" not in function.__dict__,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
    }


class Linker:
    """One walk over reachable code. `attributes` collects every `.name` that the code reads."""

    def __init__(self) -> None:
        self.attributes: set[str] = set()
        self._seen: dict[FunctionType, Linked] = {}
        self._overloads = _users_overloads()

    def link(self, function: FunctionType) -> Linked:
        if function not in self._seen:
            # A recursive call meets the uncompiled original, which Numba reports by name.
            self._seen[function] = Linked(function, function.__qualname__)
            self._seen[function] = self._copy(function)
        return self._seen[function]

    def _copy(self, function: FunctionType) -> Linked:
        global_names, attributes, code_digest = read_code(function.__code__)
        self.attributes |= attributes
        reached = {
            name: self._value(function.__globals__[name], attributes)
            for name in sorted(global_names & function.__globals__.keys())
        }
        cells = [self._value(cell.cell_contents, attributes) for cell in function.__closure__ or ()]
        defaults = self._value(function.__defaults__, attributes)
        options = _jit_options(function)
        digests = [each.digest for each in (*reached.values(), *cells, defaults)]
        for name in sorted(attributes & self._overloads.keys()):
            digests += [self._digest(each) for _, each in self._overloads[name]]
        digest = digest_of(function.__name__, code_digest, options, digests)
        if digest not in _copies:
            # Claiming this module lets a cache entry load where the original can't be imported.
            namespace = {name: each.value for name, each in reached.items()} | {
                "__name__": __name__
            }
            closure = tuple(CellType(each.value) for each in cells)
            copy = FunctionType(function.__code__, namespace, None, defaults.value, closure)
            copy.__qualname__ = f"{function.__name__}_{digest}"
            copy.__dict__["options"] = options
            register_helper(copy, options)
            _copies[digest] = copy
        return Linked(_copies[digest], digest)

    def _value(self, value: Any, attributes: frozenset[str]) -> Linked:
        if isinstance(value, FunctionType) and "native" in value.__dict__:
            return self._value(value.__dict__["native"], attributes)
        if overloads := self._overloads_of(value):
            return Linked(value, digest_of([self._digest(each) for each in overloads]))
        if isinstance(value, FunctionType) and not _is_known_to_numba(value.__module__):
            return self.link(value)
        if isinstance(value, ModuleType) and _is_known_to_numba(value.__name__):
            return Linked(value, value.__name__)
        if isinstance(value, ModuleType):
            return self._namespace(value.__name__, vars(value), attributes)
        if isinstance(value, type) and hasattr(value, "RULES"):  # as in `Parent.step(self, ...)`
            members = {name: getattr(value, name) for name in attributes if hasattr(value, name)}
            return self._namespace(value.__name__, members, attributes)
        if isinstance(getattr(value, "py_func", None), FunctionType):  # a user's own @njit
            return self.link(value.py_func)
        if isinstance(value, DUFunc):
            return self._ufunc(value)
        if parts := _parts_of_extension(value):
            return Linked(value, digest_of([self._digest(each) for each in parts]))
        if isinstance(value, np.ndarray):
            return Linked(value.copy(), digest_of(value.dtype, value.shape, value.tobytes()))
        if isinstance(value, tuple):
            items = [self._value(item, attributes).digest for item in value]
            return Linked(value, digest_of(getattr(value, "_fields", ()), items))
        return Linked(value, _describe(value))

    def _digest(self, value: Any) -> str:
        """Of something that Numba compiles by itself, so what it reads is no attribute of ours."""
        kept, self.attributes = self.attributes, set()
        digest = self._value(value, frozenset()).digest
        self.attributes = kept
        return digest

    def _overloads_of(self, value: Any) -> list[FunctionType]:
        name = value.__name__ if isinstance(value, FunctionType) else ""
        return [each for target, each in self._overloads.get(name, ()) if target is value]

    def _ufunc(self, ufunc: DUFunc) -> Linked:
        """Made anew, since the original may hold code from before a global changed."""
        body = self.link(ufunc._dispatcher.py_func)
        signatures = [each.signature for each in ufunc._dispatcher.overloads.values()]
        fixed = signatures if ufunc._frozen else []
        return Linked(numba.vectorize(fixed)(body.value), digest_of(body.digest, fixed))

    def _namespace(self, title: str, members: dict[str, Any], attributes: frozenset[str]) -> Linked:
        stand_in = ModuleType(title)
        digests = []
        for name in sorted(attributes & members.keys()):
            linked = self._value(members[name], attributes - {name})
            setattr(stand_in, name, linked.value)
            digests.append((name, linked.digest))
        return Linked(stand_in, digest_of(digests))


def _is_known_to_numba(module_name: str | None) -> bool:
    return (module_name or "").partition(".")[0] in _KNOWN_TO_NUMBA


def _is_users(module_name: str | None) -> bool:
    """Numba makes some of its own functions by `exec`, and those have no module."""
    return (module_name or _PACKAGE).partition(".")[0] not in {*_KNOWN_TO_NUMBA, _PACKAGE}


def _users_overloads() -> dict[str, list[tuple[Any, FunctionType]]]:
    """By name: each function or method with a user's `@overload`, and that overload."""
    found: dict[str, list[tuple[Any, FunctionType]]] = {}
    for template in (*builtin_registry.functions, *builtin_registry.attributes):
        overload = getattr(template, "_overload_func", None)
        if overload is None or template.key is overload:  # a method's overload is listed twice
            continue
        if _is_users(overload.__module__):
            name = getattr(template, "_attr", None) or getattr(template.key, "__name__", "")
            found.setdefault(name, []).append((template.key, overload))
    return found


def _parts_of_extension(value: Any) -> list[Any]:
    """The functions and types that define an intrinsic, a gufunc, a cfunc or a jitclass."""
    if isinstance(definition := getattr(value, "_defn", None), FunctionType):
        is_here = definition.__module__.startswith(f"{__package__}.")  # all digested as files
        return [definition.__qualname__ if is_here else definition]
    if hasattr(value, "gufunc_builder"):
        return [value.gufunc_builder.py_func, value.gufunc_builder.signature]
    if isinstance(getattr(value, "_pyfunc", None), FunctionType):
        return [value._pyfunc]
    if isinstance(kind := getattr(value, "class_type", None), numba.types.ClassType):
        methods = [*kind.jit_methods.values(), *kind.jit_static_methods.values()]
        accessors = [each for pair in kind.jit_props.values() for each in pair.values()]
        return [repr(kind.struct), *methods, *accessors]
    return []


def _describe(value: object) -> str:
    """Text that changes when the value does, and holds no memory address."""
    if isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype | enum.Enum):
        return repr(value)
    if isinstance(value, slice | range | numba.types.Type | llvmlite.ir.Type):
        return str(value)
    if isinstance(value, enum.EnumMeta):
        return repr(list(value.__members__.values()))
    name = getattr(value, "__qualname__", getattr(value, "__name__", type(value).__qualname__))
    return repr(
        (
            _library_of(value),
            name,
            getattr(value, "_fields", ()),
            getattr(value, "_field_defaults", ()),
        )
    )


def _library_of(value: object) -> str:
    """Tells `math.pow` from `pow`. A user's module has no such fixed name."""
    module_name = getattr(value, "__module__", None)
    return f"{module_name}" if _is_known_to_numba(module_name) else ""


@functools.cache
def read_code(code: CodeType) -> tuple[frozenset[str], frozenset[str], str]:
    """The globals and attributes that the code reads, and its digest; inner code included."""
    global_names = {op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL"}
    attributes = set(code.co_names)
    constants: list[object] = []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_globals, inner_attributes, inner_digest = read_code(constant)
            global_names |= inner_globals
            attributes |= inner_attributes
            constants.append(inner_digest)
        elif isinstance(constant, frozenset):  # a set's order differs between processes
            constants.append(sorted(map(repr, constant)))
        else:
            constants.append(constant)
    digest = digest_of(code.co_code, code.co_names, code.co_varnames, constants)
    return frozenset(global_names), frozenset(attributes), digest


@native(np.int64)
def whole(number: int) -> int:
    """A 64-bit integer. Numba's `int` keeps a narrow type, and compiles its callee for each."""
    return int(number)
