"""Passes a record to compiled code as one pointer to a block of 64-bit words.

Numba passes a tuple of arrays as seven words an array, through every helper. Generating and
optimising that traffic would be most of a search's compile time.
"""

import functools
import struct
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, lower_getattr_generic, models, register_model, unbox

from .cache import digest_of

RecordClass = TypeVar("RecordClass", bound=type[tuple[Any, ...]])

WORD = ir.IntType(64)
_PLAIN_TYPES = {kind: numba.typeof(kind()) for kind in (bool, int, float)}
_marked: set[type] = set()
_array_types: dict[tuple[Any, ...], Any] = {}


def by_reference(record_class: RecordClass) -> RecordClass:
    """Mark a NamedTuple class of which kernels only read fields by name."""
    _marked.add(record_class)
    return record_class


def type_of(value: Any) -> Any:
    """The Numba type that a kernel's argument gets."""
    if type(value) in _marked:
        return _record_type(value._fields, tuple(map(type_of, value)))
    if type(value) in _PLAIN_TYPES and -(2**63) <= value < 2**63:
        return _PLAIN_TYPES[type(value)]
    if isinstance(value, np.ndarray):
        # Numba takes a millisecond to type a structured array, and each new level asks again.
        kind = (value.dtype, value.ndim, value.flags.num)
        if kind not in _array_types:
            _array_types[kind] = numba.typeof(value)
        return _array_types[kind]
    return numba.typeof(value)


@functools.cache
def _record_type(names: tuple[str, ...], field_types: tuple[Any, ...]) -> Any:
    return ReferenceType(dict(zip(names, field_types, strict=True)))


class ReferenceType(types.Type):  # type: ignore[misc]
    def __init__(self, fields: dict[str, Any], name: str | None = None) -> None:
        self.fields = fields
        super().__init__(name or f"Record_{digest_of(fields)}")


class Block:
    """A record laid out once from Python. It keeps alive the memory that it points to."""

    def __init__(self, values: tuple[Any, ...]) -> None:
        self._kept: list[object] = [values]
        self._words = np.frombuffer(bytearray(self._bytes_of(values) or bytes(8)), np.int64)
        self.address: int = self._words.ctypes.data

    def _bytes_of(self, value: Any) -> bytes:
        if type(value) in _marked:
            self._kept.append(inner := Block(tuple(value)))
            value = inner.address
        if isinstance(value, tuple):
            return b"".join(map(self._bytes_of, value))
        if isinstance(value, np.ndarray):  # Numba's array struct, with no owner and no parent
            head = (0, 0, value.size, value.itemsize, value.ctypes.data)
            return struct.pack(f"{5 + 2 * value.ndim}q", *head, *value.shape, *value.strides)
        return np.array(value).tobytes().ljust(8, b"\0")


def _word_count(field: Any) -> int:
    if isinstance(field, types.BaseTuple):
        return sum(map(_word_count, field))
    return 5 + 2 * int(field.ndim) if isinstance(field, types.Array) else 1


def _slot(context: Any, builder: Any, field: Any, block: Any, offset: int) -> Any:
    word = builder.gep(block, [WORD(offset)])
    return builder.bitcast(word, context.get_data_type(field).as_pointer())


def _load(context: Any, builder: Any, field: Any, block: Any, offset: int) -> Any:
    if isinstance(field, types.BaseTuple):
        items = []
        for item in field:
            items.append(_load(context, builder, item, block, offset))
            offset += _word_count(item)
        return context.make_tuple(builder, field, items)
    data = builder.load(_slot(context, builder, field, block, offset))
    # The block is filled before the kernel starts, so no store to an array can change it.
    data.set_metadata("invariant.load", builder.module.add_metadata([]))
    return context.data_model_manager[field].from_data(builder, data)


def _store(context: Any, builder: Any, field: Any, value: Any, block: Any, offset: int) -> None:
    if not isinstance(field, types.BaseTuple):
        context.pack_value(builder, field, value, _slot(context, builder, field, block, offset))
        return
    for item, member in zip(field, cgutils.unpack_tuple(builder, value), strict=True):
        _store(context, builder, item, member, block, offset)
        offset += _word_count(item)


def read_field(context: Any, builder: Any, record: ReferenceType, block: Any, name: str) -> Any:
    earlier = list(record.fields.values())[: list(record.fields).index(name)]
    return _load(context, builder, record.fields[name], block, sum(map(_word_count, earlier)))


class ReferenceModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, record: ReferenceType) -> None:
        super().__init__(manager, record, WORD.as_pointer())


@infer_getattr
class _ReferenceAttributes(AttributeTemplate):  # type: ignore[misc]
    key = ReferenceType

    def generic_resolve(self, record: ReferenceType, name: str) -> Any:
        return record.fields.get(name)


def _unbox_record(record: ReferenceType, values: Any, boxer: Any) -> Any:
    # The arrays are borrowed from the caller: with no owner, nothing counts references to them.
    boxer = boxer._replace(context=boxer.context.subtarget(enable_nrt=False))
    block = cgutils.alloca_once(boxer.builder, WORD, sum(map(_word_count, record.fields.values())))
    offset = 0
    for index, field in enumerate(record.fields.values()):
        value = boxer.unbox(field, boxer.pyapi.tuple_getitem(values, index)).value
        _store(boxer.context, boxer.builder, field, value, block, offset)
        offset += _word_count(field)
    return NativeValue(block)


register_model(ReferenceType)(ReferenceModel)
lower_getattr_generic(ReferenceType)(read_field)
unbox(ReferenceType)(_unbox_record)
