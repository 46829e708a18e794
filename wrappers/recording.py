"""Saves episodes as game records, which `planzoo replay` shows, and as GIFs."""

import itertools
import re
from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from pettingzoo.utils.wrappers.base import BaseWrapper
from pettingzoo.utils.wrappers.base_parallel import BaseParallelWrapper

from ..envs import Episode, Position, UsageError
from ..envs.adapters.host import Host
from ..envs.core.errors import check_bool, check_int
from ..envs.files.records import GameRecord, check_recordable
from ..envs.files.storage import PathLike, prepare_folder
from .single import SeatEnv


class _Recorder:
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
        self._is_due = False

    def check_start(self, options: Mapping[str, Any] | None) -> None:
        start = (options or {}).get("position")
        if isinstance(start, Position) and str(Position(start.game).after(start.history)) != str(
            start
        ):
            raise UsageError(
                "a record can't hold a set-up position; start from one that moves reach"
            )

    def begin(self, seed: int | None) -> None:
        self._is_due, self._seed = self._episodes % self._every == 0, seed
        self._episodes += 1

    def finish(self, infos: Iterable[tuple[int, Mapping[str, Any]]]) -> None:
        """Save the episode that just ended, given each seat's last info."""
        if not self._is_due:
            return
        self._is_due = False
        episode = self._host.episode
        end, returns = _replay(episode)
        notes: dict[str, Any] = {"episode": self._episodes - 1}
        for seat, info in infos:
            if "illegal_action" in info:
                notes["illegal_action"] = {"seat": seat, "action": info["illegal_action"]}
                returns += Episode(end, np.random.default_rng(0)).forfeit()
        agents = self._host.agent_names() if isinstance(self._host, SeatEnv) else None
        record = GameRecord.of(
            episode, returns=returns.tolist(), agents=agents, seed=self._seed, notes=notes
        )
        for number in itertools.count(self._next_number):
            files = [self._folder / f"{self._name}-{number:04}.{kind}" for kind in ("json", "gif")]
            if not any(file.exists() for file in files):
                break
        self._next_number = number + 1
        record.save(files[0])
        if self._gif:
            record.write_gif(files[1], episode.game)


def _replay(episode: Episode) -> tuple[Position, Any]:
    """Where the episode ended, and every seat's return, of which an env may tell only one."""
    position, returns = Position(episode.game), np.zeros(episode.game.player_count)
    for move in episode.history:
        position, rewards = position.step(move)
        returns += rewards @ episode.weights
    return position, returns


class RecordEpisodes(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Saves every `every`-th episode, as it ends, under the next free `name`-0000.json."""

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
        self._recorder.begin(seed)
        return first

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:
            self._recorder.finish([(self.get_wrapper_attr("seat"), info)])
        return observation, reward, terminated, truncated, info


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
        self._recorder.begin(seed)

    def step(self, action: Any) -> None:
        env = self.env
        env.step(action)
        if all(env.terminations[agent] or env.truncations[agent] for agent in env.agents):
            self._recorder.finish(_by_seat(env, env.infos))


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
        self._recorder.begin(seed)
        return first

    def step(self, actions: dict[Any, Any]) -> Any:
        outcome = self.env.step(actions)
        if not self.env.agents:
            self._recorder.finish(_by_seat(self.env, outcome[-1]))
        return outcome


def _by_seat(env: Any, infos: Mapping[str, Any]) -> list[tuple[int, Mapping[str, Any]]]:
    return [(env.possible_agents.index(agent), info) for agent, info in infos.items()]
