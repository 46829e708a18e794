"""The share of held-out moves that AlphaGo's shipped policies predict, in the given records."""

import argparse

import numpy as np

from planzoo.envs import make_game
from planzoo.planners import AlphaGo
from planzoo.planners.networks.runtime import torch_threads
from planzoo.planners.search.leaves.turned_model import TurnedNetwork
from planzoo.training.algorithms.alphago.games import samples_of
from planzoo.training.algorithms.alphago.losses import figures_on
from planzoo.training.algorithms.alphago.records import read_records


def accuracy(policy, game, games, stride):
    hits, rows = 0, np.arange(0, len(games.actions), stride)
    for batch in np.array_split(rows, -(-len(rows) // 8)):
        samples = samples_of(game, games, batch)
        priors, _ = policy.evaluate([samples.observations], samples.masks)
        hits += np.count_nonzero(priors.argmax(axis=1) == samples.actions)
    return hits / len(rows)


def by_all_views(game, policy):
    turned = TurnedNetwork(game, policy, np.random.default_rng(0))
    turned.averages = True
    return turned


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", nargs="+", help="SGF files or folders")
    parser.add_argument("--size", type=int, default=9, help="of the board")
    parser.add_argument("--stride", type=int, default=1, help="test one move in so many")
    parser.add_argument("--checkpoint", help="a run's folder, in place of the shipped weights")
    arguments = parser.parse_args()
    game, agent = (
        make_game("go", board_size=arguments.size),
        AlphaGo(checkpoint=arguments.checkpoint),
    )
    agent.check(game)
    share, network = agent.checkpoint.run["recipe"]["held_out"], agent.network.for_game(game)
    games = read_records(game, arguments.records, share).held_out
    if games is None:
        parser.error("none of these games is held out; give more")
    print(f"{len(games.start):,} held-out games, {len(games.actions):,} moves")
    policies = {
        "Reinforced policy, as alphago:simulations=0 plays": by_all_views(game, network.reinforced),
        "Supervised policy, by all eight views": by_all_views(game, network.supervised),
        "Supervised policy, from one view": network.supervised,
    }
    with torch_threads(1):
        for name, policy in policies.items():
            print(f"{name}: {accuracy(policy, game, games, arguments.stride):.2%}", flush=True)
        print(f"Rollout policy: {figures_on(network, game, games)['rollout_accuracy']:.1%}")


if __name__ == "__main__":
    main()
