"""AlphaZero learns a game of three players, and then plays two UCT agents."""

import argparse
import time
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from planzoo.arena import play_match
from planzoo.envs import NOBODY, Game, Traits
from planzoo.training import train

ROWS, COLUMNS, PLAYERS = 4, 5, 3
CELLS = ROWS * COLUMNS
MOVER = CELLS


@dataclass(frozen=True)
class ConnectThree(Game):
    """Three players drop discs into columns. Three in a line takes 1 from the others."""

    compiled = True

    def declare(self):
        return Traits(
            players=PLAYERS,
            actions=COLUMNS,
            max_moves=CELLS,
            observation_space=spaces.Box(0, 1, (ROWS, COLUMNS, PLAYERS), np.int8),
            zero_sum=True,
            min_return=-0.5,
            max_return=1,
        )

    def initial_state(self):
        return np.array([-1] * CELLS + [0], np.int8)

    def to_move(self, state):
        return int(state[MOVER])

    def legal_actions(self, state, actions):
        count = 0
        for column in range(COLUMNS):
            if state[column] < 0:
                actions[count] = column
                count += 1
        return count

    def step(self, state, action, rewards):
        mover, row = state[MOVER], ROWS - 1
        while state[row * COLUMNS + action] >= 0:
            row -= 1
        state[row * COLUMNS + action] = mover
        state[MOVER] = NOBODY
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            if run(state, row, action, down, across) + run(state, row, action, -down, -across) > 3:
                for player in range(PLAYERS):
                    rewards[player, 0] += 1 if player == mover else -0.5
                return
        for column in range(COLUMNS):
            if state[column] < 0:
                state[MOVER] = (mover + 1) % PLAYERS

    def observe(self, state, player, observation):
        for cell in range(CELLS):
            if state[cell] >= 0:
                observation[cell // COLUMNS, cell % COLUMNS, (state[cell] - player) % PLAYERS] = 1


def run(state, row, column, down, across):
    """How many discs of one colour lie in a line from this one on."""
    owner, length = state[row * COLUMNS + column], 0
    while 0 <= row < ROWS and 0 <= column < COLUMNS and state[row * COLUMNS + column] == owner:
        row, column, length = row + down, column + across, length + 1
    return length


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="runs/three")
    parser.add_argument("--games", type=int, default=600)
    arguments = parser.parse_args()
    began = time.process_time()
    train(
        "alphazero:iterations=60,convolutional=false,width=128,blocks=1",
        ConnectThree(),
        arguments.out,
    )
    print(f"Trained in {time.process_time() - began:.0f} s of CPU time")
    agents = [f"alphazero:checkpoint={arguments.out}", *["uct:simulations=100"] * 2]
    match = play_match(ConnectThree(), agents, games=arguments.games, seed=1, openings=2)
    for index, agent in enumerate(agents):
        print(agent, match.tally(index))


if __name__ == "__main__":
    main()
