"""A digest of a user's class or function, and of the user's own code and constants that it reaches.

It ignores comments, docstrings, layout, the file's place and the version of Python.
"""

import ast
import dis
import functools
import hashlib
import inspect
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_PACKAGE = __name__.partition(".")[0]
_USED_BY_PYTHON = ("__init__", "__post_init__", "__call__", "_field_defaults")
_MUTATORS = ("add", "append", "clear", "extend", "pop", "setdefault", "update")


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def code_digest(definition: Any, ignored: frozenset[str] = frozenset()) -> str | None:
    """`ignored` names members of classes that count only if others use them.

    It is empty for planzoo's own code, and None if some source can't be read, as at a prompt.
    """
    reader = _Reader(definition.__module__, ignored)
    if not reader.is_users(definition.__module__):
        return ""
    try:
        return digest_of(repr(reader.describe(definition)).encode())
    except (OSError, TypeError, ValueError, RecursionError):
        return None


class _Reader:
    def __init__(self, module: str, ignored: frozenset[str]) -> None:
        self._home, self._ignored = module.partition(".")[0], ignored
        self._seen: set[int] = set()
        self._attributes: set[str] = set()

    def is_users(self, module: str | None) -> bool:
        package = (module or "builtins").partition(".")[0]
        if package == _PACKAGE or package in sys.stdlib_module_names:
            return False
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        return package == self._home or "-packages" not in file

    def describe(self, value: Any, attributes: frozenset[str] = frozenset()) -> Any:
        for inner in ("py_func", "__wrapped__", "__func__", "fget", "func"):
            if not isinstance(value, type | ModuleType):  # Numba's, functools' and descriptors
                value = getattr(value, inner, value)
        if isinstance(value, type | FunctionType):
            if id(value) in self._seen or not self.is_users(value.__module__):
                return None  # the code that uses it has its name
            self._seen.add(id(value))
            return self._class(value) if isinstance(value, type) else self._function(value)
        if isinstance(value, ModuleType):
            names = attributes & vars(value).keys() if self.is_users(value.__name__) else ()
            return [self.describe(vars(value)[name], attributes - {name}) for name in sorted(names)]
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if isinstance(value, Mapping):
            value = list(value.items())
        if isinstance(value, list | tuple):
            return [self.describe(each) for each in value]
        if isinstance(value, set | frozenset):
            return sorted(repr(self.describe(each)) for each in value)
        is_plain = value is None or isinstance(value, int | float | str | bytes | range)
        return value if is_plain else self.describe(type(value))

    def _class(self, kind: type) -> Any:
        """Its public members, and the others that those use."""
        members: dict[str, list[Any]] = {}
        for base in kind.__mro__:  # an overridden method stays in, since `super()` may call it
            for name, member in vars(base).items() if self.is_users(base.__module__) else ():
                members.setdefault(name, []).append(member)
        due = {name for name in members if name[0] != "_" or name in _USED_BY_PYTHON}
        due -= self._ignored
        # A setting's default is stored with the settings.
        unread = {"name", "__dict__", "__doc__", *getattr(kind, "__dataclass_fields__", ())}
        described: dict[str, Any] = {}
        while due:
            described |= {name: self.describe(members.pop(name)) for name in sorted(due)}
            due = (self._attributes & members.keys()) - unread
        return sorted(item for item in described.items() if item[1] != [None])

    def _function(self, function: FunctionType) -> Any:
        if "__create_fn__" in function.__code__.co_qualname:  # a dataclass wrote it
            return None
        shape, attributes, changed = _read_source(function.__code__)
        self._attributes |= attributes
        reached = {name: function.__globals__.get(name) for name in _globals(function.__code__)}
        reached |= inspect.getclosurevars(function).nonlocals
        constants = sorted(reached.keys() - {"__class__", *changed})
        defaults = self.describe([function.__defaults__, function.__kwdefaults__])
        return shape, defaults, [self.describe(reached[n], attributes) for n in constants]


@functools.lru_cache(maxsize=4096)  # the file may be edited while its old code still runs
def _read_source(code: CodeType) -> tuple[str, frozenset[str], frozenset[str]]:
    """Its digest, the attributes that it reads, and the names that it changes."""
    source = inspect.getsource(code)
    try:
        tree = ast.parse(f"if 1:\n{source}" if source[:1].isspace() else source)
    except SyntaxError:  # a lambda in the middle of a statement
        tree = ast.parse(repr(" ".join(source.split())) + ",")
    nodes = list(ast.walk(tree))
    attributes = frozenset(node.attr for node in nodes if isinstance(node, ast.Attribute))
    return digest_of(repr(_shape(tree)).encode()), attributes, frozenset(_changed_by(nodes))


def _globals(code: CodeType) -> Iterator[str]:
    yield from (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals(inner)


def _changed_by(nodes: list[ast.AST]) -> Iterator[str]:
    """The names of caches and counters, whose content is no part of the code."""
    for node in nodes:
        if isinstance(node, ast.Global | ast.Nonlocal):
            yield from node.names
        elif isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.value, ast.Name):
            is_changed = isinstance(node.ctx, ast.Store) or getattr(node, "attr", "") in _MUTATORS
            if is_changed:
                yield node.value.id


def _shape(node: Any) -> Any:
    """Like `ast.dump`, whose text changes between versions of Python."""
    if isinstance(node, list):
        return [_shape(each) for each in node if not _is_docstring(each)]
    if not isinstance(node, ast.AST):
        return node
    if isinstance(node, ast.JoinedStr):  # Python 3.12 adds empty parts
        return [_shape(each) for each in node.values if getattr(each, "value", None) != ""]
    fields = [(name, _shape(value)) for name, value in ast.iter_fields(node)]
    return type(node).__name__, [field for field in fields if field[1] not in (None, [])]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
