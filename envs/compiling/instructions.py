"""The processor's instructions that Numba lacks: atomic ones, so that threads can share a tree,
and a prefetch. Interpreted code has one thread."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from .linker import native


def _exchange_definition(context: Any, column: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(column)(context, builder, arguments[0]).data
        return builder.atomic_rmw(
            "xchg", builder.gep(data, [arguments[1]]), arguments[2], "acq_rel"
        )

    return column.dtype(column, types.intp, column.dtype), generate


def _add_definition(context: Any, column: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(column)(context, builder, arguments[0]).data
        builder.atomic_rmw("add", builder.gep(data, [arguments[1]]), arguments[2], "monotonic")

    return types.void(column, types.intp, column.dtype), generate


def _fence_definition(context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.fence("acq_rel")

    return types.void(), generate


@native(intrinsic(_exchange_definition))
def exchange(column: NDArray[Any], index: int, value: int) -> int:
    previous: int = column[index]
    column[index] = value
    return previous


@native(intrinsic(_add_definition))
def atomic_add(column: NDArray[Any], index: int, value: int) -> None:
    column[index] += value


@native(intrinsic(_fence_definition))
def fence() -> None:
    """Keeps the reads and writes before it ahead of those after it. Free on x86."""


def _prefetch_definition(context: Any, column: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(column)(context, builder, arguments[0])
        offset = arguments[1]
        for side in cgutils.unpack_tuple(builder, array.shape)[1:]:
            offset = builder.mul(offset, side)
        address = builder.bitcast(builder.gep(array.data, [offset]), cgutils.voidptr_t)
        word = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, nearest_cache, as_data = word(0), word(3), word(1)
        builder.call(function, [address, for_reading, nearest_cache, as_data])

    return types.void(column, types.intp), generate


@native(intrinsic(_prefetch_definition))
def prefetch(column: NDArray[Any], index: int) -> None:
    """Start loading a row into the cache. An index past the end does no harm."""
