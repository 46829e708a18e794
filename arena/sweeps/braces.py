"""Expands the braces in a spec, as in `mcts:simulations={10,100}` or `depth={1..5}`."""

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...envs import UsageError
from ...envs.core.specs import parse_settings

MAX_COMBINATIONS = 10_000
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[][{},]""")
_RANGE = re.compile(r"\s*(-?[0-9]{1,9})\.\.(-?[0-9]{1,9})\s*")
_KEY = re.compile(r"(\w+)\s*=\s*$")


class Variant(NamedTuple):
    spec: str
    settings: dict[str, Any]
    """The value that each pair of braces after a `key=` took."""
    family: str
    """The spec without those values, which is the same all along one curve."""


def expand(spec: str) -> list[Variant]:
    variants: dict[str, Variant] = {}
    for variant in _expand(Variant(spec, {}, spec)):
        variants.setdefault(variant.spec, variant)
        if len(variants) > MAX_COMBINATIONS:
            raise UsageError(f"{spec!r:.80} has over {MAX_COMBINATIONS:,} combinations; take fewer")
    return list(variants.values())


def _expand(variant: Variant) -> Iterator[Variant]:
    found = _first_braces(variant.spec)
    if found is None:
        yield variant
        return
    start, end, choices = found
    before, written, after = variant.spec[:start], variant.spec[start:end], variant.spec[end:]
    key = _KEY.search(before)
    for choice in choices:
        settings, family = variant.settings, variant.family.replace(written, choice, 1)
        if key and "{" not in choice:
            value = _value_of(choice) if after.lstrip()[:1] in ("", ",", "]") else choice
            name = key[1] + "_" * sum(each.rstrip("_") == key[1] for each in settings)
            settings, family = settings | {name: value}, variant.family.replace(written, "*", 1)
        yield from _expand(Variant(before + choice + after, settings, family))


def _value_of(choice: str) -> Any:
    value = parse_settings(f"value={choice}")["value"]
    return choice if isinstance(value, list | dict) else value


def _first_braces(spec: str) -> tuple[int, int, list[str]] | None:
    """Where they start and end, and the choices between them. Quotes keep braces as they are."""
    marks: list[int] = []
    depth = 0
    for token in _TOKEN.finditer(spec):
        if token[0] == "{" or (marks and token[0] == "["):
            depth += 1
        elif marks and token[0] in ("}", "]"):
            depth -= 1
        if (token[0], depth) in (("{", 1), (",", 1)) or (marks and depth == 0):
            marks.append(token.start())
        if marks and depth == 0:
            choices = [spec[a + 1 : b].strip() for a, b in itertools.pairwise(marks)]
            if token[0] != "}" or not all(choices):
                break
            return marks[0], token.end(), [each for choice in choices for each in _spread(choice)]
    if marks:
        raise UsageError(f"can't read the braces in {spec!r}; write them as in {{10,100,1000}}")
    return None


def _spread(choice: str) -> list[str]:
    ends = _RANGE.fullmatch(choice)
    if ends is None:
        return [choice]
    first, last = int(ends[1]), int(ends[2])
    if not 0 <= last - first < MAX_COMBINATIONS:
        raise UsageError(f"the range {choice} must rise, by less than {MAX_COMBINATIONS:,}")
    return [str(each) for each in range(first, last + 1)]
