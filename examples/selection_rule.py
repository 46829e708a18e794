"""Write UCB1-Tuned as a plain function, and play it against UCB1 on 7x7 Go."""

import argparse
import math

from planzoo.arena import play_match
from planzoo.planners import MCTS


def ucb1_tuned(node, move):
    """The move with the highest score is searched. Means are the mover's, from -1 to 1."""
    log = math.log(node.visits) / move.visits
    return move.mean + math.sqrt(log * min(1.0, move.variance + math.sqrt(2 * log)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="go:board_size=7")
    parser.add_argument("--games", type=int, default=100)
    arguments = parser.parse_args()
    agents = [MCTS(selection=ucb1_tuned), MCTS(selection="ucb1", exploration=2)]
    result = play_match(arguments.game, agents, games=arguments.games)
    print(f"UCB1-Tuned scores {result.tally(0).score:.0%} against UCB1")
