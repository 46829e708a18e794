"""What the first uses of a game cost with an empty cache of compiled code, in CPU seconds.

Each use is a whole process, imports included. `--beside CHECKOUT` measures another version too.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GAME = "python:connect_four.py:ConnectFour"
PLAN = """
from planzoo.envs import Position, make_game
from planzoo.planners import make_agent
make_agent({agent!r}).plan(Position(make_game({game!r})))
"""
OWN_GAME = {
    "check": f"from planzoo.envs import check_game; check_game({GAME!r})",
    "mcts": PLAN.format(agent="mcts:simulations=100", game=GAME),
    "expectiminimax": PLAN.format(agent="expectiminimax:depth=3", game=GAME),
    "batch": f"""
from planzoo.wrappers import BatchedEnv
envs = BatchedEnv({GAME!r}, num_envs=8)
envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))
""",
    "training": f"""
import tempfile
from planzoo.training import train
with tempfile.TemporaryDirectory() as folder:
    train("alphazero", {GAME!r}, folder + "/run", iterations=1, games=4, simulations=8, steps=2,
          width=8, trials=2)
""",
}
GO = {
    "go": """
import pettingzoo, planzoo.envs
from planzoo.planners import MCTS
env = pettingzoo.make("aec", "planzoo/go-v0")
env.reset(seed=0)
env.last()
env.step(MCTS(simulations=100).act(env))
"""
}


def cpu_seconds(source, folder):
    variables = os.environ | {
        "PYTHONPATH": str(folder),
        "NUMBA_CACHE_DIR": str(folder / "cache"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    before = os.times()
    command = [sys.executable, "-c", source]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def measure(checkout, uses, edits):
    """The uses in order, sharing one new cache; then again after an edit to the rules."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "planzoo").symlink_to(checkout.resolve(), target_is_directory=True)
        rules = (ROOT / "examples" / "connect_four.py").read_text()
        rounds = [rules, rules.replace("+= 1\n        if", "-= -1\n        if")][: 1 + edits]
        for number, text in enumerate(rounds):
            (folder / "connect_four.py").write_text(text)
            seconds = {use: cpu_seconds(source, folder) for use, source in uses.items()}
            if len(seconds) > 1:
                seconds["all five"] = sum(seconds.values())
            for use, taken in seconds.items():
                yield use + ", after an edit" * number, taken


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, help="another checkout of planzoo")
    parser.add_argument("--only", choices=("own", "go"))
    parser.add_argument("--edit", action="store_true", help="also after an edit to the rules")
    arguments = parser.parse_args()
    checkouts = [ROOT, *([arguments.beside] if arguments.beside else [])]
    print(f"{'':32}{'here':>8}" + f"{'beside':>8}{'ratio':>8}" * (len(checkouts) - 1))
    for group, uses in (("own", OWN_GAME), ("go", GO)):
        if arguments.only in (None, group):
            edits = arguments.edit and group == "own"
            for rows in zip(*(measure(each, uses, edits) for each in checkouts), strict=True):
                seconds = [taken for _, taken in rows]
                ratio = f"{seconds[0] / seconds[1]:8.2f}" if arguments.beside else ""
                cells = "".join(f"{taken:8.1f}" for taken in seconds)
                print(f"{rows[0][0]:32}{cells}{ratio}", flush=True)


if __name__ == "__main__":
    main()
