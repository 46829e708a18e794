"""Searches and envs beside OpenSpiel's and PettingZoo's, in one run. It needs a quiet machine."""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
import pettingzoo
import pyspiel

from planzoo.envs import Episode, Position, make_game
from planzoo.planners import UCT

ROUNDS = 7
# Our game, OpenSpiel's, simulations a search, and the target ratio.
SEARCHES = (
    ("tictactoe", {}, "tic_tac_toe", 10_000, 6),
    ("go", {"board_size": 9, "max_moves": 162}, "go(board_size=9,komi=7.5)", 10_000, 20),
    ("go", {"board_size": 19, "max_moves": 722}, "go(board_size=19,komi=7.5)", 1_000, 50),
)
# Our game, PettingZoo's, games a round, and the target ratio.
ENVS = (
    ("tictactoe", {}, "classic/tictactoe-v3", 300, 5),
    ("go", {"board_size": 9}, "classic/go-v6", 15, 10),
    ("go", {"board_size": 19}, "classic/go-v6", 3, 8),
)
FIRST_MOVE = """
import pettingzoo, planzoo.envs
from planzoo.planners import MCTS
env = pettingzoo.make("aec", "planzoo/{}-v0")
env.reset(seed=0)
env.last()
env.step(MCTS(simulations=100).act(env))
"""


@contextlib.contextmanager
def one_core():
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def seconds_of(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def compare(label, units, first, second, target):
    """Take turns, so that a slow spell hits both sides, and report medians."""
    first(), second()
    rounds = [(seconds_of(first), seconds_of(second)) for _ in range(ROUNDS)]
    rates = [units / statistics.median(side) for side in zip(*rounds, strict=True)]
    ratio = statistics.median(theirs / ours for ours, theirs in rounds)
    print(f"  {label:<12}{rates[0]:>12,.0f}{rates[1]:>10,.0f}{ratio:>8.2f}x  (target {target}x)")


def label_of(name, settings):
    return "{0} {1}x{1}".format(name, settings["board_size"]) if settings else name


def search():
    print("Simulations/s from the start: uct, OpenSpiel's C++ MCTSBot")
    for name, settings, peer_name, simulations, target in SEARCHES:
        start, peer = Position(make_game(name, **settings)), pyspiel.load_game(peer_name)
        assert start.game.traits.max_moves == peer.max_game_length()
        ours, rollouts = UCT(simulations=simulations, seed=0), pyspiel.RandomRolloutEvaluator(1, 0)
        theirs = pyspiel.MCTSBot(peer, rollouts, 2, simulations, 1000, False, 0, False)
        with one_core():
            compare(
                label_of(name, settings),
                simulations,
                lambda ours=ours, start=start: ours.plan(start),
                lambda theirs=theirs, peer=peer: theirs.step(peer.new_initial_state()),
                target,
            )


def random_game(game, random):
    episode = Episode.begin(game, random)
    while not episode.is_over:
        episode.play(random.choice(np.flatnonzero(episode.mask)))
    return episode.history


def replayer(env, games):
    def replay():
        for actions in games:
            env.reset()
            for action in actions:
                env.last()
                env.step(action)

    return replay


def envs():
    print("last() + step() a second, on the same random games: ours, PettingZoo's")
    random = np.random.default_rng(0)
    for name, settings, peer_id, count, target in ENVS:
        games = [random_game(make_game(name, **settings), random) for _ in range(count)]
        ours = replayer(pettingzoo.make("aec", f"planzoo/{name}-v0", **settings), games)
        theirs = replayer(pettingzoo.make("aec", peer_id, **settings), games)
        with one_core():
            compare(label_of(name, settings), sum(map(len, games)), ours, theirs, target)


def threads():
    print("Simulations/s of uct: two threads, one")
    start = Position(make_game("go"))
    two, one = (UCT(simulations=100_000, threads=count, seed=0) for count in (2, 1))
    compare("go 9x9", 100_000, lambda: two.plan(start), lambda: one.plan(start), 1.6)


def python(source, **environment):
    command = [sys.executable, "-c", source]
    options = {"capture_output": True, "text": True, "check": True}
    return subprocess.run(command, env=os.environ | environment, **options)


def start_up():
    print("Seconds from a new process to the first move of mcts (targets: cold 20, warm 2)")
    for name in ("tictactoe", "coin_race", "go", "platformer"):
        with tempfile.TemporaryDirectory() as cache, one_core():
            cold, *warm = (
                seconds_of(lambda name=name: python(FIRST_MOVE.format(name), NUMBA_CACHE_DIR=cache))
                for _ in range(4)
            )
        print(f"  {name:<12}cold {cold:5.1f}, warm {statistics.median(warm):.2f}")


PARTS = {part.__name__: part for part in (search, envs, threads, start_up)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"unknown parts {sorted(unknown)}")
    for part_name in names:
        PARTS[part_name]()
