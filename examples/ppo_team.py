"""One PPO policy plays both partners of the team platformer, and is graded beside a planner."""

import argparse
import time
from pathlib import Path

import numpy as np
import pettingzoo
import torch
from curves import save_curves
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

from planzoo.planners import Agent, SB3Agent, make_agent
from planzoo.wrappers.sb3 import SelfPlayVecEnv

SETTINGS = {"play": "team", "difficulty": 0, "observation": "vector", "frame_skip": 4}
WEIGHTS = {"distance": 0.01, "status": 3}
GAMES = 64
# A pair that is stuck learns nothing more, so training starts it afresh.
MAX_STEPS = 400
# Training draws its levels' seeds from below 2**31.
HELD_OUT = 2**31


def levels_finished(partners: list[Agent], levels: int) -> int:
    """Each partner chooses by itself, without seeing the other's choice."""
    env, finished = pettingzoo.make("parallel", "planzoo/platformer-v0", **SETTINGS), 0
    for seed in range(HELD_OUT, HELD_OUT + levels):
        env.reset(options={"level_seed": seed})
        while env.agents:
            pairs = zip(env.agents, partners, strict=True)
            env.step({name: partner.act(env.position(name)) for name, partner in pairs})
        finished += all(env.position().has_won(seat) for seat in range(len(partners)))
    return finished


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="the most CPU time to train for")
    parser.add_argument("--target", type=float, default=0.9, help="stop at this share finished")
    parser.add_argument("--levels", type=int, default=100, help="how many to grade on")
    parser.add_argument("--planner", default="mcts:simulations=200")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("runs/ppo_team"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)

    began = time.process_time()
    env = SelfPlayVecEnv("platformer", GAMES, weights=WEIGHTS, max_cycles=MAX_STEPS, **SETTINGS)
    model = PPO(
        "MlpPolicy",
        VecNormalize(VecMonitor(env), norm_obs=False, gamma=0.98),
        n_steps=128,
        batch_size=1024,
        n_epochs=4,
        gamma=0.98,
        gae_lambda=0.9,
        ent_coef=0.01,
        learning_rate=1e-3,
        policy_kwargs={"net_arch": [128, 64], "activation_fn": torch.nn.ReLU},
        stats_window_size=400,
        seed=arguments.seed,
        device="cpu",
    )
    curve, seconds = [(0.0, 0.0)], 0.0
    # A round takes a second or two, so stopping 10 s early keeps within the time.
    while not seconds or (
        curve[-1][1] < arguments.target and seconds < 60 * arguments.minutes - 10
    ):
        model.learn(env.num_envs * model.n_steps, reset_num_timesteps=False)
        share, seconds = np.mean(model.ep_success_buffer or [0]), time.process_time() - began
        curve.append((model.num_timesteps / 1e6, float(share)))
        if len(curve) % 10 == 0:
            print(f"{model.num_timesteps:>11,} steps, {seconds:4.0f} s: {share:.0%}", flush=True)

    model.save(arguments.out / "model.zip")
    save_curves(
        arguments.out / "curve.png",
        {"last 200 games": curve},
        title="Parameter-shared PPO on new team levels of difficulty 0",
        x_label="million steps of one partner",
        y_label="share of levels finished",
    )
    levels = arguments.levels
    models: list[Agent] = [SB3Agent(model, deterministic=False, seed=seed) for seed in range(2)]
    finished = levels_finished(models, levels)
    print(f"PPO finishes {finished} of {levels} unseen levels, after {seconds:.0f} s.", flush=True)
    planners = [make_agent(arguments.planner, seed=seed) for seed in range(2)]
    print(f"Two of {arguments.planner} finish {levels_finished(planners, levels)}.")


if __name__ == "__main__":
    main()
