"""How much of AlphaZero's self-play on 9x9 Go is spent inside the network, on one core."""

import tempfile
import time

from planzoo.planners.networks.policy_value import PolicyValueNetwork
from planzoo.training import Run
from planzoo.training.playing.episodes import OpenGame
from planzoo.training.selfplay.worker import SelfPlayTask

GAMES = 64


def main():
    inside = positions = 0
    forward = PolicyValueNetwork.forward

    def timed_forward(network, observations):
        nonlocal inside, positions
        began = time.process_time()
        answer = forward(network, observations)
        inside += time.process_time() - began
        positions += len(observations[0])
        return answer

    PolicyValueNetwork.forward = timed_forward
    with tempfile.TemporaryDirectory() as folder:
        trainer = Run("alphazero:width=32,blocks=3,moves=20", "go", folder, device="cpu").trainer
    play, games, network = trainer.job("cpu", 1), [*map(OpenGame, range(GAMES))], trainer.network
    for seed in range(3):
        if seed == 1:  # the first task compiles
            inside, positions, began = 0, 0, time.process_time()
        games = play(SelfPlayTask(0, seed, network.design, network.arrays(), games)).games
    total = time.process_time() - began
    print(f"{inside / total:.1%} in the network, {positions / total:,.0f} evaluations a second")


if __name__ == "__main__":
    main()
