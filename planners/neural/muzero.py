"""MuZero as an agent."""

import threading
from typing import Any

import numpy as np
from gymnasium import spaces

from ...envs import Game, Position, UsageError
from ..agent import Plan, in_turn
from ..networks.fitting import is_live
from ..networks.inputs import Arrays, Frames, Reader, as_batch
from ..search.leaves.model import unfit_players
from .agent import NetworkAgent, follows


class MuZero(NetworkAgent):
    """Searches in a model that it has learned, from observations alone.

    With no checkpoint it loads the shipped weights for the game.
    """

    name = "muzero"
    _frames: Frames | None = None
    _seen: tuple[Position, Arrays] | None = None

    @in_turn
    def plan_from(
        self, observation: Any, space: spaces.Space[Any], action_mask: Any = None
    ) -> Plan:
        """Plan for an env that is never shown or copied, from its observation in its space.

        Where the network stacks frames, call this at every step, and `reset()` between episodes.
        """
        if self.checkpoint is None:
            raise UsageError("plan_from() is shown no game to pick weights by; give a checkpoint")
        design = self.checkpoint.design
        reader = Reader(space, like=design.parts)
        if reader.parts != design.parts:
            raise UsageError(
                f"the checkpoint in {self.checkpoint.folder} is for {self.checkpoint.game_spec}, "
                f"whose observations are not those of {space}"
            )
        mask = np.ones(design.actions) if action_mask is None else np.asarray(action_mask)
        if mask.shape != (design.actions,) or not mask.any():
            raise UsageError(f"action_mask needs {design.actions} entries, one at least nonzero")
        stacked = self._stacked(0, reader.read_checked(observation))
        return self._plan_on(stacked, mask, 0, threading.Event())

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._frames = self._seen = None

    def _unfit(self, game: Game) -> str | None:
        # Where all move at once the others are part of the scenery, as they were in training.
        return None if game.hides_choices else unfit_players(game)

    def _think(self, position: Position, stop: threading.Event) -> Plan:
        earlier, stacked = self._seen or (None, [])
        goes_on = earlier is not None and bool(position.history) and follows(position, earlier)
        is_asked_again = goes_on and earlier is not None and _moment(position) == _moment(earlier)
        if not is_asked_again:
            # A live env's position has no history, so only reset() tells where an episode starts.
            if not goes_on and not is_live(position.game):
                self._frames = None
            reader = Reader(position.game.traits.observation_space, like=self.network.design.parts)
            stacked = self._stacked(position.player, reader.read(position.observation))
            self._seen = position, stacked
        return self._plan_on(stacked, position.action_mask, position.player, stop)

    def _stacked(self, player: int, observation: Arrays) -> Arrays:
        self._frames = self._frames or Frames(self.network.design.frames)
        return self._frames.add(player, observation)

    def _plan_on(self, observation: Arrays, mask: Any, player: int, stop: threading.Event) -> Plan:
        from ..search.leaves.learned_model import LearnedModel, Sight

        if self._search is None:
            self._search = self._new_search(LearnedModel(self.network))
        sight = Sight(as_batch([observation]), (mask != 0).astype(np.int8)[np.newaxis])
        return self._run(sight, player, self.network.design.weights, self._budget(stop))


def _moment(position: Position) -> tuple[int, int]:
    return len(position.history), position.player
