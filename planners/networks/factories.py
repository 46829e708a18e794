"""Makes networks: ours by their algorithm, or a user's by the class that they give."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import cloudpickle
import numpy as np
from gymnasium import spaces

from ...envs import UsageError
from ...envs.bridges.python_files import python_object
from .design import Bounds, Design
from .inputs import leaves_of
from .runtime import seeded_float32

Maker: TypeAlias = Callable[[Any, int], Any]
Factory: TypeAlias = Maker | tuple[Maker, ...]
"""`MyNet(observation_space, action_count)`; for MuZero, also its three networks' classes."""

NETWORKS = {
    "actor_critic": ("actor_critic:ActorCriticNetwork", "custom:CustomActorCritic"),
    "alphago": ("alphago:AlphaGoNetwork", None),
    "alphazero": ("policy_value:PolicyValueNetwork", "custom:CustomPolicyValue"),
    "muzero": ("muzero:MuZeroNetwork", "custom:CustomMuZero"),
}
"""Each algorithm's network class, and the one that holds a user's module."""


def network_class(algorithm: str, design: Design) -> Any:
    if (name := NETWORKS[algorithm][bool(design.module)]) is None:
        raise UsageError(f"{algorithm} takes no network of your own; alphazero does")
    return pkgutil.resolve_name(f"{__package__}.{name}")


def new_network(algorithm: str, design: Design, seed: int, factory: Factory | None = None) -> Any:
    """On the CPU. Torch's own generator and defaults neither matter nor change."""
    kind = network_class(algorithm, design)
    if isinstance(factory, tuple) and algorithm != "muzero":
        raise UsageError(f"only muzero takes three networks; give {algorithm} one class")
    with seeded_float32(seed):
        return kind(design, factory) if design.module else kind(design)


def as_factory(given: Any) -> Factory:
    """From a class or function, its `python:FILE:NAME`, or a list of three of those."""
    if isinstance(given, tuple | list) and len(given) == 3:
        return tuple(map(_as_maker, given))
    return _as_maker(given)


def name_of(factory: Factory) -> str:
    if isinstance(factory, tuple):
        return "+".join(map(name_of, factory))
    named = getattr(factory, "func", factory)  # a partial's
    return str(getattr(named, "__name__", type(named).__name__))


def bounds_of(space: spaces.Space[Any]) -> tuple[Bounds, ...]:
    bounds = []
    for key, leaf in leaves_of(space):
        flat: Any = spaces.flatten_space(leaf)
        ends = (float(flat.low.min()), float(flat.high.max()))
        bounds.append(Bounds(key, *(end if np.isfinite(end) else None for end in ends)))
    return tuple(bounds)


def _as_maker(given: Any) -> Maker:
    if isinstance(given, str) and given.startswith("python:"):
        given = python_object(given.removeprefix("python:"))
        if (module := sys.modules.get(getattr(given, "__module__", ""))) is not None:
            cloudpickle.register_pickle_by_value(module)  # a worker couldn't import it by name
    try:
        if hasattr(given, "state_dict") and not isinstance(given, type):
            raise TypeError("it is a module that is already made")
        inspect.signature(given).bind("observation_space", "action_count")
    except (TypeError, ValueError) as error:
        raise UsageError(
            "network is a class that is called as MyNet(observation_space, action_count), or "
            f"python:FILE:MyNet; not {given!r:.60} ({error})"
        ) from error
    maker: Maker = given
    return maker
