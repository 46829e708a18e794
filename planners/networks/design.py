"""All that is needed to build a network again, and to search with it."""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...envs import Traits, UsageError
from ...envs.core.errors import check_bool, check_choice, check_float, check_int
from .features import features_of
from .inputs import BOARD, KINDS, RAW, VECTOR, Part, Reader

LEAST_LIMIT, MOST_LIMIT = 1e-12, 1e30


class Described(Protocol):
    """A game, or an env that a learner is trained on."""

    @property
    def name(self) -> str: ...
    @property
    def settings(self) -> dict[str, Any]: ...
    @property
    def traits(self) -> Traits: ...


class Bounds(NamedTuple):
    """Of one part of an observation. None is no bound."""

    key: str | None
    low: float | None
    high: float | None


@dataclass(frozen=True, kw_only=True)
class Design:
    parts: tuple[Part, ...]
    actions: int
    players: int
    weights: tuple[float, ...] = (1.0,)
    """Values are returns under these weights of the game's objectives."""
    any_weights: bool = False
    """Whether it is told the weights, and predicts each objective that `weights` doesn't leave at
    0. Those are then the largest of training, and each objective is predicted times its own."""
    usual_weights: tuple[float, ...] = ()
    """Under `any_weights`, those of the game that it was trained on."""
    fixed: tuple[int, ...] = ()
    """Under `any_weights`, the predicted objectives whose weights never varied in training."""
    by_player: bool = False
    """Whether it predicts every player's return, not the mover's alone."""
    value_limit: float = 1.0
    """The greatest return, up or down, that the network can predict. Training raises it."""
    bins: int = 0
    """Of MuZero's values and rewards. With 0, their number and spacing follow from the limit."""
    discount: float = 1.0
    frames: int = 1
    width: int = 64
    """Units of each layer, or channels where the network is convolutional."""
    blocks: int = 1
    convolutional: bool = False
    planes_first: bool = False
    """Whether a board's first axis is its planes."""
    normalised_heads: bool = True
    """Whether the heads normalise their hidden units. Those of format version 1 don't."""
    outcomes: int = 1
    """How many chance outcomes a learned model tells apart; with 1 it is deterministic."""
    features: str = "none"
    """The name of planes that are worked out from an observation, and read in its place."""
    areas: bool = False
    """Whether a policy-value network also says who will own each cell of the board."""
    any_size: bool = False
    """Whether a policy-value network pools over the board and reads komi, and so plays any."""
    komi: float = 0.0
    module: str = ""
    """The name of the user's own class, which stands in for our layers. It is never imported."""
    bounds: tuple[Bounds, ...] = ()
    """For each part, so that the user's class can be given its observation space again."""

    def __post_init__(self) -> None:
        check_int("the number of inputs", len(self.parts), 1)
        if not isinstance(self.module, str):
            raise UsageError(f"module is a name, not {self.module!r}")
        for kind, shape in self.parts:
            check_choice("kind of input", kind, [RAW] if self.module else KINDS)
            fewest, most = {VECTOR: (1, 1), RAW: (1, 32)}.get(kind, (3, 3))
            check_int(f"the number of a {kind}'s sides", len(shape), fewest, most)
            for side in shape:
                check_int("a side of an input", side, 1, 2**20)
        bounds = len(self.parts) if self.module else 0
        check_int("the number of bounds", len(self.bounds), bounds, bounds)
        count = len(self.weights) if self.any_weights else 0
        check_int("the number of usual weights", len(self.usual_weights), count, count)
        for weight in (*self.weights, *self.usual_weights):
            check_float("a weight", weight)
        for index in self.fixed:
            check_int("a fixed objective", index, 0, len(self.weights) - 1)
        check_int("actions", self.actions, 1, 2**20)
        check_int("players", self.players, 1, 100 if check_bool("by_player", self.by_player) else 2)
        if check_bool("any_weights", self.any_weights) and (self.module or not any(self.weights)):
            raise UsageError("any_weights needs planzoo's own network, and a weight other than 0")
        check_float("value_limit", self.value_limit, LEAST_LIMIT, MOST_LIMIT)
        check_int("bins", self.bins, 3 if self.bins else 0, 1001)
        check_float("discount", self.discount, 0, 1)
        check_int("frames", self.frames, 1, 32)
        check_int("width", self.width, 4, 2048)
        check_int("blocks", self.blocks, 0, 64)
        check_int("outcomes", self.outcomes, 1, 256)
        check_float("komi", self.komi, -1e6, 1e6)
        for name in ("convolutional", "planes_first", "normalised_heads", "areas", "any_size"):
            check_bool(name, getattr(self, name))
        if self.convolutional and board_of(self.parts, self.planes_first) is None:
            raise UsageError("convolutional=true needs an observation with one board of planes")
        features_of(self.features, self.parts)
        if self.features != "none" and (self.frames > 1 or self.planes_first):
            raise UsageError("features are worked out from one observation with its planes last")
        if self.areas and not self.convolutional:
            raise UsageError("areas=true needs convolutional=true")
        if self.any_size and not (self.areas and self.features != "none" and self.cell_actions):
            raise UsageError("any_size=true needs areas, features, and an action for each cell")

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        """From JSON, which has lists for tuples."""
        weights = tuple(fields["weights"])
        largest = weights if fields.get("any_weights") else ()
        converted: dict[str, Any] = {
            "parts": tuple(Part(kind, tuple(shape)) for kind, shape in fields["parts"]),
            "normalised_heads": fields.get("normalised_heads", False),
            "weights": weights,
            "usual_weights": tuple(fields.get("usual_weights", largest)),
            "fixed": tuple(fields.get("fixed", ())),
            "bounds": tuple(Bounds(*each) for each in fields.get("bounds", ())),
        }
        return cls(**fields | converted)

    def for_game(self, game: Described) -> Self:
        """With the game's board and komi, if the network plays any."""
        if not self.any_size:
            return self
        traits, komi = game.traits, game.settings.get("komi", self.komi)
        parts = Reader(traits.observation_space).parts
        return dataclasses.replace(self, parts=parts, actions=traits.actions, komi=komi)

    @property
    def objectives(self) -> list[int]:
        """The game's objectives that are predicted one by one; none unless `any_weights`."""
        return [index for index, weight in enumerate(self.weights) if weight and self.any_weights]

    @property
    def returns_shape(self) -> tuple[int, int]:
        """The players and objectives of a predicted value or reward."""
        return self.players if self.by_player else 1, len(self.objectives) or 1

    @property
    def value_weights(self) -> tuple[float, ...]:
        """Those that values are for, where nobody names others."""
        return self.usual_weights or self.weights

    def unlearned(self, weights: NDArray[Any]) -> list[int]:
        """The objectives that have a weight there, and that the network doesn't predict."""
        return [index for index, own in enumerate(self.weights) if weights[index] and not own]

    def shares(self, weights: ArrayLike) -> NDArray[np.float64]:
        """From the game's weights, on the last axis, to those of the network's predictions."""
        learned = self.objectives
        shares: NDArray[np.float64] = np.take(weights, learned, -1) / np.take(self.weights, learned)
        return shares

    def weights_input(self, weights: ArrayLike) -> NDArray[np.float32]:
        """What the network is told: the shares, with the largest at 1. It has never seen a fixed
        objective at another share, so only the search weighs that as asked."""
        shares = self.shares(weights)
        largest = np.abs(shares).max(axis=-1, keepdims=True)
        told = shares / np.where(largest > 0, largest, 1)
        return np.where(np.isin(self.objectives, self.fixed), 1, told).astype(np.float32)

    @property
    def board(self) -> tuple[int, ...]:
        """The rows and columns of a latent state; none where it is a vector."""
        return (board_of(self.parts, self.planes_first) or ()) if self.convolutional else ()

    @property
    def cell_actions(self) -> int:
        """How many of the first actions are the board's cells, row by row."""
        cells = self.board[0] * self.board[1] if self.board else 0
        return cells if 0 <= self.actions - cells <= 1 else 0


def board_of(parts: tuple[Part, ...], planes_first: bool) -> tuple[int, ...] | None:
    boards = [part.shape for part in parts if part.kind == BOARD]
    return boards[0][planes_first : planes_first + 2] if len(boards) == 1 else None
