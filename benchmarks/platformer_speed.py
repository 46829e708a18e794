"""Ticks a second of the platformer on one core, with enemies about, and what its envs cost."""

import time

import numpy as np

from planzoo.envs import NOBODY, Episode
from planzoo.envs.core.referee import referee_of
from planzoo.envs.platformer import Platformer
from planzoo.envs.platformer.actions import ACTION_COUNT, JUMP, RIGHT, RUN
from planzoo.envs.platformer.pieces import SHOT
from planzoo.planners.buffers import copy_state, new_states

LEVELS, TICKS, BURST = 20, 200_000, 20
LEAST_ENEMIES = 3


def run_ticks(game, states, starts, actions, rewards, copies):
    """Play bursts from each start in turn. The last two rows of `states` are played in."""
    row, start, age = starts, 0, BURST
    for action in actions:
        if age == BURST or game.to_move(states[row]) == NOBODY:
            start, age = (start + 1) % starts, 0
            copy_state(game, states, start, row)
        if copies:
            copy_state(game, states, row, 2 * starts + 1 - row)
            row = 2 * starts + 1 - row
        game.step(states[row], action, rewards)
        age += 1


def forward_actions(random, count):
    forward = RIGHT + RUN * random.integers(2, size=count) + JUMP * (random.random(count) < 0.7)
    return np.where(random.random(count) < 0.8, forward, random.integers(ACTION_COUNT, size=count))


def enemy_count(state):
    return int(np.sum(state["things"]["kind"][0, : state[0].thing_count] <= SHOT))


def crowded_states(game):
    """The player dropped in at every other column, wherever that wakes enough enemies."""
    referee, found = referee_of(game), []
    for column in range(4, game.layout.goal_column, 2):
        state = game.initial_state()
        player = state[0].players[0]
        player.x, player.y, player.on_ground = column * 16 + 8, 0, False
        for _ in range(12):
            if game.is_playing(state, 0):
                referee.step(state, 0, referee.new_rewards())
        if game.is_playing(state, 0) and enemy_count(state) >= LEAST_ENEMIES:
            found.append(state)
    return found


def tick_rates():
    """Ticks a second without and with copies, and the mean count of enemies at a burst's start."""
    random, seconds, enemies = np.random.default_rng(0), [0.0, 0.0], []
    for seed in range(LEVELS):
        game = Platformer(difficulty=10, level_seed=seed)
        starts = crowded_states(game)
        enemies += map(enemy_count, starts)
        states = new_states(game, starts[0], len(starts) + 2)
        states[: len(starts)] = starts
        referee, actions = referee_of(game), forward_actions(random, TICKS)
        rewards = referee.new_rewards()
        referee.call(run_ticks, states, len(starts), actions[:1], rewards, False)
        for copies in (False, True):
            began = time.process_time()
            referee.call(run_ticks, states, len(starts), actions, rewards, copies)
            seconds[copies] += time.process_time() - began
    return LEVELS * TICKS / seconds[0], LEVELS * TICKS / seconds[1], np.mean(enemies)


def microseconds(function, count):
    function()
    began = time.process_time()
    for _ in range(count):
        function()
    return (time.process_time() - began) / count * 1e6


def observation_cost(kind):
    game = Platformer(difficulty=10, level_seed=0, observation=kind)
    referee, state = referee_of(game), crowded_states(game)[0]
    return microseconds(lambda: referee.observe(state, 0), 20_000)


def reset_cost():
    game, random = Platformer(), np.random.default_rng(0)

    def reset():
        episode = Episode.begin(game, random)
        episode.play(0)
        episode.observe(0)
        episode.is_playing(0)

    return microseconds(reset, 500)


def main():
    plain, copying, enemies = tick_rates()
    print(f"{plain:>12,.0f} ticks/s with {enemies:.1f} enemies awake")
    print(f"{copying:>12,.0f} ticks/s with a copy before each")
    print(f"{Platformer().initial_state().nbytes:>12,} bytes in a state")
    for kind in ("vector", "tiles", "pixels"):
        print(f"{observation_cost(kind):>12.1f} microseconds for a {kind} observation")
    print(f"{reset_cost():>12.0f} microseconds for a new level and its first step")


if __name__ == "__main__":
    main()
