"""The candidates as a table of text, for the terminal and the picture alike."""

import math
from collections.abc import Callable, Sequence

from ...planners.display import value_text
from .findings import Candidate


def _doubt(candidate: Candidate) -> str:
    if candidate.exact:
        return "exact" if candidate.bound == "none" else "proven"
    if math.isnan(candidate.deviation):
        return ""
    return f"± {value_text(candidate.deviation, digits=2).lstrip('+')}"


def _share(share: float) -> str:
    return "" if math.isnan(share) else f"{share:.1%}"


_COLUMNS: dict[str, Callable[[Candidate], str]] = {
    "Value": lambda each: value_text(each.value, each.bound),
    "Doubt": _doubt,
    "Visits": lambda each: "" if each.visits is None else f"{each.visits:,}",
    "Prior": lambda each: _share(each.prior),
    "Policy": lambda each: _share(each.policy),
}


def columns_of(candidates: Sequence[Candidate]) -> dict[str, list[str]]:
    """By heading. A column about which the planner says nothing is left out."""
    columns = {heading: list(map(cell, candidates)) for heading, cell in _COLUMNS.items()}
    return {heading: cells for heading, cells in columns.items() if any(cells)}
