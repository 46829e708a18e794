"""The view of a game that has none of its own: its text, as a terminal would show it."""

import functools
import re
import warnings

import pygame

from ..core.game import Game, State
from . import paint
from .view import View

_MARGIN = 16
_LARGEST_LINE, _SMALLEST_LINE = 44, 10
_CELL_SHAPE = 0.55
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class TextView(View[Game]):
    size = (560, 440)

    def draw(self, surface: pygame.Surface, state: State) -> None:
        surface.fill(paint.BACKGROUND)
        page = pygame.Rect((0, 0), self.size).inflate(-2 * _MARGIN, -2 * _MARGIN)
        paint.card(surface, paint.CARD, page, 14)
        page.inflate_ip(-2 * _MARGIN, -2 * _MARGIN)
        text = _TERMINAL_CODE.sub("", self.game.text(state))
        lines = text.expandtabs().strip("\n").splitlines() or [""]
        columns = max(1, *map(len, lines))
        fitting = min(page.height / len(lines), page.width / columns / _CELL_SHAPE)
        height = int(min(max(fitting, _SMALLEST_LINE), _LARGEST_LINE))
        width = height * _CELL_SHAPE
        left = max(page.left, page.centerx - width * columns / 2)
        top = max(page.top, page.centery - height * len(lines) / 2)
        for row, line in enumerate(lines[: page.height // height]):
            for column, character in enumerate(line[: round(page.width / width)]):
                if character.isprintable():
                    centre = (left + (column + 0.5) * width, top + (row + 0.5) * height)
                    paint.stamp(surface, _glyph(character, height), centre)


@functools.lru_cache(maxsize=1024)
def _glyph(character: str, line_height: int) -> pygame.Surface:
    font = paint.load_font(round(0.88 * line_height), _monospaced_font())
    try:
        return font.render(character, True, paint.INK)
    except pygame.error:  # a character without width
        return pygame.Surface((0, 0))


@functools.cache
def _monospaced_font() -> str | None:
    """Without one, pygame's own font serves: each character gets a cell of its own anyway."""
    with warnings.catch_warnings(action="ignore"):
        return pygame.font.match_font(["dejavusansmono", "menlo", "consolas", "liberationmono"])
