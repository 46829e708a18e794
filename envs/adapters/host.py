"""What every single env does alike: settings, seeding, starting an episode and rendering."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from ..core.episode import Episode
from ..core.errors import NotResetError, UsageError, check_choice, check_int, check_seed
from ..core.game import Game
from ..core.position import Position
from ..core.randomness import Rng
from ..drawing.renderer import RENDER_MODES, Renderer
from ..registry import make_game


class Host:
    """Mixed into the PettingZoo and Gymnasium envs, ahead of the library's base class."""

    def __init__(
        self,
        game: str | Game,
        settings: Mapping[str, Any],
        render_mode: str | None,
        on_illegal: str,
        max_cycles: int | None,
    ) -> None:
        self.game = make_game(game, **settings)
        if render_mode is not None:
            check_choice("render_mode", render_mode, RENDER_MODES)
        self.render_mode = render_mode
        self.on_illegal = check_choice("on_illegal", on_illegal, ("lose", "raise"))
        self.max_cycles = None if max_cycles is None else check_int("max_cycles", max_cycles, 1)
        self.metadata = {
            "name": f"{self.game.name}_v0",
            "render_modes": list(RENDER_MODES),
            "render_fps": self.game.traits.moves_per_second,
            "is_parallelizable": self.game.traits.simultaneous,
        }
        self._random: np.random.Generator | None = None
        self._episode: Episode | None = None
        self._start: Position | None = None
        self._renderer = Renderer(render_mode)

    @property
    def episode(self) -> Episode:
        if self._episode is None:
            raise NotResetError("the env has no game yet; call reset() first")
        return self._episode

    def position(self) -> Position:
        """A frozen copy of the game as it stands, which is all that a planner gets."""
        return self.episode.position()

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn("render() draws nothing unless the env is made with render_mode")
            return None
        return self._renderer.render(self.episode.game, self.episode.state)

    def close(self) -> None:
        self._renderer.close()

    def _begin(
        self, seed: int | None, options: Mapping[str, Any] | None, rng: Rng | None = None
    ) -> Episode:
        """Start an episode; from `options["position"]`, if that is given."""
        seed = check_seed(seed)
        random = self._random
        if seed is not None or random is None:
            random = np.random.default_rng(seed)
        start = (options or {}).get("position")
        if start is None:
            game = self.game.for_episode(random)
            if self._start is None or self._start.game is not game:
                self._start = Position(game)
            self._episode = Episode(self._start, random, rng)
        else:
            self._episode = Episode(self._check_start(start), random, rng)
        self._random = random
        return self._episode

    def _check_start(self, start: object) -> Position:
        if not isinstance(start, Position):
            raise UsageError(f"options['position'] must be a Position, not {type(start).__name__}")
        ours, theirs = self.game.traits, start.game.traits
        if type(start.game) is not type(self.game) or any(
            getattr(ours, name) != getattr(theirs, name)
            for name in ("players", "actions", "observation_space")
        ):
            raise UsageError(f"that position is of {start.game}, and this env plays {self.game}")
        return start

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()
