"""The speed of a user's own rule beside the built-in, and of each search beside another checkout.

python benchmarks/search_speed.py [--beside CHECKOUT] [WORD ...]    # only rows with all the words

Two processes take turns, and each ratio is the median over the rounds, in CPU time.
"""

import argparse
import contextlib
import math
import sys
import time
from pathlib import Path

from checkouts import Timer, by_turns

ROUNDS = 15
PLAIN = "mcts:solve=false,reuse=false,guided=false,ordered=false,settle=false,rave=0"
OWN_RULE = [("tictactoe", 1_000), ("tictactoe", 10_000), ("go", 1_000), ("go", 10_000)]
SEARCHES = [
    ("tictactoe", "uct:simulations=20"),
    ("tictactoe", "uct:simulations=1000"),
    ("tictactoe", "uct:simulations=10000"),
    ("tictactoe", "uct:simulations=100000"),
    ("tictactoe", "mcts"),
    ("tictactoe", "bayes"),
    ("tictactoe", "alphabeta"),
    ("tictactoe", "alphazero"),
    ("tictactoe", "muzero"),
    ("tictactoe", "mcts:simulations=200,evaluator=random"),
    ("coin_race", "mcts:simulations=10000"),
    ("coin_race", "alphazero"),
    ("go", "uct:simulations=2000"),
    ("go", "mcts"),
    ("go", "bayes"),
    ("go", "alphago:mix=0"),
    ("go", "alphago:mix=0.5"),
    ("go:board_size=19", "uct:simulations=300"),
    ("random_tree", "bayes"),
    ("random_tree", "uct:simulations=10000"),
    ("platformer", "uct:simulations=30"),
    ("platformer", "mcts:rollout_depth=20"),
    ("platformer:players=2", "mcts:rollout_depth=20"),
    ("openspiel:connect_four", "uct:simulations=300"),
]


def ucb1(node, move):
    return move.mean + math.sqrt(math.log(node.visits) / move.visits)


def serve():
    """Answers each line `GAME AGENT` with the CPU seconds that a plan takes."""
    from planzoo.envs import Position, make_game
    from planzoo.planners import make_agent

    known = {}
    for line in sys.stdin:
        if line not in known:
            game, spec = line.split()
            known[line] = make_agent(spec), Position(make_game(game))
            known[line][0].plan(known[line][1])
        agent, start = known[line]
        began, plans = time.process_time(), 0
        while time.process_time() - began < 0.03:
            agent.reset(seed=plans % 4)
            agent.plan(start)
            plans += 1
        print((time.process_time() - began) / plans, flush=True)


def compare(label, first, second):
    """Each side is a timer, a game and an agent."""
    seconds, ratio = by_turns(first, second, ROUNDS)
    print(f"  {label:<62}{1000 * seconds:>9.3f} ms{ratio:>7.2f}x", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--beside", type=Path)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.serve:
        serve()
        return
    with contextlib.closing(Timer(__file__)) as ours:
        print("A user's UCB1: its time for a plan, and its speed over the built-in's")
        for game, simulations in OWN_RULE:
            label, spec = f"{game}, {simulations:,}", f"{PLAIN},simulations={simulations}"
            if all(word in f"rule {label}" for word in arguments.words):
                own = f"{spec},selection='python:{Path(__file__).resolve()}:ucb1'"
                compare(label, (ours, game, own), (ours, game, spec))
        if arguments.beside:
            theirs = Timer(__file__, arguments.beside)
            print(f"Time for a plan, and speed over that of {arguments.beside}")
            for game, spec in SEARCHES:
                if all(word in f"{game} {spec}" for word in arguments.words):
                    compare(f"{game} {spec}", (ours, game, spec), (theirs, game, spec))
            theirs.close()


if __name__ == "__main__":
    main()
