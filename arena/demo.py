"""The demo, for every game: a planner against a baseline, with a GIF of the first game."""

import dataclasses
import itertools
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

from ..envs import UsageError
from ..envs.files.storage import PathLike, prepare_folder, write_file
from ..planners.networks.runtime import require_learn_extra
from .matches.match import Match
from .matches.summary import MatchResult
from .workers.pool import Pool, as_pool

_SIGNATURE = b"!\xfe\x0cplanzoo demo\0;"  # a GIF's comment block, and its end
_COINS_AND_TIME = "platformer:level=meadow,objectives=[status,time_left,coins]"


class DemoMatch(NamedTuple):
    name: str
    """Of its GIF."""
    game: str
    agents: tuple[str, ...]
    games: int


class DemoResult(NamedTuple):
    demo: DemoMatch
    result: MatchResult
    gif: Path


# The slowest come first, so that the workers finish together. There are few pairs of a game and
# a kind of planner, because each is compiled anew.
MATCHES = (
    DemoMatch("team", "platformer:level=gatehouse,play=team", ("mcts:simulations=100",) * 2, 1),
    DemoMatch("go", "go", ("mcts:simulations=1000", "uct:simulations=1000"), 4),
    DemoMatch("platformer", "platformer:level=meadow", ("mcts:simulations=300",), 1),
    DemoMatch("pareto", _COINS_AND_TIME, ("pareto:simulations=300",), 1),
    DemoMatch("coin_race", "coin_race", ("expectiminimax", "random"), 60),
    DemoMatch("tictactoe", "tictactoe", ("alphabeta", "random"), 100),
)
WITH_NETWORKS = (
    DemoMatch("go-alphago", "go", ("alphago:simulations=50", "mcts:simulations=1000"), 2),
    DemoMatch("coin_race-muzero", "coin_race", ("muzero:simulations=16", "random"), 10),
    DemoMatch("tictactoe-alphazero", "tictactoe", ("alphazero", "random"), 20),
)


@dataclasses.dataclass(frozen=True)
class _DemoJob:
    folder: Path

    def __call__(self, demo: DemoMatch) -> DemoResult:
        match = Match(demo.game, demo.agents, games=demo.games)
        result = match.play()
        assert match.first_record is not None
        gif = _save(match.first_record.gif(), self.folder, demo.name)
        return DemoResult(demo, result, gif)

    def close(self) -> None:
        return


def _save(gif: bytes, folder: Path, stem: str) -> Path:
    """In place of an earlier demo's GIF, and beside any other file of that name."""
    file, content = folder / f"{stem}.gif", gif.removesuffix(b";") + _SIGNATURE
    others = (folder / f"{stem}-{number}.gif" for number in itertools.count(2))
    while file.exists() and not (file.is_file() and file.read_bytes().endswith(_SIGNATURE)):
        file = next(others)
    return write_file(file, content, overwrite=True)


def why_no_networks() -> str | None:
    try:
        require_learn_extra("each")
    except UsageError as error:
        return f"Skipped the shipped alphago, alphazero and muzero, as {error}."
    return None


def run_demo(folder: PathLike, workers: int | Pool = 1) -> Generator[DemoResult, None, None]:
    """Yield each match as it ends. Its GIF replaces that of an earlier run."""
    demos = [*MATCHES, *(() if why_no_networks() else WITH_NETWORKS)]
    return as_pool(workers).run(_DemoJob(prepare_folder(folder)), demos)
