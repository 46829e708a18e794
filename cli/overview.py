"""`planzoo demo` and `planzoo list`."""

import contextlib
import os
import shlex
import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import AsJson
from .output import note, print_json, print_table, say

if TYPE_CHECKING:
    from ..arena.catalogue import Entry

_OUTSIDE_GAMES = "gym:ID, pettingzoo:ID, openspiel:NAME and python:FILE:CLASS"
_NAME_WIDTH, _WIDEST_LINE = 18, 100


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the GIFs go.")] = Path("demo"),
    workers: Annotated[
        int | None, typer.Option(help="Processes to use; by default one a core, up to 4.")
    ] = None,
) -> None:
    """Play planners against baselines in the four games, and write GIFs."""
    from ..arena.demo import run_demo, why_no_networks
    from .reports import print_match

    results = run_demo(out, min(os.cpu_count() or 1, 4) if workers is None else workers)
    note("Playing the four games. The first run also compiles them, which takes most of its time.")
    with contextlib.closing(results):
        for shown, result, gif in results:
            players = shlex.join([shown.game, *shown.agents])
            say(f"\n$ planzoo match {players} --games {shown.games}", "cyan")
            print_match(shown.game, result)
            say(f"The first game: {gif}")
    if skipped := why_no_networks():
        say(f"\n{skipped}")
    say("\nNext, play one yourself with `planzoo play go`, or see it all with `planzoo list`.")


def list_all(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Explain each setting of this one.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the games and agents, with their settings."""
    from ..arena.catalogue import list_agents, list_games
    from ..envs.core.errors import check_choice

    sections = {"games": list_games(), "agents": list_agents()}
    if name is not None:
        entries = {each.name: each for found in sections.values() for each in found}
        entry = entries[check_choice("game or agent", name, entries)]
        if as_json:
            print_json(entry._asdict())
        else:
            _print_settings(entry)
        return
    if as_json:
        print_json({title: [each._asdict() for each in found] for title, found in sections.items()})
        return
    for title, found in sections.items():
        say(title.title(), "bold")
        for entry in found:
            _print_entry(entry)
        say()
    say(f"Games from elsewhere: {_OUTSIDE_GAMES}.")
    say("Settings follow a colon, as in go:board_size=13,komi=6.5 or mcts:simulations=2000.")
    say("`planzoo list NAME` explains each setting of one game or agent.")


def _print_settings(entry: "Entry") -> None:
    from ..envs.core.specs import format_spec

    say(f"{entry.name}: {entry.summary}", "bold")
    defaults = dict.fromkeys(entry.required, "(required)") | {
        name: format_spec("", {name: default}).partition("=")[2]
        for name, default in entry.settings.items()
    }
    rows = []
    for name, default in defaults.items():
        words = filter(None, (entry.help.get(name), entry.ranges.get(name)))
        rows.append((name, default, ": ".join(words)))
    if rows:
        print_table(("Setting", "Default", "Meaning"), rows, ends_in_text=True)


def _print_entry(entry: "Entry") -> None:
    from ..envs.core.specs import format_spec

    settings = [f"{name} (required)" for name in entry.required] + [
        name if default is None else format_spec("", {name: default})[1:]
        for name, default in entry.settings.items()
    ]
    width = max(min(shutil.get_terminal_size().columns, _WIDEST_LINE), 2 * _NAME_WIDTH)
    indent, name = " " * _NAME_WIDTH, f"  {entry.name} ".ljust(_NAME_WIDTH)
    say(textwrap.fill(entry.summary, width, initial_indent=name, subsequent_indent=indent) or name)
    if settings:
        text = ", ".join(settings)
        say(textwrap.fill(text, width, initial_indent=indent, subsequent_indent=indent), "dim")
