"""morl-baselines' Envelope Q-learning on the platformer, and its front beside `pareto`'s.

Run it in an environment of its own, since morl-baselines installs pygame over pygame-ce.
"""

import argparse
import time

import gymnasium
import moocore
import numpy as np
import torch
from matplotlib.figure import Figure

from planzoo.arena import pareto_front
from planzoo.envs import make_game

OBJECTIVES = ["time_left", "coins", "kills"]
SETTINGS = {"level": "meadow", "observation": "vector", "frame_skip": 4, "time_limit": 50}


def learned_front(steps):
    from morl_baselines.multi_policy.envelope.envelope import Envelope

    env = gymnasium.make("planzoo/MOPlatformer-v0", objectives=OBJECTIVES, **SETTINGS)
    agent = Envelope(
        env,
        learning_rate=1e-3,
        initial_epsilon=1,
        final_epsilon=0.05,
        epsilon_decay_steps=steps // 3,
        buffer_size=steps,
        net_arch=[128, 128],
        batch_size=32,
        gamma=0.97,
        num_sample_w=2,
        per=False,
        log=False,
        seed=0,
    )
    agent.train(steps)
    returns = []
    for weights in np.random.default_rng(0).dirichlet(np.ones(3), 48):
        (observation, _), total, is_over = env.reset(), np.zeros(3), False
        while not is_over:
            observation, reward, *ends, _ = env.step(agent.eval(observation, weights))
            total, is_over = total + reward, any(ends)
        returns.append(total)
    return moocore.filter_dominated(np.array(returns), maximise=True)


def draw(fronts, file):
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, 2), 1):
        for (name, points), marker in zip(fronts.items(), "ox", strict=True):
            axes.scatter(-points[:, 0], points[:, column], marker=marker, label=name)
        axes.set(xlabel="seconds taken; a death counts as all 50", ylabel=OBJECTIVES[column])
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.savefig(file, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--picture", default="fronts.png")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    planned = pareto_front(make_game("platformer", objectives=OBJECTIVES, **SETTINGS))
    began = time.process_time()
    learned = learned_front(arguments.steps)
    print(f"Envelope took {time.process_time() - began:.0f} s")
    fronts = {planned.agent: planned.points, f"Envelope after {arguments.steps:,} steps": learned}
    for name, points in fronts.items():
        volume = moocore.hypervolume(-points, ref=-planned.reference)
        print(f"{name}: {len(points)} points, hypervolume {volume:,.0f} from {planned.reference}")
    draw(fronts, arguments.picture)


if __name__ == "__main__":
    main()
