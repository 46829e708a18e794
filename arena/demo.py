"""A tour of every game: a planner against a baseline, with a GIF of the first game."""

import dataclasses
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

from ..envs import UsageError
from ..envs.core.specs import split_spec
from ..envs.files.storage import PathLike, prepare_folder
from ..planners.networks.runtime import require_learn_extra
from .matches.match import Match, MatchResult
from .workers.pool import Pool, as_pool


class Exhibit(NamedTuple):
    game: str
    agents: tuple[str, ...]
    games: int


class Shown(NamedTuple):
    exhibit: Exhibit
    result: MatchResult
    gif: Path


# The slowest come first, so that the workers finish together. Each game has one family of
# planners, because each family is compiled anew for each game.
TOUR = (
    Exhibit("platformer:level=meadow", ("mcts:simulations=300",), 1),
    Exhibit("go", ("mcts:simulations=1000", "uct:simulations=1000"), 4),
    Exhibit("coin_race", ("expectiminimax", "random"), 60),
    Exhibit("tictactoe", ("alphabeta", "random"), 100),
)
WITH_NETWORKS = (
    Exhibit("go", ("alphago:simulations=50", "mcts:simulations=1000"), 2),
    Exhibit("coin_race", ("muzero:simulations=16", "random"), 10),
    Exhibit("tictactoe", ("alphazero", "random"), 20),
)


@dataclasses.dataclass(frozen=True)
class _Guide:
    folder: Path

    def __call__(self, exhibit: Exhibit) -> Shown:
        match = Match(exhibit.game, exhibit.agents, games=exhibit.games)
        result = match.play()
        assert match.first_record is not None
        suffix = f"-{split_spec(exhibit.agents[0])[0]}" if exhibit in WITH_NETWORKS else ""
        gif = self.folder / f"{match.game.name}{suffix}.gif"
        return Shown(exhibit, result, match.first_record.write_gif(gif, overwrite=True))

    def close(self) -> None:
        return


def why_no_networks() -> str | None:
    try:
        require_learn_extra("each")
    except UsageError as error:
        return f"Skipped the shipped alphago, alphazero and muzero, as {error}."
    return None


def tour(folder: PathLike, workers: int | Pool = 1) -> Generator[Shown, None, None]:
    """Yield each exhibit as it ends. Its GIF replaces that of an earlier tour."""
    exhibits = [*TOUR, *(() if why_no_networks() else WITH_NETWORKS)]
    return as_pool(workers).run(_Guide(prepare_folder(folder)), exhibits)
