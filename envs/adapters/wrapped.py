"""What other people's Gymnasium wrappers around our envs mean for a planner.

It searches the game itself, so it can't follow a wrapper that changes the actions or the rewards.
"""

import warnings
from typing import Any

import gymnasium
from gymnasium.wrappers import StickyAction

from ..core.errors import UsageError
from ..core.position import Position
from ..positions import position_of
from .host import Host


def position_to_plan(source: Any) -> Position:
    """`position_of`, for an action that is to be given back to `source`."""
    position = position_of(source)
    if not (isinstance(source, gymnasium.Wrapper) and isinstance(source.unwrapped, Host)):
        return position  # another library's env is copied with its wrappers
    layer: Any = source
    is_weighed = False
    while isinstance(layer, gymnasium.Wrapper):
        name = type(layer).__name__
        if _changes_actions(layer):
            raise UsageError(
                f"{name} changes the actions, and a planner chooses among the game's own; "
                "plan and step in the env below that wrapper"
            )
        if isinstance(layer, gymnasium.RewardWrapper):
            warnings.warn(f"planners go by the game's own rewards, not {name}'s", stacklevel=3)
        elif not is_weighed and _is_linear_reward(layer):
            position = position.with_weights(vars(layer)["w"])
        # The outermost weights are the ones that are paid.
        is_weighed |= _is_linear_reward(layer) or hasattr(type(layer), "position")
        layer = layer.env
    return position


def _changes_actions(layer: gymnasium.Wrapper[Any, Any, Any, Any]) -> bool:
    if isinstance(layer, StickyAction):  # which repeats some, and leaves their meaning
        return False
    is_another_space = layer.action_space != layer.env.action_space
    return isinstance(layer, gymnasium.ActionWrapper) or is_another_space


def _is_linear_reward(layer: object) -> bool:
    """MO-Gymnasium's, which needn't be installed."""
    kinds = ((kind.__module__.partition(".")[0], kind.__name__) for kind in type(layer).__mro__)
    return ("mo_gymnasium", "LinearReward") in kinds
