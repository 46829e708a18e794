"""The weights of a game's objectives that episodes are played by, when a network learns them all.

With `any_weights=true` they are any that are positive and add up to 1. A mapping names objectives,
and the most that is added to the game's own weight of each.
"""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...envs import Traits

AnyWeights: TypeAlias = bool | Mapping[str, float]


def largest_weights(traits: Traits, setting: AnyWeights) -> NDArray[np.float64]:
    """For each objective, the weight of training that is furthest from 0."""
    if isinstance(setting, bool):
        return np.ones(len(traits.objectives)) if setting else traits.weight_vector()
    own = traits.weight_vector()
    other_end = own + traits.weight_vector(setting)
    return np.where(np.abs(own) > np.abs(other_end), own, other_end)


def fixed_objectives(traits: Traits, setting: AnyWeights) -> tuple[int, ...]:
    """Those that weigh the same in every episode, and not 0."""
    if isinstance(setting, bool):
        return ()
    is_fixed = (traits.weight_vector() != 0) & (traits.weight_vector(setting) == 0)
    return tuple(np.flatnonzero(is_fixed).tolist())


def draw_weights(traits: Traits, setting: AnyWeights, seed: int) -> NDArray[np.float64]:
    """Those of the episode with this seed."""
    random, count = np.random.default_rng([seed, 1]), len(traits.objectives)
    if isinstance(setting, bool):
        return random.dirichlet(np.ones(count))
    # Half add nothing, and most others little: small weights change the best play the most.
    shares: NDArray[np.float64] = random.uniform(-1, 1, count).clip(min=0) ** 2
    return traits.weight_vector() + shares * traits.weight_vector(setting)
