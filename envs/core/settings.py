"""One declaration for each setting, which checks its value and describes it to users.

    rounds: Annotated[int, Setting("Turns of each player", 1, 10_000)] = 8

That works for a dataclass's fields and for a function's parameters.
"""

import functools
import inspect
import math
import types
import typing
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from .errors import check_bool, check_choice, check_float, check_int

_LARGEST_INT = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Setting:
    """`low` and `high` bound a number, and `choices` lists the words that text may be."""

    help: str
    low: float = -math.inf
    high: float = math.inf
    choices: Collection[str] = ()


class SettingRow(NamedTuple):
    name: str
    default: Any
    required: bool
    range: str
    help: str


class _Declared(NamedTuple):
    setting: Setting
    kind: Any  # None for a union, whose owner checks it
    allows_none: bool

    @property
    def bounds(self) -> tuple[Any, Any]:
        low, high = self.setting.low, self.setting.high
        if self.kind is not int:
            return low, high
        return max(low, -_LARGEST_INT), _LARGEST_INT if high == math.inf else high

    def check(self, name: str, value: Any) -> Any:
        if value is None and self.allows_none:
            return None
        if self.setting.choices:
            return check_choice(name, value, self.setting.choices)
        if self.kind is int:
            return check_int(name, value, *self.bounds)
        if self.kind is float:
            return check_float(name, value, *self.bounds)
        return check_bool(name, value) if self.kind is bool else value

    def range(self) -> str:
        low, high = self.setting.low, self.setting.high
        if self.setting.choices:
            return ", ".join(self.setting.choices)
        if math.isfinite(low):
            return f"{low:,} to {high:,}" if math.isfinite(high) else f"{low:,} or more"
        return "true, false" if self.kind is bool else ""


def check_settings(factory: Callable[..., object], values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `values` that `factory` declares, checked and as plain Python values."""
    declared = _declarations(factory)
    return {name: declared[name].check(name, values[name]) for name in declared if name in values}


def describe_settings(factory: Callable[..., object]) -> list[SettingRow]:
    """Every named parameter, with its range and help where it has a declaration."""
    declared, rows = _declarations(factory), []
    for name, each in inspect.signature(factory).parameters.items():
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            required, found = each.default is each.empty, declared.get(name)
            words = (found.range(), found.setting.help) if found else ("", "")
            rows.append(SettingRow(name, None if required else each.default, required, *words))
    return rows


@functools.cache
def _declarations(factory: Callable[..., object]) -> dict[str, _Declared]:
    found = {}
    # Under `from __future__ import annotations` they are text, which is run only if need be.
    written = [each.annotation for each in inspect.signature(factory).parameters.values()]
    is_text = any(isinstance(each, str) and "Setting(" in each for each in written)
    for name, parameter in inspect.signature(factory, eval_str=is_text).parameters.items():
        for note in getattr(parameter.annotation, "__metadata__", ()):
            if isinstance(note, Setting):
                hint = parameter.annotation.__origin__
                is_union = typing.get_origin(hint) in (types.UnionType, typing.Union)
                members = typing.get_args(hint) if is_union else (hint,)
                kinds = [each for each in members if each is not types.NoneType]
                kind = kinds[0] if len(kinds) == 1 else None
                found[name] = _Declared(note, kind, len(kinds) < len(members))
    return found
