"""How a GTP controller scores a game, put in terms of our own rules."""

import dataclasses
from typing import NamedTuple

from ...envs import Position
from ...envs.go import Go
from ...envs.go.dead_stones import take_prisoners
from ...envs.go.rules import MAX_KOMI
from ...envs.go.rulesets import Ruleset


class Terms(NamedTuple):
    rules: Ruleset
    komi: float
    handicap: int = 0

    @property
    def white_points(self) -> float:
        return self.komi + self.rules.handicap_points(self.handicap)

    def applied_to(self, game: Go) -> Go:
        """GTP allows any komi. One past Go's limit already outweighs the whole board."""
        komi = min(max(self.white_points, -MAX_KOMI), MAX_KOMI)
        return dataclasses.replace(game, komi=komi, scoring=self.rules.scoring, ko=self.rules.ko)


def as_scored(position: Position) -> Position:
    """Controllers take dead stones off at the end. Under territory scoring an agent would lose
    points by capturing them, so it is shown the board without them."""
    game = position.game
    assert isinstance(game, Go)
    if game.counts_stones:
        return position
    return Position(game, take_prisoners(game, position.state), history=position.history)
