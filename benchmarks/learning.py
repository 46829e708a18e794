"""Trains AlphaZero and MuZero from scratch by their presets, and grades each run beside an
untrained network with the same search. Runs are kept in --out, so it can be resumed."""

import argparse
import functools
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
from exact_grades import against_best_response, optimal_share

from planzoo.envs import Episode, make_game
from planzoo.envs.platformer.actions import JUMP, RIGHT, RUN
from planzoo.planners import make_agent
from planzoo.planners.networks.inputs import Frames, Reader, as_batch
from planzoo.planners.networks.runtime import torch_threads
from planzoo.training import Run
from planzoo.training.playing.episodes import OpenGame
from planzoo.training.selfplay.evaluation import grade
from planzoo.training.selfplay.learner import Roots

# Training draws its seeds from below 2**31, and evaluates on those just above.
HELD_OUT = 2**32
BATCH = 512


def actor_of(run, simulations, capacity):
    learner = run.trainer.learner
    return learner.actor(run.trainer.network, learner.recipe.search(simulations), capacity)


def roots_of(positions):
    reader = Reader(positions[0].game.traits.observation_space)
    seen = as_batch([reader.read(each.observation) for each in positions])
    return Roots(seen, np.array([each.action_mask for each in positions]), lambda: positions)


def choose_by(run, simulations):
    actor = actor_of(run, simulations, BATCH)

    def choose(positions):
        batches = (positions[start : start + BATCH] for start in range(0, len(positions), BATCH))
        return [
            action for some in batches for action in actor(roots_of(some), None).actions.tolist()
        ]

    return choose


def tictactoe(run, simulations):
    worst = [
        against_best_response("tictactoe", choose_by(run, simulations), seat) for seat in (0, 1)
    ]
    alone = optimal_share("tictactoe", choose_by(run, 0))
    return f"worst line {worst[0]:+.0f} first, {worst[1]:+.0f} second; alone {alone:.2%} optimal"


def coin_race(run):
    value = against_best_response("coin_race", choose_by(run, 50), 0)
    return f"{value:+.4f} against its best response"


def graded(run, seeds, opponent=None):
    trainer = run.trainer
    episodes = trainer.environment.episodes(trainer.network.design, [*map(OpenGame, seeds)])
    return grade(actor_of(run, 50, len(seeds)), episodes, opponent), episodes


def cart_pole(run):
    return f"mean return {graded(run, range(HELD_OUT, HELD_OUT + 20))[0].mean_return:.1f}"


def minatar(run):
    # MinAtar takes no seed from HELD_OUT on.
    returns = graded(run, range(HELD_OUT - 100, HELD_OUT))[1].returns[:, 0]
    return f"mean return {returns.mean():.1f} ± {1.96 * returns.std(ddof=1) / 10:.1f}"


def sea_front(run):
    """The points of the Pareto front that are reached by changing only the weights."""
    env, reached = gymnasium.make("deep-sea-treasure-v0", disable_env_checker=True), set()
    folder = run.train(until=run.iteration).folder
    for share in np.linspace(0.02, 0.98, 49):
        agent = make_agent("muzero", checkpoint=folder, weights=[share, 1 - share], simulations=16)
        (seen, _), total, is_over = env.reset(), np.zeros(2), False
        while not is_over and total[1] > -25:
            seen, reward, is_over, *_ = env.step(
                agent.plan_from(seen, env.observation_space).action
            )
            total += reward
        reached.add(tuple(total.round(1)))
    front = {
        tuple(point.round(1)) for point in np.array(env.unwrapped.pareto_front(gamma=1), float)
    }
    return f"{len(reached & front)} of the front's {len(front)} points"


def go(run, games=200):
    (_, score), episodes = graded(run, range(games), make_agent("uct:simulations=1000", seed=1))
    black = np.mean(episodes.returns[::2, 0] > 0)
    distinct = len({each.actions for each in episodes.open_games()})
    return f"{score:.1%} of {games} games, {distinct} distinct; as Black {black:.0%}"


def on_unseen_levels(run, choose, **changes):
    """`choose` gives an action for each of some episodes."""
    settings = run.checkpoint.settings | {"time_limit": 200} | changes  # the default clock
    games = (make_game("platformer", **settings | {"level_seed": HELD_OUT + n}) for n in range(100))
    episodes = [Episode.begin(game, np.random.default_rng(0)) for game in games]
    while waiting := [each for each in episodes if not each.is_over]:
        for episode, action in zip(waiting, choose(waiting), strict=True):
            episode.play(action)
    ends = [each.position() for each in episodes]
    distance = np.mean([end.game.score(end.state, 0)["distance"] for end in ends])
    return f"finishes {sum(end.has_won(0) for end in ends)} of 100, mean distance {distance:.0f}"


