"""Reads a wrapper's `step` to tell what it does to actions, rewards and terminations.

Running it on trial would set off its side effects, such as lines in a user's log, and would miss a
change that it makes only now and then. Whatever the reading can't follow counts as a change.
"""

import ast
import copy
import functools
import inspect
import textwrap
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

from pettingzoo import AECEnv

# What the wrapper is given, and the parts of what the env below gives back.
_ACTION, _UNKNOWN = "_action", "_unknown"
_RESULT = _OBSERVATION, _REWARD, _TERMINATED, _TRUNCATED, _INFO = [f"_part{n}" for n in range(5)]
_CASTS = {"int", "bool", "float", "dict", "item", "copy", "deepcopy", "array", "asarray"}
_MUTATORS = {"clear", "fill", "pop", "put", "reverse", "sort", "update"}
AEC_RESULTS = {"rewards", "_cumulative_rewards", "terminations"}
"""The attributes by which an AEC env answers."""
CHANGES_ACTIONS = "changes the actions"
_NOT_ONCE = "doesn't step the env exactly once a step"

Values = dict[str, ast.expr]
"""Each variable's value, as an expression of the names above."""


class ChangesPlayError(Exception):
    """The message says what the wrapper does, as in "changes the actions"."""


class Step(NamedTuple):
    calls_base_class: bool
    reward: Callable[[Any, Any], Any] | None
    """What it pays, from the wrapper and the reward below; None if that is passed on."""


@functools.cache
def read_step(owner: type, method: str) -> Step:
    """`method` must step the env below once, with the same action, and pass on its termination."""
    function = inspect.unwrap(vars(owner)[method])
    try:
        source = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError) as error:
        raise ChangesPlayError(f"has a {method}() whose source can't be read") from error
    if not isinstance(source, ast.FunctionDef) or _steps_in_a_helper(owner, function, {method}):
        raise ChangesPlayError(_NOT_ONCE)
    reader = _Reader(source, method, issubclass(owner, AECEnv))
    if reader.steps != 1:
        raise ChangesPlayError(_NOT_ONCE)
    if len({ast.dump(each) for each in reader.rewards}) > 1:
        raise ChangesPlayError("changes the rewards")
    if not reader.rewards or _is_just(reader.rewards[0], _REWARD):
        return Step(reader.calls_base_class, None)
    if _names_in(reader.rewards[0]) & {_ACTION, _UNKNOWN, *_RESULT} != {_REWARD}:
        raise ChangesPlayError("changes the rewards")
    scope = function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
    formula = f"lambda {reader.own_name}, {_REWARD}: ({ast.unparse(reader.rewards[0])})"
    return Step(reader.calls_base_class, eval(formula, scope))


def _steps_in_a_helper(owner: type, function: FunctionType, seen: set[str]) -> bool:
    for name in set(function.__code__.co_names) - seen - {"reset"}:
        helper = inspect.getattr_static(owner, name, None)
        if isinstance(helper, FunctionType) and (
            "step" in helper.__code__.co_names or _steps_in_a_helper(owner, helper, seen | {name})
        ):
            return True
    return False


