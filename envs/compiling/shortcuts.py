"""Quick ways through Numba for what rules and searches are mostly made of: numbers and indexing.

Numba resolves each `+` against all of its overloads several times over, and spends some forty LLVM
instructions on each `array[index]`. Everything else takes the usual way.
"""

import copy
import operator
from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.core.lowering import Lower
from numba.cpython.builtins import do_minmax
from numba.np.arrayobj import load_item, store_item

_SCALAR = (types.Number, types.Boolean)
_DATA, _SHAPE, _STRIDES = 4, 5, 6  # the places in Numba's array struct
_COMPARISONS: dict[Any, Any] = {min: operator.lt, max: operator.gt}
_signatures: dict[tuple[Any, ...], Any] = {}
_operators: dict[tuple[Any, ...], Any] = {}


def remembering(context: Any) -> Any:
    """A typing context that resolves each operation on numbers, and each indexing, only once."""

    def recall(resolve: Callable[..., Any], *key: Any) -> Any:
        if key not in _signatures:
            _signatures[key] = resolve()
        return _signatures[key]

    def resolve_function_type(function: Any, arguments: Any, keywords: Any) -> Any:
        def resolve() -> Any:
            return context.resolve_function_type(function, arguments, keywords)

        if keywords or not _is_plain_call(function, arguments):
            return resolve()
        if result := _result_in_place(context, function, arguments):
            return result(*map(types.unliteral, arguments))
        return recall(resolve, function, *arguments)

    def resolve_setitem(*arguments: Any) -> Any:
        def resolve() -> Any:
            return context.resolve_setitem(*arguments)

        is_plain = _picks_one(*arguments[:2]) and isinstance(arguments[2], _SCALAR)
        return recall(resolve, operator.setitem, *arguments) if is_plain else resolve()

    quick = copy.copy(context)
    quick.resolve_function_type, quick.resolve_setitem = resolve_function_type, resolve_setitem
    return quick


def _is_plain_call(function: Any, arguments: Any) -> bool:
    key = getattr(function, "typing_key", function)
    if key is operator.getitem:
        return _picks_one(*arguments)
    is_builtin = getattr(key, "__module__", None) in ("_operator", "builtins", "math")
    return is_builtin and all(isinstance(each, _SCALAR) for each in arguments)


def _result_in_place(context: Any, function: Any, arguments: Any) -> Any:
    """The type of `int`, `min` or `max` of real numbers, for which Numba compiles functions."""
    key, kinds = (
        getattr(function, "typing_key", None),
        [types.unliteral(each) for each in arguments],
    )
    if not all(isinstance(each, (types.Integer, types.Float, types.Boolean)) for each in kinds):
        return None
    if key is int and len(kinds) == 1:
        return kinds[0] if isinstance(kinds[0], types.Integer) else types.intp
    return context.unify_types(*kinds) if key in (min, max) and len(kinds) > 1 else None


def _picks_one(array: Any, index: Any) -> bool:
    """Whether `array[index]` is one element, by an integer for each axis."""
    indexes = index if isinstance(index, types.BaseTuple) else [index]
    is_whole = isinstance(array, types.Array) and array.ndim == len(indexes) > 0
    return is_whole and all(isinstance(each, types.Integer) for each in indexes)


class QuickLower(Lower):  # type: ignore[misc]
    def lower_binop(self, result: Any, expression: Any, function: Any) -> Any:
        signature = self.fndesc.calltypes[expression]
        is_power = function in (operator.pow, operator.ipow)  # a literal exponent has its own code
        if is_power or not all(isinstance(each, _SCALAR) for each in signature.args):
            return super().lower_binop(result, expression, function)
        key = (function, signature.args)
        if key not in _operators:
            typed = self.context.typing_context.resolve_value_type(function)
            _operators[key] = typed, typed.get_call_type(self.context.typing_context, key[1], {})
        operands = map(self._cast_var, (expression.lhs, expression.rhs), signature.args)
        value = self.context.get_function(*_operators[key])(self.builder, tuple(operands))
        return self.context.cast(self.builder, value, signature.return_type, result)

    def lower_call(self, result: Any, expression: Any) -> Any:
        signature, function = self.fndesc.calltypes[expression], self.typeof(expression.func.name)
        context = self.context.typing_context
        if expression.kws or not _result_in_place(context, function, signature.args):
            return super().lower_call(result, expression)
        values = self.fold_call_args(function, signature, expression.args, expression.vararg, ())
        if function.typing_key is int:
            value = self.context.cast(
                self.builder, values[0], *signature.args, signature.return_type
            )
        else:
            comparison = _COMPARISONS[function.typing_key]
            value = do_minmax(self.context, self.builder, signature.args, values, comparison)
        return self.context.cast(self.builder, value, signature.return_type, result)

    def lower_getitem(
        self, result: Any, expression: Any, array: Any, index: Any, signature: Any
    ) -> Any:
        if not self._is_quick(signature):
            return super().lower_getitem(result, expression, array, index, signature)
        kind = signature.args[0]
        value = load_item(self.context, self.builder, kind, self._address(array, index, signature))
        return self.context.cast(self.builder, value, kind.dtype, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if not (self._is_quick(signature) and isinstance(signature.args[2], _SCALAR)):
            return super().lower_setitem(array, index, value, signature)
        kind, _, given = signature.args
        number = self.context.cast(self.builder, self._cast_var(value, given), given, kind.dtype)
        address = self._address(array, index, signature)
        return store_item(self.context, self.builder, kind, number, address)

    def alloca_lltype(self, name: str, kind: Any, datamodel: Any = None) -> Any:
        """Without measuring the variable for a debugger."""
        return cgutils.alloca_once(self.builder, kind, name=name, zfill=False)

    def _is_quick(self, signature: Any) -> bool:
        if self.context.enable_boundscheck or not _picks_one(*signature.args[:2]):
            return False
        return isinstance(signature.args[0].dtype, (*_SCALAR, types.Record))

    def _address(self, array: Any, index: Any, signature: Any) -> Any:
        context, builder, (kind, index_kind, *_) = self.context, self.builder, signature.args
        struct, given = self._cast_var(array, kind), self._cast_var(index, index_kind)
        is_tuple = isinstance(index_kind, types.BaseTuple)
        pairs = (
            zip(cgutils.unpack_tuple(builder, given), index_kind, strict=True)
            if is_tuple
            else [(given, index_kind)]
        )
        indexes = []
        for axis, (value, integer) in enumerate(pairs):
            value = context.cast(builder, value, integer, types.intp)
            if integer.signed:
                from_end = builder.add(value, builder.extract_value(struct, (_SHAPE, axis)))
                value = builder.select(
                    builder.icmp_signed("<", value, value.type(0)), from_end, value
                )
            indexes.append(value)
        data = builder.extract_value(struct, _DATA)
        if kind.ndim == 1 and kind.is_contig:
            return builder.gep(data, indexes)
        shape, strides = (
            cgutils.unpack_tuple(builder, builder.extract_value(struct, place))
            for place in (_SHAPE, _STRIDES)
        )
        return cgutils.get_item_pointer2(
            context, builder, data, shape, strides, kind.layout, indexes
        )
