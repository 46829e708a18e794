"""Draws a sweep's results with their intervals. Matplotlib is imported only to draw."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ...envs import UsageError
from ..figures import as_text
from ..matches.tally import Tally

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARKERS = "osD^v<>PX"
_SCORE, _RETURN = "score (%)", "mean return"


class Point(NamedTuple):
    family: tuple[str, ...]
    settings: dict[str, Any]
    tally: Tally


def draw_sweep(title: str, points: Sequence[Point]) -> "Figure":
    from matplotlib.figure import Figure

    if not points:
        raise UsageError("the sweep has no finished game to draw")
    measures = _measures(points)
    across = next(
        (name for point in points for name in point.settings if _is_axis(name, points)), ""
    )
    labels = _labels(points, across)
    lines = len(set(labels))
    height = 3.3 + 0.2 * lines * (lines > 1) if across else 1.3 + 0.3 * len(points)
    figure = Figure(
        figsize=(2 * (not across) + 1 + 4 * len(measures), height), layout="constrained"
    )
    figure.suptitle(as_text(title), fontsize=11)
    panels = figure.subplots(1, len(measures), squeeze=False, sharey=not across)[0]
    for axes, measure in zip(panels, measures, strict=True):
        if across:
            _draw_curves(axes, points, labels, across, measure)
        else:
            _draw_dots(axes, points, labels, measure)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    if across and lines > 1:
        handles = panels[0].get_legend_handles_labels()
        figure.legend(*handles, loc="outside lower center", frameon=False, fontsize=9)
    elif across:
        figure.suptitle(as_text(f"{labels[0]} on {title}"), fontsize=11)
    return figure


def _measures(points: Sequence[Point]) -> list[str]:
    """The score says nothing of a lone player who never wins, nor the return of a plain result."""
    tallies = [point.tally for point in points]
    if len(points[0].family) == 2 and not any(tally.wins for tally in tallies):
        return [_RETURN]
    returns = {each for tally in tallies for deal in tally.deal_returns for each in deal}
    return [_SCORE] if returns <= {-1, 0, 1} else [_SCORE, _RETURN]


def _is_axis(name: str, points: Sequence[Point]) -> bool:
    values = {point.settings[name] for point in points if name in point.settings}
    return len(values) > 1 and all(type(each) in (int, float) for each in values)


def _labels(points: Sequence[Point], across: str) -> list[str]:
    """Each point's agent, and whatever else tells it from the others, but for `across`."""
    has_games = len({each.family[0] for each in points}) > 1
    has_opponents = len({each.family[2:] for each in points}) > 1
    labels = []
    for (game, agent, *others), settings, _ in points:
        name, _, rest = agent.partition(":")
        fixed = ",".join(part for part in rest.split(",") if part and not part.endswith("=*"))
        words = [agent if "*" in fixed or "[" in rest else f"{name}:{fixed}".rstrip(":")]
        words += [f"on {game}"] * has_games + [f"against {' and '.join(others)}"] * has_opponents
        words += [f"{key}={value}" for key, value in settings.items() if key != across]
        labels.append(", ".join(words))
    pairs = list(zip(labels, (across in point.settings for point in points), strict=True))
    curves = {label for label, is_swept in pairs if is_swept}
    return [
        f"{label}, default {across}" if label in curves and not is_swept else label
        for label, is_swept in pairs
    ]


def _estimate(tally: Tally, measure: str) -> tuple[float, float, float]:
    if measure == _SCORE:
        return 100 * (tally.score or 0), 100 * tally.interval[0], 100 * tally.interval[1]
    mean = tally.mean_return or 0
    return mean, *(tally.return_interval or (mean, mean))


def _draw_curves(
    axes: "Axes", points: Sequence[Point], labels: list[str], across: str, measure: str
) -> None:
    for index, label in enumerate(dict.fromkeys(labels)):
        style: dict[str, Any] = {"color": f"C{index}", "label": as_text(label)}
        own = [point for point, its in zip(points, labels, strict=True) if its == label]
        if across not in own[0].settings:  # a baseline
            mean, low, high = _estimate(own[0].tally, measure)
            axes.axhline(mean, linestyle="--", linewidth=1.2, **style)
            axes.axhspan(low, high, color=style["color"], alpha=0.12, linewidth=0)
            continue
        rows = sorted((each.settings[across], *_estimate(each.tally, measure)) for each in own)
        xs, means, lows, highs = zip(*rows, strict=True)
        axes.plot(xs, means, marker=_MARKERS[index % len(_MARKERS)], markersize=5, **style)
        axes.fill_between(xs, lows, highs, color=style["color"], alpha=0.18, linewidth=0)
    ticks = sorted({point.settings[across] for point in points if across in point.settings})
    if ticks[0] > 0 and ticks[-1] >= 8 * ticks[0] and ticks[len(ticks) // 2 - 1] < ticks[-1] / 3:
        axes.set_xscale("log")
    if len(ticks) <= 8:
        axes.set_xticks(ticks, [f"{each:,}" for each in ticks])
        axes.set_xticks([], minor=True)
    axes.set(xlabel=as_text(across), ylabel=f"{measure}, with 95% interval")
    if measure == _SCORE:
        axes.set_ylim(-2, 102)


def _draw_dots(axes: "Axes", points: Sequence[Point], labels: list[str], measure: str) -> None:
    for row, point in enumerate(points):
        mean, low, high = _estimate(point.tally, measure)
        axes.plot([low, high], [row, row], color="C0", alpha=0.4, linewidth=4)
        axes.plot(mean, row, "o", color="C0")
    axes.set_yticks(range(len(points)), map(as_text, labels))
    axes.set(xlabel=f"{measure}, with 95% interval", ylim=(len(points) - 0.5, -0.5))
    if measure == _SCORE:
        axes.set_xlim(-2, 102)
