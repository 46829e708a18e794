"""What a search asks of its selection."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from ....envs import UsageError
from ....envs.compiling.parts import Part, Pinned, part
from ..descent import Select, SelectOutcome, descent
from ..leaves.rules import Rules
from ..tree.storage import Tree
from ..user_rules import Rule


class Selector(NamedTuple):
    select: Select
    own: Any
    """The record that `select` is given: its settings, and views of its columns."""
    learners: tuple[Part, ...] = ()
    """Each is called with the leaf's step, once a simulation is backed up."""
    arrive: Part | None = None
    """Called with each step of the way down, while the game's state stands there."""

    def descent(self, walk: Pinned, select_outcome: SelectOutcome | None) -> Part:
        return part(descent(self.select, select_outcome), self.own, walk)


class Selection(ABC):
    node_columns = 0
    edge_columns = 0
    """The notes that it keeps beside the tree, so that no other search pays for them."""
    reads_log = False
    reads_extremes = True
    rule: Rule | None = None
    """The user's, whom a failure to compile is then blamed on."""

    @abstractmethod
    def attach(self, walk: Pinned, rules: Rules | None) -> Selector:
        """Set up for one walk. A search in a model has no `rules`."""

    def start(self, tree: Tree) -> None:
        """Called before each search, once the root is in place."""
        return

    def failure(self) -> UsageError | None:
        """After a `NotANumberError`, what went wrong, if it was here."""
        return None
