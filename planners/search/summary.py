"""A searched tree, read for showing: its best lines of play, and its top as `SearchNode`s."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...envs import CHANCE
from ..agent import Plan
from ..buffers import Column
from ..search_node import SearchNode
from .tree.storage import NONE, ROOT, Tree, edges_of


@dataclass(kw_only=True, eq=False)
class Summary:
    """A path is a list of edges from the root. A search with values of its own overrides `merits`
    and `facts`."""

    tree: Tree
    plan: Plan
    weights: Column
    side: int
    """The planner, by its number in the tree."""
    seats: Sequence[int] = ()
    """The game's number for each of the tree's players, where those differ."""
    by_value: bool = False
    has_priors: bool = False
    proves: bool = True
    """Whether the tree left no move out."""
    names_outcomes: bool = True
    """False where chance outcomes are a model's own codes."""

    def merits(self, path: list[int], by_value: bool) -> dict[int, Any]:
        """Of the moves to show at the end of the path, by their edges: higher is better."""
        tree, node = self.tree, self._node(path)
        merit = tree.value if by_value and tree.mover[node] != CHANCE else tree.tries
        return {each: merit.item(each) for each in edges_of(tree, node) if tree.child[each] != NONE}

    def facts(self, path: list[int]) -> dict[str, Any]:
        """The fields of the `SearchNode` at the end of the path."""
        tree, node = self.tree, self._node(path)
        mover = tree.mover.item(node)
        facts = {"mover": self._seat(mover)}
        if not path:
            visits = int(tree.tries[edges_of(tree, ROOT)].sum())
            return facts | {"value": self.plan.value, "exact": self.plan.exact, "visits": visits}
        parent, edge = self._node(path[:-1]), path[-1]
        is_weighed = self.has_priors or tree.mover[parent] == CHANCE
        # A sampled outcome has no probability, so its frequency stands in.
        shares = tree.prior if tree.prior[edge] > 0 else tree.tries
        share = float(shares[edge] / shares[edges_of(tree, parent)].sum())
        return facts | {
            "value": float(tree.returns[node, self.side] @ self.weights),
            "exact": self.proves and bool(tree.proven[edge]),
            "visits": tree.visits.item(node),
            "probability": share if is_weighed else math.nan,
        }

    def paths(self, count: int) -> list[list[int]]:
        """The plan's own, then the best that branch off it and off each other."""
        tree, paths = self.tree, list[list[int]]()
        branches: list[tuple[tuple[int, Any], list[int]]] = [((0, 0), [])]
        while branches and len(paths) < count:
            _, path = heapq.heappop(branches)
            while merits := self._ranked(path, self.by_value):
                best, *others = merits
                for rank, edge in enumerate(others[:count]):
                    if self._mover(path) != CHANCE and (not path or tree.child[edge] != NONE):
                        # Values at different depths don't compare, so early branches come first.
                        order = (len(path), rank) if self.by_value else (0, -merits[edge])
                        heapq.heappush(branches, (order, [*path, edge]))
                if path and tree.child[best] == NONE:
                    break
                path = [*path, best]
            paths.append(path)
        return paths

    def line(self, path: list[int]) -> list[int]:
        """The players' actions."""
        tree = self.tree
        steps = zip(path, tree.mover[[ROOT, *tree.child[path[:-1]]]], strict=False)
        actions = [tree.action.item(edge) for edge, mover in steps if mover != CHANCE]
        return actions or [self.plan.action]

    def lines(self, count: int) -> list[list[int]]:
        return [self.line(path) for path in self.paths(count)]

    def outline(self, depth: int, width: int) -> SearchNode:
        """The most visited children first, after the plan's own move."""

        def describe(path: list[int]) -> SearchNode:
            edges = list(self._ranked(path, False)) if len(path) < depth else []
            is_named = path and (self.names_outcomes or self._mover(path[:-1]) != CHANCE)
            return SearchNode(
                action=self.tree.action.item(path[-1]) if is_named else None,
                side=self._seat(self.side),
                **self.facts(path),
                children=tuple(describe([*path, edge]) for edge in edges[:width]),
                omitted=max(len(edges) - width, 0),
            )

        return describe([])

    def _ranked(self, path: list[int], by_value: bool) -> dict[int, Any]:
        if self._node(path) == NONE:
            return {}
        merits = self.merits(path, by_value)
        edges = sorted(merits, key=merits.__getitem__, reverse=True)
        if self._is_planners_choice(path):
            edges.sort(key=lambda edge: self.tree.action[edge] != self.plan.action)
        return {edge: merits[edge] for edge in edges}

    def _is_planners_choice(self, path: list[int]) -> bool:
        return not path

    def _node(self, path: list[int]) -> int:
        return int(self.tree.child[path[-1]]) if path else ROOT

    def _mover(self, path: list[int]) -> int:
        return int(self.tree.mover[self._node(path)])

    def _seat(self, mover: int) -> int:
        return self.seats[mover] if self.seats and mover >= 0 else mover


class TurnsSummary(Summary):
    """Of a tree in which all move at once. It shows the planner's own moves."""

    def line(self, path: list[int]) -> list[int]:
        tree = self.tree
        steps = zip(path, tree.mover[[ROOT, *tree.child[path[:-1]]]], strict=False)
        actions = [tree.action.item(edge) for edge, mover in steps if mover == self.side]
        return actions or [self.plan.action]

    def lines(self, count: int) -> list[list[int]]:
        lines = [self.line(path) for path in self.paths(count)]
        return [line for index, line in enumerate(lines) if line not in lines[:index]]

    def outline(self, depth: int, width: int) -> SearchNode:
        """One level, since a move leads to a different position for each choice of the others."""
        plan, side = self.plan, self.side
        assert plan.visits is not None
        tried = plan.visits.nonzero()[0].tolist() if depth else []
        tried.sort(key=lambda action: (action != plan.action, -plan.policy[action]))
        children = tuple(
            SearchNode(
                action=action,
                side=side,
                value=plan.action_values.item(action),
                visits=plan.visits.item(action),
            )
            for action in tried[:width]
        )
        visits, omitted = int(plan.visits.sum()), len(tried) - len(children)
        return SearchNode(
            mover=side,
            side=side,
            value=plan.value,
            visits=visits,
            children=children,
            omitted=omitted,
        )

    def _is_planners_choice(self, path: list[int]) -> bool:
        movers = self.tree.mover[[ROOT, *self.tree.child[path]]].tolist()
        return self.side in movers and movers.index(self.side) == len(path)
