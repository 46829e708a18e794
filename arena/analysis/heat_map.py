"""Draws the position, with each move coloured by how it compares with the best."""

import math
import re

import numpy as np
import pygame

from ...envs.drawing import paint
from ...planners.display import value_text
from .findings import Candidate, Findings

BEST, MIDDLING, WORST = (72, 214, 186), (246, 214, 110), (232, 96, 120)
UNLIKELY, LIKELIEST = (214, 224, 246), (84, 150, 255)
BOUNDED = (158, 168, 188)
_DARK_INK = (16, 22, 30)
_COMPARED = 8
_LEAST_SPAN = 0.1  # of the game's range, so that near equals don't look far apart
_MOST_LABELS = 12


def colours_of(analysis: Findings) -> dict[int, paint.Colour]:
    """By action. The leading moves set the scale, since a barely tried one has a wild value."""
    values = [each.value for each in analysis.leading(_COMPARED) if math.isfinite(each.value)]
    best, worst = max(values, default=0), min(values, default=0)
    low, high = analysis.position.game.traits.return_bounds(analysis.position.weights)
    chosen = analysis.candidates[0].value
    best = chosen if math.isfinite(chosen) else best
    span = max(best - worst, _LEAST_SPAN * (high - low) if high - low < math.inf else 0, 1e-9)
    likeliest = max(each.policy for each in analysis.candidates) or 1

    def colour(candidate: Candidate) -> paint.Colour:
        loss = (best - candidate.value) / span
        if math.isnan(loss):
            return _between((UNLIKELY, LIKELIEST), candidate.policy / likeliest)
        if candidate.bound != "none" and loss < 0.5:
            return BOUNDED  # it may be far worse than its bound
        return _between((BEST, MIDDLING, WORST), loss)

    return {each.action: colour(each) for each in analysis.candidates}


def _between(scale: tuple[paint.Colour, ...], share: float) -> paint.Colour:
    stops = np.linspace(0, 1, len(scale))
    return tuple(round(np.interp(share, stops, channel)) for channel in np.transpose(scale))


def draw(analysis: Findings) -> pygame.Surface:
    position, view = analysis.position, analysis.position.game.view()
    surface = pygame.Surface(view.size, depth=32)
    view.draw(surface, position.state)
    lines = [each.line for each in analysis.candidates if len(each.line) > 1]
    view.draw_lines(surface, position.state, position.player, lines)
    colours, labelled = colours_of(analysis), analysis.leading(_MOST_LABELS)
    most = max(map(_attention, analysis.candidates))
    for candidate in reversed(analysis.candidates):
        area = view.action_area(candidate.action)
        if area is None:
            continue
        area = area.inflate(-2, -2)
        radius = view.action_roundness * min(area.size) / 2
        if candidate.is_weighed:
            share = math.sqrt(_attention(candidate) / most) if most else 1
            opacity = 255 if candidate in labelled else 30 + 15 * round(12 * share)
            paint.card(surface, (*colours[candidate.action], opacity), area, radius)
            if candidate in labelled:
                paint.card(surface, (*_DARK_INK, 110), area, radius, 1.2)
                _label(surface, candidate, area, is_round=view.action_roundness > 0.5)
        if candidate.action == analysis.played:
            paint.card(surface, _DARK_INK, area.inflate(4, 4), radius + 2, 3)
        if candidate.action == analysis.plan.action:
            paint.card(surface, paint.INK, area.inflate(6, 6), radius + 3, 3)
    return surface


def _attention(candidate: Candidate) -> float:
    if candidate.visits is not None:
        return candidate.visits
    return candidate.policy if math.isnan(candidate.value) else 1


def _label(
    surface: pygame.Surface, candidate: Candidate, area: pygame.Rect, is_round: bool
) -> None:
    main = value_text(candidate.value, candidate.bound, digits=2) or f"{candidate.policy:.0%}"
    if area.width < 40:
        main = re.sub(r"(?<=[+-])0\.", ".", main)
    size, room = min(max(area.height * 2 // 5, 14), 40), area.width - 2
    if min(area.size) > 100 and not is_round:
        corner = (area.x + 12, area.y + 18)
        paint.write(surface, candidate.name, corner, 20, _DARK_INK, "midleft", room=room - 24)
    if area.width > 2.5 * area.height:  # a button, whose own text is now covered
        words = f"{candidate.name}:  {main}"
        paint.write(surface, words, area.center, area.height * 3 // 5, _DARK_INK, room=room)
    elif candidate.visits is None or area.height < 40:
        paint.write(surface, main, (area.centerx, area.centery + 1), size, _DARK_INK, room=room)
    else:
        x, y = area.center
        paint.write(surface, main, (x, y - 0.2 * size), size, _DARK_INK, room=room)
        visits, room = f"{candidate.visits:,}", room * 3 // 4 if is_round else room
        paint.write(surface, visits, (x, y + 0.55 * size), size * 3 // 4, _DARK_INK, room=room)
