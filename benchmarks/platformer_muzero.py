"""The shipped MuZero on unseen platformer levels: by difficulty, and by the weights that it gets.

All levels of a row are searched in one batch, as the agent `muzero` would search each.
"""

import argparse

import numpy as np
from learning import HELD_OUT, roots_of

from planzoo.envs import Episode, make_game
from planzoo.planners import MuZero
from planzoo.planners.networks.runtime import torch_threads
from planzoo.planners.search.batch import BatchedSearch, SearchSettings
from planzoo.planners.search.leaves.learned_model import LearnedModel, Sight

USUAL = {"distance": 0.01, "status": 3, "hurts": -1}
ROWS = [(1, {}), (5, {}), (10, {}), (1, {"coins": 0.3}), (1, {"coins": 1}), (1, {"kills": 1})]


def play(agent, games, weights):
    """The last position of each game."""
    design, settings = agent.network.design, SearchSettings.of(agent.checkpoint)
    search = BatchedSearch(LearnedModel(agent.network), settings, len(games))
    told = design.weights_input(games[0].traits.weight_vector(weights))
    episodes = [Episode.begin(game, np.random.default_rng(0)) for game in games]
    while waiting := [each for each in episodes if not each.is_over]:
        seen, masks, _ = roots_of([each.position() for each in waiting])
        sight = Sight([*seen, np.tile(told, (len(waiting), 1))], masks)
        actions = search.run(sight, len(waiting), None).actions
        for episode, action in zip(waiting, actions, strict=True):
            episode.play(action)
    return [each.position() for each in episodes]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", help="a run with any_weights, in place of the shipped one")
    parser.add_argument("--levels", type=int, default=200)
    arguments = parser.parse_args()
    agent, seeds = MuZero(checkpoint=arguments.checkpoint), HELD_OUT + np.arange(arguments.levels)
    for difficulty, added in ROWS:
        settings = {"difficulty": difficulty, "frame_skip": 4, "time_limit": 50}
        games = [make_game("platformer", level_seed=int(seed), **settings) for seed in seeds]
        agent.check(games[0])
        ends = play(agent, games, USUAL | added)
        scores = [end.game.score(end.state, 0) for end in ends]
        coins, kills = (np.mean([each[name] for each in scores]) for name in ("coins", "kills"))
        print(
            f"difficulty {difficulty:2}, adding {added!s:15}: finishes "
            f"{np.mean([end.has_won(0) for end in ends]):.1%}; a level, {coins:.1f} coins, "
            f"{kills:.2f} kills, {np.mean([len(end.history) for end in ends]):.0f} moves",
            flush=True,
        )


if __name__ == "__main__":
    with torch_threads(1):
        main()