def platformer(run):
    actor, stacks = actor_of(run, 16, 100), {}

    def choose(episodes):
        roots = roots_of([each.position() for each in episodes])
        frames = [
            stacks.setdefault(each, Frames(run.trainer.recipe.frames)).add(0, list(seen))
            for each, *seen in zip(episodes, *roots.observations, strict=True)
        ]
        return actor(Roots(as_batch(frames), roots.masks), None).actions

    return on_unseen_levels(run, choose)


def blind_script(run):
    """The best of the scripts that hold right and run, and jump at random, tick by tick."""
    random, held = np.random.default_rng(0), {}

    def choose(chance, hold, episodes):
        for each in episodes:
            held[each] = max(held.get(each, 0) - 1, 0) or hold * (random.random() < chance)
        return [RIGHT + RUN + JUMP * bool(held[each]) for each in episodes]

    scripts = (0.5, 1), (0.8, 1), (0.95, 1), (0.1, 8), (0.2, 8), (0.4, 8), (0.7, 8)
    results = [
        on_unseen_levels(run, functools.partial(choose, *script), frame_skip=1)
        for script in scripts
    ]
    return max(results, key=lambda result: int(result.split()[-1]))


def ppo(run):
    """With the same observations, rewards and number of steps: as examples/ppo_platformer.py sets
    it up, and set up to get more out of few steps."""
    return "".join(
        f"\n    {envs} envs, {epochs} epochs: {trained_ppo(run, envs, epochs, batch)}"
        for envs, epochs, batch in ((64, 4, 512), (16, 8, 256))
    )


def ppo_for(settings, envs, epochs, batch, seed):
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize
    from torch import nn

    from planzoo.wrappers.sb3 import BatchedVecEnv

    return PPO(
        "MultiInputPolicy",
        VecNormalize(BatchedVecEnv("platformer", envs, **settings), norm_obs=False, gamma=0.97),
        n_steps=128,
        batch_size=batch,
        n_epochs=epochs,
        gamma=0.97,
        gae_lambda=0.9,
        ent_coef=0.01,
        learning_rate=1e-3,
        policy_kwargs={"net_arch": [128, 64], "activation_fn": nn.ReLU},
        seed=seed,
        device="cpu",
    )


def trained_ppo(run, envs, epochs, batch):
    settings = {key: each for key, each in run.checkpoint.settings.items() if each is not None}
    model = ppo_for(settings, envs, epochs, batch, 0).learn(run.trainer.replay.end)
    results = []
    for deterministic in (False, True):
        agent = make_agent("sb3", checkpoint=model, deterministic=deterministic, seed=0)

        def choose(episodes, agent=agent):
            (grids, players), masks, _ = roots_of([each.position() for each in episodes])
            return agent.act_on({"grid": grids, "player": players}, masks)

        results.append(
            f"{'greedy' if deterministic else 'sampling'} {on_unseen_levels(run, choose)}"
        )
    return f"after {model.num_timesteps:,} steps, {'; '.join(results)}"


# The learner, the game, the grader, and any others to compare with.
ROWS = {
    "alphazero-tictactoe": ("alphazero", "tictactoe", functools.partial(tictactoe, simulations=32)),
    "muzero-tictactoe": ("muzero", "tictactoe", functools.partial(tictactoe, simulations=50)),
    "alphazero-coin_race": ("alphazero", "coin_race", coin_race),
    "muzero-coin_race": ("muzero", "coin_race", coin_race),
    "muzero-cartpole": ("muzero", "CartPole-v1", cart_pole),
    "muzero-sea": ("muzero:any_weights=true", "deep-sea-treasure-v0", sea_front),
    "muzero-breakout": ("muzero", "MinAtar/Breakout-v1", minatar),
    "muzero-invaders": ("muzero", "MinAtar/SpaceInvaders-v1", minatar),
    "muzero-go": ("muzero", "go:board_size=5,komi=12.5", go),
    "muzero-tiles": ("muzero", "platformer:difficulty=1", platformer, ppo),
    "muzero-pixels": (
        "muzero",
        "platformer:difficulty=1,observation=pixels",
        platformer,
        blind_script,
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--out", type=Path, default=Path("runs/learning"))
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"unknown rows {sorted(unknown)}")
    for name in arguments.rows or ROWS:
        algorithm, game, grader, *others = ROWS[name]
        with tempfile.TemporaryDirectory() as folder:
            print(f"{name}\n  untrained: {grader(Run(algorithm, game, folder))}", flush=True)
        for seed in arguments.seeds:
            run = Run(algorithm, game, arguments.out / f"{name}-{seed}", seed=seed)
            began = time.process_time()
            run.train()
            cost = f"{run.seconds:.0f} s ({time.process_time() - began:.0f} s of CPU just now)"
            print(
                f"  seed {seed}, {cost}, {run.trainer.replay.end:,} moves: {grader(run)}",
                flush=True,
            )
        for other in others:
            print(f"  {other.__name__}: {other(run)}", flush=True)


if __name__ == "__main__":
    with torch_threads(1):
        main()
