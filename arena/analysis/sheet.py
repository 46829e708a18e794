"""Lays out the heat map, the candidates and the tree on one sheet, and stores it."""

import contextlib
import io
import math
from pathlib import Path

import pygame
from PIL import Image, PngImagePlugin

from ...envs import UsageError
from ...envs.drawing import paint
from ...envs.drawing.view import pixels_of
from ...envs.files.storage import PathLike, prepare_file, write_file
from . import heat_map, tree_picture
from .columns import columns_of
from .findings import Candidate, Findings

_MARGIN, _HEADER, _ROW, _LETTERING = 16, 74, 28, 22
_LEAST_WIDTH, _WIDEST_NAME, _LEAST_BAR = 560, 190, 60
_ROWS = 8
_MAKER = "planzoo analyze"


def draw(analysis: Findings) -> pygame.Surface:
    board = heat_map.draw(analysis)
    # Most views bring a margin of their own.
    width = max(board.width - 2 * _MARGIN * _has_margin(board), _LEAST_WIDTH)
    table = _draw_table(analysis, width)
    gap = 0 if _has_margin(board) else _MARGIN
    tree = tree_picture.draw(analysis, board.height + table.height + 2 * gap - _MARGIN)
    size = (width + tree.width + 3 * _MARGIN, _HEADER + tree.height + 2 * _MARGIN)
    surface = pygame.Surface(size, depth=32)
    surface.fill(paint.BACKGROUND)
    table_top = size[1] - _MARGIN - table.height
    middle = (_MARGIN + width // 2, (_HEADER + table_top) // 2)
    surface.blit(board, board.get_rect(center=middle))
    surface.blit(table, (_MARGIN, table_top))
    surface.blit(tree, (width + 2 * _MARGIN, _HEADER + _MARGIN))
    room = size[0] - 2 * _MARGIN
    paint.write(surface, analysis.verdict, (_MARGIN + 4, 32), 36, anchor="midleft", room=room)
    facts = "   ·   ".join(
        filter(None, (analysis.position.game.name, analysis.agent, analysis.effort))
    )
    paint.write(surface, facts, (_MARGIN + 4, 62), 22, paint.FAINT_INK, "midleft", room=room)
    return surface


def _has_margin(board: pygame.Surface) -> bool:
    return board.get_at((0, board.height - 1)) == pygame.Color(paint.BACKGROUND)


def _draw_table(analysis: Findings, width: int) -> pygame.Surface:
    shown, colours = analysis.leading(_ROWS), heat_map.colours_of(analysis)
    surface = pygame.Surface((width, _ROW * (len(shown) + 2) + 28), depth=32)
    surface.fill(paint.BACKGROUND)
    paint.card(surface, paint.CARD, surface.get_rect(), 12)
    ys = [22 + _ROW * row for row in range(len(shown) + 1)]

    def write_column(cells: list[str], x: int, anchor: paint.Anchor) -> int:
        inks = [paint.FAINT_INK, *[paint.INK] * len(shown)]
        return max(
            paint.write(surface, cell, (x, y), _LETTERING, ink, anchor, room=_WIDEST_NAME).width
            for cell, y, ink in zip(cells, ys, inks, strict=True)
        )

    names = [each.name + " (played)" * (each.action == analysis.played) for each in shown]
    left, right = 56 + write_column(["Move", *names], 38, "midleft"), width - _MARGIN
    for heading, cells in reversed(columns_of(shown).items()):
        right -= write_column([heading, *cells], right, "midright") + 20
    for candidate, y in zip(shown, ys[1:], strict=True):
        paint.disc(surface, colours[candidate.action], (23, y - 1), 6)
    if right - left >= _LEAST_BAR:
        bars = _draw_values if any(math.isfinite(each.value) for each in shown) else _draw_policy
        bars(surface, shown, colours, ys[1:], (left + 6, right - 6))
    line = analysis.spell(analysis.main_line, (width - 130) // 8)
    y = surface.height - 22
    x = paint.write(
        surface, "Main line", (_MARGIN, y), _LETTERING, paint.FAINT_INK, "midleft"
    ).right
    paint.write(surface, line, (x + 14, y), _LETTERING, paint.GOLD, "midleft", room=width - x - 30)
    return surface


def _draw_values(
    surface: pygame.Surface,
    shown: list[Candidate],
    colours: dict[int, paint.Colour],
    ys: list[int],
    ends: tuple[int, int],
) -> None:
    """Each value as a dot on a common axis, within one deviation either way."""
    spans = {
        y: (each, each.deviation if math.isfinite(each.deviation) else 0)
        for each, y in zip(shown, ys, strict=True)
        if math.isfinite(each.value)
    }
    reach = [each.value + side * doubt for each, doubt in spans.values() for side in (-1, 1)]
    low, high = min(reach, default=0), max(reach, default=0)

    def x_of(value: float) -> float:
        return ends[0] + (ends[1] - ends[0]) * ((value - low) / (high - low) if high > low else 0.5)

    for y, (each, doubt) in spans.items():
        colour, y = colours[each.action], y - 1
        paint.stroke(surface, paint.RAISED, (ends[0], y), (ends[1], y), 1.5)
        start, end = x_of(each.value - doubt), x_of(each.value + doubt)
        if each.bound != "none":
            start, end = x_of(each.value), ends[each.bound == "at_least"]
        paint.stroke(surface, (*colour, 110), (start, y), (end, y), 7)
        paint.disc(surface, colour, (x_of(each.value), y), 5.5)


def _draw_policy(
    surface: pygame.Surface,
    shown: list[Candidate],
    colours: dict[int, paint.Colour],
    ys: list[int],
    ends: tuple[int, int],
) -> None:
    for each, y in zip(shown, ys, strict=True):
        paint.stroke(surface, paint.RAISED, (ends[0], y - 1), (ends[1], y - 1), 1.5)
        end = ends[0] + (ends[1] - ends[0]) * each.policy
        paint.stroke(surface, colours[each.action], (ends[0], y - 1), (end, y - 1), 7)


def image_of(surface: pygame.Surface) -> Image.Image:
    return Image.fromarray(pixels_of(surface))


def check_file(file: PathLike) -> Path:
    """Refuses a file that `save` won't write, so that this can be known before a long search."""
    if Path(file).suffix.lower() != ".png":
        raise UsageError(f"the picture is a PNG, so its name must end in .png, unlike {file}")
    path = prepare_file(file)
    with contextlib.suppress(OSError, ValueError), Image.open(path) as earlier:
        if earlier.info.get("Software") == _MAKER:
            return path
    if path.exists():
        raise UsageError(f"{path} exists and is no earlier analysis; pick another name")
    return path


def save(image: Image.Image, file: PathLike) -> Path:
    content, notes = io.BytesIO(), PngImagePlugin.PngInfo()
    notes.add_text("Software", _MAKER)
    image.save(content, "PNG", pnginfo=notes)
    return write_file(check_file(file), content.getvalue(), overwrite=True)
