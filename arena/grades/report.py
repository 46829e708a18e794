"""An agent's grade."""

import math
from dataclasses import dataclass
from typing import Any

from ...envs import Position
from ...envs.core.display import html_image, html_text, png
from ...envs.core.move_names import first_few
from ..matches.formatting import Table


@dataclass(frozen=True, kw_only=True)
class Mistake:
    """A position, and the move by which the agent loses most there on average."""

    position: Position
    move: str
    probability: float
    """With which the agent plays it."""
    cost: float
    """The return that it gives away under best play."""
    best: tuple[str, ...]

    def __str__(self) -> str:
        mover = self.position.game.traits.player_name(self.position.player)
        return (
            f"{mover} plays {self.move} ({self.probability:.0%} of the time), which costs "
            f"{self.cost:.4g}. Best: {first_few(list(self.best))}"
        )


@dataclass(frozen=True, kw_only=True)
class Grade:
    """What `grade` finds. In a notebook it shows its figures, and the mistakes as pictures."""

    game: str
    agent: str
    value: float
    """Of the game under best play, to the first player."""
    seats: tuple[str, ...]
    by_seat: tuple[float, ...]
    """What a best response gains over the game's value, with the agent in each seat."""
    positions: int
    """Those that an opponent can lead the agent to, and in which it has a choice."""
    optimal_share: float
    """The mean, over those positions, of the probability that it plays an optimal move."""
    is_exact: bool
    """False if the odds of some moves had to be counted from samples."""
    mistakes: tuple[Mistake, ...]
    """The costliest first, by cost times probability."""

    @property
    def exploitability(self) -> float:
        return math.fsum(self.by_seat) / len(self.by_seat)

    def table(self) -> Table:
        rows = [("Exploitability", f"{self.exploitability:.4f}")]
        if len(self.seats) > 1:
            pairs = zip(self.seats, self.by_seat, strict=True)
            rows += [(f"  as {name}", f"{loss:.4f}") for name, loss in pairs]
        rows.append(("Optimal moves", f"{self.optimal_share:.2%}"))
        rows.append(("Positions", f"{self.positions:,}"))
        rows.append((f"The game's value to {self.seats[0]}", f"{self.value:z.4f}"))
        return Table(("Grade", "exact" if self.is_exact else "sampled"), rows)

    def to_dict(self) -> dict[str, Any]:
        mistakes = [
            vars(each)
            | {
                "position": str(each.position),
                "history": [int(move) for move in each.position.history],
                "player": each.position.player,
            }
            for each in self.mistakes
        ]
        return {**vars(self), "exploitability": self.exploitability, "mistakes": mistakes}

    def _repr_html_(self) -> str:
        cards = []
        for mistake in self.mistakes:
            position = mistake.position
            picture = png(position.game.view().picture(position.state))
            card = html_image(picture, "png", str(position)) + html_text(str(mistake))
            cards.append(f'<div style="width:200px">{card}</div>')
        row = f'<div style="display:flex;flex-wrap:wrap;gap:12px">{"".join(cards)}</div>'
        return self.table().html(f"{self.agent} in {self.game}") + row
