"""The fronts of `pareto`: beside known ones, and on the platformer beside weightings of `mcts`."""

import argparse
import time

import gymnasium
import moocore
import numpy as np

from planzoo.arena import pareto_front
from planzoo.envs import Episode, Position, make_game
from planzoo.planners import make_agent

OBJECTIVES = ["time_left", "coins", "kills"]
WEIGHTINGS = 48


def replayed(game, line):
    episode = Episode(Position(game), np.random.default_rng(0))
    total = np.sum([episode.play(action)[0] for action in line], axis=0)
    return total if episode.is_over else np.nan


def known(arguments):
    for name in ("deep-sea-treasure-concave-v0", "fruit-tree-v0"):
        for seed in range(5):
            front = pareto_front(f"gym:{name}", "pareto:simulations=20000", seed=seed)
            exact = np.array(gymnasium.make(name).unwrapped.pareto_front(gamma=1))
            found = np.isclose(exact[:, np.newaxis], front.points).all(axis=2).any(axis=1).sum()
            lines = zip(front.lines, front.points, strict=True)
            replay = sum(np.allclose(replayed(front.game, line), point) for line, point in lines)
            print(f"{name}, seed {seed}: {found} of {len(exact)} points; {replay} lines replay")


def by_weightings(game, spec):
    """The return of one episode for each weighting."""
    returns = []
    for seed, weights in enumerate(np.random.default_rng(0).dirichlet(np.ones(3), WEIGHTINGS)):
        agent = make_agent(spec, weights=weights, seed=seed)
        episode, total = Episode(Position(game), np.random.default_rng(0)), np.zeros(3)
        while not episode.is_over:
            total += episode.play(agent.act(episode.position()))[0]
        returns.append(total)
    return moocore.filter_dominated(np.array(returns), maximise=True)


def volume(points, corner):
    return moocore.hypervolume(-points, ref=-corner)


def platformer(arguments):
    first = arguments.first_level
    levels = [{"level": "meadow"}]
    levels += [
        {"level_seed": seed, "difficulty": arguments.difficulty}
        for seed in range(first, first + arguments.levels)
    ]
    games, ratios = [make_game("platformer", objectives=OBJECTIVES, **each) for each in levels], []
    for spec in (arguments.rival, "pareto:simulations=10"):  # compiles both
        make_agent(spec).plan(Position(games[0]))
    print("level, then of pareto and of mcts: CPU seconds, and points; then the ratio of their")
    print("hypervolumes from the game's worst return, and from the worst on either front")
    for level, game in zip(levels, games, strict=True):
        began = time.process_time()
        points = by_weightings(game, arguments.rival)
        theirs, began = time.process_time() - began, time.process_time()
        front = pareto_front(game, f"pareto:seconds={theirs:.2f}")
        ours = time.process_time() - began
        corners = front.reference, np.vstack([points, front.points]).min(axis=0) - 1
        ratios.append([volume(front.points, each) / volume(points, each) for each in corners])
        print(
            f"{next(iter(level.values())):>8}{ours:7.1f}{theirs:7.1f}{len(front.points):7}"
            f"{len(points):7}{ratios[-1][0]:8.2f}{ratios[-1][1]:8.2f}",
            flush=True,
        )
    means, least = np.exp(np.log(ratios).mean(axis=0)), np.min(ratios, axis=0)
    print(f"geometric means {means.round(3)}, least {least.round(3)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("known", "platformer"))
    parser.add_argument("--rival", default="mcts:simulations=50")
    parser.add_argument("--levels", type=int, default=10)
    parser.add_argument("--first-level", type=int, default=20_000)
    parser.add_argument("--difficulty", type=int, default=3)
    arguments = parser.parse_args()
    (known if arguments.part == "known" else platformer)(arguments)


if __name__ == "__main__":
    main()
