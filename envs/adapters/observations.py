"""What envs make of a game's observations: floats, stacked frames, and the global state."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ..core.errors import check_bool, check_int
from ..core.game import Game
from ..core.traits import parts_of

MAX_FRAMES = 256


def map_parts(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """`function` of observations that are arrays, or of each part of those that are dicts."""
    if isinstance(first, dict):
        return {key: function(part, *(each[key] for each in others)) for key, part in first.items()}
    return function(first, *others)


class ObservationFormat:
    """Gives whole-number grids as float32, unless `compact`. Images stay bytes.

    Learners store observations in their space's dtype, which would cut normalised ones to integers.
    """

    def __init__(self, game: Game, compact: bool) -> None:
        own = game.traits.observation_space
        compact = check_bool("compact_observations", compact)
        self.space = copy.deepcopy(own) if compact else _with_floats(own)
        is_dict = isinstance(self.space, spaces.Dict)
        parts: Any = getattr(self.space, "spaces", None) if is_dict else self.space
        self.dtypes = map_parts(lambda part: part.dtype, parts)
        self.part_dtypes = [part.dtype for part in parts_of(self.space)]
        self._is_same = self.space == own

    def convert(self, observation: Any) -> Any:
        if self._is_same:
            return observation
        if isinstance(observation, dict):
            return {key: part.astype(self.dtypes[key]) for key, part in observation.items()}
        return observation.astype(self.dtypes)


def _with_floats(space: spaces.Space[Any]) -> spaces.Space[Any]:
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _with_floats(part)) for key, part in space.spaces.items()])
    if isinstance(space, spaces.Box) and space.dtype.kind != "f" and not is_image(space):
        low, high = space.low.astype(np.float32), space.high.astype(np.float32)
        return spaces.Box(low, high, dtype=np.float32)
    return copy.deepcopy(space)  # a space holds a generator, so each env has its own


def is_image(space: spaces.Space[Any]) -> bool:
    if not isinstance(space, spaces.Box) or space.dtype != np.uint8 or len(space.shape) < 2:
        return False
    return bool((space.high == 255).all())


class FrameStack:
    """The latest frames of one or many episodes, as `FrameStackObservation` lays them out.

    They lie oldest first on a new axis, and an episode's first frame stands in for earlier ones.
    """

    def __init__(self, format: ObservationFormat, frames: int, axis: int = 0) -> None:
        """The new `axis` follows those that tell the episodes apart."""
        self.frames = check_int("frame_stack", frames, 1, MAX_FRAMES)
        self.space = batch_space(format.space, self.frames)
        self._dtypes, self._axis = format.dtypes, axis
        self._ring: Any = None  # frames first, in the game's own dtypes
        self._oldest = 0

    def push(self, observations: Any) -> None:
        map_parts(lambda ring, new: ring.__setitem__(self._oldest, new), self._ring, observations)
        self._oldest = (self._oldest + 1) % self.frames

    def restart(self, observations: Any, rows: Any = ...) -> None:
        """`observations` are the first of new episodes in `rows`, by default in all."""
        if rows is ...:
            self._ring = map_parts(lambda new: np.stack([new] * self.frames), observations)
        else:
            every = (slice(None), rows)
            map_parts(lambda ring, new: ring.__setitem__(every, new), self._ring, observations)

    def read(self, rows: Any = ...) -> Any:
        def stack(ring: Any, dtype: Any) -> Any:
            frames = [ring[(self._oldest + k) % self.frames][rows] for k in range(self.frames)]
            return np.stack(frames, self._axis, dtype=dtype)

        return map_parts(stack, self._ring, self._dtypes)


def state_space_of(game: Game) -> spaces.Box:
    """Every player's observation, flattened, in seat order; then 1 for each who is to choose."""
    one = spaces.flatten_space(game.traits.observation_space)
    assert isinstance(one, spaces.Box)
    players = game.player_count
    low = np.append(np.tile(one.low, players), np.zeros(players)).astype(np.float32)
    high = np.append(np.tile(one.high, players), np.ones(players)).astype(np.float32)
    return spaces.Box(low, high, dtype=np.float32)


def states_of(game: Game, observations: Any, choosing: NDArray[np.bool_]) -> NDArray[np.float32]:
    """A state for each row of `observations` and `choosing`, whose axes are [row, player]."""
    space = game.traits.observation_space
    parts: Any = space.spaces if isinstance(space, spaces.Dict) else space

    def flatten(part_space: Any, part: Any) -> Any:
        if isinstance(part_space, spaces.Box):
            return part.reshape(*choosing.shape, -1)
        return np.array([[spaces.flatten(part_space, each) for each in row] for row in part])

    flat = map_parts(flatten, parts, observations)
    views = np.concatenate(list(flat.values()), axis=2) if isinstance(flat, dict) else flat
    return np.concatenate([views.reshape(len(choosing), -1), choosing], axis=1, dtype=np.float32)
