"""Draws Go: the board on the left, and beside it each side's captures and score."""

from functools import cached_property

import numpy as np
import pygame
from numpy.typing import NDArray

from ..core.game import NOBODY, State
from ..drawing import paint
from ..drawing.view import View
from .board import BLACK, EMPTY, MOVES, WHITE
from .handicap import handicap_actions
from .rules import COLUMN_LETTERS, GoRules

_BOARD, _MARGIN, _PANEL = 572, 14, 196
_WIDEST_CELL = 104
_LABEL_ROOM = 22
_WOOD, _LINE = (224, 180, 108), (66, 44, 20)
_SHADES = (((16, 17, 21), (96, 100, 112)), ((222, 222, 216), (255, 255, 255)))
_FLAT = ((20, 20, 24), (250, 250, 248))


class GoView(View[GoRules]):
    size = (_BOARD + _PANEL + 3 * _MARGIN, _BOARD + 2 * _MARGIN)
    action_roundness = 1

    def __init__(self, game: GoRules) -> None:
        super().__init__(game)
        self._cell = min((_BOARD - 2 * _LABEL_ROOM) // game.board_size, _WIDEST_CELL)
        self._first_line = _MARGIN + (_BOARD - self._cell * (game.board_size - 1)) // 2

    def action_area(self, action: int) -> pygame.Rect | None:
        if action == self.game.pass_action:
            return None
        area = pygame.Rect(0, 0, self._cell, self._cell)
        area.center = self._centre(action)
        return area

    def draw(self, surface: pygame.Surface, state: State) -> None:
        surface.blit(self._empty_board)
        stones, owners = self.game.stones(state).ravel(), self.game.owners(state).ravel()
        for action in np.flatnonzero(stones != EMPTY).tolist():
            paint.stamp(surface, self._stone(stones[action]), self._centre(action))
        last = self.game.last_action(state)
        if last is not None and last != self.game.pass_action:
            radius, width = 0.25 * self._cell, max(1.6, 0.05 * self._cell)
            paint.disc(surface, _FLAT[1 - stones[last]], self._centre(last), radius, width)
        if self.game.to_move(state) == NOBODY:
            for action in np.flatnonzero(owners != stones).tolist():
                mark = pygame.Rect(0, 0, self._cell // 3 | 1, self._cell // 3 | 1)
                mark.center = self._centre(action)
                paint.card(surface, _FLAT[owners[action]], mark, self._cell / 16)
        self._draw_panel(surface, state, self._scores(state, stones, owners))

    def draw_preview(self, surface: pygame.Surface, state: State, action: int) -> None:
        if action != self.game.pass_action:
            ghost = (*_FLAT[self.game.to_move(state)], 130)
            paint.disc(surface, ghost, self._centre(action), 0.46 * self._cell)

    def _centre(self, action: int) -> tuple[int, int]:
        row, column = divmod(action, self.game.board_size)
        return self._first_line + column * self._cell, self._first_line + row * self._cell

    def _stone(self, colour: int) -> pygame.Surface:
        return paint.pebble(0.48 * self._cell, *_SHADES[colour])

    @cached_property
    def _empty_board(self) -> pygame.Surface:
        surface = pygame.Surface(self.size, depth=32)
        surface.fill(paint.BACKGROUND)
        surface.blit(_wood(), (_MARGIN, _MARGIN))
        size, cell, first = self.game.board_size, self._cell, self._first_line
        last = first + cell * (size - 1)
        # Labels sit clear of the stones on the edge.
        gap = min((first - _MARGIN + cell / 2) / 2, cell / 2 + _LABEL_ROOM)
        lettering = min(24, max(17, cell // 2))
        for index in range(size):
            at = first + index * cell
            pygame.draw.line(surface, _LINE, (first, at), (last, at))
            pygame.draw.line(surface, _LINE, (at, first), (at, last))
            for side in (first - gap, last + gap):
                paint.write(surface, COLUMN_LETTERS[index], (at, side + 1), lettering, _LINE)
                paint.write(surface, str(size - index), (side, at + 1), lettering, _LINE)
        frame = pygame.Rect(first - 1, first - 1, last - first + 3, last - first + 3)
        pygame.draw.rect(surface, _LINE, frame, 2)
        for action in star_points(size):
            paint.disc(surface, _LINE, self._centre(action), max(2.8, 0.075 * cell))
        return surface

    def _scores(
        self, state: State, stones: NDArray[np.int64], owners: NDArray[np.int64]
    ) -> list[float]:
        """Each side's points if the game ended here."""
        scores = [0.0, self.game.komi]
        for colour, prisoners in enumerate(self.game.prisoners(state)):
            area, standing = int(np.sum(owners == colour)), int(np.sum(stones == colour))
            scores[colour] += area if self.game.counts_stones else area - standing + prisoners
        return scores

    def _draw_panel(self, surface: pygame.Surface, state: State, scores: list[float]) -> None:
        game, mover = self.game, self.game.to_move(state)
        area = pygame.Rect(_BOARD + 2 * _MARGIN, _MARGIN, _PANEL, 128)
        for colour in (BLACK, WHITE):
            paint.card(surface, paint.RAISED, area, 12)
            has_won = mover == NOBODY and scores[colour] > scores[1 - colour]
            if colour == mover or has_won:
                paint.card(surface, paint.GOLD if has_won else paint.FAINT_INK, area, 12, 2)
            paint.stamp(surface, paint.pebble(17, *_SHADES[colour]), (area.x + 34, area.y + 34))
            name = game.traits.player_name(colour)
            paint.write(surface, name, (area.x + 62, area.y + 35), 32, anchor="midleft")
            label = "Score" if mover == NOBODY else "If it ended"
            tally = {"Captures": str(game.prisoners(state)[colour]), label: f"{scores[colour]:g}"}
            _draw_rows(surface, area.move(0, 76), tally)
            area.y += area.height + _MARGIN
        last = game.last_action(state)
        facts = {
            "Move": str(state[MOVES]),
            "Last": "-" if last is None else game.action_name(last),
            "Komi": f"{game.komi:g}",
            "Scoring": game.scoring,
            "Ko": game.ko,
        }
        area.height = _MARGIN + _BOARD - area.y
        paint.card(surface, paint.CARD, area, 12)
        _draw_rows(surface, area.move(0, 28), facts)
        sentences = game.status(state).split(". ")
        ink = paint.GOLD if mover == NOBODY else paint.INK
        for index, sentence in enumerate(reversed(sentences)):
            at = (area.centerx, area.bottom - 40 - 30 * index)
            paint.write(surface, sentence, at, 28, ink, room=_PANEL - 20)


def star_points(size: int) -> list[int]:
    if size < 7:
        return [size * size // 2] if size == 5 else []
    if size % 2 == 0:
        return handicap_actions(size, 4)
    return handicap_actions(size, 9 if size >= 15 else 5)


def _draw_rows(surface: pygame.Surface, area: pygame.Rect, rows: dict[str, str]) -> None:
    for index, (label, value) in enumerate(rows.items()):
        y = area.y + 28 * index
        paint.write(surface, label, (area.x + 18, y), 23, paint.FAINT_INK, "midleft")
        paint.write(surface, value, (area.right - 18, y), 23, anchor="midright")


def _wood() -> pygame.Surface:
    """Straight grain that wavers a little, under a light that fades towards the edges."""
    x, y = paint.offsets(_BOARD, _BOARD)
    across = x + 5 * np.sin(y / 130 + x / 90) + 2 * np.sin(y / 47 + x / 31)
    random = np.random.default_rng(0)
    grain = np.zeros_like(x)
    for period, strength in ((70, 0.022), (11, 0.016), (2.2, 0.018)):
        knots = np.arange(-_BOARD, _BOARD, period)
        grain += strength * np.interp(across, knots, random.normal(size=len(knots)))
    light = 1.02 - 0.2 * (x * x + y * y) / _BOARD**2
    colour = np.array(_WOOD) * (light[..., None] + grain[..., None] * np.array([0.7, 1, 1.5]))
    corner = 10
    beyond = [np.maximum(abs(each) - _BOARD / 2 + corner, 0) for each in (x, y)]
    return paint.sprite(colour, paint.coverage(np.hypot(*beyond) - corner))