class _Reader:
    """Follows the assignments of one method to each of its `return`s."""

    def __init__(self, source: ast.FunctionDef, method: str, is_aec: bool) -> None:
        self.method, self.is_aec = method, is_aec
        self.own_name, *parameters = [each.arg for each in source.args.args]
        self.steps, self.calls_base_class = 0, False
        self.rewards: list[ast.expr] = []
        self._overwritten: set[str] = set()
        self._run(source.body, {name: ast.Name(_ACTION) for name in parameters[:1]})

    def _run(self, body: list[ast.stmt], values: Values) -> None:
        for statement in body:
            match statement:
                case ast.Assign(targets, value):
                    result = self._evaluate(value, values)
                    for target in targets:
                        self._assign(target, result, values)
                case ast.AnnAssign(target, _, ast.expr() as value):
                    self._assign(target, self._evaluate(value, values), values)
                case ast.AugAssign(ast.Name() as target, operator, value):
                    result = self._evaluate(ast.BinOp(target, operator, value), values)
                    self._assign(target, result, values)
                case ast.AugAssign(target, _, value):
                    self._evaluate(value, values)
                    self._assign(target, ast.Name(_UNKNOWN), values)
                case ast.Return(ast.expr() as value):
                    self._return(self._evaluate(value, values))
                case ast.Expr(value):
                    self._evaluate(value, values)
                case ast.With(_, inner):
                    self._run(inner, values)
                case ast.Try(inner, handlers, otherwise, final):
                    self._run(inner + otherwise, values)
                    self._branch(handlers, values)
                    self._run(final, values)
                case _:
                    self._branch([statement], values)

    def _branch(self, statements: Sequence[ast.AST], values: Values) -> None:
        """What may run once, often or never. Whatever it assigns is unknown afterwards."""
        nodes = [node for each in statements for node in ast.walk(each)]
        if any(map(self._is_step, nodes)):
            raise ChangesPlayError(_NOT_ONCE)
        for node in nodes:
            if isinstance(getattr(node, "ctx", None), ast.Store):
                self._assign(node, ast.Name(_UNKNOWN), values)
        for each in statements:
            for part in (each, *getattr(each, "cases", ())):
                if not isinstance(part, ast.FunctionDef):
                    self._run(getattr(part, "body", []), dict(values))
                    self._run(getattr(part, "orelse", []), dict(values))

    def _assign(self, target: ast.AST, value: ast.expr, values: Values) -> None:
        match target:
            case ast.Name() | ast.Attribute():
                self._check_aec_result(target)
                values[ast.unparse(target)] = value
            case ast.Subscript(container):
                self._overwrite(self._evaluate(container, values))
            case ast.Tuple(parts) | ast.List(parts):
                items = list(value.elts) if isinstance(value, ast.Tuple) else []
                for place, part in enumerate(parts):
                    if isinstance(part, ast.Starred):
                        count = max(len(items) - (len(parts) - place - 1), 0)
                        rest = ast.Tuple(items[:count]) if items else ast.Name(_UNKNOWN)
                        self._assign(part.value, rest, values)
                        del items[:count]
                    else:
                        self._assign(part, items.pop(0) if items else ast.Name(_UNKNOWN), values)

    def _overwrite(self, container: ast.expr) -> None:
        parts = container.elts if isinstance(container, ast.Tuple) else [container]
        self._overwritten |= {ast.unparse(_uncast(each)) for each in parts}
        self._check_aec_result(container)

    def _check_aec_result(self, target: ast.expr) -> None:
        if self.is_aec and isinstance(target, ast.Attribute) and target.attr in AEC_RESULTS:
            raise ChangesPlayError(f"changes the {target.attr.rpartition('_')[2]}")

    def _return(self, result: ast.expr) -> None:
        if not self.steps:
            raise ChangesPlayError(_NOT_ONCE)
        if self.is_aec:
            return
        if not isinstance(result, ast.Tuple) or len(result.elts) < 4:
            raise ChangesPlayError("may change the rewards")
        if _REWARD in self._overwritten:
            raise ChangesPlayError("changes the rewards")
        if _TERMINATED in self._overwritten or not _is_just(result.elts[2], _TERMINATED):
            raise ChangesPlayError("changes where episodes end")
        self.rewards.append(_uncast(result.elts[1]))

    def _evaluate(self, node: Any, values: Values) -> Any:
        if isinstance(node, list):
            return [self._evaluate(each, values) for each in node]
        if not isinstance(node, ast.AST):
            return node
        if isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in values:
            return values[ast.unparse(node)]
        steps, result = self.steps, copy.copy(node)
        for name, field in ast.iter_fields(node):
            setattr(result, name, self._evaluate(field, values))
        match result:
            case ast.Call(ast.Attribute(receiver), arguments, keywords) if self._is_step(node):
                return self._step(receiver, [*arguments, *(each.value for each in keywords)])
            case ast.Call(ast.Attribute(receiver, name)) if name in _MUTATORS:
                self._overwrite(receiver)
            case ast.Call(ast.Name("cast") | ast.Attribute(_, "cast"), [_, value]):
                return value
            case ast.NamedExpr(_, value):
                self._assign(node.target, value, values)  # type: ignore[attr-defined]
                return value
            case ast.Subscript(ast.Tuple(items), index):
                return _subscript(items, index)
            case ast.Tuple(items):
                return ast.Tuple([part for each in items for part in _spread(each)])
            case ast.IfExp() | ast.ListComp() | ast.GeneratorExp() if self.steps > steps:
                raise ChangesPlayError(_NOT_ONCE)
        return result

    def _is_step(self, node: ast.AST) -> bool:
        match node:
            case ast.Call(ast.Attribute(receiver, name)) if name == self.method:
                # An optimiser or a schedule may have a step() too.
                is_own = ast.unparse(receiver).startswith(f"{self.own_name}.")
                return not is_own or ast.unparse(receiver).endswith(("env", "unwrapped"))
        return False

    def _step(self, receiver: ast.expr, arguments: list[ast.expr]) -> ast.expr:
        self.steps += 1
        self.calls_base_class = not ast.unparse(receiver).startswith(f"{self.own_name}.")
        actions = [each for each in arguments if ast.unparse(each) != self.own_name]
        if _ACTION in self._overwritten or not all(_is_just(each, _ACTION) for each in actions):
            raise ChangesPlayError(CHANGES_ACTIONS)
        is_sb3 = self.method == "step_wait"  # which has one flag for both ends
        return ast.Tuple([ast.Name(name) for name in _RESULT if name != _TRUNCATED or not is_sb3])


def _subscript(items: list[ast.expr], index: ast.expr) -> ast.expr:
    try:
        if isinstance(index, ast.Slice):
            ends: Any = [each and ast.literal_eval(each) for each in (index.lower, index.upper)]
            return ast.Name(_UNKNOWN) if index.step else ast.Tuple(items[slice(*ends)])
        return items[int(ast.literal_eval(index))]
    except (ValueError, IndexError):
        return ast.Name(_UNKNOWN)


def _spread(item: ast.expr) -> list[ast.expr]:
    if isinstance(item, ast.Starred) and isinstance(item.value, ast.Tuple):
        return item.value.elts
    return [item]


def _uncast(value: ast.expr) -> ast.expr:
    match value:
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), [inner], []) if name in _CASTS:
            return value if name == "int" and _REWARD in _names_in(inner) else _uncast(inner)
        case ast.Call(ast.Attribute(inner, name), [], []) if name in _CASTS:
            return _uncast(inner)
    return value


def _is_just(value: ast.expr, name: str) -> bool:
    return ast.unparse(_uncast(value)) == name


def _names_in(value: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
