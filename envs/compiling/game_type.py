"""Shows a game to compiled code: its numeric attributes as a record, its rules as methods."""

import functools
import inspect
import weakref
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba.core import types
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
)
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    register_model,
    unbox,
)

from .cache import digest_of
from .linker import Function, Linker, native
from .references import WORD, Block, ReferenceModel, ReferenceType, read_field, type_of

GameT = TypeVar("GameT")

# Fixed per compilation, so that loops over rewards unroll and searches shed unused branches.
_CONSTANT_PROPERTIES = (
    "player_count",
    "objective_count",
    "has_chance",
    "samples_chance",
    "hides_choices",
)

_methods: dict[str, dict[str, FunctionType]] = {}
_calls: dict[str, type] = {}
_default_rules: dict[str, Callable[..., Any]] = {}
_game_types: dict[tuple[Any, ...], "GameType"] = {}
_members: weakref.WeakKeyDictionary[type, tuple[set[str], set[str]]] = weakref.WeakKeyDictionary()
_rules_digests: weakref.WeakKeyDictionary[type, str] = weakref.WeakKeyDictionary()


class GameType(ReferenceType):
    """Holds no reference to the class, so a cache entry never needs to import it."""

    def __init__(self, rules: str, fields: dict[str, Any], constants: dict[str, Any]) -> None:
        self.rules = rules
        self.constants = constants
        super().__init__(fields, f"Game_{digest_of(rules, fields, constants)}")


class PackedGame(NamedTuple):
    address: int
    numba_type: GameType
    block: Block


def pack(game: Any) -> PackedGame:
    """The game as a kernel's first argument, made once and kept on the game."""
    kept: dict[str, PackedGame] = vars(game)
    return kept.get("_packed") or kept.setdefault("_packed", _pack(game))


def address_of(game: Any) -> int:
    """What `game_at` takes. It stays good for as long as the game lives."""
    return pack(game).address


def same_type(game: Any, other: Any) -> bool:
    """Whether two compiled games share their compiled code."""
    return bool(pack(game).numba_type == pack(other).numba_type)


def _pack(game: Any) -> PackedGame:
    """Class attributes become compile-time constants, and the rest fields."""
    fields, constants, own = {}, {}, vars(game)
    methods, scalars = _members_of(type(game))
    for name in dir(game):
        is_skipped = name.startswith("_") or (name in methods and name not in own)
        if is_skipped or not _is_numeric(value := getattr(game, name)):
            continue
        if (name in scalars and name not in own) or name in _CONSTANT_PROPERTIES:
            constants[name] = value
        else:
            fields[name] = value
    field_types = tuple((name, type_of(value)) for name, value in fields.items())
    key = (_link_rules(type(game)), field_types, repr(constants))
    if key not in _game_types:  # each episode may bring a new game of the same type
        _game_types[key] = GameType(key[0], dict(field_types), constants)
    block = Block(tuple(fields.values()))
    return PackedGame(block.address, _game_types[key], block)


def _members_of(game_class: type) -> tuple[set[str], set[str]]:
    """The names of its methods, and of its scalars."""
    if game_class not in _members:
        members = {name: inspect.getattr_static(game_class, name) for name in dir(game_class)}
        _members[game_class] = (
            {name for name, value in members.items() if isinstance(value, FunctionType)},
            {name for name, value in members.items() if np.isscalar(value)},
        )
    return _members[game_class]


def _is_numeric(value: object) -> bool:
    if isinstance(value, tuple):
        return len(value) > 0 and all(map(_is_numeric, value))
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject
    return isinstance(value, int | float | np.integer | np.floating | np.bool_)


def _link_rules(game_class: Any) -> str:
    """Link the rules, and every other method that they call. Returns their digest."""
    if game_class not in _rules_digests:
        linker = Linker()
        linker.attributes.update(game_class.RULES, _default_rules)
        methods = {}
        done: set[str] = set()
        while waiting := linker.attributes - done:
            done |= waiting
            for name in waiting:
                method = inspect.getattr_static(game_class, name, _default_rules.get(name))
                if isinstance(method, FunctionType):
                    methods[name] = linker.link(method)
        digest = digest_of(sorted((name, linked.digest) for name, linked in methods.items()))
        _methods[digest] = {name: linked.value for name, linked in methods.items()}
        for name in methods:
            _expose_method(name)
        _rules_digests[game_class] = digest
    return _rules_digests[game_class]


def optional_rule(default: Function) -> Function:
    """Make `default(game, ...)` call the game's method of the same name, where it has one."""
    name = default.__name__
    _default_rules[name] = default

    @functools.wraps(default)
    def ask(game: Any, *arguments: Any) -> Any:
        method = getattr(game, name, None)
        return method(*arguments) if callable(method) else default(game, *arguments)

    class Call(AbstractTemplate):  # type: ignore[misc]
        key = (GameType, name)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return _type_call(self.context, name, arguments[0], arguments[1:], keywords)[1]

    # An empty class is enough for Numba to look the call up by, and for the linker to name.
    marker = type(name, (), {})
    infer_global(marker, types.Function(Call))
    return native(marker)(cast(Function, ask))


def _type_call(context: Any, name: str, game: GameType, arguments: Any, keywords: Any) -> Any:
    method = context.resolve_value_type(_methods[game.rules][name])
    return method, method.get_call_type(context, (game, *arguments), keywords)


@functools.cache
def _expose_method(name: str) -> None:
    """Let `game.name(...)` call whichever method of that name the game's own class has."""

    def lower_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        game, *others = signature.args
        method, method_signature = _type_call(context.typing_context, name, game, others, {})
        return context.get_function(method, method_signature)(builder, arguments)

    class Call(AbstractTemplate):  # type: ignore[misc]
        key = (GameType, name)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return _type_call(self.context, name, self.this, arguments, keywords)[1].as_method()

    _calls[name] = Call
    lower_builtin((GameType, name), GameType, types.VarArg(types.Any))(lower_call)


@infer_getattr
class _GameAttributes(AttributeTemplate):  # type: ignore[misc]
    key = GameType

    def generic_resolve(self, game: GameType, name: str) -> Any:
        if name in _methods[game.rules]:
            return types.BoundFunction(_calls[name], game)
        if name in game.constants:
            return numba.typeof(game.constants[name])
        return game.fields.get(name)


def _read_attribute(context: Any, builder: Any, game: GameType, block: Any, name: str) -> Any:
    if name in game.constants:
        return context.get_constant(numba.typeof(game.constants[name]), game.constants[name])
    return read_field(context, builder, game, block, name)


def _unbox_game(game: GameType, packed: Any, boxer: Any) -> Any:
    address = boxer.pyapi.long_as_voidptr(boxer.pyapi.tuple_getitem(packed, 0))
    return NativeValue(boxer.builder.bitcast(address, WORD.as_pointer()))


def _game_at_definition(context: Any, game: GameType, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[1], WORD.as_pointer())

    return game(game, types.int64), generate


@native(intrinsic(_game_at_definition))
def game_at(like: GameT, address: int) -> GameT:
    """In compiled code, the live game of `like`'s type that has this `address_of`."""
    raise TypeError("only compiled code finds games by address")


register_model(GameType)(ReferenceModel)
lower_getattr_generic(GameType)(_read_attribute)
unbox(GameType)(_unbox_game)
