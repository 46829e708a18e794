"""Functions that compiled code calls by address, so that each is compiled once, on its own.

A caller holds a part's `handle`, and needn't know what is behind it: compiled code for any game,
or a Python function. The call costs a few nanoseconds.
"""

import contextlib
import functools
import weakref
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from .game_type import pack
from .kernels import blaming, machine_code, specialise_plain
from .linker import native
from .references import WORD, Block, type_of

NO_PART = 0

_WORDS = (types.int64,) * 4
_interpreted: "weakref.WeakValueDictionary[int, Part]" = weakref.WeakValueDictionary()


class Pinned:
    """A record laid out once for compiled code, to be shared by several parts."""

    def __init__(self, record: Any) -> None:
        self.record, self.numba_type = record, type_of(record)
        self._block = Block(tuple(record))
        self.address = self._block.address


class Part:
    """Takes up to two integers, and returns an integer or nothing.

    Its handle is good for as long as the part lives. It keeps what it `uses` alive.
    """

    def __init__(self, words: tuple[int, int, int], uses: Any) -> None:
        self._words, self._uses = np.array(words, np.int64), uses
        self.handle: int = self._words.ctypes.data

    def __call__(self, first: int = 0, second: int = 0) -> int:
        return _runner(False)(self.handle, first, second)

    def without_gil(self, first: int = 0, second: int = 0) -> int:
        return _runner(True)(self.handle, first, second)


class PythonPart(Part):
    def __init__(self, function: Callable[..., int | None], arguments: int) -> None:
        code = 0 if numba.config.DISABLE_JIT else _address_of(_run_python, _WORDS, "the search")
        super().__init__((code, id(function), arguments), function)
        self._function, self._arguments = function, arguments
        _interpreted[self.handle] = self

    def __call__(self, first: int = 0, second: int = 0) -> int:
        return self._function(*(first, second)[: self._arguments]) or 0

    without_gil = __call__


def part(
    function: Callable[..., Any], own: Any, shared: Pinned, *uses: Any, subject: str = "the search"
) -> Part:
    """`function` with its first two arguments fixed. `own` is a compiled game or a record."""
    arguments = function.__code__.co_argcount - 2
    if numba.config.DISABLE_JIT:
        fixed = functools.partial(function, own, shared.record)
        fixed.__dict__["uses"] = uses
        return PythonPart(fixed, arguments)
    first = Pinned(own) if isinstance(own, tuple) else pack(own)
    signature = (first.numba_type, shared.numba_type, *_WORDS[:arguments])
    with contextlib.nullcontext() if isinstance(own, tuple) else blaming(own):
        words = _address_of(function, signature, subject), first.address, shared.address
    return Part(words, (first, shared, uses))


@functools.cache
def _address_of(function: Callable[..., Any], signature: tuple[Any, ...], subject: str) -> int:
    code = machine_code(function, signature, subject)
    result = types.unliteral(code.signature.return_type)
    if result not in (types.int64, types.none):
        raise TypeError(f"the part {function.__qualname__} returns {result}, not an int64")
    return int(code.library.get_pointer_to_function(code.fndesc.llvm_func_name))


def _call_definition(context: Any, handle: Any, *numbers: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = builder.inttoptr(arguments[0], WORD.as_pointer())
        code, *values = (builder.load(builder.gep(words, [WORD(index)])) for index in range(3))
        given = zip(cgutils.unpack_tuple(builder, arguments[1]), numbers, strict=True)
        values += [context.cast(builder, value, kind, types.int64) for value, kind in given]
        values += [WORD(0)] * (len(_WORDS) - len(values))
        convention = context.call_conv
        kind = convention.get_function_type(types.int64, _WORDS)
        function = builder.inttoptr(code, kind.as_pointer())
        status, result = convention.call_function(builder, function, types.int64, _WORDS, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(types.int64, types.StarArgTuple.from_types(numbers)), generate


@native(intrinsic(_call_definition))
def call(handle: int, *numbers: int) -> int:
    """Run the part that has this handle. Interpreted code can call any part that is Python's."""
    if (known := _interpreted.get(handle)) is not None:
        return known(*numbers)
    return _runner(False)(handle, *(*numbers, 0, 0)[:2])


def _run(handle: int, first: int, second: int) -> int:
    return call(handle, first, second)


@functools.cache
def _runner(release_gil: bool) -> Callable[[int, int, int], int]:
    return specialise_plain(_run, 0, 0, 0, release_gil=release_gil)


@intrinsic  # type: ignore[untyped-decorator]
def _call_python(context: Any, function: Any, count: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        address, count, *numbers = arguments
        gil = python.gil_ensure()
        boxed = [python.long_from_longlong(each) for each in numbers]
        # The first null pointer ends the arguments.
        given = [
            builder.select(builder.icmp_signed(">", count, WORD(index)), each, each.type(None))
            for index, each in enumerate(boxed)
        ]
        answer = python.call_function_objargs(builder.inttoptr(address, python.pyobj), given)
        result = cgutils.alloca_once_value(builder, WORD(0))
        with builder.if_then(cgutils.is_not_null(builder, answer)):
            with builder.if_then(builder.icmp_unsigned("!=", answer, python.borrow_none())):
                builder.store(python.long_as_longlong(answer), result)
            python.decref(answer)
        for each in boxed:
            python.decref(each)
        has_raised = python.c_api_error()
        python.gil_release(gil)
        with cgutils.if_unlikely(builder, has_raised):
            context.call_conv.return_exc(builder)
        return builder.load(result)

    return types.int64(*_WORDS), generate


def _run_python(function: int, count: int, first: int, second: int) -> Any:
    return _call_python(function, count, first, second)
