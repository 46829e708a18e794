"""The results of a sweep."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...envs.core.display import html_image
from ...envs.files.storage import PathLike, write_file
from ..figures import encode_figure
from ..matches.formatting import FIGURES, Table, csv_of_dicts, figures
from ..matches.summary import MatchResult, with_columns
from ..matches.tally import Tally
from .figure import Point, draw_sweep

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class Combination:
    """One choice from each pair of braces, with its match under each seed."""

    game: str
    agents: tuple[str, ...]
    """The agent under study, and then its opponents."""
    settings: dict[str, Any]
    """The swept values. Those of an opponent are named `opponent_...`."""
    family: tuple[str, ...]
    """The specs of the game and the agents, with `*` for each swept value."""
    matches: tuple[MatchResult, ...]

    @cached_property
    def tally(self) -> Tally:
        """The results of the agent under study, over all seeds."""
        moves = [
            sum(result.moves[result.fixture.seating.index(0)] for result in match.results)
            for match in self.matches
        ]
        return Tally.pooled([match.tally(0) for match in self.matches], moves)


@dataclass(frozen=True)
class SweepResult:
    """The finished games of a sweep. In a notebook it shows its figure and its table."""

    combinations: tuple[Combination, ...]

    @property
    def games(self) -> int:
        return sum(match.games for each in self.combinations for match in each.matches)

    def rows(self) -> list[dict[str, Any]]:
        """A dict for each agent in each game, as a match's, with the swept values too."""
        return [
            with_columns(row, each.settings, "swept_")
            for each in self.combinations
            for match in each.matches
            for row in match.rows()
        ]

    def summary(self) -> list[dict[str, Any]]:
        """A dict for each combination: the figures of the agent under study, with intervals."""
        rows = []
        for each in self.combinations:
            totals = each.tally.to_dict()
            ends = (*totals.pop("interval"), *(totals.pop("return_interval") or (None, None)))
            names = ("score_low", "score_high", "return_low", "return_high")
            row = {"game": each.game, "agent": each.agents[0]}
            row["opponent"] = " and ".join(each.agents[1:])
            row |= totals | dict(zip(names, ends, strict=True))
            rows.append(with_columns(row, each.settings, "swept_"))
        return rows

    def to_dict(self) -> dict[str, Any]:
        matches = self.combinations[0].matches
        return {
            "seeds": [match.seed for match in matches],
            "openings": matches[0].openings,
            "games": self.games,
            "combinations": self.summary(),
        }

    def to_csv(self) -> str:
        """`summary` as CSV."""
        return csv_of_dicts(self.summary())

    def table(self) -> Table:
        names = {
            "Game": [each.game for each in self.combinations],
            "Agent": [each.agents[0] for each in self.combinations],
            "Against": [" and ".join(each.agents[1:]) for each in self.combinations],
        }
        shown = {key: cells for key, cells in names.items() if key == "Agent" or len({*cells}) > 1}
        rows = zip(self.combinations, *shown.values(), strict=True)
        return Table([*shown, *FIGURES], [[*cells, *figures(each.tally)] for each, *cells in rows])

    @property
    def heading(self) -> str:
        first = self.combinations[0]
        games = {each.game for each in self.combinations}
        words = first.game if len(games) == 1 else first.game.partition(":")[0]
        if len({each.agents[1:] for each in self.combinations}) == 1 and first.agents[1:]:
            words += f", against {' and '.join(first.agents[1:])}"
        return words

    def figure(self) -> "Figure":
        """A Matplotlib figure of the scores and returns, along the first swept number."""
        points = [
            Point(each.family, each.settings, each.tally)
            for each in self.combinations
            if each.tally.games
        ]
        return draw_sweep(self.heading, points)

    def save_picture(self, file: PathLike, *, overwrite: bool = False) -> Path:
        """Write `figure` as PNG, SVG or PDF, by the file's ending."""
        return write_file(file, encode_figure(self.figure(), file), overwrite=overwrite)

    def _repr_html_(self) -> str:
        table = self.table().html(f"{self.heading}: {self.games:,} games")
        if not self.games:
            return table
        return html_image(encode_figure(self.figure(), "x.png"), "png", self.heading) + table
