"""Draws a Pareto front. Matplotlib is imported only to draw."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..figures import as_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_NUMBERED = 30


def draw_front(
    title: str, objectives: Sequence[str], points: NDArray[np.float64], *, is_convex: bool
) -> "Figure":
    """Two objectives make a staircase, a third is a colour, and more are parallel axes."""
    from matplotlib.figure import Figure

    varies = np.ptp(points, axis=0) > 0
    shown = np.sort(np.argsort(~varies, kind="stable")[: max(2, int(varies.sum()))])
    names, columns = [as_text(objectives[each]) for each in shown], points[:, shown].T
    figure = Figure(figsize=(max(5.6, 0.95 * len(names)), 4.2), layout="constrained")
    figure.suptitle(as_text(title), fontsize=10, wrap=True)
    axes = figure.subplots()
    if len(names) > 3:
        _draw_parallel_axes(axes, names, columns)
        return figure
    if len(names) == 3:
        dots = axes.scatter(columns[0], columns[1], c=columns[2], s=45, edgecolors="0.2", zorder=3)
        figure.colorbar(dots, label=names[2])
    else:
        axes.plot(*columns, "o-", drawstyle="default" if is_convex else "steps-pre")
    if len(points) <= _MOST_NUMBERED:
        for number, place in enumerate(zip(columns[0], columns[1], strict=True)):
            axes.annotate(str(number), place, (4, 4), textcoords="offset points", fontsize=8)
    axes.set(xlabel=names[0], ylabel=names[1])
    axes.margins(0.08)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure


def _draw_parallel_axes(axes: "Axes", names: list[str], columns: NDArray[np.float64]) -> None:
    from matplotlib import colormaps

    lows, highs = columns.min(axis=1), columns.max(axis=1)
    for line in (columns.T - lows) / (highs - lows):
        axes.plot(line, color=colormaps["viridis"](0.9 * line[0]), alpha=0.7, linewidth=1.1)
    for place, (low, high) in enumerate(zip(lows, highs, strict=True)):
        axes.plot([place, place], [0, 1], color="0.2", linewidth=1)
        axes.text(place, -0.02, f"{low:.4g}", ha="center", va="top", fontsize=8)
        axes.text(place, 1.02, f"{high:.4g}", ha="center", va="bottom", fontsize=8)
    axes.set_xticks(range(len(names)), names, fontsize=8)
    axes.set(yticks=[], ylim=(-0.08, 1.08))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
