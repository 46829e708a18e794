"""What the observations add where players are solid.

A race keeps the spaces of the game played apart, so that a policy trained alone can race. A team's
have more planes and entries, for gates and partners.
"""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from . import pieces
from .art import Image
from .gates import NO_MARK, is_open, is_past, next_gate, plate_underfoot
from .level import COLUMN, Level
from .observations import (
    CENTRE,
    IMMUNITY_AT,
    PLANES,
    PLAYER_SIZE,
    RIVAL,
    RIVAL_AT,
    SIGHT,
    SPACES,
    TOP_FALL,
    TOP_SPEED,
    VECTOR_SIZE,
    Floats,
    clip,
    keep_nearest,
    put,
)
from .pieces import TILE, VIEW_TILES
from .pixels import PIXELS
from .state import PLAYING, Player, World, is_spent
from .terrain import cell_of
from .together import AWAY_TICKS, ticks_away

GATE, SWITCH = PLANES, PLANES + 1
# The parts of what a team adds at the end of `vector` and `player`.
PARTNER_AT, GATE_AT, PLATE_AT, LEVER_AT, TEAM_SIZE = 0, 8, 14, 17, 20
_OWN_COLOUR, _OTHER_COLOUR = (240, 138, 60), (60, 116, 192)

TEAM_SPACES: dict[str, spaces.Space[Any]] = SPACES | {
    "tiles": spaces.Dict(
        {
            "grid": spaces.Box(0, 2, (VIEW_TILES, VIEW_TILES, SWITCH + 1), np.int8),
            "player": spaces.Box(-1, 1, (PLAYER_SIZE + TEAM_SIZE,), np.float32),
        }
    ),
    "vector": spaces.Box(-1, 1, (VECTOR_SIZE + TEAM_SIZE,), np.float32),
}


def add_to_tiles(
    level: Level, world: World, seat: int, is_team: bool, grid: NDArray[np.int8], out: Floats
) -> None:
    player = world.players[seat]
    _describe_absence(world, player, out)
    left, top = cell_of(player.x) - CENTRE, cell_of(player.y) - CENTRE
    for other in range(len(world.players)):
        body = world.players[other]
        row, column = cell_of(body.y) - top, cell_of(body.x) - left
        # One who is out of view is shown at its edge.
        shown_row, shown_column = _within_view(row), _within_view(column)
        is_elsewhere = body.status != PLAYING or row != shown_row or column != shown_column
        if other != seat and is_elsewhere and grid[shown_row, shown_column, RIVAL] == 0:
            grid[shown_row, shown_column, RIVAL] = 2
    if not is_team:
        return
    _describe_team(level, world, seat, out[PLAYER_SIZE:])
    for column in range(max(left, 0), min(left + VIEW_TILES, len(level.tiles))):
        for row in range(max(top, 0), min(top + VIEW_TILES, level.tiles.shape[1])):
            tile = level.tiles[column, row]
            if tile == pieces.GATE:
                value = 2 if is_spent(world, int(level.marks[column, row])) else 1
                put(grid, row - top, column - left, GATE, value)
            elif tile in (pieces.PLATE, pieces.LEVER):
                put(grid, row - top, column - left, SWITCH, 1 if tile == pieces.PLATE else 2)


def add_to_vector(level: Level, world: World, seat: int, is_team: bool, out: Floats) -> None:
    player, other = world.players[seat], world.players[_nearest_other(world, seat)]
    _describe_absence(world, player, out)
    if out[RIVAL_AT] == 0:  # nobody is in view
        out[RIVAL_AT + 1] = clip((other.x - player.x) / SIGHT)
        out[RIVAL_AT + 2] = clip((other.y - player.y) / SIGHT)
    if is_team:
        _describe_team(level, world, seat, out[VECTOR_SIZE:])


def add_to_pixels(level: Level, world: World, seat: int, image: Image) -> None:
    """Below the clock: how far along the others are, how far oneself, and one's time away."""
    for other in range(len(world.players)):
        share = min(world.players[other].x / (level.goal_column * TILE), 1.0)
        row, colour = (2, _OWN_COLOUR) if other == seat else (1, _OTHER_COLOUR)
        for offset in range(3):
            x = int(share * (PIXELS - 3)) + offset
            image[row, x, 0], image[row, x, 1], image[row, x, 2] = colour
    for x in range(ticks_away(world, world.players[seat]) * PIXELS // AWAY_TICKS):
        image[3, x, 0], image[3, x, 1], image[3, x, 2] = _OWN_COLOUR


def _within_view(cell: int) -> int:
    return min(max(cell, 0), VIEW_TILES - 1)


def _describe_absence(world: World, player: Player, out: Floats) -> None:
    out[IMMUNITY_AT] -= ticks_away(world, player) / AWAY_TICKS


def _nearest_other(world: World, seat: int) -> int:
    player, nearest, least = world.players[seat], seat, 0.0
    for other in range(len(world.players)):
        distance = abs(world.players[other].x - player.x) + abs(world.players[other].y - player.y)
        if other != seat and (nearest == seat or distance < least):
            nearest, least = other, distance
    return nearest


def _describe_team(level: Level, world: World, seat: int, out: Floats) -> None:
    player, partner = world.players[seat], world.players[_nearest_other(world, seat)]
    out[PARTNER_AT] = clip((partner.x - player.x) / SIGHT)
    out[PARTNER_AT + 1] = clip((partner.y - player.y) / SIGHT)
    out[PARTNER_AT + 2] = clip(partner.vx / TOP_SPEED)
    out[PARTNER_AT + 3] = clip(partner.vy / TOP_FALL)
    out[PARTNER_AT + 4] = partner.on_ground
    out[PARTNER_AT + 5] = ticks_away(world, partner) / AWAY_TICKS
    out[PARTNER_AT + 6] = plate_underfoot(level, world, partner) != NO_MARK
    out[PARTNER_AT + 7] = clip(partner.x / (level.goal_column * TILE))

    gate = next_gate(level, world)
    if gate < len(level.gates):
        out[GATE_AT] = 1.0
        out[GATE_AT + 1] = clip(((level.gates[gate, COLUMN] + 0.5) * TILE - player.x) / SIGHT)
        out[GATE_AT + 2] = is_open(level, world, gate)
        out[GATE_AT + 3] = is_past(level, player, gate)
        out[GATE_AT + 4] = is_past(level, partner, gate)
        out[GATE_AT + 5] = plate_underfoot(level, world, player) != NO_MARK

    here = cell_of(player.x)
    for column in range(max(here - CENTRE, 0), min(here + CENTRE + 1, len(level.tiles))):
        for row in range(level.tiles.shape[1]):
            x, y = (column + 0.5) * TILE - player.x, row * TILE - 1 - player.y
            if level.tiles[column, row] == pieces.PLATE:
                keep_nearest(out, PLATE_AT, x, y)
            elif level.tiles[column, row] == pieces.LEVER:
                keep_nearest(out, LEVER_AT, x, y + TILE)
