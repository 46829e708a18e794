"""The top of a search's tree, in a form that is the same for every planner."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ..envs.core.errors import check_int
from .display import tree_html

Bound: TypeAlias = Literal["none", "at_most", "at_least"]


@dataclass(frozen=True, kw_only=True)
class SearchNode:
    """A position in a search. A planner fills in what it knows, and leaves the rest."""

    action: int | None = None
    """The action or chance outcome that leads here from the parent; None at the root."""
    mover: int | None = None
    """Who moves here: a player's number, `CHANCE` or `NOBODY`. None if the search never looked."""
    side: int
    """The player whose return `value` is: the root's mover, if the planner knows that return."""
    value: float = math.nan
    """The expected return from the parent on, so with the reward for `action`. NaN if unvalued."""
    deviation: float = math.nan
    """The standard deviation of the planner's belief in `value`."""
    bound: Bound = "none"
    """Whether a cutoff left the value known only to be at most, or at least, `value`."""
    exact: bool = False
    """Whether `value`, or its bound, rests on no guess."""
    visits: int | None = None
    probability: float = math.nan
    """Of a chance outcome, its probability. Of an action, its prior from a policy."""
    pruned: bool = False
    """Whether a cutoff spared the search from ever entering this node."""
    children: tuple["SearchNode", ...] = ()
    """In the order searched, where that explains the cutoffs; otherwise the best first."""
    omitted: int = 0
    """Further children that the search has, and that the limit on width left out."""

    def _repr_html_(self) -> str:
        return tree_html(self)


def check_tree_size(depth: int, width: int) -> tuple[int, int]:
    return check_int("depth", depth, 0), check_int("width", width, 1)
