"""`planzoo grade`."""

import contextlib
import sys
from typing import Annotated

import typer

from .options import AgentSpec, AsJson, GameSpec, Seed
from .output import counter, print_json, print_table, say


def grade(
    game: GameSpec,
    agent: AgentSpec,
    samples: Annotated[
        int, typer.Option(help="How often the agent is asked in each position.")
    ] = 16,
    mistakes: Annotated[int, typer.Option(help="How many of the costliest to show.")] = 3,
    max_positions: Annotated[int, typer.Option(help="Refuse past this many.")] = 1_000_000,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Measure how far an agent is from perfect play, in a game small enough to solve."""
    from .. import arena

    with contextlib.redirect_stdout(sys.stderr), counter("Solving") as show:
        found = arena.grade(
            game,
            agent,
            samples=samples,
            seed=seed,
            mistakes=mistakes,
            max_positions=max_positions,
            progress=show,
        )
    if as_json:
        print_json(found.to_dict())
        return
    say(f"{agent} in {game}", "bold")
    print_table(*found.table())
    for number, mistake in enumerate(found.mistakes, 1):
        say(f"\nMistake {number}: {mistake}", "bold")
        say(str(mistake.position).strip("\n"))
