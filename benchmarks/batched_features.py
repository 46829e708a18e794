"""What a batch gains over single envs: every seat, stacked frames, opponents, and threads.

Both sides of each line replay random actions, and the best of a few rounds counts. Lines are timed
in CPU seconds, but those of threads by the clock, so those need an idle machine.

    python benchmarks/batched_features.py
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import FrameStackObservation, StickyAction

from planzoo.envs import ParallelGameEnv
from planzoo.wrappers import BatchedEnv, BatchedParallelEnv

ROUNDS, STEPS = 3, 200


def speed(envs: Any, clock: Callable[[], float] = time.process_time, steps: int = STEPS) -> float:
    """Steps a second of one game, over random legal actions."""
    random, script = np.random.default_rng(0), []
    _, infos = envs.reset(seed=0)
    for _ in range(steps):
        masks = infos["action_mask"]
        script.append((masks * (1 + random.random(masks.shape))).argmax(axis=-1))
        *_, infos = envs.step(script[-1])
    seconds = []
    for _ in range(ROUNDS):
        envs.reset(seed=0)
        began = clock()
        for actions in script:
            envs.step(actions)
        seconds.append(clock() - began)
    return envs.num_envs * steps / min(seconds)


class Loop:
    """PettingZoo's parallel envs, stepped one after another."""

    def __init__(self, game: str, num_envs: int) -> None:
        self.num_envs, self.envs = num_envs, [ParallelGameEnv(game) for _ in range(num_envs)]
        traits = self.envs[0].game.traits
        self.infos = {"action_mask": np.ones((num_envs, traits.players, traits.actions))}

    def reset(self, seed: int) -> Any:
        return [env.reset(seed=seed + row) for row, env in enumerate(self.envs)], self.infos

    def step(self, actions: np.ndarray) -> Any:
        pairs = zip(self.envs, actions.tolist(), strict=True)
        return [
            env.step(dict(zip(env.possible_agents, own, strict=True)))
            if env.agents
            else env.reset()
            for env, own in pairs
        ], self.infos


def report(name: str, ours: float, other: float) -> None:
    print(f"{name:<58}{ours:>11,.0f} steps/s, {ours / other:.1f}x {other:,.0f}", flush=True)


def main() -> None:
    for game in ("platformer:players=2", "platformer:play=team"):
        batched, looped = speed(BatchedParallelEnv(game, 256)), speed(Loop(game, 256))
        report(f"{game}, against a loop", batched, looped)

    make = partial(gymnasium.make_vec, "planzoo/Platformer-v0", 64)
    wrappers = [
        partial(StickyAction, repeat_action_probability=0.25),
        partial(FrameStackObservation, stack_size=4),
    ]
    batched = speed(make(sticky_actions=0.25, frame_stack=4))
    report(
        "sticky actions and 4 frames, against sync", batched, speed(make("sync", None, wrappers))
    )
    report("sticky actions and 4 frames, against a batch without", batched, speed(make()))

    for env_id, opponent, count, steps in (
        ("TicTacToe", "uct:simulations=20", 256, 20),
        ("TicTacToe", "mcts:simulations=20", 256, 20),
        ("TicTacToe", "table", 256, 20),
        ("Go", "alphazero:simulations=16", 64, 2),
    ):
        make = partial(gymnasium.make_vec, f"planzoo/{env_id}-v0", count, opponent=opponent)
        batched, synced = (speed(make(mode), steps=steps) for mode in (None, "sync"))
        report(f"{env_id} facing {opponent}, against sync", batched, synced)

    for game, count in (("tictactoe", 65536), ("go", 2048), ("platformer:level=meadow", 2048)):
        one, two = (speed(BatchedEnv(game, count, threads=n), time.perf_counter) for n in (1, 2))
        report(f"{game}, two threads against one", two, one)


if __name__ == "__main__":
    main()
