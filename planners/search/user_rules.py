"""Takes in a plain function as a rule of the search, and says where it goes wrong."""

import contextlib
import functools
import inspect
import random
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from ...envs import UsageError
from ...envs.bridges.python_files import python_object
from ...envs.compiling import specialise_plain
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
    draws: bool
    """Whether it seems to use `random` or `numpy.random`."""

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
    if function.__kwdefaults__:
        raise UsageError(f"{form}; Numba takes no keyword-only argument, so drop the * before it")
    linker = Linker()
    digest, reads = linker.link(function).digest, frozenset(linker.attributes)
    named = (function.__globals__.get(name) for name in function.__code__.co_names)
    owners = (getattr(each, "__self__", None) for each in named)
    imports_a_draw = any(isinstance(each, random.Random | np.random.RandomState) for each in owners)
    return Rule(function, digest, reads, imports_a_draw or not reads.isdisjoint(random.__all__))


def check_reads(rule: Rule, setting: str) -> None:
    if setting not in rule.reads:
        raise UsageError(
            f"{rule.function.__name__} never reads node.{setting}; leave {setting} out"
        )


def seed_rules(rules: Iterable[Rule | None], source: np.random.Generator) -> None:
    """Compiled code has generators of its own behind `random` and `numpy.random`."""
    if any(rule is not None and rule.draws for rule in rules):
        _seeder()(int(source.integers(2**32)))


@functools.cache
def _seeder() -> Callable[[int], None]:
    return specialise_plain(_seed, 0)


def _seed(seed: int) -> None:
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed ^ 1)


@contextlib.contextmanager
def compiling(rule: Rule | None) -> Iterator[None]:
    try:
        yield
    except (NumbaError, UnsupportedBytecodeError) as error:
        if rule is None:
            raise
        cause = cause_of(error)
        if Path(rule.function.__code__.co_filename).name not in cause:
            is_in_caller = str(Path(*Path(__file__).parts[-3:-1])) in cause and "float" in cause
            problem = "it must return one number" if is_in_caller else "something in it fails"
            cause = f"{rule.place}: {problem} ({cause})"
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
        given = ", ".join(_as_read(each, rule) for each in arguments)
    return UsageError(f"{place}: {rule.function.__name__} gave NaN{cause} for {given}")


def _as_read(argument: Any, rule: Rule) -> str:
    """The search doesn't fill in the fields that a rule never names, so they aren't shown."""
    if not hasattr(argument, "_fields"):
        return repr(argument)
    read = (f"{name}={each!r}" for name, each in argument._asdict().items() if name in rule.reads)
    return f"{type(argument).__name__}({', '.join(read)})"
