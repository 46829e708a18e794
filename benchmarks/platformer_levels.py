"""How many generated levels a blind script finishes: it holds right + run and jumps at random."""

import argparse

import numpy as np

from planzoo.envs.core.randomness import new_rng, random_unit
from planzoo.envs.core.referee import referee_of
from planzoo.envs.platformer import Platformer
from planzoo.envs.platformer.actions import JUMP, RIGHT, RUN

# The chance of pressing jump in a tick, and for how many ticks it is then held.
SCRIPTS = [(chance, 1) for chance in (0.3, 0.5, 0.7, 0.8, 0.9, 0.95)] + [
    (chance, 8) for chance in (0.05, 0.1, 0.2, 0.4, 0.7)
]


def run_blind(game, state, rng, rewards, chance, hold):
    held = 0
    while game.to_move(state) == 0:
        if held == 0 and random_unit(rng) < chance:
            held = hold
        game.step(state, RIGHT + RUN + (JUMP if held else 0), rewards)
        held = max(held - 1, 0)
    return game.has_won(state, 0)


def blind_wins(difficulty, levels):
    """Each script's wins on the levels with seeds 0 to `levels` - 1."""
    rng = new_rng(np.random.default_rng(0))
    wins = dict.fromkeys(SCRIPTS, 0)
    for seed in range(levels):
        game = Platformer(difficulty=difficulty, level_seed=seed)
        referee = referee_of(game)
        for script in SCRIPTS:
            state, rewards = game.initial_state(), referee.new_rewards()
            wins[script] += referee.call(run_blind, state, rng, rewards, *script)
    return wins


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--levels", type=int, default=100)
    levels = parser.parse_args().levels
    print(f"difficulty  best script's wins of {levels}  (jump chance, ticks held)")
    for difficulty in range(11):
        wins = blind_wins(difficulty, levels)
        best = max(wins, key=wins.get)
        print(f"{difficulty:>10}  {wins[best]:>25}  {best}")


if __name__ == "__main__":
    main()
