"""How often the 95% intervals of scores and mean returns hold the truth, in simulated matches."""

import argparse
import functools

import numpy as np

from planzoo.arena.matches.intervals import bounded_interval, mean_interval

# The odds of a win and of a draw in each seat, and how far an opening sways the first.
MATCHES = {
    "Score, no draws": ((0.7, 0.7), (0, 0), 0),
    "Score, the first seat mostly wins": ((0.85, 0.3), (0, 0), 0),
    "Score, openings mostly decide": ((0.45, 0.4), (0.1, 0.1), 0.35),
    "Score, half drawn": ((0.3, 0.3), (0.5, 0.5), 0),
    "Score, 80% drawn": ((0.15, 0.1), (0.8, 0.8), 0),
    "Score, 95% drawn": ((0.04, 0.03), (0.95, 0.95), 0),
}
# Each has the mean 0.
RETURNS = {
    "Return, normal": lambda random, size: random.normal(size=size),
    "Return, exponential": lambda random, size: random.exponential(size=size) - 1,
    "Return, one level in five fails": lambda random, size: (
        (random.random(size) < 0.8) - 0.8 + random.normal(0, 0.1, size)
    ),
}
DEALS = (10, 20, 50, 200)


score_interval = functools.cache(bounded_interval)


def share_holding(intervals, truth):
    return f"{np.mean([low <= truth <= high for low, high in intervals]):.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials, random = parser.parse_args().trials, np.random.default_rng(1)
    print("| Deals |", " | ".join(map(str, DEALS)), "|\n|---" + "|---" * len(DEALS) + "|")
    for name, (wins, draws, sway) in MATCHES.items():
        cells = []
        for deals in DEALS:
            odds = wins + random.choice([-sway, sway], (trials, deals, 1)) * [1, -1]
            luck = random.random(odds.shape)
            points = np.sort((luck < odds) / 2 + (luck < odds + draws) / 2).tolist()
            intervals = [score_interval(tuple(sorted(map(tuple, each)))) for each in points]
            cells.append(share_holding(intervals, np.mean(wins) + np.mean(draws) / 2))
        print(f"| {name} |", " | ".join(cells), "|")
    for name, draw in RETURNS.items():
        samples = (draw(random, (trials, deals, 1)).tolist() for deals in DEALS)
        cells = [share_holding(map(mean_interval, each), 0) for each in samples]
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
