"""`planzoo front`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from .exports import Exports, csv_bytes
from .options import AgentSpec, AsJson, GameSpec, Overwrite, Seed
from .output import note, print_json, print_table, say


def front(
    game: GameSpec,
    agent: AgentSpec = "pareto:simulations=20000",
    seed: Seed = 0,
    reference: Annotated[
        str | None, typer.Option(help="The corner of the hypervolume, as in 0,-25.")
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a row for each point.")
    ] = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the front, as PNG, SVG or PDF.")
    ] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each point's record and GIF here.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Find the best trade-offs among a game's objectives, and their hypervolume."""
    from ..arena.figures import encode_figure, format_of
    from ..arena.fronts.front import check_has_lines, pareto_front
    from ..envs import make_game
    from ..envs.core.specs import parse_settings
    from ..envs.files.records import check_recordable
    from ..envs.files.storage import prepare_new_file

    corner = None if reference is None else parse_settings(f"at=[{reference.strip('[]()')}]")["at"]
    if picture is not None:
        format_of(picture)
    exports = Exports({"--csv": csv, "--picture": picture}, None, overwrite)
    with contextlib.redirect_stdout(sys.stderr):
        rules = make_game(game)
        if record is not None:
            check_has_lines(rules)
            check_recordable(rules)
            prepare_new_file(record / "point-0000.json", overwrite)
        found = pareto_front(rules, agent, seed=seed, reference=corner)
    if as_json:
        print_json(found.to_dict())
    else:
        say(f"{game}: {found.heading}", "bold")
        print_table(*found.table())
    if csv is not None:
        exports.write(csv, csv_bytes(found.to_csv()))
    if picture is not None:
        exports.write(picture, encode_figure(found.figure(), picture))
    if record is not None:
        with contextlib.redirect_stdout(sys.stderr):
            found.save_records(record, overwrite=overwrite)
        note(f"Records and GIFs are in {record}")
