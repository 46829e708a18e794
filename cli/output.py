"""Results go to standard output, all else to standard error, and no text is read as markup."""

import contextlib
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

_UNBOUNDED_WIDTH = 100_000
_SECONDS_BETWEEN_LINES = 10
_PLAIN_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "±": "+-"})


def printable(text: str) -> str:
    """With control characters spelled out, so that a name in a file can't steer the terminal."""
    return "".join(
        each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text
    )


def say(text: str = "", style: str = "") -> None:
    Console().print(_text(text, style), soft_wrap=True)


def note(text: str) -> None:
    Console(stderr=True).print(_text(text), soft_wrap=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], *, ends_in_text: bool = False
) -> None:
    """Text wraps to fit a terminal: the first column, or the last. Figures never do."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(_text(headings[0]), overflow="fold", no_wrap=ends_in_text)
    for heading in headings[1 : len(headings) - ends_in_text]:
        table.add_column(_text(heading), justify="right", no_wrap=True)
    if ends_in_text:
        table.add_column(_text(headings[-1]), overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    Console(width=None if sys.stdout.isatty() else _UNBOUNDED_WIDTH).print(table)


@contextlib.contextmanager
def progress_bar(
    label: str, total: int, done: int = 0, *, shown: bool = True
) -> Iterator[Callable[[object], None]]:
    """Yields a function to call as each piece of work ends. A log gets lines, not a bar."""
    console = Console(stderr=True)
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (shown and console.is_terminal),
    )
    task = bar.add_task(printable(label), total=total, completed=done)
    next_line = time.monotonic() + _SECONDS_BETWEEN_LINES

    def advance(_: object) -> None:
        nonlocal next_line
        bar.advance(task)
        if shown and not console.is_terminal and time.monotonic() > next_line:
            note(f"{label}: {bar.tasks[task].completed:.0f} of {total}")
            next_line = time.monotonic() + _SECONDS_BETWEEN_LINES

    # Whatever a game or an agent prints must not land among the results.
    with bar, contextlib.redirect_stdout(sys.stderr):
        yield advance


@contextlib.contextmanager
def counter(first_label: str) -> Iterator[Callable[[str, int], None]]:
    """Progress towards a total that nobody knows. A log gets lines, not a spinner."""
    console = Console(stderr=True)
    status = console.status(first_label)
    next_line = time.monotonic() + _SECONDS_BETWEEN_LINES

    def show(label: str, count: int) -> None:
        nonlocal next_line
        if time.monotonic() > next_line or console.is_terminal:
            (status.update if console.is_terminal else console.print)(Text(f"{count:,} {label}"))
            next_line = time.monotonic() + _SECONDS_BETWEEN_LINES

    with status if console.is_terminal else contextlib.nullcontext():
        yield show


def _text(text: str, style: str = "") -> Text:
    encoding = sys.stdout.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.translate(_PLAIN_SIGNS)
    return Text(printable(text).encode(encoding, "backslashreplace").decode(encoding), style)
