"""What a batched search asks of whatever describes its leaves."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from ....envs import Game
from ..tree.storage import Tree
from ..walk import Shape
from ..waves import Leaves


class Model(ABC):
    """Says what nodes are: by the rules and an evaluator, or by networks alone."""

    actions: int
    choices: int
    """The most actions or outcomes that a node has."""
    shape: Shape
    weights: Sequence[float] = (1.0,)
    """Of the objectives in `shape`. A model with one has weighed the game's own already."""
    discount: float = 1.0
    bounds = -math.inf, math.inf
    zero_sum = True
    names_outcomes = True
    """False where its chance outcomes are its own codes, not the game's."""
    node_bytes = 0
    """What it keeps for each node."""

    def attach(self, tree: Tree, leaves: Leaves) -> None:
        self.tree, self.leaves = tree, leaves

    @abstractmethod
    def describe_roots(self, roots: Any) -> None:
        """Write the priors and values of these roots to the first rows of the leaves."""

    @abstractmethod
    def describe(self, count: int) -> None:
        """Write what the first `count` leaves are. Their nodes are consecutive."""


def unfit_players(game: Game) -> str | None:
    """Why one value, the mover's, can't stand for every player's."""
    if game.player_count == 1 or (game.player_count == 2 and game.traits.zero_sum):
        return None
    return "it takes one player, or two whose returns add up to zero"
