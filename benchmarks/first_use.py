"""What the first uses of a game cost with an empty cache of compiled code, in CPU seconds.

Each use is a whole process; the rows "all cached" show what it costs with nothing to compile. The
rows "next game" follow a change to the rules, when only what depends on no game is cached.
`--beside CHECKOUT` measures another version too.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ["envs", "planners", "wrappers", "arena", "training", "cli"]
GAME = "python:connect_four.py:ConnectFour"
RULES = (ROOT / "examples" / "connect_four.py").read_text()
OTHER_RULES = RULES.replace("ROWS, COLUMNS = 6, 7", "ROWS, COLUMNS = 5, 8")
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


def measure(checkout, uses, rounds):
    """The uses in order with one new cache, and then again for each further text of the rules."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in FOLDERS:
            shutil.copytree(checkout / part, folder / "planzoo" / part)
        compileall.compile_dir(folder, quiet=1)  # as pip does
        for suffix, text in rounds.items():
            (folder / "connect_four.py").write_text(text)
            total = 0.0
            for use, source in uses.items():
                total += (seconds := cpu_seconds(source, folder))
                yield use + suffix, seconds
            if len(uses) > 1:
                yield "all five" + suffix, total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, help="another checkout of planzoo")
    parser.add_argument("--only", choices=("own", "go"))
    arguments = parser.parse_args()
    checkouts = [ROOT, *([arguments.beside] if arguments.beside else [])]
    print(f"{'':32}{'here':>8}" + f"{'beside':>8}{'ratio':>8}" * (len(checkouts) - 1))
    for group, uses in (("own", OWN_GAME), ("go", GO)):
        if arguments.only in (None, group):
            rounds = {"": RULES, ", all cached": RULES}
            if group == "own":
                rounds[", next game"] = OTHER_RULES
            for rows in zip(*(measure(each, uses, rounds) for each in checkouts), strict=True):
                seconds = [taken for _, taken in rows]
                ratio = f"{seconds[0] / seconds[1]:8.2f}" if arguments.beside else ""
                cells = "".join(f"{taken:8.1f}" for taken in seconds)
                print(f"{rows[0][0]:32}{cells}{ratio}", flush=True)


if __name__ == "__main__":
    main()
