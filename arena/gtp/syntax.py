"""Reads the words of a GTP command. A wrong one raises `UsageError`, with GTP's own message."""

import contextlib
import math
import re

from ...envs import UsageError
from ...envs.core.errors import suggest
from ...envs.go.board import BLACK, WHITE
from ...envs.go.rulesets import NAMED_RULES, Ruleset, ruleset_named

COLOURS = {"b": BLACK, "black": BLACK, "w": WHITE, "white": WHITE}
_DROPPED = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]|#.*")
SYNTAX_ERROR = "syntax error"


def split_line(line: str) -> tuple[str, list[str]]:
    """The command's number, if it has one, and its words."""
    words = [word for word in re.split("[ \t]", _DROPPED.sub("", line)) if word]
    return words.pop(0) if words and re.fullmatch("[0-9]+", words[0]) else "", words


def read_rules(name: str) -> Ruleset:
    rules = ruleset_named(name)
    if rules is None:
        raise UsageError(f"unknown rules {name!r}; {suggest(name, map(str.lower, NAMED_RULES))}")
    return rules


def read_colour(word: str) -> int:
    if word.lower() not in COLOURS:
        raise UsageError(SYNTAX_ERROR)
    return COLOURS[word.lower()]


def read_int(word: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", word):
        raise UsageError(SYNTAX_ERROR)
    return int(word)


def read_float(word: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(word)):
            return number
    raise UsageError(SYNTAX_ERROR)
