"""Batched steps beside those of another checkout, over the same random games.

python benchmarks/batched_beside.py CHECKOUT [WORD ...]    # only rows with all the words

Two processes take turns, and each ratio is the median over the rounds, in CPU time. Both keep
boards in one byte a cell.
"""

import argparse
import contextlib
import sys
import time
from pathlib import Path

from checkouts import Timer, by_turns

ROUNDS = 7
# The env, its keywords, the batch's size, steps, and the target ratio over commit eb64955.
ROWS = [
    ("TicTacToe", {"opponent": "uct:simulations=20"}, 256, 10, 10),
    ("TicTacToe", {"opponent": "mcts:simulations=20"}, 256, 10, 10),
    ("TicTacToe", {"opponent": "table"}, 256, 10, 10),
    ("Go", {"opponent": "alphazero:simulations=16"}, 64, 1, 5),
    ("Platformer", {}, 256, 500, 2.5),
    ("Platformer", {"level": "meadow"}, 256, 500, 2.5),
    ("Go", {}, 256, 130, 1.5),
]


def replayer(env_id, keywords, count, steps):
    import gymnasium
    import numpy as np

    import planzoo.wrappers

    if hasattr(planzoo.wrappers, "BatchedParallelEnv"):  # older versions are always compact
        keywords = keywords | {"compact_observations": True}
    envs = gymnasium.make_vec(f"planzoo/{env_id}-v0", count, **keywords)
    random, script = np.random.default_rng(0), []
    _, infos = envs.reset(seed=0)
    for _ in range(steps):
        masks = infos["action_mask"]
        script.append((masks * (1 + random.random(masks.shape))).argmax(axis=1))
        *_, infos = envs.step(script[-1])

    def replay():
        envs.reset(seed=0)
        began = time.process_time()
        for actions in script:
            envs.step(actions)
        return time.process_time() - began

    return replay


def serve():
    known = {}
    for row in map(int, sys.stdin):
        if row not in known:
            known[row] = replayer(*ROWS[row][:-1])
        print(known[row](), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    print("Batched steps a second, and speed over the other checkout's")
    with (
        contextlib.closing(Timer(__file__)) as ours,
        contextlib.closing(Timer(__file__, arguments.checkout)) as theirs,
    ):
        for row, (env_id, keywords, count, steps, target) in enumerate(ROWS):
            label = " ".join([env_id, *(f"{name}={each}" for name, each in keywords.items())])
            if all(word in label for word in arguments.words):
                seconds, ratio = by_turns((ours, row), (theirs, row), ROUNDS)
                rate = count * steps / seconds
                print(f"  {label:<42}{rate:>12,.0f}{ratio:>8.2f}x  (target {target}x)", flush=True)


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()
