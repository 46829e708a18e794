"""Plans and search trees as tables, for notebooks. `analyze` draws them with the position."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..envs import CHANCE, NOBODY
from ..envs.core.display import Bar, html_table, html_text
from ..envs.core.move_names import move_names

_MOST_MOVES, _MOST_NODES = 12, 200
_SIGNS = {"none": "", "at_most": "≤ ", "at_least": "≥ "}


def value_text(value: float, bound: str = "none", digits: int = 3) -> str:
    """Signed, with about `digits` digits after the point or in all; empty for NaN."""
    if math.isnan(value):
        return ""
    value = round(value, 9)  # a mean of wins and losses is seldom exactly 0
    if value == 0 or abs(value) >= 1e7:
        return f"{_SIGNS[bound]}{value + 0.0:.3g}"
    places = max(0, digits + 1 - len(f"{abs(value):.0f}")) if value % 1 else 0
    return f"{_SIGNS[bound]}{value:+z.{places}f}"


def plan_html(plan: Any) -> str:
    """A `Plan`'s moves, the chosen one first."""
    position = getattr(plan, "position", None)
    names = {} if position is None else move_names(position)
    values = np.nan_to_num(plan.action_values, nan=-math.inf)
    visits = np.zeros(len(values), int) if plan.visits is None else plan.visits
    weighed = np.flatnonzero((plan.policy > 0) | (visits > 0) | ~np.isnan(plan.action_values))
    ranked = sorted(
        {plan.action, *weighed.tolist()},
        key=lambda each: (each != plan.action, -plan.policy[each], -visits[each], -values[each]),
    )
    shown = ranked[:_MOST_MOVES]
    columns: dict[str, list[Any]] = {
        "Move": [names.get(each, str(each)) for each in shown],
        "Value": [value_text(plan.action_values[each]) for each in shown],
        "Visits": [f"{visits[each]:,}" * bool(visits.any()) for each in shown],
        "Policy": [Bar(f"{plan.policy[each]:.1%}", plan.policy[each]) for each in shown],
    }
    caption = f"Plays {columns['Move'][0]}"
    if not math.isnan(plan.value):
        caption += f", worth {'exactly ' * plan.exact}{value_text(plan.value)}"
    rest = html_text(f"and {len(ranked) - len(shown)} more") * (len(ranked) > len(shown))
    return _table(caption, columns) + rest


def tree_html(root: Any) -> str:
    """A `SearchNode` and those below it, a row each."""
    nodes = list(_nodes(root, "", ""))
    shown = [node for _, node in nodes[:_MOST_NODES]]
    movers = {None: "", CHANCE: "chance", NOBODY: "nobody"}
    columns: dict[str, list[Any]] = {
        "Action": [label for label, _ in nodes[:_MOST_NODES]],
        "To move": [movers.get(node.mover, f"player {node.mover}") for node in shown],
        "Value": ["pruned" if node.pruned else _node_value(node, root.side) for node in shown],
        "Probability": [
            "" if math.isnan(node.probability) else f"{node.probability:.1%}" for node in shown
        ],
        "Visits": [
            "" if node.visits is None else Bar(f"{node.visits:,}", node.visits / (root.visits or 1))
            for node in shown
        ],
    }
    rest = html_text(f"and {len(nodes) - len(shown):,} more") * (len(nodes) > len(shown))
    return _table(f"Search tree, with values for player {root.side}", columns) + rest


def _nodes(node: Any, branch: str, indent: str) -> Iterator[tuple[str, Any]]:
    yield branch + (("?" if branch else "root") if node.action is None else str(node.action)), node
    for child in node.children:
        is_last = child is node.children[-1]
        yield from _nodes(child, indent + ("└ " if is_last else "├ "), indent + "\u2003 ")


def _node_value(node: Any, side: int) -> str:
    text = value_text(node.value, node.bound)
    return text and text + " proven" * node.exact + f" for player {node.side}" * (node.side != side)


def _table(caption: str, columns: dict[str, list[Any]]) -> str:
    filled = {heading: cells for heading, cells in columns.items() if any(cells)}
    return html_table(caption, list(filled), zip(*filled.values(), strict=True))
