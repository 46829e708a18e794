"""Registers a game's ids with PettingZoo and Gymnasium, by entry points that import nothing."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import gymnasium
import pettingzoo
from gymnasium.vector.utils import CloudpickleWrapper

_WRAPPERS = f"{__name__.partition('.')[0]}.wrappers"


class RegisteredName(str):
    """A game's name in an env's spec. It carries the factory to processes that don't know it."""

    factory: Any
    """In a `CloudpickleWrapper`, since it may be a class or a function of `__main__`."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def register_ids(
    name: str,
    parallel: bool,
    pettingzoo_defaults: Mapping[str, Any],
    *,
    factory: Any,
    title: str | None = None,
    vector_reward_id: bool = False,
) -> None:
    game = RegisteredName(name)
    game.factory = CloudpickleWrapper(factory)
    env_id, settings = f"planzoo/{name}-v0", {"game": game, **pettingzoo_defaults}
    pettingzoo.register("aec", env_id, f"{__package__}.aec:GameEnv", kwargs=settings)
    if parallel:
        entry_point = f"{__package__}.parallel:ParallelGameEnv"
        pettingzoo.register("parallel", env_id, entry_point, kwargs=settings)
    title = title or "".join(word[:1].upper() + word[1:] for word in name.split("_"))
    _register_with_gymnasium(title, game=game)
    if vector_reward_id:
        _register_with_gymnasium(f"MO{title}", game=game, vector_reward=True)


def _register_with_gymnasium(title: str, **settings: Any) -> None:
    env_id = f"planzoo/{title}-v0"
    if env_id in gymnasium.registry:
        warnings.warn(
            f"{env_id} is taken, so {settings['game']} has no Gymnasium id; pick another name",
            stacklevel=4,
        )
        return
    gymnasium.register(
        env_id,
        entry_point=f"{_WRAPPERS}.single:SeatEnv",
        vector_entry_point=f"{_WRAPPERS}.vector:BatchedEnv",
        kwargs=settings,
        # The env checks its own use, and Gymnasium's checking wrappers would hide its methods.
        order_enforce=False,
        disable_env_checker=True,
    )
