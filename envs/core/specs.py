"""Specs: `name` or `name:key=value,key=value`, the one-line form of a game or an agent."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

from .errors import UsageError

MAX_NESTING = 16

_WORDS = {"true": True, "false": False, "none": None}
_INTEGER = re.compile(r"[+-]?[0-9]+(_[0-9]+)*")
_FLOAT = re.compile(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|nan)", re.IGNORECASE)
_POWER = re.compile(r"([0-9]{1,9})[eE]([0-9])")
_KEY = re.compile(r"\s*([A-Za-z_]\w*)\s*=")
_BARE = re.compile(r"[^,\[\]]*")
# Inside quotes a doubled quote stands for itself; backslashes stay, for Windows paths.
_QUOTED = re.compile(r"""\s*('(?:[^']|'')*'|"(?:[^"]|"")*")""")


def split_spec(spec: str) -> tuple[str, str]:
    """The name, and the text after the first colon."""
    if not isinstance(spec, str) or not spec.strip():
        raise UsageError(f"expected a spec such as 'name:key=value', not {spec!r}")
    name, _, rest = spec.partition(":")
    return name.strip(), rest


def parse_settings(text: str) -> dict[str, Any]:
    """`a=1,b=[x=2,y=3],c='4,5'` as a dict. Brackets hold a mapping or a list."""
    reader = _Reader(text)
    settings = reader.items(depth=0)
    if not reader.at_end():
        raise reader.error("a comma should come")
    if isinstance(settings, list):
        raise UsageError(f"settings are written key=value, and {text.strip()!r} has no key")
    return settings


def format_spec(name: str, settings: Mapping[str, Any]) -> str:
    """The spec that parses back to `name` and `settings`."""
    return f"{name}:{_format_value(settings)[1:-1]}" if settings else name


def with_tuples(factory: Callable[..., Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Specs and records have only lists, so one becomes a tuple where `factory` expects that."""
    typed = dict(settings)
    if any(isinstance(value, list) for value in typed.values()):
        for name, parameter in inspect.signature(factory).parameters.items():
            is_declared = re.match(r"(<class '|typing\.)?tuple", str(parameter.annotation), re.I)
            if name in typed and (is_declared or isinstance(parameter.default, tuple)):
                typed[name] = _as_tuple(typed[name])
    return typed


def _as_tuple(value: Any) -> Any:
    return tuple(map(_as_tuple, value)) if isinstance(value, list) else value


def _format_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"[{','.join(f'{key}={_format_value(item)}' for key, item in value.items())}]"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_format_value, value))}]"
    if value is None or isinstance(value, bool | int | float):
        return str(value).lower()
    text = str(value)
    if re.fullmatch(r"[\w./-]+( [\w./-]+)*", text) and _convert(text) == text:
        return text
    return "'" + text.replace("'", "''") + "'"


def _convert(word: str) -> Any:
    if word.lower() in _WORDS:
        return _WORDS[word.lower()]
    if _INTEGER.fullmatch(word) and len(word) < 100:
        return int(word)
    if power := _POWER.fullmatch(word):  # so that simulations=1e6 is a whole number
        return int(int(power[1]) * 10 ** int(power[2]))
    return float(word) if _FLOAT.fullmatch(word) else word


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0

    def at_end(self) -> bool:
        return not self._peek()

    def error(self, problem: str) -> UsageError:
        return UsageError(f"can't read {self._text!r}: {problem} at character {self._at + 1}")

    def items(self, depth: int) -> dict[str, Any] | list[Any]:
        named: dict[str, Any] = {}
        unnamed: list[Any] = []
        while self._peek() not in ("", "]"):
            key = self._match(_KEY)
            if (unnamed and key) or (named and not key):
                raise self.error("key=value is mixed with a bare value (quote any comma)")
            if key and key[1] in named:
                raise self.error(f"{key[1]} is given twice")
            if key:
                named[key[1]] = self._value(depth)
            else:
                unnamed.append(self._value(depth))
            if not self._take(","):
                break
        return unnamed or named

    def _value(self, depth: int) -> Any:
        if self._take("["):
            if depth == MAX_NESTING:
                raise self.error("brackets nest too deeply")
            items = self.items(depth + 1)
            if not self._take("]"):
                raise self.error("a closing ] should come")
            return items
        if self._peek() in ("'", '"'):
            quoted = self._match(_QUOTED)
            if not quoted:
                raise self.error("a quote is never closed")
            quote = quoted[1][0]
            return quoted[1][1:-1].replace(quote * 2, quote)
        bare = self._match(_BARE)
        if not bare or not bare[0].strip():
            raise self.error("a value is missing")
        return _convert(bare[0].strip())

    def _peek(self) -> str:
        while self._text[self._at : self._at + 1].isspace():
            self._at += 1
        return self._text[self._at : self._at + 1]

    def _take(self, character: str) -> bool:
        found = self._peek() == character
        self._at += found
        return found

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._text, self._at)
        if match:
            self._at = match.end()
        return match
