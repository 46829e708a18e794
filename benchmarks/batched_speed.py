"""Batched steps with observations and masks, ours beside Pgx's and EnvPool's, on one core.

Each side first plays random legal moves and keeps them, and is then timed replaying those games,
so that choosing actions is not counted. Finished games restart on both sides. A step of ours is
the learner's move and a random opponent's reply, through `gymnasium.make_vec`, and leaves out the
steps that only restart a game. A step of a peer's is one move.

All keep boards in one byte a cell.

Pgx is timed three ways: with its own `auto_reset`, which the targets refer to; with a faster
restart written here, which copies a stored start; and with that restart and a random reply in
each step, which is the work that a step of ours does.

    python benchmarks/batched_speed.py
"""

import argparse
import importlib.util
import itertools
import os
import time
from collections.abc import Callable
from typing import NamedTuple

import gymnasium
import numpy as np

import planzoo.envs  # noqa: F401


class Case(NamedTuple):
    name: str
    env_id: str
    pgx_id: str | None
    steps: int  # enough to cover whole games
    our_batches: tuple[int, ...]
    pgx_batches: tuple[int, ...] = ()
    target: float | None = None
    envpool_id: str | None = None


CASES = (
    Case(
        "tic-tac-toe",
        "TicTacToe",
        "tic_tac_toe",
        50,
        (4096, 8192, 16384),
        (16384, 65536),
        1.5,
        "TicTacToe-v1",
    ),
    Case("Go 9x9", "Go", "go_9x9", 130, (64, 128, 256), (16, 64), 20, "Go9x9-v1"),
    Case("coin race", "CoinRace", None, 100, (4096,)),
    Case("platformer", "Platformer", None, 500, (256,)),
)
PGX_WAYS = ("auto_reset", "stored start", "random reply")
ENVPOOL_BATCHES = 256, 2048
ROUNDS = 5

Trial = Callable[[], float]
"""Replays the games, and returns steps per second of CPU time."""


def random_actions(masks: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return (masks * (1 + random.random(masks.shape))).argmax(axis=1)


def our_trial(case: Case, batch: int) -> Trial:
    envs = gymnasium.make_vec(f"planzoo/{case.env_id}-v0", batch, compact_observations=True)
    random = np.random.default_rng(0)
    _, infos = envs.reset(seed=0)
    script, played = [], 0
    for _ in range(case.steps):
        masks = infos["action_mask"]
        played += np.count_nonzero(masks.any(axis=1))
        script.append(random_actions(masks, random))
        *_, infos = envs.step(script[-1])
        assert "illegal_action" not in infos

    def replay() -> float:
        envs.reset(seed=0)
        began = time.process_time()
        for actions in script:
            *_, last = envs.step(actions)
        seconds = time.process_time() - began
        assert np.array_equal(last["action_mask"], infos["action_mask"])
        return played / seconds

    return replay


def pgx_trial(case: Case, batch: int, way: str) -> Trial:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make(case.pgx_id)
    keys = jax.random.split(jax.random.PRNGKey(0), batch)
    start = jax.jit(jax.vmap(env.init))(keys)

    def step_or_copy_start(state, action, first):
        state = env.step(state.replace(terminated=False), action)
        if way == "random reply":
            # A hash of the action and the game's length stands in for a draw, at no cost.
            share = (action * 40503 + state._step_count * 9973) % 1024
            counts = state.legal_action_mask.cumsum()
            reply = env.step(state, (counts * 1024 > share * counts[-1]).argmax())
            state = reply.replace(rewards=state.rewards + reply.rewards)
        fresh = first.replace(terminated=state.terminated, rewards=state.rewards)
        return jax.tree.map(lambda a, b: jax.numpy.where(state.terminated, a, b), fresh, state)

    is_own = way == "auto_reset"
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init) if is_own else step_or_copy_start))
    restarts = keys if is_own else start
    random, state, script = np.random.default_rng(0), start, []
    for _ in range(case.steps):
        script.append(
            jax.numpy.asarray(random_actions(np.asarray(state.legal_action_mask), random))
        )
        state = step(state, script[-1], restarts)

    def replay() -> float:
        state, began = start, time.process_time()
        for actions in script:
            state = step(state, actions, restarts)
        jax.block_until_ready(state)
        return batch * case.steps / (time.process_time() - began)

    return replay


def envpool_trial(case: Case, batch: int) -> Trial:
    import envpool

    envs = envpool.make_gymnasium(case.envpool_id, num_envs=batch, num_threads=1, seed=0)
    random, script, played = np.random.default_rng(0), [], 0
    (_, infos), is_over = envs.reset(), np.zeros(batch, np.bool_)
    for _ in range(case.steps):
        played += np.count_nonzero(~is_over)
        script.append(random_actions(infos["legal_action_mask"], random).astype(np.int32))
        _, _, is_over, _, infos = envs.step(script[-1])

    def replay() -> float:
        envs.reset()
        began = time.process_time()
        for actions in script:
            *_, last = envs.step(actions)
        seconds = time.process_time() - began
        assert np.array_equal(last["legal_action_mask"], infos["legal_action_mask"])
        return played / seconds

    return replay


def measure(case: Case) -> dict[str, tuple[float, int]]:
    """Each side's best speed and its batch size. The sides take turns, so they share any noise."""
    trials = {("planzoo", batch): our_trial(case, batch) for batch in case.our_batches}
    if importlib.util.find_spec("pgx"):
        for way, batch in itertools.product(PGX_WAYS, case.pgx_batches):
            trials[f"Pgx, {way}", batch] = pgx_trial(case, batch, way)
    if case.envpool_id and importlib.util.find_spec("envpool"):
        trials |= {("EnvPool", batch): envpool_trial(case, batch) for batch in ENVPOOL_BATCHES}
    best: dict[str, tuple[float, int]] = {}
    for _ in range(ROUNDS):
        for (name, batch), trial in trials.items():
            best[name] = max(best.get(name, (0, 0)), (trial(), batch))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--games", nargs="+", choices=[case.env_id for case in CASES])
    games = parser.parse_args().games
    if hasattr(os, "sched_setaffinity"):  # before JAX starts its threads
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["JAX_PLATFORMS"] = "cpu"
    for peer in ("pgx", "envpool"):
        if importlib.util.find_spec(peer) is None:
            print(f'There is no {peer} to compare with; run pip install ".[bench]"')
    for case in CASES:
        if games and case.env_id not in games:
            continue
        best = measure(case)
        print(case.name)
        for name, (speed, batch) in best.items():
            ratio = "" if name == "planzoo" else f": planzoo is {best['planzoo'][0] / speed:.1f}x"
            target = f", target {case.target:g}x" if name == "Pgx, auto_reset" else ""
            print(f"  {name:<20}{speed:>12,.0f} steps/s, batch {batch}{ratio}{target}", flush=True)


if __name__ == "__main__":
    main()
