"""Games and agents that meet every case of the Gymnasium envs, and ways to drive those."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from planzoo.envs import CHANCE, NOBODY, Game, Traits
from planzoo.planners import Agent, Plan

MOVER, PURSES = range(2)
SHORT_PLATFORMER = {"time_limit": 3, "frame_skip": 2, "observation": "vector"}


@dataclass(frozen=True)
class Purses(Game):
    """Three players spend their purses, and leave one by one. Chance moves first and pays early.

    Each episode draws its own prices. Nobody may overspend, unless all move at once.
    """

    together: bool = False
    prices: tuple[int, ...] = (1, 2, 3)
    limit: int = 100

    name = "purses"
    compiled = True
    trusted = True  # some tests give it too low a limit

    def declare(self):
        parts = {"purses": spaces.Box(-9, 9, (3,), np.int64), "turn": spaces.Box(0, 1, (1, 1))}
        return Traits(
            players=3,
            actions=3,
            max_moves=self.limit,
            observation_space=spaces.Dict(parts),
            simultaneous=self.together,
            chance="listed",
            outcomes=3,
            objectives=("spent", "gifts"),
            weights=(1.0, 0.5),
            min_return=(0, -40),
            max_return=(20, 40),
        )

    def for_episode(self, random):
        return dataclasses.replace(self, prices=(1, *random.integers(1, 5, 2).tolist()))

    def initial_state(self):
        return np.array([CHANCE, 7, 7, 7])

    def to_move(self, state):
        return int(state[MOVER])

    def is_playing(self, state, player):
        return state[MOVER] != NOBODY and state[PURSES + player] > 0

    def chance_outcomes(self, state, outcomes, probabilities):
        for outcome in range(3):
            outcomes[outcome], probabilities[outcome] = outcome, (outcome + 1) / 6
        return 3

    def legal_actions(self, state, actions):
        count = 0
        for action in range(3):
            if self.together or self.prices[action] <= state[PURSES + state[MOVER]]:
                actions[count] = action
                count += 1
        return count

    def step(self, state, action, rewards):
        mover = state[MOVER]
        if mover == CHANCE:
            rewards[action, 1] += 1
        else:
            state[PURSES + mover] -= self.prices[action]
            rewards[mover, 0] += self.prices[action]
            rewards[(mover + 1) % 3, 1] -= action
        state[MOVER] = CHANCE if state[PURSES:].max() > 0 else NOBODY
        for player in range(2, max(mover, -1), -1):
            if state[PURSES + player] > 0:
                state[MOVER] = player

    def observe(self, state, player, observation):
        for other in range(3):
            observation[0][other] = state[PURSES + (player + other) % 3]
        observation[1][0, 0] = self.prices[2] / 4


class PythonPurses(Purses):
    compiled = False


@dataclass(frozen=True)
class Sudden(Game):
    """The first player ends the game at once, or lets the second have a move."""

    choices: int = 2

    def declare(self):
        space = spaces.Box(0, 2, (1,), np.int64)
        return Traits(players=2, actions=2, max_moves=2, observation_space=space)

    def initial_state(self):
        return {"mover": 0}

    def to_move(self, state):
        return state["mover"]

    def legal_actions(self, state, actions):
        actions[:2] = 0, 1
        return self.choices

    def step(self, state, action, rewards):
        state["mover"] = 1 if (state["mover"], action) == (0, 1) else NOBODY

    def observe(self, state, player, observation):
        observation[0] = player


class Picks(Agent):
    """Takes the legal action at one place in their list, and keeps what it was asked."""

    name = "picks"

    def __init__(self, place=0):
        super().__init__()
        self.place, self.asked = place, []

    def choose(self, position, stop):
        self.asked.append(position)
        return Plan.certain(position.legal_actions[self.place], position.game.traits.actions)


class Insists(Agent):
    name = "insists"

    def choose(self, position, stop):
        return Plan.certain(0, position.game.traits.actions)


def legal_actions(masks, random):
    return (masks * (1 + random.random(masks.shape))).argmax(axis=-1)


def play_episode(env, random, **reset):
    """Every result of one episode of random legal moves, the reset's first."""
    results = [env.reset(**reset)]
    while len(results) == 1 or not any(results[-1][2:4]):
        results.append(env.step(legal_actions(results[-1][-1]["action_mask"], random)))
    return results


def assert_same(ours, theirs):
    """Equal in structure, types and values, up to the order in which floats were added."""
    assert type(ours) is type(theirs)
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = list(ours.values()), [theirs[key] for key in ours]
    if isinstance(ours, np.ndarray):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if ours.dtype != object:
            assert np.array_equal(ours, theirs) or np.allclose(ours, theirs, rtol=1e-9, atol=1e-9)
            return
    if isinstance(ours, list | tuple | np.ndarray):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other)
    else:
        assert ours == theirs
