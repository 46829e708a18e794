"""Episodes of a Gymnasium env, which is only ever reset and stepped, never copied."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs import Position, Traits, UsageError
from ...envs.bridges.actions import action_numbers, mask_of
from ...planners.networks import Design
from ...planners.networks.inputs import Arrays, as_batch
from .episodes import ENDED, PLAYING, SKIP, TRUNCATED, Episodes, Numbers


class GymEpisodes(Episodes):
    def __init__(self, envs: list[Any], traits: Traits, design: Design) -> None:
        super().__init__(traits, design, len(envs))
        self._envs, space = envs, envs[0].action_space
        self._numbers = action_numbers(space)
        # Our number for each of the env's actions, from its first.
        self._ours = [self._numbers.index(space.start + index) for index in range(space.n)]
        self._seen: list[Arrays] = [[] for _ in envs]
        self._successes: list[bool | None] = [None] * len(envs)

    def position(self, row: int) -> Position:
        raise UsageError("a Gymnasium env shows no position; name it by a gym:ID spec of a game")

    def has_won(self, row: int) -> bool | None:
        return self._successes[row]

    def close(self) -> None:
        while self._envs:
            self._envs.pop().close()

    def _begin(self, rows: Numbers, seeds: Sequence[int]) -> None:
        self.status[rows] = PLAYING
        for row, seed in zip(rows.tolist(), seeds, strict=True):
            self._note(row, *self._envs[row].reset(seed=seed))

    def _step(self, actions: Numbers) -> NDArray[np.float64]:
        rewards = np.zeros((self.count, 1, self.weights.shape[1]))
        for row, action in enumerate(actions.tolist()):
            if action != SKIP:
                seen, reward, terminated, truncated, info = self._envs[row].step(
                    self._numbers[action]
                )
                self.status[row] = ENDED if terminated else TRUNCATED if truncated else PLAYING
                rewards[row] = np.ravel(reward)
                self._note(row, seen, info)
        return rewards

    def _observe(self, rows: Numbers) -> Arrays:
        return as_batch([self._seen[row] for row in rows.tolist()])

    def _note(self, row: int, observation: Any, info: dict[str, Any]) -> None:
        self._seen[row] = self._reader.read(observation)
        self._successes[row] = bool(info["is_success"]) if "is_success" in info else None
        mask = mask_of(self._envs[row], observation, info)
        # With nothing allowed, the env must still take something.
        allowed = np.ravel(mask) != 0 if np.any(mask) else np.ones(len(self._ours))
        if len(allowed) != len(self._ours):
            raise UsageError(
                f"the env's mask has {len(allowed)} entries for {len(self._ours)} actions"
            )
        self.masks[row, self._ours] = allowed
