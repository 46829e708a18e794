"""What learning does for search: the actor-critic's policy alone, and as a guide to alpha-beta.

python benchmarks/guided_search.py [PART ...] [--runs DIR]     # all parts take about ten minutes
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from planzoo.arena import play_match
from planzoo.envs import Position, make_game
from planzoo.envs.core.specs import format_spec
from planzoo.planners import AlphaBeta, Minimax, make_agent
from planzoo.training import train

GO = "go:board_size=5,komi=12.5"


def open_positions():
    """Every open position of tic-tac-toe, with its optimal moves."""
    found, waiting, solver = {}, [Position(make_game("tictactoe"))], Minimax()
    while waiting:
        position = waiting.pop()
        if not position.is_over and position.key not in found:
            found[position.key] = position, solver.plan(position).policy > 0
            waiting += [position.after([action]) for action in position.legal_actions]
    return list(found.values())


def optimal_share(agent, positions):
    return np.mean([is_optimal[agent.act(position)] for position, is_optimal in positions])


def actor_critic(runs):
    positions = open_positions()
    for algorithm in ("actor_critic", "actor_critic:simulations=0"):
        for seed in range(3):
            folder, start = runs / f"{algorithm.replace(':', '-')}-{seed}", time.process_time()
            train(algorithm, "tictactoe", folder, seed=seed)
            seconds = time.process_time() - start
            share = optimal_share(make_agent("actor_critic", checkpoint=folder), positions)
            print(f"{algorithm}, seed {seed}: optimal in {share:.2%} after {seconds:.0f} CPU s")


def ordering(runs):
    policy = train("actor_critic", "tictactoe", runs / "actor_critic-0", seed=0).folder
    start = Position(make_game("tictactoe"))
    for settings in (
        {"ordering": False, "transpositions": False},
        {"ordering": False},
        {},
    ):
        plain, ordered = (
            AlphaBeta(depth=9, policy=each, seed=0, **settings).plan(start)
            for each in (None, policy)
        )
        print(
            f"{format_spec('alphabeta', settings)}: value {plain.value:g} in {plain.nodes:,} "
            f"nodes; with the policy {ordered.value:g} in {ordered.nodes:,}"
        )


def top_k(runs):
    folder = train("alphazero:iterations=30,trials=0", GO, runs / "go", seed=0).folder
    for k in (1, 2, 3, 5, 8, 26):
        agent = format_spec("alphabeta", {"depth": 3, "evaluator": str(folder), "top_k": k})
        nodes = make_agent(agent).plan(Position(make_game(GO)).after([6, 18, 8, 16])).nodes
        tally = play_match(GO, [agent, "mcts:simulations=100"], games=40, openings=2).tally(0)
        low, high = tally.interval
        print(f"top_k={k}: {nodes} nodes, score {tally.score:.0%} ({low:.0%} to {high:.0%})")


PARTS = {part.__name__: part for part in (actor_critic, ordering, top_k)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--runs", type=Path, help="keeps the training runs, and uses them again")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part is named {unknown.pop()}; choose from {', '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts or PARTS:
            PARTS[name](arguments.runs or Path(scratch))
