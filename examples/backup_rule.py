"""Value a node by a power mean of its moves, and count the best moves found in tic-tac-toe."""

import itertools

import numpy as np

from planzoo.envs import Position, make_game
from planzoo.planners import MCTS, TableAgent


def power_mean(values, visits):
    """Between the mean and the maximum. Both arrays are over the node's tried moves."""
    return 2 * (np.sum(visits * ((values + 1) / 2) ** 4) / np.sum(visits)) ** 0.25 - 1


if __name__ == "__main__":
    start, table = Position(make_game("tictactoe")), TableAgent()
    positions = [start.after(moves) for moves in itertools.permutations(range(9), 3)]
    true_values = [table.plan(position).action_values for position in positions]
    for name, backup in {"mean": "mean", "max": "max", "power mean": power_mean}.items():
        agent = MCTS(simulations=100, backup=backup, solve=False, reuse=False, seed=0)
        best = [
            values[agent.act(position)] == np.nanmax(values)
            for position, values in zip(positions, true_values, strict=True)
        ]
        print(f"{name}: a best move in {np.mean(best):.1%} of {len(best)} positions")
