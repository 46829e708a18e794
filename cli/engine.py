"""`planzoo gtp`."""

import contextlib
import io
import os
import sys
from typing import Annotated

import typer


def gtp(
    agent: Annotated[
        str, typer.Argument(metavar="AGENT", help="An agent's spec, such as mcts:seconds=2.")
    ],
    rules: Annotated[
        str | None, typer.Option(help="chinese, japanese, aga, nz or tromp-taylor (the default).")
    ] = None,
    ko: Annotated[str | None, typer.Option(help="positional, situational or simple.")] = None,
    scoring: Annotated[str | None, typer.Option(help="area or territory.")] = None,
    seed: Annotated[int | None, typer.Option(help="Decides the agent's draws.")] = None,
) -> None:
    """Be a Go engine for Sabaki, GoGui and the like, by GTP."""
    from ..arena.gtp import GTPEngine

    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8", errors="surrogateescape")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", newline="\n")
    settings = {name: rule for name, rule in (("ko", ko), ("scoring", scoring)) if rule is not None}
    with contextlib.redirect_stdout(sys.stderr):
        engine = GTPEngine(agent, seed=seed, rules=rules, **settings)
    try:
        engine.serve(sys.stdin, sys.stdout)
    except BrokenPipeError:  # the controller has gone; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        engine.close()
