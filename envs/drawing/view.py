"""How one game is drawn, and how clicks and keys become its actions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np
import pygame
from numpy.typing import NDArray

from ..core.game import Game, State
from . import paint

GameT = TypeVar("GameT", bound=Game, covariant=True)


class View(ABC, Generic[GameT]):
    """Draws on plain surfaces, so it needs no display."""

    size: tuple[int, int]
    real_time: bool = False
    """Whether a person plays by holding keys while the game runs, instead of by clicking."""
    key_help: str = ""
    action_roundness: float = 0.25
    """Of the marks laid over an action's area, from 0 for square corners to 1 for a disc."""

    def __init__(self, game: GameT) -> None:
        self._game = game

    @property
    def game(self) -> GameT:
        return self._game

    @abstractmethod
    def draw(self, surface: pygame.Surface, state: State) -> None:
        """Paint the whole of a surface of `size`."""

    def action_area(self, action: int) -> pygame.Rect | None:
        """Where the action is clicked and hinted at. One without an area gets a button."""
        return None

    def draw_preview(self, surface: pygame.Surface, state: State, action: int) -> None:
        """Paint over `draw` the legal action that the mouse points at."""
        area = self.action_area(action)
        if area is not None:
            paint.card(surface, (255, 255, 255, 50), area, 8)

    def action_for_keys(self, pressed: pygame.key.ScancodeWrapper) -> int:
        """In a real-time game, the action that the held keys stand for."""
        return 0

    def draw_lines(
        self, surface: pygame.Surface, state: State, player: int, lines: Sequence[Sequence[int]]
    ) -> None:
        """Paint over `draw` the lines of play that `player`'s planner weighs, the best first."""
        return

    def picture(self, state: State) -> NDArray[np.uint8]:
        """A new (height, width, 3) array."""
        surface = pygame.Surface(self.size, depth=32)
        self.draw(surface, state)
        return pixels_of(surface)


def pixels_of(surface: pygame.Surface) -> NDArray[np.uint8]:
    width, height = surface.get_size()
    pixels = np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8)
    return pixels.reshape(height, width, 3).copy()
