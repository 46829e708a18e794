"""Takes in a plain function as a rule of the search, and says where it goes wrong."""

import contextlib
import inspect
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba.core.errors import NumbaError

from ...envs import UsageError
from ...envs.bridges.python_files import python_object
from ...envs.compiling.diagnosis import cause_of
from ...envs.compiling.linker import Linker
from ...envs.core.errors import check_choice

RuleSetting: TypeAlias = str | Callable[[Any, Any], float]
"""A built-in rule's name, `python:FILE:NAME`, or the function itself."""


class NotANumberError(ArithmeticError):
    """A compiled rule gave NaN. The part that called it has kept the arguments."""


class Rule(NamedTuple):
    function: FunctionType
    digest: str
    """Of its code and the constants that it reaches, which may change while the function stays."""
    reads: frozenset[str]
    """The attributes that its code names, so that the search keeps only the statistics it needs."""

    @property
    def place(self) -> str:
        code = self.function.__code__
        return f"{code.co_filename}, line {code.co_firstlineno}"


def open_rule(
    name: str, setting: RuleSetting, built_in: Mapping[str, Any], arguments: tuple[str, str]
) -> Rule:
    function: Any = setting
    if isinstance(setting, str) and setting.startswith("python:"):
        function = python_object(setting.removeprefix("python:"))
    elif isinstance(setting, str):
        function = built_in[check_choice(name, setting, built_in)]
    function = getattr(function, "py_func", function)  # one under Numba's own decorator
    form = f"{name} must be a plain function of ({', '.join(arguments)})"
    if not isinstance(function, FunctionType):
        raise UsageError(
            f"{form}, python:FILE:NAME or one of {', '.join(built_in)}; not {setting!r}"
        )
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        raise UsageError(f"{form}, not of {inspect.signature(function)}") from None
    linker = Linker()
    return Rule(function, linker.link(function).digest, frozenset(linker.attributes))


@contextlib.contextmanager
def compiling(rule: Rule | None) -> Iterator[None]:
    try:
        yield
    except NumbaError as error:
        if rule is None:
            raise
        cause = cause_of(error)
        if str(Path(*Path(__file__).parts[-3:-1])) in cause:  # the fault showed in its caller
            cause = f"{rule.place}: it must return one number ({cause.partition(': ')[2]})"
        raise UsageError(f"Numba can't compile {rule.function.__name__}: {cause}") from error


def not_a_number(rule: Rule, *arguments: Any) -> UsageError:
    """Runs the rule again in Python, where the operation that made the NaN raises an error."""
    place, cause = rule.place, ""
    try:
        with np.errstate(invalid="raise", divide="ignore", over="ignore"):
            rule.function(*arguments)
    except (ArithmeticError, ValueError) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        if frame.filename == rule.function.__code__.co_filename:
            place = f"{frame.filename}, line {frame.lineno}"
        cause = f" ({error})"
    with np.printoptions(legacy="1.25"):  # which prints numbers without their types
        given = ", ".join(map(repr, arguments))
    return UsageError(f"{place}: {rule.function.__name__} gave NaN{cause} for {given}")
