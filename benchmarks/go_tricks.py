"""What KataGo's tricks gain in the policy stage: runs of equal CPU time, each without one."""

import argparse
import dataclasses
import time
from unittest import mock

import numpy as np
import torch

from planzoo.envs import make_game
from planzoo.envs.go import features
from planzoo.training.algorithms.alphago import losses, trainer
from planzoo.training.algorithms.alphago.games import samples_of
from planzoo.training.algorithms.alphago.records import read_records
from planzoo.training.algorithms.alphago.stages import Stages
from planzoo.training.playing.environments import GameEnvironment

LEFT_OUT = ("nothing", "ownership", "pooling", "features", "replies")
# Iterations of one step, more than a run has time for, so that the clock can set the learning rate.
RECIPE = Stages(policy_iterations=4000, steps=1, batch=128)


def trainer_without(trick, game, records, seed):
    weights = {"ownership": {"area_weight": 0}, "replies": {"reply_weight": 0}}
    recipe = dataclasses.replace(RECIPE, **weights.get(trick, {}))
    with mock.patch.object(trainer, "read_records", return_value=records):  # which takes minutes
        made = trainer.AlphaGoTrainer(GameEnvironment(game), recipe, None, ["read"], seed, "cpu")
    if trick == "ownership":  # with no targets to correct them, random areas would drown the value
        for each in made.network.area_head.maps.parameters():
            each.detach()[0] = 0
    if trick == "pooling":
        made.network.encoder.tower.poolings.requires_grad_(False)  # they start at 0
    if trick == "features":
        made.network.encoder.stems[0].register_forward_pre_hook(stones_and_moves_alone)
    return made


def stones_and_moves_alone(stem, inputs):
    """Blanks the planes that take knowledge of Go. They are still worked out, and timed."""
    shown = torch.zeros(features.PLANES)
    shown[: features.LIBERTIES] = shown[features.RECENT : features.JUST_TAKEN] = 1
    return inputs[0] * shown


def learn_for(seconds, learner):
    """Returns the number of positions learned from."""
    learner.iterate(None, 1)  # compiles
    began, steps = time.process_time(), 1
    while (share := (time.process_time() - began) / seconds) < 1:
        learner.iteration = max(learner.iteration, int(share * RECIPE.policy_iterations))
        if learner.iteration == RECIPE.policy_iterations:
            raise SystemExit("this machine is too fast for so long a run; give fewer --minutes")
        learner.iterate(None, 1)
        steps += 1
    return steps * RECIPE.batch


def held_out_figures(network, game, games, most=8000):
    """The share of moves predicted, the policy's loss and the value's squared error."""
    rows, found = np.arange(0, len(games.actions), -(-len(games.actions) // most)), []
    for batch in np.array_split(rows, -(-len(rows) // 32)):
        samples = samples_of(game, games, batch)
        with torch.no_grad():
            errors = losses.errors_of(network, samples, 1)
        found.append(
            [errors.logs.argmax(dim=1).numpy() == samples.actions, errors.move, errors.value]
        )
    return np.concatenate(found, axis=1).mean(axis=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", nargs="+", help="SGF files or folders")
    parser.add_argument("--size", type=int, default=19, help="of the board")
    parser.add_argument("--minutes", type=float, default=5, help="of one core, for each run")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    game = make_game("go", board_size=arguments.size)
    records = read_records(game, arguments.records, RECIPE.held_out, own_komi=True)
    if records.held_out is None:
        parser.error("none of these games is held out; give more")
    print("| Left out | Seed | Positions | Moves predicted | Policy loss | Value error |")
    for seed in arguments.seeds:
        for trick in LEFT_OUT:
            learner = trainer_without(trick, game, records, seed)
            count = learn_for(60 * arguments.minutes, learner)
            hits, loss, error = held_out_figures(learner.network, game, records.held_out)
            figures = f"{count:,} | {hits:.1%} | {loss:.3f} | {error:.3f}"
            print(f"| {trick} | {seed} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
