"""What an analysis finds, as figures and words."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

from ...envs import CHANCE, NOBODY, Position
from ...envs.core.specs import format_spec
from ...planners import Plan, SearchNode
from ...planners.display import value_text
from ...planners.search_node import Bound
from .names import Namer, namer_at


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A legal move. What the planner doesn't know of it is NaN or None."""

    action: int
    name: str
    value: float
    bound: Bound
    exact: bool
    deviation: float
    visits: int | None
    policy: float
    prior: float
    line: tuple[int, ...]
    """This move, and the players' actions that the planner expects after it."""

    @property
    def is_weighed(self) -> bool:
        return bool(self.visits or self.policy > 0 or not math.isnan(self.value))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Findings:
    """The figures of an `Analysis`, which its pictures are drawn from."""

    position: Position
    agent: str
    plan: Plan
    candidates: tuple[Candidate, ...]
    """Every legal move: the chosen one, then the others by visits and value."""
    tree: SearchNode
    played: int | None = None
    """In a record, the move that was made here."""

    @property
    def main_line(self) -> tuple[int, ...]:
        return self.candidates[0].line

    @property
    def verdict(self) -> str:
        plan, mover = self.plan, self.position.game.traits.player_name(self.position.player)
        words = f"{mover} {'resigns, or else ' * plan.resigns}plays {self.candidates[0].name}"
        if math.isnan(plan.value):
            return words
        return f"{words}, worth {'exactly ' * plan.exact}{value_text(plan.value)}"

    @property
    def effort(self) -> str:
        """Such as `1,000 simulations, 950 nodes`."""
        counts = {"simulation": self.plan.simulations, "node": self.plan.nodes}
        words = [f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]
        return ", ".join(words + [f"depth {self.plan.depth}"] * bool(self.plan.depth))

    def leading(self, count: int) -> list[Candidate]:
        """The first candidates that the planner weighed, and the move of the record."""
        first, *others = self.candidates
        shown = [first, *(each for each in others if each.is_weighed)][:count]
        return shown + [each for each in others if each.action == self.played and each not in shown]

    def spell(self, line: tuple[int, ...], letters: int, first: int = 0) -> str:
        """The moves from `first` on, a long run as `right x12`, cut at about so many letters."""
        names: list[str] = []
        for name, run in itertools.groupby(namer_at(self.position).names_along(line)[first:]):
            count = len(list(run))
            names += [f"{name} x{count}"] if count > 2 else [name] * count
        ends = itertools.accumulate(len(name) + 2 for name in names)
        fitting = max(1, sum(end <= letters for end in ends))
        return ", ".join(names[:fitting] + ["..."] * (len(names) > fitting))

    def to_dict(self) -> dict[str, Any]:
        game, plan, namer = self.position.game, self.plan, namer_at(self.position)
        candidates = [
            _plain(vars(each) | {"line": namer.names_along(each.line)}) for each in self.candidates
        ]
        return _plain(
            {
                "game": format_spec(game.name, game.settings),
                "history": [int(each) for each in self.position.history],
                "position": str(self.position),
                "player": self.position.player,
                "agent": self.agent,
                "action": int(plan.action),
                "move": self.candidates[0].name,
                "value": plan.value,
                "exact": plan.exact,
                "resigns": plan.resigns,
                "objectives": _plain(plan.objectives),
                "simulations": plan.simulations,
                "nodes": plan.nodes,
                "depth": plan.depth,
                "played": None if self.played is None else namer.names_along([self.played])[0],
                "main_line": candidates[0]["line"],
                "candidates": candidates,
                "tree": self._node_dict(self.tree, None, namer),
            }
        )

    def kind_of(self, node: SearchNode) -> str | None:
        """`max`, `min`, `chance`, `end`, or `other` for a player who isn't simply against us."""
        traits = self.position.game.traits
        kinds = {self.position.player: "max", CHANCE: "chance", NOBODY: "end"}
        rival = "min" if traits.zero_sum and traits.players == 2 else "other"
        return None if node.mover is None else kinds.get(node.mover, rival)

    def _node_dict(self, node: SearchNode, name: str | None, namer: Namer) -> dict[str, Any]:
        children = [self._node_dict(*each) for each in namer.children_of(node)]
        labels = {"name": name, "kind": self.kind_of(node)}
        return _plain(labels | vars(node) | {"children": children})


def _plain(fields: dict[str, Any]) -> dict[str, Any]:
    """As JSON has them: no NumPy scalars, and None for NaN and the infinities."""
    plain = {name: each.item() if hasattr(each, "item") else each for name, each in fields.items()}
    return {
        name: None if isinstance(each, float) and not math.isfinite(each) else each
        for name, each in plain.items()
    }
