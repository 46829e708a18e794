"""PPO and MuZero on a protocol of the platformer, at equal steps, with `mcts` as the ceiling.

Each line gives the share of levels finished: of all the training levels, and of all the test
levels. MuZero's runs are kept in --out, so it can be resumed.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from learning import actor_of, ppo_for, roots_of

from planzoo.envs import Episode, make_game
from planzoo.envs.platformer import PROTOCOLS
from planzoo.planners import make_agent
from planzoo.planners.networks.runtime import torch_threads
from planzoo.training import Run

MUZERO = {"games": 250, "simulations": 8, "reanalysis": 0, "unroll": 2, "bins": 21}
MOVES_AN_ITERATION = 250 * 16


def finished(settings, choose):
    """`choose` gives an action for each of some positions."""
    first, game = settings.get("first_level", 0), dict(settings, levels=None, first_level=0)
    seeds = range(first, first + settings["levels"])
    games = (make_game("platformer", **game, level_seed=seed) for seed in seeds)
    episodes = [Episode.begin(each, np.random.default_rng(0)) for each in games]
    while waiting := [each for each in episodes if not each.is_over]:
        for episode, action in zip(waiting, choose([e.position() for e in waiting]), strict=True):
            episode.play(action)
    return np.mean([each.position().has_won(0) for each in episodes])


def muzero(protocol, seed, folder):
    iterations = protocol.steps // MOVES_AN_ITERATION
    game = make_game("platformer", **protocol.train)
    run = Run("muzero", game, folder / f"muzero-{seed}", seed=seed, iterations=iterations, **MUZERO)
    run.train()
    actor = actor_of(run, 16, protocol.test["levels"])
    return lambda positions: actor(roots_of(positions), None).actions


def ppo(protocol, seed, folder):
    model = ppo_for(protocol.train, 64, 4, 512, seed).learn(protocol.steps)
    agent = make_agent("sb3", checkpoint=model, deterministic=False, seed=seed)

    def choose(positions):
        (grids, players), masks, _ = roots_of(positions)
        return agent.act_on({"grid": grids, "player": players}, masks)

    return choose


def ceiling(settings, spec):
    """One level after another, since a planner keeps its tree."""
    first, agent = settings.get("first_level", 0), make_agent(spec, seed=0)
    return np.mean(
        [
            finished(dict(settings, first_level=level, levels=1), lambda one: [agent.act(*one)])
            for level in range(first, first + settings["levels"])
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="*", default=["mcts", "ppo", "muzero"])
    parser.add_argument("--protocol", choices=PROTOCOLS, default="easy")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--planner", default="mcts:simulations=50")
    parser.add_argument("--out", type=Path, default=Path("runs/generalisation"))
    arguments = parser.parse_args()
    protocol = PROTOCOLS[arguments.protocol]
    for name in arguments.learners:
        if name == "mcts":
            train, test = (ceiling(each, arguments.planner) for each in protocol[:2])
            print(f"{arguments.planner}: train {train:.1%}, test {test:.1%}", flush=True)
            continue
        for seed in arguments.seeds:
            began = time.process_time()
            learn = {"ppo": ppo, "muzero": muzero}[name]
            choose = learn(protocol, seed, arguments.out / arguments.protocol)
            minutes = (time.process_time() - began) / 60
            train, test = (finished(each, choose) for each in protocol[:2])
            print(
                f"{name}, seed {seed}, {minutes:.1f} minutes: train {train:.1%}, test {test:.1%}",
                flush=True,
            )


if __name__ == "__main__":
    with torch_threads(1):
        main()
