"""How well `mcts` plays the platformer, and what its weights and settings change.

Budgets in seconds need a quiet core. Finished levels are kept in --log, so a run can be resumed.
"""

import argparse
import itertools
import json
import time
from pathlib import Path

import numpy as np

from planzoo.envs import Episode, make_game
from planzoo.envs.core.specs import format_spec
from planzoo.envs.platformer import pieces
from planzoo.envs.platformer.objectives import DEFAULT_WEIGHTS, OBJECTIVES, PROGRESS_WEIGHTS
from planzoo.planners import make_agent

FRAMEWORK_SETS = (
    *("ge", "hopper", "notch", "notchParam", "notchParamRand", "ore"),
    *("patternCount", "patternOccur", "patternWeightCount"),
)
COIN_WEIGHTS, KILL_WEIGHTS = (0, 3, 100), (-100, 0, 3, 100)


def generated(count, **settings):
    return [{"difficulty": 10, "level_seed": seed, **settings} for seed in range(count)]


def offering(count, objectives, **settings):
    """Levels that nothing was tuned on, in which all these objectives can be scored."""

    def offers(level):
        power = np.argwhere(np.isin(level.tiles, (pieces.POWER_BLOCK, pieces.POWER_BRICK)))[:, 0]
        burning = level.spawns[~np.isin(level.spawns[:, 2], (pieces.SPIKED, pieces.SHOT)), 0]
        return {
            "hidden_blocks": np.isin(level.tiles, (pieces.HIDDEN_COIN, pieces.HIDDEN_GREEN)).any(),
            "green_mushrooms": np.isin(
                level.tiles, (pieces.GREEN_BRICK, pieces.HIDDEN_GREEN)
            ).any(),
            "flowers": len(power) > 1,
            "kills_by_fire": len(power) > 1 and (burning > power[1]).any(),
        }

    levels = ({"level_seed": seed, **settings} for seed in itertools.count(10_000))
    found = (
        level
        for level in levels
        if all(map(offers(make_game("platformer", **level).layout).get, objectives))
    )
    return list(itertools.islice(found, count))


def play(settings, spec):
    game = make_game("platformer", **settings)
    episode, agent = Episode.begin(game, np.random.default_rng(0)), make_agent(spec, seed=0)
    agent.plan(episode.position())  # compiles and maps the level, off the clock
    agent.reset(seed=0)
    seconds, simulations = [], 0
    while not episode.is_over:
        started = time.perf_counter()
        plan = agent.plan(episode.position())
        seconds.append(round(time.perf_counter() - started, 5))
        simulations += plan.simulations
        episode.play(plan.action)
    score = game.score(episode.state, 0)
    return {
        "won": episode.position().has_won(0),
        "ticks": episode.moves * game.frame_skip,
        "score": sum(DEFAULT_WEIGHTS[name] * amount for name, amount in score.items()),
        **score,
        "simulations": simulations / episode.moves,
        "seconds": seconds,
    }


class Trials:
    def __init__(self, log):
        self._log = log
        lines = log.read_text().splitlines() if log.exists() else []
        self._results = dict(map(json.loads, lines))

    def run(self, label, levels, counted=None, **settings):
        """Print and return the means over the levels."""
        spec = format_spec("mcts", settings)
        results = [self._result(level, spec) for level in levels]
        names = ("ticks", "score", "coins", "kills", "simulations")
        means = {name: np.mean([each[name] for each in results]) for name in (*names, *OBJECTIVES)}
        wins = sum(result["won"] for result in results)
        figures = ", ".join(f"{name} {means[name]:.1f}" for name in names)
        line = f"{label:<28} finished {wins}/{len(levels)}, {figures}"
        if counted:
            scored = sum(result[counted] > 0 for result in results)
            line += f", {counted} in {scored} levels and {means[counted]:.1f} a level"
        if "seconds" in settings:
            late = np.percentile(np.concatenate([result["seconds"] for result in results]), 99)
            line += f", 99% of moves within {1000 * late:.2f} ms"
        print(line, flush=True)
        return means

    def _result(self, level, spec):
        key = f"{format_spec('platformer', level)} {spec}"
        if key not in self._results:
            self._results[key] = play(level, spec)
            self._log.parent.mkdir(parents=True, exist_ok=True)
            with self._log.open("a") as log:
                log.write(json.dumps([key, self._results[key]]) + "\n")
        return self._results[key]


def presets(trials, arguments):
    for weights in ("progress", "default"):
        trials.run(f"{weights} at 5 ms", generated(100), weights=weights, seconds=0.005)


