"""MuZero as an agent."""

import dataclasses
import functools
import inspect
import logging
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...envs import Game, Position, UsageError
from ...envs.core.traits import Weights, weight_vector
from ...envs.files.storage import PathLike
from ..agent import Plan, in_turn
from ..networks.fitting import is_live
from ..networks.inputs import Arrays, Frames, Reader, as_batch
from ..search.tree.storage import NONE, ROOT, child_by_action
from ..search.user_rules import RuleSetting
from .agent import NetworkAgent, follows


class MuZero(NetworkAgent):
    """Searches in a model that it has learned, from observations alone.

    With no checkpoint it loads the shipped weights for the game. One that was trained with
    `any_weights` plays by `weights`, or else by the env's; or by those of its training, if the
    env weighs objectives that it hasn't learned. Other settings are `AlphaZero`'s.
    """

    name = "muzero"
    _frames: Frames | None = None
    _seen: tuple[Position, Arrays] | None = None

    def __init__(
        self,
        *,
        checkpoint: PathLike | None = None,
        network: Callable[..., Any] | str | None = None,
        weights: Weights | None = None,
        simulations: int | None = None,
        seconds: float | None = None,
        root: str | None = None,
        selection: RuleSetting | None = None,
        try_all: bool | None = None,
        backup: RuleSetting | None = None,
        rescale: str | None = None,
        exploration: float | None = None,
        choose_by: str | None = None,
        considered: int | None = None,
        sharpness: float | None = None,
        lanes: int | None = None,
        temperature: float = 0,
        memory_mb: float = 750,
        device: str = "cpu",
        seed: int | None = None,
    ) -> None:
        given = dict(locals())
        super().__init__(
            **{name: given[name] for name in inspect.signature(NetworkAgent).parameters}
        )
        self._weights = weights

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
        names = [f"objective_{index}" for index in range(len(design.weights))]
        weights = weight_vector(
            design.value_weights if self._weights is None else self._weights, names, {}
        )
        stacked = self._stacked(0, reader.read_checked(observation))
        return self._plan_on(stacked, mask, 0, weights, names, threading.Event())

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._frames = self._seen = None

    def _unfit(self, game: Game) -> str | None:
        return None  # where all move at once, the others are part of the game, as in training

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
        traits, mask = position.game.traits, position.action_mask
        weights = self._weights_for(position)
        return self._plan_on(stacked, mask, position.player, weights, traits.objectives, stop)

    def _weights_for(self, position: Position) -> NDArray[np.float64]:
        """The agent's own, or else the env's if it has learned all that they weigh."""
        design, traits, weights = self.network.design, position.game.traits, position.weights
        if self._weights is not None:
            return traits.weight_vector(self._weights)
        if not (design.any_weights and design.unlearned(weights)):
            return weights
        if not any((traits.weight_vector(each) == weights).all() for each in traits.weight_presets):
            _warn_of_unlearned(*(traits.objectives[index] for index in design.objectives))
        return np.array(design.usual_weights)

    def _stacked(self, player: int, observation: Arrays) -> Arrays:
        self._frames = self._frames or Frames(self.network.design.frames)
        return self._frames.add(player, observation)

    def _plan_on(
        self,
        observation: Arrays,
        mask: Any,
        player: int,
        weights: NDArray[np.float64],
        names: Sequence[str],
        stop: threading.Event,
    ) -> Plan:
        from ..search.leaves.learned_model import LearnedModel, Sight

        design, shares = self.network.design, None
        if design.any_weights:
            if unlearned := design.unlearned(weights):
                name = names[unlearned[0]]
                raise UsageError(f"this muzero has not learned {name}; give it no weight")
            observation = [*observation, np.tile(design.weights_input(weights), design.frames)]
            shares = design.shares([weights])
        elif self._weights is not None and tuple(weights) != design.weights:
            raise UsageError(
                "this muzero knows only its training's weights; train with any_weights"
            )
        if self._search is None:
            self._search = self._new_search(LearnedModel(self.network))
        sight = Sight(as_batch([observation]), (mask != 0).astype(np.int8)[np.newaxis], shares)
        plan = self._run(sight, player, design.weights, self._budget(stop))
        if not design.any_weights:
            return plan
        tree = self._search.tree
        child = child_by_action(tree, ROOT, plan.action)
        gains = tree.returns[ROOT if child == NONE else child, 0, 1:].tolist()
        learned = zip(design.objectives, gains, strict=True)
        objectives = {names[index]: gain / design.weights[index] for index, gain in learned}
        return dataclasses.replace(plan, objectives=objectives)


@functools.cache
def _warn_of_unlearned(*learned: str) -> None:
    logging.getLogger("planzoo").warning(
        "planzoo: this muzero has learned only %s. The env weighs others too, so it plays by the "
        "weights of its training",
        ", ".join(learned),
    )


def _moment(position: Position) -> tuple[int, int]:
    return len(position.history), position.player
