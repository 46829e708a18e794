"""`planzoo demo` and `planzoo list`."""

import contextlib
import os
import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import AsJson
from .output import note, print_json, say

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
    from ..arena.demo import tour, why_no_networks
    from .reports import print_match

    shows = tour(out, min(os.cpu_count() or 1, 4) if workers is None else workers)
    note("Playing the four games. The first run also compiles them, which takes most of its time.")
    with contextlib.closing(shows):
        for exhibit, result, gif in shows:
            agents = " ".join(exhibit.agents)
            say(f"\n$ planzoo match {exhibit.game} {agents} --games {exhibit.games}", "cyan")
            print_match(exhibit.game, result)
            say(f"The first game: {gif}")
    if skipped := why_no_networks():
        say(f"\n{skipped}")
    say("\nNext, play one yourself with `planzoo play go`, or see it all with `planzoo list`.")


def list_all(as_json: AsJson = False) -> None:
    """List the games and agents, with their settings."""
    from ..arena.catalogue import list_agents, list_games

    sections = {"games": list_games(), "agents": list_agents()}
    if as_json:
        print_json({title: [each._asdict() for each in found] for title, found in sections.items()})
        return
    for title, entries in sections.items():
        say(title.title(), "bold")
        for entry in entries:
            _print_entry(entry)
        say()
    say(f"Games from elsewhere: {_OUTSIDE_GAMES}.")
    say("Settings follow a colon, as in go:board_size=13,komi=6.5 or mcts:simulations=2000.")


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
