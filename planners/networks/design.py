"""All that is needed to build a network again, and to search with it."""

from dataclasses import dataclass
from typing import Any

from ...envs import UsageError
from ...envs.core.errors import check_bool, check_choice, check_float, check_int
from .features import features_of
from .inputs import BOARD, KINDS, VECTOR, Part


@dataclass(frozen=True, kw_only=True)
class Design:
    parts: tuple[Part, ...]
    actions: int
    players: int
    weights: tuple[float, ...] = (1.0,)
    """Values are returns under these weights of the game's objectives."""
    value_limit: float = 1.0
    """The greatest return, up or down, that the network can predict."""
    discount: float = 1.0
    frames: int = 1
    width: int = 64
    """Units of each layer, or channels where the network is convolutional."""
    blocks: int = 1
    convolutional: bool = False
    outcomes: int = 1
    """How many chance outcomes a learned model tells apart; with 1 it is deterministic."""
    features: str = "none"
    """The name of planes that are worked out from an observation, and read in its place."""
    areas: bool = False
    """Whether a policy-value network also says who will own each cell of the board."""

    def __post_init__(self) -> None:
        check_int("the number of inputs", len(self.parts), 1)
        for kind, shape in self.parts:
            axes = 1 if check_choice("kind of input", kind, KINDS) == VECTOR else 3
            check_int(f"the number of a {kind}'s sides", len(shape), axes, axes)
            for side in shape:
                check_int("a side of an input", side, 1, 2**20)
        for weight in self.weights:
            check_float("a weight", weight)
        check_int("actions", self.actions, 1, 2**20)
        check_int("players", self.players, 1, 2)
        check_float("value_limit", self.value_limit, 1e-9, 1e15)
        check_float("discount", self.discount, 0, 1)
        check_int("frames", self.frames, 1, 32)
        check_int("width", self.width, 4, 2048)
        check_int("blocks", self.blocks, 0, 64)
        check_int("outcomes", self.outcomes, 1, 256)
        if check_bool("convolutional", self.convolutional) and board_of(self.parts) is None:
            raise UsageError("convolutional=true needs an observation with one board of planes")
        features_of(self.features, self.parts)
        if self.features != "none" and self.frames > 1:
            raise UsageError("features are worked out from one observation, so they need frames=1")
        if check_bool("areas", self.areas) and not self.convolutional:
            raise UsageError("areas=true needs convolutional=true")

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Design":
        """From JSON, which has lists for tuples."""
        parts = tuple(Part(kind, tuple(shape)) for kind, shape in fields["parts"])
        converted: dict[str, Any] = {"parts": parts, "weights": tuple(fields["weights"])}
        return cls(**fields | converted)

    @property
    def board(self) -> tuple[int, ...]:
        """The rows and columns of a latent state; none where it is a vector."""
        return (board_of(self.parts) or ()) if self.convolutional else ()

    @property
    def cell_actions(self) -> int:
        """How many of the first actions are the board's cells, row by row."""
        cells = self.board[0] * self.board[1] if self.board else 0
        return cells if 0 <= self.actions - cells <= 1 else 0


def board_of(parts: tuple[Part, ...]) -> tuple[int, ...] | None:
    boards = [part.shape[:2] for part in parts if part.kind == BOARD]
    return boards[0] if len(boards) == 1 else None