def framework(trials, arguments):
    if arguments.framework is None:
        print("skipped: give --framework the Mario AI Framework's levels folder")
        return

    def files(names, count):
        paths = (f"{name}/lvl-{number}.txt" for name in names for number in range(1, count + 1))
        return [{"level": str(arguments.framework / path)} for path in paths]

    trials.run(
        "generated sets at 5 ms", files(FRAMEWORK_SETS, 10), weights="progress", seconds=0.005
    )
    trials.run("original at 40 ms", files(["original"], 15), weights="progress", seconds=0.04)


def trade_offs(trials, arguments):
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    for panel, name, sweep in zip(
        panels, ("coins", "kills"), (COIN_WEIGHTS, KILL_WEIGHTS), strict=True
    ):
        points = []
        for weight in sweep:
            weights = PROGRESS_WEIGHTS | {name: weight} if weight else "progress"
            means = trials.run(
                f"progress + {name}={weight}", generated(30), weights=weights, seconds=0.005
            )
            points.append((means["ticks"], means[name]))
            panel.annotate(
                f"{name}={weight}", points[-1], xytext=(7, -10), textcoords="offset points"
            )
        panel.plot(*zip(*points, strict=True), marker="o")
        panel.set(xlabel="ticks a level", ylabel=f"{name} a level")
        panel.margins(x=0.4, y=0.15)
        panel.set_ylim(bottom=min(0, panel.get_ylim()[0]))
        panel.grid(alpha=0.3)
    figure.suptitle("The progress weights plus one more: means of 30 levels, 5 ms a tick")
    figure.savefig(arguments.log.with_name("platformer-trade-offs.png"), dpi=100)


def prizes(trials, arguments):
    for name in ("hidden_blocks", "flowers", "kills_by_fire"):
        weights = PROGRESS_WEIGHTS | {name: 500}
        trials.run(
            f"progress + {name}=500", offering(30, [name]), name, weights=weights, simulations=1000
        )


def objectives(trials, arguments):
    import matplotlib.pyplot as plt

    levels = offering(8, ["hidden_blocks", "green_mushrooms", "kills_by_fire"], time_limit=60)
    figure, panels = plt.subplots(3, 5, figsize=(11, 6.2), layout="constrained")
    for panel, name in zip(panels.flat, OBJECTIVES, strict=True):
        size = {"distance": 5, "status": 1024}.get(name, 500)
        means = []
        for weight in (-size, 0, size):
            weights = {
                key: each for key, each in (PROGRESS_WEIGHTS | {name: weight}).items() if each
            }
            means.append(
                trials.run(f"{name}={weight}", levels, name, weights=weights, simulations=200)[name]
            )
        bars = panel.bar(
            [f"-{size}", "0", f"+{size}"], means, color=["#d9604c", "#9aa0ac", "#3c74c0"]
        )
        panel.bar_label(bars, fmt="%.1f")
        panel.axhline(0, color="black", linewidth=0.8)
        panel.set(title=name, yticks=[])
        panel.use_sticky_edges = False
        panel.margins(y=0.2)
    figure.suptitle("Each objective's mean over 8 levels, by its weight among the progress weights")
    figure.savefig(arguments.log.with_name("platformer-objectives.png"), dpi=90)


def simulation_types(trials, arguments):
    for seconds in (0.005, 0.04):
        for kind in ("regular", "best_of_n", "multi"):
            label = f"{kind} at {1000 * seconds:g} ms"
            trials.run(label, generated(10), seconds=seconds, simulation_type=kind)


def settings(trials, arguments):
    """So few simulations that the differences show."""
    base = {"weights": "progress", "simulations": 6}
    trials.run("the defaults", generated(100), **base)
    for change in ({"ordered": False}, {"rescale": "bounds"}, {"reuse": False}, {"backup": "mean"}):
        trials.run(format_spec("", change)[1:], generated(100), **base, **change)
    repeated = base | {"simulations": 12}
    trials.run("each action twice", generated(100, frame_skip=2), **repeated)
    for outcomes in ("likeliest", "all"):
        noisy = generated(30, difficulty=3, action_noise=0.05)
        trials.run(
            f"noise, outcomes={outcomes}", noisy, **base | {"simulations": 100}, outcomes=outcomes
        )


PARTS = {
    part.__name__: part
    for part in (presets, framework, trade_offs, prizes, objectives, simulation_types, settings)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--framework", type=Path, help="the Mario AI Framework's levels folder")
    parser.add_argument("--log", type=Path, default=Path("runs/platformer_planning.jsonl"))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown parts {sorted(unknown)}")
    trials = Trials(arguments.log)
    for name in arguments.parts or PARTS:
        PARTS[name](trials, arguments)


if __name__ == "__main__":
    main()
