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
GAMES, WINDOW = 64, 1000
# A pair that is stuck learns nothing more, so training starts it afresh.
MAX_STEPS = 400
# Training draws its levels' seeds from below 2**31.
HELD_OUT = 2**31


def grade(partners: list[Agent], levels: int) -> str:
    """Each partner chooses by itself, without seeing the other's choice."""
    env, lengths = pettingzoo.make("parallel", "planzoo/platformer-v0", **SETTINGS), []
    for seed in range(HELD_OUT, HELD_OUT + levels):
        env.reset(options={"level_seed": seed})
        steps = 0
        while env.agents:
            pairs = zip(env.agents, partners, strict=True)
            env.step({name: partner.act(env.position(name)) for name, partner in pairs})
            steps += 1
        if all(env.position().has_won(seat) for seat in range(len(partners))):
            lengths.append(steps)
    pace = f", in {np.mean(lengths):.0f} steps on average" if lengths else ""
    return f"{len(lengths)} of {levels} unseen levels{pace}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="the most CPU time to train for")
    parser.add_argument("--target", type=float, default=0.98, help="stop at this share finished")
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
        stats_window_size=WINDOW,
        seed=arguments.seed,
        device="cpu",
    )
    curve = [(0.0, 0.0)]
    while True:
        model.learn(env.num_envs * model.n_steps, reset_num_timesteps=False)
        # Successes end first, so the games that have yet to fill the window count as failures.
        share, seconds = sum(model.ep_success_buffer) / WINDOW, time.process_time() - began
        curve.append((model.num_timesteps / 1e6, share))
        if len(curve) % 10 == 0:
            print(f"{model.num_timesteps:>11,} steps, {seconds:4.0f} s: {share:.0%}", flush=True)
        # A round takes a second or two, so stopping here keeps within the time.
        if share >= arguments.target or seconds > 60 * arguments.minutes - 10:
            break

    model.save(arguments.out / "model.zip")
    save_curves(
        arguments.out / "curve.png",
        {"last 500 games": curve},
        title="Parameter-shared PPO on new team levels of difficulty 0",
        x_label="million steps of one partner",
        y_label="share of levels finished",
    )
    models: list[Agent] = [SB3Agent(model, deterministic=False, seed=seed) for seed in range(2)]
    print(f"After {seconds:.0f} s, PPO finishes {grade(models, arguments.levels)}.", flush=True)
    planners = [make_agent(arguments.planner, seed=seed) for seed in range(2)]
    print(f"Two of {arguments.planner} finish {grade(planners, arguments.levels)}.")


if __name__ == "__main__":
    main()
