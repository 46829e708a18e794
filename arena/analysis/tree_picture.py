"""Draws the top of a search's tree, from the root on the left to the leaves on the right."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np
import pygame

from ...envs import CHANCE, UsageError
from ...envs.drawing import paint
from ...planners import SearchNode
from ...planners.display import value_text
from .findings import Findings
from .names import Namer, namer_at
from .trees import nodes_along

MOST_ROWS = 1000
_ROW, _BOX, _GAP, _MARGIN, _LEGEND = 29, 25, 46, 20, 44
_LETTERING, _SMALL, _ICON, _PADDING, _WIDEST_WORD = 21, 18, 26, 8, 150
_EDGE, _PRUNED = (92, 103, 128), (104, 112, 132)
_CUT = (232, 96, 120)
_SYMBOLS: dict[str | None, tuple[paint.Colour, tuple[tuple[float, float], ...]]] = {
    "max": (paint.GREEN, ((0, -7), (7.5, 6), (-7.5, 6))),
    "min": (paint.PLAYER_COLOURS[0], ((0, 7), (7.5, -6), (-7.5, -6))),
    "other": (paint.PLAYER_COLOURS[1], ((0, -8), (7, 0), (0, 8), (-7, 0))),
    "end": (paint.INK, ((-5, -5), (5, -5), (5, 5), (-5, 5))),
    "chance": ((186, 152, 250), ()),
}


@dataclass
class _Box:
    node: SearchNode
    kind: str | None
    words: list[tuple[str, int, paint.Colour]]
    level: int
    is_main: bool
    children: list["_Box"]
    area: pygame.Rect = field(default_factory=pygame.Rect)

    def walk(self) -> list["_Box"]:
        return [self, *(box for child in self.children for box in child.walk())]


def draw(analysis: Findings, least_height: int = 0) -> pygame.Surface:
    main = {id(node) for node in nodes_along(analysis.tree, analysis.main_line)}
    position = analysis.position
    name = position.game.traits.player_name(position.player)
    root = _box_of(analysis, analysis.tree, name, namer_at(position), None, 0, main)
    boxes = root.walk()
    rows = sum(not box.children for box in boxes)
    if rows > MOST_ROWS:
        raise UsageError(
            f"the tree has {rows:,} leaves, and a picture takes {MOST_ROWS:,}; "
            "ask for less depth or width"
        )
    legend = _legend_of(boxes)
    height = max(rows * _ROW + _MARGIN + _LEGEND + 8, least_height)
    width = _place(boxes, height - _LEGEND - _MARGIN)
    legend_width = sum(_ICON + 20 + paint.width_of(words, _SMALL) for _, words in legend)
    surface = pygame.Surface((max(width, legend_width + 2 * _MARGIN), height), depth=32)
    surface.fill(paint.BACKGROUND)
    paint.card(surface, paint.CARD, surface.get_rect(), 12)
    edges = [(box, child) for box in boxes for child in box.children]
    for parent, child in sorted(edges, key=lambda edge: edge[1].is_main):
        _draw_edge(surface, parent, child)
    for box in boxes:
        _draw_box(surface, box)
    _draw_legend(surface, legend)
    return surface


def _box_of(
    analysis: Findings,
    node: SearchNode,
    name: str | None,
    namer: Namer,
    chooser: int | None,
    level: int,
    main: set[int],
) -> _Box:
    game, player = analysis.position.game, analysis.position.player
    name = name or "?"  # a learned model's chance outcomes are codes of its own
    value = value_text(node.value, node.bound, digits=2)
    if value and node.bound == "none" and (name.isdigit() or len(name) == 1):
        value = f"= {value}"
    notes = []
    if value and node.side != player:
        notes.append(f"for {game.traits.player_name(node.side)}")
    if node.deviation > 0:
        notes.append(f"±{value_text(node.deviation, digits=2).lstrip('+')}")
    if not math.isnan(node.probability):
        notes.append(f"{'' if chooser == CHANCE else 'p '}{node.probability:.0%}")
    if node.visits is not None:
        notes.append(f"n {node.visits:,}")
    words: list[tuple[str, int, paint.Colour]] = [
        (name, _LETTERING, _PRUNED if node.pruned else paint.INK),
        (value, _LETTERING, paint.GOLD if node.exact else (196, 205, 222)),
        *((note, _SMALL, paint.FAINT_INK) for note in notes),
    ]
    children = [
        _box_of(analysis, *child, node.mover, level + 1, main) for child in namer.children_of(node)
    ]
    said = [each for each in words if each[0]]
    return _Box(node, analysis.kind_of(node), said, level, id(node) in main, children)


def _place(boxes: list[_Box], height: int) -> int:
    """Gives each leaf a row and each level a column. Returns the width that this takes."""
    left = _MARGIN
    for level in range(max(box.level for box in boxes) + 1):
        column = [box for box in boxes if box.level == level]
        width = max(_ICON + sum(_width(*each[:2]) for each in box.words) for box in column)
        for box in column:
            box.area.update(left, 0, width, _BOX)
        left += width + _GAP
    leaves = [box for box in boxes if not box.children]
    row = min(height / len(leaves), 2 * _ROW)
    for index, box in enumerate(leaves):
        box.area.centery = round(_MARGIN + height / 2 + row * (index + 0.5 - len(leaves) / 2))
    for box in reversed(boxes):
        if box.children:
            box.area.centery = (box.children[0].area.centery + box.children[-1].area.centery) // 2
    return left - _GAP + _MARGIN


def _width(text: str, size: int) -> int:
    return min(paint.width_of(text, size), _WIDEST_WORD) + _PADDING


def _draw_edge(surface: pygame.Surface, parent: _Box, child: _Box) -> None:
    (left, start), (right, end) = parent.area.midright, child.area.midleft
    along = np.linspace(0, 1, 33)
    # A cubic curve that leaves and arrives level.
    xs = left + (right - left) * (1.5 * along - 1.5 * along**2 + along**3)
    ys = start + (end - start) * (3 * along**2 - 2 * along**3)
    points = list(zip(xs.tolist(), ys.tolist(), strict=True))
    if child.node.pruned:
        paint.path(surface, _PRUNED, points, 1.2)
        _draw_cut(surface, (right - 7, end))
        return
    share = child.node.probability if parent.kind == "chance" else math.nan
    if child.node.visits is not None and parent.node.visits:
        share = min(child.node.visits / parent.node.visits, 1)
    width = 2.2 if math.isnan(share) else 1.2 + 4.5 * share
    paint.path(surface, paint.GOLD if child.is_main else _EDGE, points, width)


def _draw_cut(surface: pygame.Surface, centre: tuple[float, float]) -> None:
    x, y = centre
    for shift in (-2, 2):
        paint.stroke(surface, _CUT, (x + shift - 2, y + 6), (x + shift + 2, y - 6), 1.8)


def _draw_box(surface: pygame.Surface, box: _Box) -> None:
    area = box.area
    paint.card(surface, paint.RAISED, area, 7, 1.2 if box.node.pruned else 0)
    if box.is_main:
        paint.card(surface, paint.GOLD, area, 7, 1.5)
    _draw_symbol(surface, None if box.node.pruned else box.kind, (area.x + 14, area.centery))
    x = area.x + _ICON
    for text, size, colour in box.words:
        at = (x, area.centery + 1)
        paint.write(surface, text, at, size, colour, "midleft", room=_WIDEST_WORD)
        x += _width(text, size)
    if box.children and box.node.omitted:
        at = (area.right - 4, area.bottom + 8)
        paint.write(surface, f"{box.node.omitted:,} more", at, 16, paint.FAINT_INK, "midright")


def _draw_symbol(surface: pygame.Surface, kind: str | None, centre: tuple[float, float]) -> None:
    colour, corners = _SYMBOLS.get(kind, (_PRUNED, ()))
    if corners:
        paint.polygon(surface, colour, [(centre[0] + x, centre[1] + y) for x, y in corners])
    else:
        paint.disc(surface, colour, centre, 6.5 if kind else 2.5)


def _legend_of(boxes: list[_Box]) -> list[tuple[str, str]]:
    kinds = {box.kind for box in boxes if not box.node.pruned}
    meanings = {"other": "another player", "end": "game over"}
    legend = [(kind, meanings.get(kind, kind)) for kind in _SYMBOLS if kind and kind in kinds]
    extras = {
        ("cut", "pruned"): any(box.node.pruned for box in boxes),
        ("+1", "proven"): any(box.node.exact for box in boxes),
        ("n", "visits"): any(box.node.visits is not None for box in boxes),
        ("p", "prior"): any(text.startswith("p ") for box in boxes for text, *_ in box.words[1:]),
    }
    return legend + list(itertools.compress(extras, extras.values()))


def _draw_legend(surface: pygame.Surface, legend: list[tuple[str, str]]) -> None:
    x, y = _MARGIN, surface.height - _LEGEND // 2
    for symbol, words in legend:
        if symbol in _SYMBOLS:
            _draw_symbol(surface, symbol, (x + 10, y))
        elif symbol == "cut":
            _draw_cut(surface, (x + 10, y))
        else:
            ink = paint.GOLD if symbol == "+1" else paint.INK
            paint.write(surface, symbol, (x + _ICON - 6, y + 1), _SMALL, ink, "midright")
        label = paint.write(surface, words, (x + _ICON, y + 1), _SMALL, paint.FAINT_INK, "midleft")
        x = label.right + 20
