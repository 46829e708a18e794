"""`planzoo solve`."""

import contextlib
import itertools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .contests import INTERRUPTED
from .options import AsJson, GameSpec, Moves, Overwrite
from .output import counter, note, print_json, say

if TYPE_CHECKING:
    from ..envs import Position


def solve(
    game: GameSpec,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the table, for an agent's table=FILE.")
    ] = None,
    moves: Moves = None,
    weights: Annotated[
        str | None, typer.Option(help="Of the objectives: a preset, or as in coins=50,kills=-10.")
    ] = None,
    max_positions: Annotated[
        int | None,
        typer.Option(help="Refuse past this many: by default 10,000,000, or 200,000 in Python."),
    ] = None,
    memory_mb: Annotated[
        int | None, typer.Option(help="Refuse past this much memory: by default 4,000.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Work out every position's value and distance to the end."""
    import numpy as np

    from ..arena.analysis.moves import play_moves
    from ..envs import Position, make_game
    from ..envs.core.abilities import starts
    from ..envs.files.storage import prepare_new_file
    from ..planners.tables import solver

    with contextlib.redirect_stdout(sys.stderr):
        rules = make_game(game)
        if out is not None:
            prepare_new_file(out, overwrite)
        start = Position(rules)
        if moves is not None:
            start = play_moves(start, moves, np.random.default_rng(0))
            note(f"{start}\n")
        try:
            with counter("Solving") as show:
                table = solver.solve(
                    rules,
                    roots=None if moves is None else [start],
                    weights=None if weights is None else _parse_weights(weights),
                    max_positions=max_positions,
                    memory_mb=solver.MEMORY_MB if memory_mb is None else memory_mb,
                    progress=show,
                )
        except KeyboardInterrupt:
            note("Interrupted, so there is no table.")
            raise typer.Exit(INTERRUPTED) from None
        has_one_start = moves is not None or len(list(itertools.islice(starts(rules), 2))) == 1
        entry = table.probe(start) if has_one_start else None
    result = {"game": game, **table.summary(), "start": entry and entry._asdict(), "file": None}
    try:
        if out is not None:
            table.save(out, overwrite=overwrite)
            result["file"] = out
    finally:  # a failed save leaves the answer
        if as_json:
            print_json(result)
        else:
            _print_result(result, start)


def _parse_weights(text: str) -> Any:
    """As in a spec, where all but a preset's name needs the brackets that may be left out here."""
    from ..envs.core.specs import parse_settings

    is_complete = text.isidentifier() or text[:1] in ("[", "")
    return parse_settings(f"weights={text if is_complete else f'[{text}]'}")["weights"]


def _print_result(result: dict[str, Any], start: "Position") -> None:
    name = start.game.traits.player_name
    say(f"{result['game']}: {result['positions']:,} positions that aren't over", "bold")
    say(
        f"{name(0)} stands to gain in {result['ahead']:,}, to lose in {result['behind']:,}, "
        f"and neither in {result['level']:,}"
    )
    if result["longest"]:
        say(f"The longest gain or loss takes {result['longest']:,} moves, counting every player's")
    if result["endless"]:
        say(f"From {result['endless']:,} of them best play never ends")
    if entry := result["start"]:
        end = "never ends" if entry["distance"] is None else f"ends after {entry['distance']} moves"
        player = name(max(start.player, 0))
        say(f"The start is worth {entry['value']:.10g} to {player}, and best play {end}")
    if result["file"] is not None:
        note(f"The table is in {result['file']}")
