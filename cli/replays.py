"""`planzoo replay`, for our own records and for SGF."""

import math
import os
from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import AsJson, GameNumber, Overwrite, Trust
from .output import note, print_json, say
from .record_files import load_records

if TYPE_CHECKING:
    from ..envs import Game
    from ..envs.core.game import State
    from ..envs.files.records import GameRecord
    from ..envs.go.sgf import SgfGame


def replay(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A record from match --record, or an SGF file.")
    ],
    text: Annotated[bool, typer.Option("--text", help="Print the positions instead.")] = False,
    gif: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a GIF instead.")] = None,
    number: GameNumber = None,
    trust: Trust = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Show a recorded game in a window, as text or as a GIF."""
    from ..envs import UsageError
    from ..envs.files.records import GameRecord
    from ..envs.files.storage import prepare_new_file
    from ..envs.go.sgf import SgfGame

    if gif is not None:
        if os.path.realpath(gif) == os.path.realpath(file):
            raise UsageError(f"the GIF would replace {file} itself; pick another name")
        prepare_new_file(gif, overwrite)
    records = load_records(file, number, most=None if as_json else 2)
    record = records[0]
    if isinstance(record, GameRecord):
        game = record.make_game(trusted=trust)
        _check_returns(record, game)  # a bad move is refused here, before any output
        last = deque(record.positions(game), maxlen=1)[0]
        summary = {**vars(record), "finished": last.is_over, "final_position": str(last)}
    else:
        if len(records) > 1 and (gif is not None or not as_json):
            note("This is the first of several games; --game N shows another.")
        game = record.make_game()
        summary = {"games": [each.summary() for each in records if isinstance(each, SgfGame)]}
    if gif is not None:
        _write_gif(gif, game, record.frames(game))
    if as_json:
        print_json(summary)
    elif text or (gif is None and not _show_in_window(record, game)):
        _print_positions(record, game)


def _check_returns(record: "GameRecord", game: "Game") -> None:
    earned = record.replayed_returns(game)
    is_same = all(map(partial(math.isclose, abs_tol=1e-6), earned, record.returns))
    if not is_same and "resigned" not in record.notes:
        note(
            f"The moves earn {earned}, but the record says {list(record.returns)}: the game ended "
            "by forfeit, was scored by other weights, or has changed since."
        )


def _write_gif(file: Path, game: "Game", frames: "Sequence[State]") -> None:
    from ..envs.drawing.gif import encode_gif
    from ..envs.files.storage import write_file

    note(f"Wrote {write_file(file, encode_gif(game.view(), frames), overwrite=True)}")


def _show_in_window(record: "GameRecord | SgfGame", game: "Game") -> bool:
    from ..arena.replay import replay
    from ..envs.drawing.window import has_display

    if not has_display():
        note("There is no display, so here is the game as text; --gif FILE draws it.")
        return False
    replay(record, game)
    return True


def _print_positions(record: "GameRecord | SgfGame", game: "Game") -> None:
    say(record.spec, "bold")
    frames = record.frames(game)
    # A game of many ticks a second gets one picture a second.
    stride = round(game.traits.moves_per_second) if game.traits.simultaneous else 1
    for step in (*range(0, len(frames) - 1, max(stride, 1)), len(frames) - 1):
        say(f"\nStep {step}\n{game.text(frames[step])}")
    say("\n" + "\n".join(record.credits(game)))
