"""Saves episodes as game records, which `planzoo replay` shows, and as GIFs."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from pettingzoo.utils.wrappers.base import BaseWrapper
from pettingzoo.utils.wrappers.base_parallel import BaseParallelWrapper

from ..envs import Position, UsageError
from ..envs.adapters.host import EpisodeLog, Host
from ..envs.adapters.rewards import rewards_of_forfeit
from ..envs.adapters.wrapped import is_last_step
from ..envs.core.errors import check_bool, check_int
from ..envs.files.records import GameRecord, check_recordable
from ..envs.files.storage import PathLike, prepare_folder, write_first_free


class _Recorder:
    """Watches the env itself, since wrappers on either side may end episodes and start them."""

    def __init__(self, host: object, folder: PathLike, every: int, gif: bool, name: str) -> None:
        if not isinstance(host, Host):
            raise UsageError(
                f"only a single planzoo env can be recorded, not {type(host).__name__}"
            )
        if not isinstance(name, str) or not re.fullmatch(r"[\w.-]+", name):
            raise UsageError(f"name starts each file's name, so it can't be {name!r}")
        check_recordable(host.game)
        self._host, self._name = host, name
        self._every, self._gif = check_int("every", every, 1), check_bool("gif", gif)
        self._folder = prepare_folder(folder)
        self._episodes = self._next_number = 0
        self._log: EpisodeLog | None = None
        self._progress = 0

    def check_start(self, options: Mapping[str, Any] | None) -> None:
        start = options.get("position") if isinstance(options, Mapping) else None
        if isinstance(start, Position) and str(Position(start.game).after(start.history)) != str(
            start
        ):
            raise UsageError(
                "a record can't hold a set-up position; start from one that moves reach"
            )

    def after_reset(self) -> None:
        self.save()
        self._log, self._progress = self._host.episode_log, self._host.episode.moves
        self._episodes += 1

    def after_step(self, has_ended: bool) -> None:
        if self._host.episode_log is not self._log:
            self.after_reset()
        elif has_ended or self._host.episode.is_over:
            self.save()

    def save(self) -> None:
        """Save the episode, if it is due and has gone on since it began or was last saved."""
        log = self._log
        if log is None or (self._episodes - 1) % self._every:
            return
        progress = log.episode.moves + (log.illegal_action is not None)
        if progress == self._progress:
            return
        record = _record_of(log, self._episodes - 1)
        numbers = itertools.count(self._next_number)
        files = (self._folder / f"{self._name}-{number:04}.json" for number in numbers)
        free = (file for file in files if not file.with_suffix(".gif").exists())
        file = write_first_free(free, record.encode())
        self._next_number, self._progress = next(numbers), progress
        if self._gif:
            record.write_gif(file.with_suffix(".gif"), log.episode.game)


def _record_of(log: EpisodeLog, number: int) -> GameRecord:
    """It holds every seat's return, of which an env may tell only one."""
    episode, game = log.episode, log.episode.game
    position, returns = Position(game), np.zeros(game.player_count)
    for move in episode.history:
        position, rewards = position.step(move)
        returns += rewards @ episode.weights
    notes: dict[str, Any] = {"episode": number}
    if log.illegal_action is not None:
        notes["illegal_action"] = log.illegal_action
        weights = np.tile(episode.weights, (game.player_count, 1))
        returns += rewards_of_forfeit(game, weights, log.illegal_action["seat"])
    return GameRecord.of(
        episode, returns=returns.tolist(), agents=log.agents, seed=log.seed, notes=notes
    )


class RecordEpisodes(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Saves every `every`-th episode under the next free `name`-0000.json in `folder`.

    One that is cut short by `reset` or `close` is saved as far as it went.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        folder: PathLike,
        *,
        every: int = 1,
        gif: bool = False,
        name: str = "episode",
    ) -> None:
        self._recorder = _Recorder(getattr(env, "unwrapped", env), folder, every, gif, name)
        RecordConstructorArgs.__init__(self, folder=folder, every=every, gif=gif, name=name)
        gymnasium.Wrapper.__init__(self, env)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._recorder.check_start(options)
        first = self.env.reset(seed=seed, options=options)
        self._recorder.after_reset()
        return first

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._recorder.after_step(terminated or truncated or is_last_step())
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        self._recorder.save()
        self.env.close()


class RecordAECEpisodes(BaseWrapper[Any, Any, Any]):
    """`RecordEpisodes` for a PettingZoo AEC env."""

    def __init__(
        self,
        env: Any,
        folder: PathLike,
        *,
        every: int = 1,
        gif: bool = False,
        name: str = "episode",
    ) -> None:
        super().__init__(env)
        self._recorder = _Recorder(env.unwrapped, folder, every, gif, name)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._recorder.check_start(options)
        self.env.reset(seed=seed, options=options)
        self._recorder.after_reset()

    def step(self, action: Any) -> None:
        self.env.step(action)
        env = self.env
        self._recorder.after_step(
            all(env.terminations[a] or env.truncations[a] for a in env.agents)
        )

    def close(self) -> None:
        self._recorder.save()
        self.env.close()


class RecordParallelEpisodes(BaseParallelWrapper[Any, Any, Any]):
    """`RecordEpisodes` for a PettingZoo parallel env."""

    def __init__(
        self,
        env: Any,
        folder: PathLike,
        *,
        every: int = 1,
        gif: bool = False,
        name: str = "episode",
    ) -> None:
        super().__init__(env)
        self._recorder = _Recorder(env.unwrapped, folder, every, gif, name)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._recorder.check_start(options)
        first = self.env.reset(seed=seed, options=options)
        self._recorder.after_reset()
        return first

    def step(self, actions: dict[Any, Any]) -> Any:
        outcome = self.env.step(actions)
        self._recorder.after_step(not self.env.agents)
        return outcome

    def close(self) -> None:
        self._recorder.save()
        self.env.close()
