"""What PettingZoo's two kinds of env share: agents, spaces, weights and the global state."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..core.abilities import MasksByPlayer
from ..core.episode import Episode
from ..core.errors import UsageError, check_seed
from ..core.game import Game
from ..core.position import Position
from ..core.randomness import Rng, new_rng
from .host import Host
from .observations import map_parts, state_space_of, states_of
from .options import check_keeps_weights, check_options
from .rewards import (
    Floats,
    agents_of,
    forfeit_objectives,
    player_weights,
    reward_space_of,
    rewards_of_forfeit,
    take_player_weights,
)

_API_TEST_OPTIONS = {"options"}
"""The key that PettingZoo's own tests pass to `reset`, and expect every env to take."""


class MultiAgentHost(Host):
    agents: list[str]

    def __init__(
        self,
        game: str | Game,
        *,
        render_mode: str | None = None,
        on_illegal: str = "lose",
        max_cycles: int | None = None,
        vector_reward: bool = False,
        compact_observations: bool = False,
        **settings: Any,
    ) -> None:
        weights = take_player_weights(settings)
        super().__init__(
            game,
            settings,
            render_mode=render_mode,
            on_illegal=on_illegal,
            max_cycles=max_cycles,
            vector_reward=vector_reward,
            compact_observations=compact_observations,
        )
        self.possible_agents = agents_of(self.game)
        self._seats = {agent: player for player, agent in enumerate(self.possible_agents)}
        self._player_weights = player_weights(self.game, weights)
        self._has_masks = not self.game.traits.simultaneous or isinstance(self.game, MasksByPlayer)
        self.observation_spaces = self._for_each_agent(self._format.space)
        self.action_spaces = self._for_each_agent(spaces.Discrete(self.game.traits.actions))
        self.reward_spaces = self._for_each_agent(reward_space_of(self.game))
        self._random: np.random.Generator | None = None
        self._chance: Rng | None = None
        self._is_truncated = False

    @property
    def np_random(self) -> np.random.Generator:
        """Draws the levels, and seeds chance. `reset(seed=...)` replaces it."""
        if self._random is None:  # not sooner, so that copies of a new env play different games
            self._random = np.random.default_rng()
        return self._random

    @np_random.setter
    def np_random(self, random: np.random.Generator) -> None:
        self._random, self._chance = random, None

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reward_space(self, agent: str) -> spaces.Space[Any]:
        """Bounds on the objectives of one step, which `vector_reward=True` pays."""
        return self.reward_spaces[agent]

    @cached_property
    def state_space(self) -> spaces.Box:
        return state_space_of(self.game)

    def state(self) -> NDArray[np.float32]:
        """Each player's flattened observation, in seat order; then 1 for each who is to choose."""
        episode, seats = self.episode, self._seats.values()
        views = map_parts(lambda *parts: np.stack(parts)[np.newaxis], *map(episode.observe, seats))
        is_together = self.game.traits.simultaneous
        choosing = [episode.is_playing(s) if is_together else s == episode.player for s in seats]
        state: NDArray[np.float32] = states_of(self.game, views, np.array([choosing]))[0]
        return state

    def position(self, agent: str | None = None) -> Position:
        """The game as `agent` faces it, by default the one to move, under that agent's weights."""
        episode = self.episode
        if self._is_truncated:
            raise UsageError("the episode was truncated; call reset() to start another")
        if agent is not None and agent not in (self.agents or self.possible_agents):
            raise UsageError(f"no agent {agent!r} is playing; choose from {self.agents}")
        position = episode.position(None if agent is None else self._seats[agent])
        if self._player_weights is None or position.is_over:
            return position
        return position.with_weights(self._player_weights[position.player])

    def _for_each_agent(self, space: spaces.Space[Any]) -> dict[str, spaces.Space[Any]]:
        return {agent: copy.deepcopy(space) for agent in self._seats}

    def _reset(self, seed: int | None, options: Mapping[str, Any] | None) -> Episode:
        options = check_options(options)
        check_keeps_weights(self._player_weights, options)
        source = self._read_options(None if options.keys() <= _API_TEST_OPTIONS else options)
        if check_seed(seed) is not None:
            self.np_random = np.random.default_rng(seed)
        start = self._draw_start(source, self.np_random)
        if self._chance is None and start.game.has_chance:
            self._chance = new_rng(self.np_random)  # one stream for all episodes, as in a batch
        episode = self._begin(start, seed, self.np_random, self._chance)
        self.agents = [agent for agent, seat in self._seats.items() if episode.is_playing(seat)]
        self._is_truncated = False
        return episode

    def _observe(self, seat: int) -> Any:
        return self._format.convert(self.episode.observe(seat))

    def _rewards(self, objectives: Floats) -> Any:
        """Each seat's reward for a gain in `objectives`, of shape (players, objectives)."""
        if self.vector_reward:
            return objectives.astype(np.float32)
        if self._player_weights is None:
            return objectives.dot(self.episode.weights).tolist()
        return (objectives * self._player_weights).sum(axis=1).tolist()

    def _pay_forfeit(self, seat: int, action: int) -> tuple[Any, Floats]:
        """End the game against `seat`. Returns each seat's reward, and its objectives."""
        self._forfeit(seat, action)
        episode, weights = self.episode, self._player_weights
        objectives = forfeit_objectives(episode.game, seat)
        if self.vector_reward:
            return self._rewards(objectives), objectives
        if weights is None:
            weights = np.tile(episode.weights, (len(self._seats), 1))
        return rewards_of_forfeit(episode.game, weights, seat).tolist(), objectives

    def _ends(self, seat: int) -> tuple[bool, bool]:
        """Whether the seat is terminated, and whether it is truncated."""
        if self.episode.is_playing(seat):
            return False, self._is_truncated
        is_cut_off = self.episode.is_truncated(seat)
        return not is_cut_off, is_cut_off
