"""Every seat of many games, stepped in one compiled call."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...envs import Game, Position
from ...envs.adapters.batch import Batch
from ...envs.adapters.batch_kernels import Flags
from ...envs.adapters.observations import state_space_of, states_of
from ...envs.adapters.options import game_for
from ...envs.adapters.rewards import agents_of, player_weights, take_player_weights
from .members import BatchWithMembers
from .stepping import split_keywords


class BatchedParallelEnv(BatchWithMembers):
    """`num_envs` games with a learner in every seat, as a Gymnasium `VectorEnv`.

    Observations, actions, rewards and masks have the axes [env, player], and `terminated` and
    `truncated` one flag a game. A step is one move in a turn-based game, where only the mover's
    action counts, and everybody's in a simultaneous one. `infos["choosing"]` marks those whose
    actions the next step reads, and `infos["playing"]` those who are still in their game.

    It takes the keywords of `BatchedEnv` but `opponent` and `seat`, and `weights` by player. Game k
    of a batch seeded with s plays as a PettingZoo env seeded with s + k does.
    """

    def __init__(self, game: str | Game, num_envs: int = 1, **keywords: Any) -> None:
        keywords, settings = split_keywords(keywords)
        weights = take_player_weights(settings)
        made = game_for(game, settings)
        players = made.player_count
        super().__init__(made, num_envs, Batch, players, player_weights(made, weights), **keywords)
        self.possible_agents = agents_of(made)
        self.player_observation_space, self.player_action_space = self.seat_spaces
        self._reports_success = players == 1 or type(made).has_won is not Game.has_won

    @cached_property
    def state_space(self) -> spaces.Box:
        """The space of one game's row of `state()`."""
        return state_space_of(self.game)

    def state(self) -> NDArray[np.float32]:
        """Each game's global state, as its PettingZoo env gives it."""
        batch = self._ready_batch()
        return states_of(
            self.game, batch.observe(batch.all_rows), batch.columns.masks.max(axis=2) > 0
        )

    def open_positions(self) -> list[Position | None]:
        """Each player's position, game by game, or None for those who don't choose."""
        choosing = self._ready_batch().columns.choosing
        return [
            self.position_at(*seat) if choosing[seat] else None
            for seat in np.ndindex(choosing.shape)
        ]

    def _members(self) -> dict[str, Callable[[int], Any]]:
        return super()._members() | {"state": lambda row: lambda: self.state()[row]}

    def _play(self, actions: Any) -> dict[str, Any]:
        has_left = ~self._batch.columns.playing
        infos = super()._play(actions)
        if np.count_nonzero(has_left):  # as in PettingZoo, such a player is paid no more
            self._batch.columns.rewards[has_left] = self._batch.columns.earned[has_left] = 0
        return infos

    def _describe(self, infos: dict[str, Any], present: Flags) -> None:
        super()._describe(infos, present)
        for name in ("choosing", "playing"):
            infos |= {name: getattr(self._batch.columns, name).copy(), f"_{name}": present.copy()}
