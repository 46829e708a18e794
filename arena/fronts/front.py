"""Asks a planner for the Pareto front at the start of a game."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...envs import Episode, Game, GameRecord, Position, UsageError, make_game
from ...envs.core.display import html_image
from ...envs.core.errors import check_float, check_int
from ...envs.core.specs import format_spec
from ...envs.files.storage import PathLike, prepare_folder, write_file
from ...planners import Agent
from ..figures import encode_figure
from ..matches.entrants import Entrant
from ..matches.formatting import Table, csv_of_dicts
from ..matches.summary import with_columns
from .figure import draw_front

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Floats = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True, eq=False)
class Front:
    """The returns that no other found beats in every objective. More of each is better."""

    game: Game = field(repr=False)
    """The episode's own, with its level drawn."""
    agent: str
    seed: int
    points: Floats
    """A row for each return, and a column for each of `objectives`."""
    lines: tuple[tuple[int, ...], ...] = field(repr=False)
    """The actions that earn each point. With chance there are none."""
    reference: Floats
    """The corner from which the hypervolume is measured."""

    @property
    def objectives(self) -> tuple[str, ...]:
        return self.game.traits.objectives

    @cached_property
    def hypervolume(self) -> float:
        """The volume between `reference` and the points."""
        import moocore

        # Its own `maximise` negates the caller's array if that was once pickled.
        return float(moocore.hypervolume(-self.points, ref=-self.reference))

    def rows(self) -> list[dict[str, Any]]:
        """A dict for each point, with its number, its line's length and each objective."""
        return [
            with_columns(
                {"point": number, "length": None if line is None else len(line)},
                dict(zip(self.objectives, point, strict=True)),
                "total_",
            )
            for number, (point, line) in enumerate(
                itertools.zip_longest(self.points.tolist(), self.lines)
            )
        ]

    def to_csv(self) -> str:
        return csv_of_dicts(self.rows())

    def to_dict(self) -> dict[str, Any]:
        return {
            "game": format_spec(self.game.name, self.game.settings),
            "agent": self.agent,
            "seed": self.seed,
            "objectives": list(self.objectives),
            "front": self.points.tolist(),
            "hypervolume": self.hypervolume,
            "reference": self.reference.tolist(),
            "lines": [list(line) for line in self.lines],
        }

    def table(self) -> Table:
        rows = [
            [str(number), *(f"{each:z.6g}" for each in point)]
            for number, point in enumerate(self.points.tolist())
        ]
        for row, line in zip(rows, self.lines, strict=False):
            row.append(f"{len(line):,}")
        return Table(["Point", *self.objectives, *["Moves"] * bool(self.lines)], rows)

    @property
    def heading(self) -> str:
        corner = ", ".join(f"{each:z.6g}" for each in self.reference.tolist())
        count = f"{len(self.points):,} point{'s' * (len(self.points) != 1)}"
        return f"{count}, hypervolume {self.hypervolume:,.6g} from ({corner})"

    def record(self, point: int) -> GameRecord:
        """The game that earns this point."""
        check_has_lines(self.game)
        episode = Episode(Position(self.game), np.random.default_rng(0))
        line = self.lines[check_int("point", point, 0, len(self.lines) - 1)]
        returns = np.sum([episode.play(action) for action in line], axis=0) @ episode.weights
        totals = dict(zip(self.objectives, self.points[point].tolist(), strict=True))
        notes = {"point": point, "objectives": totals}
        return GameRecord.of(
            episode, returns=returns.tolist(), agents=[self.agent], seed=self.seed, notes=notes
        )

    def save_records(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write `point-0000.json` and `point-0000.gif` onwards."""
        path = prepare_folder(folder)
        for point in range(len(self.points)):
            record, stem = self.record(point), f"point-{point:04}"
            record.save(path / f"{stem}.json", overwrite=overwrite)
            record.write_gif(path / f"{stem}.gif", self.game, overwrite=overwrite)

    def figure(self) -> "Figure":
        """A Matplotlib figure of the objectives in which the points differ."""
        level = self.game.settings.get("level") or self.game.settings.get("level_seed")
        named = f", level {Path(str(level)).name}" if isinstance(level, int | str) else ""
        title = f"{self.game.name}{named}\n{self.heading}"
        return draw_front(title, self.objectives, self.points, is_convex=self.game.has_chance)

    def save_picture(self, file: PathLike, *, overwrite: bool = False) -> Path:
        """Write `figure` as PNG, SVG or PDF, by the file's ending."""
        return write_file(file, encode_figure(self.figure(), file), overwrite=overwrite)

    def _repr_html_(self) -> str:
        picture = html_image(encode_figure(self.figure(), "x.png"), "png", self.heading)
        return picture + self.table().html(self.heading)


def pareto_front(
    game: str | Game,
    agent: str | Agent = "pareto:simulations=20000",
    *,
    seed: int = 0,
    reference: Sequence[float] | None = None,
) -> Front:
    """The front that one plan finds from the start of a one-player game.

    By default `reference` is 1 below each objective's least possible return, or where the game
    declares none, 1 below the least on the front.
    """
    random = np.random.default_rng(check_int("seed", seed, 0, 2**63))
    game, entrant = make_game(game), Entrant(agent)
    objectives = game.traits.objectives
    if game.player_count > 1 or len(objectives) < 2:
        raise UsageError(
            f"a front needs one player and several objectives, and this {game.name} has "
            f"{game.player_count} and {len(objectives)}"
        )
    corner = None if reference is None else _checked_reference(reference, objectives)
    start = Episode.begin(game, random).position()
    with contextlib.ExitStack() as stack:
        planner = entrant.open(game)
        stack.callback(entrant.close, planner)
        planner.reset(seed + entrant.seed)
        found = None if entrant.is_human else getattr(planner.plan(start), "front", None)
        if found is None:
            raise UsageError(f"{entrant.spec} finds no front; use pareto")
        if not len(found):
            raise UsageError(f"{entrant.spec} reached no end of the game; give it more simulations")
        lines = [] if game.has_chance else planner.lines(len(found))
    points = np.array(found, np.float64)
    order = np.lexsort(points.T[::-1])
    if corner is None:
        least = np.broadcast_to(game.traits.min_return, len(objectives))
        corner = np.where(np.isfinite(least), least, points.min(axis=0)) - 1
    return Front(
        game=start.game,
        agent=entrant.spec,
        seed=seed,
        points=points[order],
        lines=tuple(tuple(map(int, lines[each])) for each in order) if lines else (),
        reference=corner,
    )


def check_has_lines(game: Game) -> None:
    if game.has_chance:
        raise UsageError(
            f"{game.name} has chance, so a point is a mean over many games, and has no one record"
        )


def _checked_reference(reference: Any, objectives: Sequence[str]) -> Floats:
    if not isinstance(reference, Sequence | np.ndarray) or len(reference) != len(objectives):
        raise UsageError(f"reference needs one number for each of {', '.join(objectives)}")
    return np.array([check_float("reference", each) for each in reference])
