"""Trains `alphago` for 19x19 Go as its shipped weights were: each run starts from the last.

    python examples/go_weights.py GAMES_19X19 --small GAMES_9X9 --out runs/go

It takes about ten hours of one core. Run it again to resume.
"""

import argparse
import os
from pathlib import Path

from planzoo.training import Run

GAME = "go:board_size=19"
COMMON = {"batch": 128, "games": 64, "held_out": 0.01}
SIZES = [7, 9, 11, 15]  # 13 is left out, to test a size that it never saw


def lengths(policy, rollout, reinforcement, value):
    return {
        "policy_iterations": policy,
        "rollout_iterations": rollout,
        "reinforcement_iterations": reinforcement,
        "value_iterations": value,
    }


def rates(policy, reinforcement, value):
    return {"learning_rate": policy, "reinforcement_rate": reinforcement, "value_rate": value}


RUNS = {
    "first": lengths(120, 6, 10, 30) | {"blocks": 8, "reply_weight": 0, "trials": 40},
    "second": lengths(300, 2, 4, 11)
    | rates(0.003, 0.0003, 0.001)
    | {"other_sizes": SIZES, "trials": 40},
    "third": lengths(140, 2, 4, 24)
    | rates(0.0015, 0.0002, 0.0007)
    | {"other_sizes": SIZES, "trials": 0},
    # Only the policy that plays alone learns here, and mostly from the records.
    "last": lengths(0, 0, 10, 0)
    | {"reinforcement_rate": 0.0003, "record_share": 0.9, "batch": 256, "steps": 200, "games": 16}
    | {"other_sizes": SIZES, "other_share": 0.1, "trials": 0},
}
ENDS_EARLY = {"second": 315}
WITH_SMALL_GAMES = ("third", "last")


def train_all(games, small_games, out, workers=1, runs=RUNS):
    """Returns the last run's folder."""
    start = None
    for seed, (name, settings) in enumerate(runs.items()):
        records = games + small_games if name in WITH_SMALL_GAMES else games
        given = {"records": records, "start": start, "seed": seed}
        run = Run("alphago", GAME, out / name, **given, **COMMON | settings)
        print(f"The {name} run, from iteration {run.iteration}", flush=True)
        run.train(until=ENDS_EARLY.get(name), workers=workers)
        start = out / name
    return start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("games", nargs="+", help="SGF files or folders of 19x19 games")
    parser.add_argument("--small", nargs="+", default=[], help="and of 9x9 games")
    parser.add_argument("--out", type=Path, default=Path("runs/go"))
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    given = parser.parse_args()
    folder = train_all(given.games, given.small, given.out, given.workers)
    print(f"planzoo play {GAME} alphago:checkpoint={folder}")
