"""Results as text: the cells of a table, and CSV."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...envs.core.display import html_table
from .tally import Tally

FIGURES = ("W-D-L", "Score", "95% interval", "Return", "95% interval", "ms/move")


class Table(NamedTuple):
    """The same cells serve the terminal and notebooks."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    def html(self, caption: str) -> str:
        return html_table(caption, self.headings, self.rows)

    def text(self) -> str:
        lines = [self.headings, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def figures(tally: Tally) -> tuple[str, ...]:
    """The cells under `FIGURES`."""
    low, high = tally.interval
    digits = 3 if abs(tally.mean_return or 0) < 100 else 1
    ends = [f"{each:+z.{digits}f}" for each in tally.return_interval or ()]
    return (
        counts(tally),
        percent(tally.score, 1),
        f"{100 * low:.1f}-{high:.1%}",
        "-" if tally.mean_return is None else f"{tally.mean_return:+z.{digits}f}",
        " to ".join(ends) or "-",
        f"{1000 * tally.seconds_per_move:.2f}",
    )


def counts(tally: Tally) -> str:
    return f"{tally.wins}-{tally.draws}-{tally.losses}"


def percent(share: float | None, digits: int = 0) -> str:
    return "-" if share is None else f"{share:.{digits}%}"


def csv_text(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for row in (headings, *rows):
        writer.writerow([_as_text(cell) if isinstance(cell, str) else cell for cell in row])
    return text.getvalue()


def csv_of_dicts(rows: Sequence[Mapping[str, Any]]) -> str:
    headings = list(dict.fromkeys(name for row in rows for name in row))
    return csv_text(headings, ([row.get(name) for name in headings] for row in rows))


def _as_text(name: str) -> str:
    """A spreadsheet runs a cell such as `=1+1`, and converts `1e3`, unless a quote comes first."""
    is_safe = not name or (name[0].isalpha() and name.upper() not in ("TRUE", "FALSE"))
    return name if is_safe else f"'{name}"
