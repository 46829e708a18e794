"""MaskablePPO learns a board game by playing every seat of it, and never meets a planner."""

import argparse

import torch
from sb3_contrib import MaskablePPO

from planzoo.arena import play_match
from planzoo.planners import SB3Agent
from planzoo.wrappers.sb3 import SelfPlayVecEnv


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="tictactoe", help="of two players")
    parser.add_argument("--rounds", type=int, default=8, help="of training, each with two matches")
    parser.add_argument("--steps", type=int, default=50_000, help="in each round")
    parser.add_argument("--games", type=int, default=100, help="in each match")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    model = MaskablePPO(
        "MlpPolicy",
        SelfPlayVecEnv(arguments.game, 128),
        n_steps=16,
        batch_size=512,
        n_epochs=4,
        learning_rate=3e-3,
        ent_coef=0.05,
        policy_kwargs={"activation_fn": torch.nn.ReLU},
        seed=arguments.seed,
        device="cpu",
    )
    for _ in range(arguments.rounds):
        model.learn(arguments.steps, reset_num_timesteps=False)
        print(f"{model.num_timesteps:>9,} steps", end="")
        for rival in ("random", "uct:simulations=1000"):
            match = play_match(arguments.game, [SB3Agent(model), rival], games=arguments.games)
            tally = match.tally(0)
            print(f" | {rival}: won {tally.wins:3}, lost {tally.losses:3}", end="")
        print(flush=True)


if __name__ == "__main__":
    main()
