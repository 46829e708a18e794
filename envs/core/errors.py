"""The error for a user's mistake, and the checks that raise it."""

import difflib
import inspect
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real

import numpy as np


class UsageError(ValueError):
    """A mistake in what was asked for. The message names the cause and the mend."""


class UnknownKeywordError(UsageError, TypeError):
    """A setting that the game or agent doesn't have."""


class NotResetError(UsageError, AttributeError):
    """An env was used before its first `reset()`."""


def suggest(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, and all of them."""
    choices = list(known)
    if not choices:
        return "there are none"
    nearest = difflib.get_close_matches(str(word).lower(), choices, n=1)
    opening = f"did you mean {nearest[0]!r}? Choose" if nearest else "choose"
    return f"{opening} from: {', '.join(choices)}"


def check_int(name: str, value: object, low: int, high: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise UsageError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def check_float(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    try:
        number = float(value) if is_number else math.nan  # type: ignore[arg-type]
    except OverflowError:
        number = math.nan
    if math.isfinite(number) and low <= number <= high:
        return number
    if math.isfinite(high):
        wanted = f"a number from {low:g} to {high:g}"
    else:
        wanted = f"a finite number of at least {low:g}" if math.isfinite(low) else "a finite number"
    raise UsageError(f"{name} must be {wanted}, not {value!r}")


def check_bool(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise UsageError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"unknown {name} {value!r}; {suggest(value, choices)}")
    return value


def check_seed(seed: object) -> int | None:
    return None if seed is None else check_int("seed", seed, 0, 2**64 - 1)


def check_registration(
    kind: str, name: object, factory: object, known: Mapping[str, object]
) -> None:
    """A class may take the place of its earlier self, as when a notebook's cell runs again."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*", name):
        raise UsageError(f"{kind}'s name is made of letters, digits and _, not {name!r}")
    if not (callable(factory) or isinstance(factory, str)):
        raise UsageError(f"register the class of {name}, not an instance of it")
    if name in known and not _is_same_definition(known[name], factory):
        raise UsageError(f"{kind} named {name!r} is already registered; pick another name")


def _is_same_definition(first: object, second: object) -> bool:
    if isinstance(first, type) and isinstance(second, type):
        return (first.__module__, first.__qualname__) == (second.__module__, second.__qualname__)
    return False


def check_keywords(
    owner: str, factory: Callable[..., object], keywords: Collection[str], also: Iterable[str] = ()
) -> None:
    """Refuse keywords that `factory` lacks or needs. `also` are others worth suggesting."""
    parameters = inspect.signature(factory).parameters.values()
    named = [
        each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    ]
    known = [each.name for each in named]
    if not any(each.kind is each.VAR_KEYWORD for each in parameters):
        for keyword in keywords:
            if keyword not in known:
                hint = suggest(keyword, [*known, *also])
                raise UnknownKeywordError(f"{owner} has no setting {keyword!r}; {hint}")
    for each in named:
        if each.default is each.empty and each.name not in keywords:
            raise UsageError(
                f"{owner} needs the setting {each.name}: write {owner}:{each.name}=..."
            )
