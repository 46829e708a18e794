"""`planzoo match` and `planzoo tournament`."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import AgentSpecs, AsJson, GameSpec, Openings, RayAddress, Seed, Workers, make_pool
from .output import note, print_json, progress_bar

if TYPE_CHECKING:
    from ..arena import Match, Tournament

INTERRUPTED = 130
_CSV_START = '\ufeff"agent","elo",'.encode()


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
        typer.Option(
            metavar="DIR", help="Write each game's record and GIF, and for Go its SGF, here."
        ),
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
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep finished games in this file, and resume from it."),
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the standings and the cross table.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Play a round robin, and rate the agents by Elo."""
    from ..arena import Tournament
    from ..envs.files.storage import write_file
    from .reports import print_tournament

    with contextlib.redirect_stdout(sys.stderr):
        contest = Tournament(game, agents, games=games, seed=seed, openings=openings, file=out)
    if csv is not None:
        _check_csv(csv, out)
    if contest.result.games:
        note(f"Resuming: {contest.result.games} of {len(contest.fixtures)} games are in {out}")

    def report() -> None:
        result = contest.result
        if as_json:
            print_json(result.to_dict())
        elif result.games:
            print_tournament(game, result)
        if csv is not None and result.games:
            # Without the byte order mark Excel misreads names that aren't ASCII.
            write_file(csv, result.to_csv().encode("utf-8-sig", "replace"), overwrite=True)

    _play(contest, workers, ray, report)


def _play(
    contest: "Match | Tournament", workers: int | None, ray: str | None, report: Callable[[], None]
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


def _check_csv(csv: Path, out: Path | None) -> None:
    """Only the tournament that is being resumed may replace its own standings."""
    from ..envs import UsageError
    from ..envs.files.storage import prepare_file

    prepare_file(csv)
    if out is not None and csv.resolve() == out.resolve():
        raise UsageError("--csv and --out name the same file; give each its own")
    is_resumed = out is not None and out.exists()
    if csv.exists() and not (is_resumed and csv.read_bytes().startswith(_CSV_START)):
        raise UsageError(f"{csv} already exists; remove it or pick another name")
