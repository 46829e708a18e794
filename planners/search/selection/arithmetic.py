"""`log` and `sqrt` for selection rules, which read the results for small counts from tables.

Each level of a descent waits for the choice above it, so in a small game the time that these take
is a third of a simulation's. Results differ from the real functions' by rounding at most.
"""

import functools
import math
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ....envs.compiling import native

_TABULATED = 2**14
_DOUBLE, _WORD = ir.DoubleType(), ir.IntType(64)


def _of_count(builder: Any, count: Any, steps: tuple[str, ...]) -> Any:
    """Code for a chain of functions of an integer, such as ("log", "sqrt")."""
    module, name = builder.module, "_".join(("planzoo", *steps))
    if name not in module.globals:
        _define(module, name, steps)
    result = builder.call(module.globals[name], [count])
    result.of_count = count, steps
    return result


def _define(module: Any, name: str, steps: tuple[str, ...]) -> None:
    function = ir.Function(module, ir.FunctionType(_DOUBLE, [_WORD]), name)
    function.linkage, (count,) = "internal", function.args
    # A logarithm is mostly the node's. As a pure call, it moves out of the loop over the moves.
    pure = ["noinline", "nounwind", "readnone", "speculatable", "willreturn"]
    set.update(function.attributes, pure if "log" in steps else ["alwaysinline"])
    builder, numbers = ir.IRBuilder(function.append_basic_block()), np.arange(float(_TABULATED))
    with np.errstate(divide="ignore", invalid="ignore"):
        for step in steps:
            numbers = getattr(np, step)(numbers)
    entries = ir.ArrayType(_DOUBLE, _TABULATED)(numbers.tolist())
    table = cgutils.global_constant(module, f"{name}_table", entries)
    with builder.if_then(builder.icmp_unsigned("<", count, _WORD(_TABULATED)), likely=True):
        builder.ret(builder.load(builder.gep(table, [_WORD(0), count])))
    value = builder.sitofp(count, _DOUBLE)
    for step in steps:
        if step == "reciprocal":
            value = builder.fdiv(_DOUBLE(1), value)
        else:
            value = builder.call(module.declare_intrinsic(f"llvm.{step}", [_DOUBLE]), [value])
    builder.ret(value)


def _root(builder: Any, value: Any) -> Any:
    """Looks at the instruction that made the value: a count's logarithm, or a share per count."""
    if hasattr(value, "of_count"):
        count, steps = value.of_count
        return _of_count(builder, count, (*steps, "sqrt"))
    if getattr(value, "opname", None) == "fdiv":
        total, divisor = value.operands
        if getattr(divisor, "opname", None) == "sitofp":
            count = builder.sext(divisor.operands[0], _WORD)
            per_root = _of_count(builder, count, ("sqrt", "reciprocal"))
            quick = builder.fmul(_root(builder, total), per_root)
            if hasattr(total, "of_count"):
                return quick
            result = cgutils.alloca_once_value(builder, quick)
            with cgutils.if_unlikely(builder, builder.icmp_signed("<", count, _WORD(0))):
                builder.store(_real_root(builder, value), result)  # both may be negative
            return builder.load(result)
    return _real_root(builder, value)


def _real_root(builder: Any, value: Any) -> Any:
    return builder.call(builder.module.declare_intrinsic("llvm.sqrt", [_DOUBLE]), [value])


def _definition(context: Any, number: Any, real: Any, kind: Any, quick: Callable[..., Any]) -> Any:
    """`quick` for a number of that kind, and for any other, or an array, NumPy's own."""
    if isinstance(number, type(kind)):
        return types.float64(kind), lambda _, builder, __, arguments: quick(builder, *arguments)
    signature = context.resolve_function_type(context.resolve_value_type(real), (number,), {})
    return signature, lambda target, builder, _, given: target.get_function(real, signature)(
        builder, given
    )


def _log_definition(context: Any, number: Any) -> Any:
    of_count = functools.partial(_of_count, steps=("log",))
    return _definition(context, number, np.log, types.int64, of_count)


def _sqrt_definition(context: Any, number: Any) -> Any:
    return _definition(context, number, np.sqrt, types.float64, _root)


@native(intrinsic(_log_definition))
def log(number: Any) -> Any:
    return np.log(number)


@native(intrinsic(_sqrt_definition))
def sqrt(number: Any) -> Any:
    return np.sqrt(number)


def with_tables(rule: Any) -> FunctionType:
    """The same function, with these in the place of those of `math` and NumPy."""
    names = dict(rule.__globals__)
    quick = {id(math.log): log, id(np.log): log, id(math.sqrt): sqrt, id(np.sqrt): sqrt}
    for name in names.keys() & set(rule.__code__.co_names):
        value = names[name]
        if (value is math or value is np) and {"log", "sqrt"} & set(rule.__code__.co_names):
            names[name] = ModuleType(f"quick_{name}")
            own = {"__name__": f"quick_{name}", "log": log, "sqrt": sqrt}
            vars(names[name]).update(vars(value) | own)
        else:
            names[name] = quick.get(id(value), value)
    return FunctionType(rule.__code__, names, None, rule.__defaults__, rule.__closure__)
