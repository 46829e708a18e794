"""A window with a game's picture on top, and under it lines of text and rows of buttons."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pygame

from ...envs import UsageError
from ...envs.drawing import paint
from ...envs.drawing.window import Window, has_display

MARGIN = 14
_LEAST_WIDTH = 500
_LINE_HEIGHT, _ROW_HEIGHT, _GAP = 24, 42, 8


class Button(NamedTuple):
    label: str
    press: Callable[[], object]
    key: int | None = None
    is_enabled: bool = True
    is_lit: bool = False


class Layout:
    def __init__(self, picture: tuple[int, int], title: str, *, lines: int, rows: int) -> None:
        need_display()
        self.width = max(picture[0], _LEAST_WIDTH)
        self.picture_area = pygame.Rect(((self.width - picture[0]) // 2, 0), picture)
        self._rows_top = picture[1] + lines * _LINE_HEIGHT + 2 * _GAP
        height = self._rows_top + rows * _ROW_HEIGHT + MARGIN - _GAP
        self.window = Window((self.width, height), title)
        self.picture = self.window.canvas.subsurface(self.picture_area)
        self.mouse = (-1.0, -1.0)
        self._buttons: list[tuple[pygame.Rect, Button]] = []

    def lay_out(self, rows: Sequence[Sequence[Button | None]]) -> None:
        """Share each row evenly among its buttons. None leaves a gap."""
        self._buttons = []
        for row, buttons in enumerate(rows):
            pitch = (self.width - 2 * MARGIN + _GAP) / max(len(buttons), 1)
            for column, button in enumerate(buttons):
                corner = (MARGIN + round(column * pitch), self._rows_top + row * _ROW_HEIGHT)
                area = pygame.Rect(corner, (int(pitch) - _GAP, _ROW_HEIGHT - _GAP))
                if button is not None:
                    self._buttons.append((area, button))

    def handle(self, event: pygame.Event) -> bool:
        """Whether the event pressed a button. Escape closes the window."""
        self.mouse = getattr(event, "pos", self.mouse)
        if event.type == pygame.WINDOWLEAVE:
            self.mouse = (-1, -1)
        key = event.key if event.type == pygame.KEYDOWN else -1
        if key == pygame.K_ESCAPE:
            self.window.close()
        for area, button in self._buttons:
            is_hit = key == button.key or (is_click(event) and area.collidepoint(self.mouse))
            if is_hit and button.is_enabled:
                button.press()
                return True
        return False

    def present(self, lines: Sequence[str]) -> None:
        """Paint all but the picture, with the first line brightest, and show the window."""
        canvas, picture = self.window.canvas, self.picture_area
        canvas.fill(paint.BACKGROUND, (0, picture.bottom, self.width, canvas.get_height()))
        canvas.fill(paint.BACKGROUND, (0, 0, picture.left, picture.height))
        canvas.fill(paint.BACKGROUND, (picture.right, 0, self.width, picture.height))
        for index, line in enumerate(lines):
            at = (MARGIN + 2, picture.bottom + _GAP + (index + 0.4) * _LINE_HEIGHT)
            size, ink = (21, paint.FAINT_INK) if index else (25, paint.INK)
            paint.write(canvas, line, at, size, ink, "midleft", room=self.width - 2 * MARGIN)
        for area, button in self._buttons:
            paint.card(canvas, paint.RAISED if button.is_enabled else paint.CARD, area, 8)
            if button.is_enabled and area.collidepoint(self.mouse):
                paint.card(canvas, (255, 255, 255, 28), area, 8)
            if button.is_lit:
                paint.card(canvas, paint.GREEN, area, 8, 2.5)
            ink = paint.INK if button.is_enabled else (96, 105, 124)
            paint.write(canvas, button.label, area.center, 22, ink, room=area.width - 10)
        self.window.present()


def is_click(event: pygame.Event) -> bool:
    return bool(event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT)


def need_display() -> None:
    if not has_display():
        raise UsageError(
            "there is no display to open a window on; to play in the terminal, run "
            "`planzoo match GAME human AGENT --games 1`"
        )
