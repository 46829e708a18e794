"""Finds the cause in a Numba error, which nests one report for each caller."""

import re

_PLACE = re.compile(r'File "(.*)", line (\d+):')
_STAGE = re.compile(r"Failed in nopython mode pipeline \(.*\)")


def cause_of(error: Exception) -> str:
    """One line: the file and line at fault, and what is wrong there."""
    report = re.sub(r"\x1b\[[0-9;]*m", "", str(error))  # Numba colours it where it can
    place = _PLACE.search(report)
    innermost = _STAGE.split(report[: place.start() if place else None])[-1]
    first, *others = [line.strip() for line in innermost.strip().splitlines()] or [""]
    cause = " ".join([first, *(line[4:] for line in others if line.startswith(">>> "))])
    cause = re.sub(r"Function\(<(?:built-in )?function (\w+)[^>]*>\)", r"\1", cause).rstrip(".")
    if "global name 'super'" in cause:
        cause = "compiled rules have no super(), so call Parent.method(self, ...)"
    elif unseen := re.match(r"Unknown attribute '(\w+)' of type Game_", cause):
        cause = f"compiled rules see only numeric attributes and plain methods, not {unseen[1]!r}"
    return f"{place[1]}, line {place[2]}: {cause}" if place else cause
