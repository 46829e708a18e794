"""`planzoo match`, `tournament` and `sweep`."""

import contextlib
import sys
from collections.abc import Callable
from csv import Error, reader
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .exports import Exports, csv_bytes
from .options import (
    AgentSpecs,
    AsJson,
    GameSpec,
    Openings,
    Overwrite,
    RayAddress,
    Seed,
    Workers,
    make_pool,
)
from .output import note, print_json, progress_bar

if TYPE_CHECKING:
    from ..arena import Match, Sweep, Tournament

INTERRUPTED = 130

ResultsFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Keep finished games in this file, and resume from it."),
]


def match(
    game: GameSpec,
    agents: AgentSpecs,
    games: Annotated[int, typer.Option(help="How many games to play.")] = 10,
    seed: Seed = 0,
    openings: Openings = 0,
    workers: Workers = None,
    ray: RayAddress = None,
    first_game: Annotated[
        int, typer.Option(help="The first game's number; with --games 1, plays that game alone.")
    ] = 0,
    record: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write each game's record and GIF, and any SGF, here."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Play games with one agent a seat, rotating the seats."""
    from ..arena import Match
    from .reports import print_match

    with contextlib.redirect_stdout(sys.stderr):
        contest = Match(
            game,
            agents,
            games=games,
            seed=seed,
            openings=openings,
            first_game=first_game,
            record=record,
        )

    def report() -> None:
        if as_json:
            print_json(contest.result.to_dict())
        elif contest.result.games:
            print_match(game, contest.result)
        if record is not None and contest.result.games:
            note(f"Records and GIFs are in {record}")

    _play(contest, workers, ray, report)


def tournament(
    game: GameSpec,
    agents: AgentSpecs,
    games: Annotated[int, typer.Option(help="How many games each pair plays.")] = 10,
    seed: Seed = 0,
    openings: Openings = 0,
    workers: Workers = None,
    ray: RayAddress = None,
    out: ResultsFile = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the standings and the cross table.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Play a round robin, and rate the agents by Elo."""
    from ..arena import Tournament
    from .reports import print_tournament

    with contextlib.redirect_stdout(sys.stderr):
        contest = Tournament(game, agents, games=games, seed=seed, openings=openings, file=out)
    exports = Exports({"--csv": csv}, contest.file, overwrite or _has_standings(csv, contest))
    if contest.result.games:
        note(f"Resuming: {contest.result.games} of {len(contest.fixtures)} games are in {out}")

    def report() -> None:
        result = contest.result
        if as_json:
            print_json(result.to_dict())
        elif result.games:
            print_tournament(game, result)
        if csv is not None and result.games:
            exports.write(csv, csv_bytes(result.to_csv()))

    _play(contest, workers, ray, report)


def sweep(
    game: GameSpec,
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help="Specs such as 'mcts:simulations={10,100,1000}'."),
    ],
    seeds: Annotated[int, typer.Option(help="How many seeds, counted from --seed.")] = 1,
    games: Annotated[int, typer.Option(help="Games of each combination under each seed.")] = 10,
    seed: Seed = 0,
    openings: Openings = 0,
    workers: Workers = None,
    ray: RayAddress = None,
    out: ResultsFile = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a row for each combination.")
    ] = None,
    rows: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a row for each agent in each game.")
    ] = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the results, as PNG, SVG or PDF.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Play every combination of the values in braces.

    The last agents fill all seats but one, and each of the others takes that seat in turn.
    """
    from ..arena import Sweep
    from ..arena.figures import encode_figure, format_of
    from ..arena.matches.formatting import csv_of_dicts
    from .reports import print_sweep

    if picture is not None:
        format_of(picture)
    with contextlib.redirect_stdout(sys.stderr):
        contest = Sweep(
            game, agents, seeds=seeds, games=games, seed=seed, openings=openings, file=out
        )
    exports = Exports({"--csv": csv, "--rows": rows, "--picture": picture}, contest.file, overwrite)
    if contest.result.games:
        note(f"Resuming: {contest.result.games} of {len(contest.fixtures)} games are in {out}")

    def report() -> None:
        result = contest.result
        if as_json:
            print_json(result.to_dict())
        elif result.games:
            print_sweep(result)
        if csv is not None and result.games:
            exports.write(csv, csv_bytes(result.to_csv()))
        if rows is not None and result.games:
            exports.write(rows, csv_bytes(csv_of_dicts(result.rows())))
        if picture is not None and result.games:
            exports.write(picture, encode_figure(result.figure(), picture))

    _play(contest, workers, ray, report)


def _play(
    contest: "Match | Sweep | Tournament",
    workers: int | None,
    ray: str | None,
    report: Callable[[], None],
) -> None:
    """The games that have ended are reported after Ctrl-C too, or a failure like a full disk."""
    total, has_human = len(contest.fixtures), any(each.is_human for each in contest.entrants)
    try:
        with (
            progress_bar("Games", total, contest.result.games, shown=not has_human) as advance,
            # Ray prints its news to standard output for as long as it is connected.
            contextlib.closing(make_pool(workers, ray)) as pool,
        ):
            contest.play(pool, advance)
    except KeyboardInterrupt:
        note(f"Interrupted after {contest.result.games} of {total} games.")
        report()
        raise typer.Exit(INTERRUPTED) from None
    except Exception:
        if contest.result.games:
            note(f"Stopped after {contest.result.games} of {total} games.")
            report()
        raise
    report()


def _has_standings(file: Path | None, contest: "Tournament") -> bool:
    """Whether a CSV has just the stored games' figures. Version 1 kept no note of its CSV."""

    def played(text: str) -> list[list[str]]:
        return sorted(
            [row[0], *row[4:11]] for row in reader(text.splitlines()) if row[4:5] != ["0"]
        )

    if file is None or not contest.result.games:
        return False
    try:
        return played(file.read_text("utf-8-sig")) == played(contest.result.to_csv())
    except (OSError, ValueError, IndexError, Error):
        return False
