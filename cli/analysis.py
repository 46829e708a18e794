"""`planzoo analyze`."""

import contextlib
import dataclasses
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .options import AsJson, GameNumber, Moves, Seed, Trust
from .output import note, print_json, print_table, say
from .record_files import load_records

if TYPE_CHECKING:
    from ..arena.analysis import Analysis

_LETTERS_OF_A_LINE, _LETTERS_OF_THE_MAIN_LINE = 32, 200


def analyze(
    game: Annotated[
        str, typer.Argument(metavar="GAME", help="A game's spec, a record, or an SGF file.")
    ],
    agent: Annotated[
        str, typer.Argument(metavar="AGENT", help="An agent's spec, such as mcts:seconds=2.")
    ] = "mcts",
    extra: Annotated[list[str] | None, typer.Argument(metavar="[MOVE]", hidden=True)] = None,
    moves: Moves = None,
    at: Annotated[
        int | None, typer.Option(metavar="N", help="In a record, the position after N moves.")
    ] = None,
    number: GameNumber = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the heat map and the tree as a PNG.")
    ] = None,
    top: Annotated[int, typer.Option(help="How many candidates the table lists.")] = 10,
    depth: Annotated[int, typer.Option(help="Levels of the tree to show.")] = 3,
    width: Annotated[int, typer.Option(help="Branches to show at each node.")] = 3,
    seed: Seed = 0,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Show a planner's values and search in one position."""
    from ..arena import analysis
    from ..envs.core.errors import UsageError, check_int

    check_int("--top", top, 1)
    if extra:
        raise UsageError(
            f"{extra[0]!r} is one argument too many; name one agent, and put moves after --moves"
        )
    if picture is not None:
        from ..arena.analysis.sheet import check_file

        check_file(picture)
    with contextlib.redirect_stdout(sys.stderr):
        source, played = _source_of(game, at, number, trust)
        found = analysis.analyze(source, agent, moves or (), seed=seed, depth=depth, width=width)
    if not moves:
        found = dataclasses.replace(found, played=played)
    if as_json:
        print_json(found.to_dict())
    else:
        _print_analysis(found, top)
    if picture is not None:
        note(f"Wrote {found.save_picture(picture)}")
    elif not as_json:
        note("--picture FILE.png draws the heat map and the tree.")


def _source_of(game: str, at: int | None, number: int | None, trust: bool) -> tuple[Any, Any]:
    """The spec or the position to start from, and the move that a record has there."""
    from ..arena.analysis.moves import in_record
    from ..envs import UsageError
    from ..envs.files.records import GameRecord
    from ..envs.registry import OUTSIDE, game_names

    name = game.partition(":")[0]
    looks_like_file = os.path.exists(game) or "." in name or "/" in name  # noqa: PTH110
    if name in (*game_names(), *OUTSIDE) or not looks_like_file:
        if at is not None or number is not None:
            raise UsageError(
                f"--at and --game are for records; reach a position of {name} by --moves"
            )
        return game, None
    record, *others = load_records(Path(game), number, most=2)
    if others:
        note("This is the first of several games; --game N takes another.")
    rules = record.make_game(trusted=trust) if isinstance(record, GameRecord) else None
    return in_record(record, at, rules)


def _print_analysis(found: "Analysis", top: int) -> None:
    from ..arena.analysis.columns import columns_of
    from ..planners.display import value_text

    say(str(found.position).strip("\n") + "\n")
    say(found.verdict, "bold")
    say(": ".join(filter(None, (found.agent, found.effort))) + "\n")
    shown = found.leading(top)
    names = [each.name + " (played)" * (each.action == found.played) for each in shown]
    columns = {"Move": names, **columns_of(shown)}
    replies = [found.spell(each.line, _LETTERS_OF_A_LINE, first=1) for each in shown]
    if any(replies):
        columns["Then"] = replies
    print_table(list(columns), zip(*columns.values(), strict=True), ends_in_text=any(replies))
    if len(shown) < len(found.candidates):
        say(f"{len(shown)} of {len(found.candidates)} legal moves")
    say(f"\nMain line: {found.spell(found.main_line, _LETTERS_OF_THE_MAIN_LINE)}")
    objectives = found.plan.objectives
    gains = [f"{name} {value_text(gain)}" for name, gain in objectives.items() if abs(gain) > 0]
    if gains and len(objectives) > 1:
        say(f"Expected gains: {', '.join(gains)}")
