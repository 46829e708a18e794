"""What every single env does alike: settings, seeding, starting an episode and rendering."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from ..core.episode import Episode
from ..core.errors import NotResetError, UsageError, check_bool, check_choice
from ..core.game import Game
from ..core.position import Position
from ..core.randomness import Rng
from ..drawing.renderer import RENDER_MODES, Renderer
from .observations import ObservationFormat
from .options import (
    Keyword,
    check_limit,
    check_on_illegal,
    check_options,
    episode_info,
    game_for,
    has_same_spaces,
    with_settings,
)


@dataclass
class EpisodeLog:
    """What a recorder needs of an episode. It stays as it is once the next one begins."""

    episode: Episode
    seed: int | None
    agents: list[str] | None = None
    illegal_action: dict[str, int] | None = None


class SetByReset:
    """Stands in for an attribute until `reset` sets it. `__getattr__` would slow every look-up."""

    def __get__(self, env: object, owner: type) -> Any:
        if env is None:
            return self
        raise NotResetError("the env has no game yet; call reset() first")


class Host:
    """Mixed into the PettingZoo and Gymnasium envs, ahead of the library's base class."""

    episode: Episode = SetByReset()  # type: ignore[assignment]
    vector_reward: Any = Keyword()
    compact_observations: Any = Keyword()
    on_illegal: Any = Keyword(lambda _, value: check_on_illegal(value))
    max_cycles: Any = Keyword(lambda _, value: check_limit("max_cycles", value))

    def __init__(
        self,
        game: str | Game,
        settings: Mapping[str, Any],
        *,
        render_mode: str | None,
        on_illegal: str,
        max_cycles: int | None,
        vector_reward: bool,
        compact_observations: bool,
    ) -> None:
        self.game = game_for(game, settings)
        self.on_illegal, self.max_cycles = on_illegal, max_cycles
        self.vector_reward = check_bool("vector_reward", vector_reward)
        self.metadata = {
            "name": f"{self.game.name}_v0",
            "render_modes": list(RENDER_MODES),
            "render_fps": self.game.traits.moves_per_second,
            "is_parallelizable": self.game.traits.simultaneous,
        }
        self.compact_observations = compact_observations
        self._format = ObservationFormat(self.game, compact_observations)
        self.episode_log: EpisodeLog | None = None
        self._start: Position | None = None
        self._renderer = Renderer(None)
        self.render_mode = render_mode

    @property
    def render_mode(self) -> str | None:
        return self._render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._render_mode = (
            None if mode is None else check_choice("render_mode", mode, RENDER_MODES)
        )
        self._renderer.close()
        self._renderer = Renderer(mode)

    def position(self, agent: str | None = None) -> Position:
        """A frozen copy of the game as it stands, which is all that a planner gets."""
        return self.episode.position()

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn("render() draws nothing unless the env is made with render_mode")
            return None
        return self._renderer.render(self.episode.game, self.episode.state)

    def close(self) -> None:
        self._renderer.close()

    def _read_options(self, options: Mapping[str, Any] | None) -> Game | Position:
        """The position that `reset` is to start from, or the game to draw an episode of."""
        if options is None:
            return self.game
        changes = check_options(options)
        start = changes.pop("position", None)
        if start is None:
            return with_settings(self.game, changes)
        if changes:
            raise UsageError(f"a position has its own settings, so it can't take {sorted(changes)}")
        if not isinstance(start, Position):
            raise UsageError(f"options['position'] must be a Position, not {type(start).__name__}")
        if not has_same_spaces(self.game, start.game):
            raise UsageError(f"that position is of {start.game}, and this env plays {self.game}")
        return start

    def _draw_start(self, source: Game | Position, random: np.random.Generator) -> Position:
        if isinstance(source, Position):
            return source
        game = source.for_episode(random)
        if self._start is None or self._start.game is not game:
            self._start = Position(game)
        return self._start

    def _begin(
        self, start: Position, seed: int | None, random: np.random.Generator, rng: Rng | None
    ) -> Episode:
        if self.episode_log is None or self.episode.game is not start.game:
            self._episode_info = episode_info(start.game)
        self.episode = Episode(start, random, rng)
        self.episode_log = EpisodeLog(self.episode, seed)
        return self.episode

    def _forfeit(self, seat: int, action: int) -> None:
        assert self.episode_log is not None
        self.episode.forfeit()
        self.episode_log.illegal_action = {"seat": seat, "action": action}

    def _show(self) -> None:
        if self._render_mode == "human":
            self.render()
