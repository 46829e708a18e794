"""SGF records as games to learn from, split by game into those for training and those held out."""

import functools
import hashlib
import itertools
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....envs import NOBODY, UsageError
from ....envs.core.game import Actions, Rewards, Scratch, State, new_scratch
from ....envs.core.randomness import new_rng
from ....envs.core.referee import referee_of
from ....envs.files.storage import PathLike, as_path
from ....envs.go import Go
from ....envs.go.board import BLACK, COLOUR, EMPTY, PASSES, WHITE
from ....envs.go.replay import Move, Replay, Setup
from ....envs.go.settling import play_to_the_end
from ....envs.go.sgf import SgfGame, iterate_sgf
from .games import Games, Played, collect, final_standing

_ENDINGS = (".sgf", ".sgf.gz")
# Most records stop at a resignation, so playouts say how they would have ended.
_PLAYOUTS = 8
# By points or by resignation, not on time or by forfeit.
_WON_ON_THE_BOARD = re.compile(r"([BW])\+(R|[0-9.]|$)", re.IGNORECASE)

_log = logging.getLogger("planzoo")


class Records(NamedTuple):
    training: Games
    held_out: Games | None
    others: dict[int, Games]
    """Those for training on other boards, by size."""
    digest: str
    """Of the games alone, so the files may be moved, renamed or zipped."""

    @property
    def counts(self) -> dict[str, int]:
        held_out = len(self.held_out.start) if self.held_out else 0
        others = {f"games_of_size_{size}": len(each.start) for size, each in self.others.items()}
        return {"training_games": len(self.training.start), "held_out_games": held_out, **others}


def read_records(
    game: Go,
    sources: Sequence[PathLike],
    held_out: float,
    *,
    own_komi: bool = False,
    other_games: Sequence[Go] = (),
) -> Records:
    """Files or folders. A game's moves decide its side of the split, and copies count once.

    With `own_komi`, a record that names its winner keeps that result and its komi.
    """
    by_size = {each.board_size: each for each in (game, *other_games)}
    found: dict[int, dict[str, Played]] = {size: {} for size in by_size}
    left_out, start_of = 0, functools.cache(_start)
    for record in itertools.chain.from_iterable(map(_sound_games, _files(sources))):
        if (rules := by_size.get(record.board_size)) is None:
            left_out += 1
        elif (played := _as_played(rules, record, start_of)) is not None:
            if own_komi and (winner := _WON_ON_THE_BOARD.match(record.result)):
                result = 1.0 if winner[1].upper() == "B" else -1.0
                played = played._replace(komi=record.komi, result=result)
            found[record.board_size][_digest(rules, played)] = played
    if not found[game.board_size]:
        count, size = left_out + sum(map(len, found.values())), game.board_size
        hint = f"; {count} are of other sizes, so set go:board_size=N" if count else ""
        raise UsageError(f"the records hold no move on a {size}x{size} board{hint}")
    if left_out:
        boards = " or ".join(f"{size}x{size}" for size in by_size)
        _log.warning("planzoo: left out %d games not on %s", left_out, boards)
    sides = {size: _split(games, held_out) for size, games in found.items()}
    training, tested = sides.pop(game.board_size)
    if training is None:
        raise UsageError("every game is held out; give more records, or set held_out=0")
    others = {size: games for size, (games, _) in sides.items() if games is not None}
    digests = "".join(sorted(itertools.chain.from_iterable(found.values())))
    return Records(training, tested, others, hashlib.sha256(digests.encode()).hexdigest()[:16])


def _split(games: dict[str, Played], held_out: float) -> list[Games | None]:
    """Those for training, and those held out."""
    sides: tuple[list[Played], list[Played]] = [], []
    for digest in sorted(games):
        sides[int(digest[:8], 16) < held_out * 16**8].append(games[digest])
    return [collect(side) if side else None for side in sides]


def _files(sources: Sequence[PathLike]) -> Iterator[Path]:
    for source in map(as_path, sources):
        if not source.is_dir():
            yield source
            continue
        inside = [path for path in source.rglob("*") if path.name.lower().endswith(_ENDINGS)]
        if not inside:
            raise UsageError(f"there is no .sgf or .sgf.gz file in {source}")
        yield from sorted(filter(Path.is_file, inside))


def _sound_games(file: Path) -> Iterator[SgfGame]:
    """A large collection nearly always has a few games that can't be replayed."""
    return iterate_sgf(file, on_fault=lambda error: _log.warning("planzoo: left out %s", error))


def _start(game: Go, setups: tuple[Setup, ...], mover: int) -> State:
    return Replay(game, setups).position(mover).state


def _as_played(game: Go, record: SgfGame, start_of: Callable[..., State]) -> Played | None:
    """Up to the first move that our rules forbid, or the first stones set up in mid-game."""
    setups = tuple(itertools.takewhile(lambda step: isinstance(step, Setup), record.steps))
    steps = itertools.takewhile(lambda step: isinstance(step, Move), record.steps[len(setups) :])
    if not len(moves := np.array(list(steps), np.int64)):
        return None
    start = start_of(game, setups, int(moves[0, 0]))
    referee, state = referee_of(game), start.copy()
    count = referee.call(_play_while_legal, state, moves, referee.new_rewards())
    actions = moves[:count, 1]
    if not count:
        return None
    return Played(start, actions.astype(np.int16), game.komi, *_ending(game, state, actions))


def _play_while_legal(game: Go, state: State, moves: Actions, rewards: Rewards) -> int:
    for count in range(len(moves)):
        colour, action = moves[count, 0], moves[count, 1]
        if game.to_move(state) != colour:
            return count
        if action != game.pass_action:
            point = game.points[action]
            if state[point + COLOUR] != EMPTY or not game.allows(state, point):
                return count
        game.step(state, action, rewards)
    return len(moves)


def _ending(game: Go, state: State, actions: NDArray[np.int64]) -> tuple[float, State]:
    """Black's mean result under the game's own komi, and who owns each point."""
    referee = referee_of(game)
    state[PASSES] = 0  # people pass with dead stones on the board
    if game.to_move(state) == NOBODY:
        return final_standing(game, state, game.komi)
    scratch: Scratch = new_scratch(game, new_rng(np.random.default_rng(actions)))
    owned, rewards = np.zeros((2, game.pass_action), np.int64), referee.new_rewards()
    for _ in range(_PLAYOUTS):
        referee.call(play_to_the_end, state.copy(), scratch, rewards, owned)
    return rewards[BLACK, 0] / _PLAYOUTS, (owned[BLACK] - owned[WHITE]).astype(
        np.float32
    ) / _PLAYOUTS


def _digest(game: Go, played: Played) -> str:
    parts = game.stones(played.start).ravel(), [game.to_move(played.start)], played.actions
    return hashlib.sha256(np.concatenate(parts).astype("<i2").tobytes()).hexdigest()
