"""Names the moves of lines and trees, also in games whose names depend on the position."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

from ...envs import CHANCE, Game, Position, UsageError
from ...envs.core.abilities import NamesByState
from ...planners import SearchNode


class Namer(NamedTuple):
    game: Game
    position: Position | None = None
    """None where it isn't known, or the names don't depend on it."""

    def name(self, mover: int | None, action: int) -> str:
        game, position = self
        if (
            position
            and position.player == mover
            and action in (position.chance_outcomes or position.legal_actions)
        ):
            return cast(NamesByState, game).move_name(position.state, action)
        return game.outcome_name(action) if mover == CHANCE else game.action_name(action)

    def after(self, action: int | None) -> "Namer":
        if self.position and action is not None:
            with contextlib.suppress(UsageError):  # a learned model may imagine an illegal move
                return Namer(self.game, self.position.step(action)[0])
        return Namer(self.game)

    def children_of(self, node: SearchNode) -> Iterator[tuple[SearchNode, str | None, "Namer"]]:
        """Each with its name, and the namer of its own children."""
        for child in node.children:
            name = None if child.action is None else self.name(node.mover, child.action)
            yield child, name, self.after(child.action if child.children else None)

    def names_along(self, line: Iterable[int]) -> list[str]:
        """A line leaves out chance's outcomes, so past the first the position is unknown."""
        names, namer = [], self
        for action in line:
            if namer.position is None or namer.position.player == CHANCE:
                names.append(self.game.action_name(action))
            else:
                names.append(namer.name(namer.position.player, action))
                namer = namer.after(action)
        return names


def namer_at(position: Position) -> Namer:
    return Namer(position.game, position if isinstance(position.game, NamesByState) else None)
