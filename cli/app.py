"""Gathers the commands, and turns a user's mistake into one line and exit status 2."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib import metadata
from typing import Annotated

import typer

from . import analysis, contests, engine, front, grade, overview, replays, solve, train, windows
from .options import TakesMoves

MISTAKE = 2

app = typer.Typer(
    help="Game environments, and the planners that play them. Start with `planzoo demo`.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(overview.demo)
app.command("list")(overview.list_all)
app.command()(contests.match)
app.command()(contests.tournament)
app.command()(contests.sweep)
app.command()(train.train)
app.command()(train.imagine)
app.command()(windows.play)
app.command(cls=TakesMoves)(analysis.analyze)
app.command(cls=TakesMoves)(solve.solve)
app.command()(grade.grade)
app.command()(front.front)
app.command()(replays.replay)
app.command()(engine.gtp)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"planzoo {metadata.version('planzoo')}")
        raise typer.Exit


@app.callback()
def _common_options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    return


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        with _termination_as_interrupt():
            status = app(list(arguments) or ["--help"], prog_name="planzoo", standalone_mode=False)
        return int(status or 0)
    except typer.TyperException as error:
        message = error.format_message()
        return _complain(f"{message}{'.' * (message[-1:] not in '.?)')} See --help.", MISTAKE)
    except OSError as error:
        return _complain(str(error), 1)
    except typer.Abort:
        return _complain("the input ended", MISTAKE)
    except Exception as error:
        from ..arena import WorkerLostError
        from ..envs import UsageError

        if not isinstance(error, UsageError | WorkerLostError):
            raise
        return _complain(str(error), MISTAKE if isinstance(error, UsageError) else 1)


@contextlib.contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """So that `kill`, like Ctrl-C, keeps the results and ends workers and outside engines."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, earlier)
        yield


def _complain(message: str, status: int) -> int:
    from .output import printable

    print(f"planzoo: {printable(' '.join(message.split()))}", file=sys.stderr)
    return status
