"""Tiny Gymnasium envs whose exact values are plain."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Prizes(gymnasium.Env):
    """`length` steps, each of which pays 3 units for action 0 and 4 for action 1."""

    action_space, observation_space = spaces.Discrete(2), spaces.Box(0, 1, (1,))

    def __init__(self, unit=1.0, length=1):
        self.unit, self.length, self.steps = unit, length, 0

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._get_obs(), {}

    def step(self, action):
        self.steps += 1
        return self._get_obs(), self.unit * (3, 4)[action], self.steps == self.length, False, {}

    def _get_obs(self):
        return np.array([self.steps / self.length], np.float32)


class Wage(gymnasium.Env):
    """Pays 1 a step for ever, and shows no clock."""

    action_space, observation_space = spaces.Discrete(2), spaces.Box(0, 1, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self._get_obs(), {}

    def step(self, action):
        return self._get_obs(), 1.0, False, False, {}

    def _get_obs(self):
        return np.zeros(1, np.float32)


class Picky(gymnasium.Env):
    """Allows one action at a time, says which in the way that `by` names, and fails on another."""

    def __init__(self, by, start=0):
        self.by, self.action_space = by, spaces.Discrete(3, start=start)
        self.observation_space = spaces.Dict(
            {"action_mask" if by == "observation" else "x": spaces.MultiBinary(3)}
        )
        if by == "method":
            self.action_masks = lambda: self.mask.astype(bool)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self._draw()

    def step(self, action):
        assert self.action_space.contains(action)
        assert self.mask[action - self.action_space.start], "an illegal action"
        observation, info = self._draw()
        return observation, 1.0, False, False, info

    def _draw(self):
        self.mask = np.eye(3, dtype=np.int8)[self.np_random.integers(3)]
        observation = dict.fromkeys(self.observation_space, self.mask)
        return observation, {"action_mask": self.mask} if self.by == "info" else {}


def register(monkeypatch, kind, **options):
    """Returns its id."""
    spec = gymnasium.envs.registration.EnvSpec(f"{kind.__name__}-v0", kind, **options)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    return spec.id
