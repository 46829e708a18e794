"""Checks the model of `bayes` against 9x9 Go: children's scores relative to their parents'.

A score is the mean final margin of uniformly random games. The parents come from such games too.
"""

import argparse
from pathlib import Path
from statistics import NormalDist

import numpy as np
from matplotlib.figure import Figure

from planzoo.envs import NOBODY, Position, make_game
from planzoo.envs.compiling import specialise
from planzoo.envs.core.game import new_scratch
from planzoo.envs.core.randomness import new_rng

STAGES = (5, 30, 60)


def play_out(game, states, scratch, rewards, margins, lengths):
    for row in range(len(states)):
        state = states[row]
        while game.to_move(state) != NOBODY:
            game.step(state, game.random_action(state, scratch), rewards)
            lengths[row] += 1
        margins[row] = game.margin(state)


def rollouts(position, count, random):
    """Black's margin, and the moves played, in each."""
    game, margins, lengths = position.game, np.zeros(count), np.zeros(count)
    states, scratch = np.tile(position.state, (count, 1)), new_scratch(game, new_rng(random))
    arguments = states, scratch, np.zeros((2, 1)), margins, lengths
    specialise(play_out, game, *arguments)(*arguments)
    return margins, lengths


def random_position(game, moves, random):
    position = Position(game)
    for _ in range(moves):
        stones = [action for action in position.legal_actions if action != game.pass_action]
        position = position.after([random.choice(stones)])
    return position


def measure(parent, count, random):
    """The children's steps for the mover, their sampling variance, and the model's variance."""
    played = [rollouts(parent.after([action]), count, random) for action in parent.legal_actions]
    margins, lengths = np.transpose(played, (1, 0, 2))
    # Under random play a parent's score is the mean of its children's.
    steps = (margins.mean(axis=1) - margins.mean()) * (1 - 2 * parent.player)
    return steps, margins.var(axis=1).mean() / count, margins.var() / (lengths.mean() + 1)


def draw(axes, moves, steps, noise, assumed):
    measured = max(steps.var() - noise, 0) ** 0.5
    kurtosis = np.mean(steps**4) / steps.var() ** 2
    print(
        f"After {moves} moves: {len(steps)} children, step {measured:.1f} points, the model's "
        f"{assumed**0.5:.1f}, sampling error {noise**0.5:.1f}, kurtosis {kurtosis:.1f}, "
        f"from {steps.min():.0f} to {steps.max():.0f}"
    )
    reach = max(10, np.ceil(np.abs(steps).max()))
    axes.hist(steps, np.arange(-reach, reach + 0.5, 0.5), density=True, color="0.75", label="Go")
    points = np.linspace(-reach, reach, 300)
    for label, variance in (("the nearest Gaussian", steps.var()), ("the model", assumed + noise)):
        axes.plot(points, [NormalDist(0, variance**0.5).pdf(x) for x in points], label=label)
    axes.set(title=f"After {moves} moves", yticks=[])
    axes.spines[["top", "right", "left"]].set_visible(False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parents", type=int, default=6, help="at each stage")
    parser.add_argument("--rollouts", type=int, default=2000, help="from each child")
    parser.add_argument("--out", type=Path, default=Path("bayes-go-steps.png"))
    arguments = parser.parse_args()
    game, random = make_game("go"), np.random.default_rng(0)
    figure = Figure(figsize=(9, 3), layout="constrained")
    for axes, moves in zip(figure.subplots(1, len(STAGES), sharey=True), STAGES, strict=True):
        parents = [random_position(game, moves, random) for _ in range(arguments.parents)]
        measures = [measure(parent, arguments.rollouts, random) for parent in parents]
        steps, noises, assumed = zip(*measures, strict=True)
        draw(axes, moves, np.concatenate(steps), np.mean(noises), np.mean(assumed))
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    figure.supxlabel("A child's score less its parent's, in points for the mover", size="medium")
    figure.savefig(arguments.out, dpi=120)


if __name__ == "__main__":
    main()
