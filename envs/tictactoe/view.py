"""Draws tic-tac-toe."""

import pygame

from ..core.game import State
from ..drawing import paint
from ..drawing.view import View
from .rules import CELLS, LAST_CELL, SIZE, TicTacToe

_TILE, _GAP, _MARGIN, _FOOTER = 120, 10, 24, 44
_SIDE = SIZE * _TILE + (SIZE - 1) * _GAP + 2 * _MARGIN
_CORNER = 16


class TicTacToeView(View[TicTacToe]):
    size = (_SIDE, _SIDE + _FOOTER)

    def action_area(self, action: int) -> pygame.Rect:
        top, left = (_MARGIN + index * (_TILE + _GAP) for index in divmod(action, SIZE))
        return pygame.Rect(left, top, _TILE, _TILE)

    def draw(self, surface: pygame.Surface, state: State) -> None:
        surface.fill(paint.BACKGROUND)
        owners, lines = self.game.owners(state), self.game.winning_lines(state)
        for cell in range(CELLS):
            area, owner = self.action_area(cell), owners[cell]
            is_lit = any(cell in line for line in lines) or cell == state[LAST_CELL]
            paint.card(surface, paint.RAISED if is_lit else paint.CARD, area, _CORNER)
            if owner is None:
                paint.write(surface, str(cell), (area.x + 16, area.y + 17), 20, (84, 94, 116))
            else:
                _draw_mark(surface, owner, area, paint.PLAYER_COLOURS[owner])
        for first, _, last in lines:
            start, end = (pygame.Vector2(self.action_area(cell).center) for cell in (first, last))
            overshoot = (end - start).normalize() * 44
            for colour, width in (((*paint.GOLD, 60), 22), (paint.GOLD, 10)):
                paint.stroke(surface, colour, start - overshoot, end + overshoot, width)
        colour = paint.GOLD if lines else paint.INK
        paint.write(surface, self.game.status(state), (_SIDE / 2, _SIDE + 12), 34, colour)

    def draw_preview(self, surface: pygame.Surface, state: State, action: int) -> None:
        mover = self.game.to_move(state)
        faded = pygame.Color(paint.CARD).lerp(paint.PLAYER_COLOURS[mover], 0.3)
        _draw_mark(surface, mover, self.action_area(action), tuple(faded))


def _draw_mark(
    surface: pygame.Surface, player: int, area: pygame.Rect, colour: paint.Colour
) -> None:
    if player == 0:
        cross = area.inflate(-62, -62)
        paint.stroke(surface, colour, cross.topleft, cross.bottomright, 15)
        paint.stroke(surface, colour, cross.topright, cross.bottomleft, 15)
    else:
        paint.disc(surface, colour, area.center, 39, 14)
