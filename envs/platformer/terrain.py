"""The tiles as they stand now, and bodies moving through them."""

import math

from .level import Level
from .pieces import (
    BRICK,
    COIN,
    EMPTY,
    GATE,
    HALF_WIDTH,
    STONE,
    TILE,
    USED,
    VIEW,
    can_change,
    is_floor,
    is_hidden,
    is_solid,
)
from .state import PLAYING, World, is_spent, player_height

NO_HIT = -1_000_000
DEADLY_DEPTH = 32
_TILE_BITS = TILE.bit_length() - 1


def cell_of(pixels: float) -> int:
    return math.floor(pixels) >> _TILE_BITS


def tile_at(level: Level, world: World, column: int, row: int) -> int:
    """A level has a wall at either end, and nothing above or below."""
    if not 0 <= column < level.tiles.shape[0]:
        return STONE
    if not 0 <= row < level.tiles.shape[1]:
        return EMPTY
    tile = int(level.tiles[column, row])
    if can_change(tile) and is_spent(world, int(level.marks[column, row])):
        return EMPTY if tile in (COIN, BRICK, GATE) else USED
    return tile


def is_lost(level: Level, y: float) -> bool:
    return bool(y > level.tiles.shape[1] * TILE + DEADLY_DEPTH)


def view_left(level: Level, x: float) -> float:
    return max(0.0, min(x - VIEW / 2, float(level.tiles.shape[0] * TILE - VIEW)))


def view_top(level: Level, y: float) -> float:
    return max(0.0, min(y - VIEW / 2, float(level.tiles.shape[1] * TILE - VIEW)))


def fits(level: Level, world: World, x: float, y: float, height: int) -> bool:
    """Whether a body there touches no solid tile."""
    for column in range(cell_of(x - HALF_WIDTH), cell_of(x + HALF_WIDTH) + 1):
        for row in range(cell_of(y - height), cell_of(y) + 1):
            if is_solid(tile_at(level, world, column, row)):
                return False
    return True


def slide(
    level: Level, world: World, x: float, y: float, height: int, speed: float
) -> tuple[float, int]:
    """Move sideways, by less than a tile. Returns the new x, and the row of a wall that was hit."""
    reach = HALF_WIDTH if speed > 0 else -HALF_WIDTH
    column = cell_of(x + speed + reach)
    if column != cell_of(x + reach):
        for row in range(cell_of(y), cell_of(y - height) - 1, -1):
            if is_solid(tile_at(level, world, column, row)):
                edge = column * TILE - 1 if speed > 0 else (column + 1) * TILE
                return float(edge - reach), row
    return x + speed, NO_HIT


def fall(level: Level, world: World, x: float, y: float, speed: float) -> tuple[float, bool]:
    """Move down. Returns the new y, and whether it rests on a floor."""
    left, right = cell_of(x - HALF_WIDTH), cell_of(x + HALF_WIDTH)
    for row in range(cell_of(y) + 1, cell_of(y + speed + 1) + 1):
        for column in range(left, right + 1):
            if is_floor(tile_at(level, world, column, row)):
                return row * TILE - 1.0, True
    return y + speed, False


def rise(
    level: Level, world: World, x: float, y: float, height: int, speed: float, finds_hidden: bool
) -> tuple[float, int]:
    """Move up, by less than a tile. Returns the new y, and the column of a ceiling that was hit."""
    row = cell_of(y + speed - height)
    if row != cell_of(y - height):
        # The block over the middle of the head comes before the one over its edge.
        middle = cell_of(x)
        edge = cell_of(x - HALF_WIDTH) + cell_of(x + HALF_WIDTH) - middle
        for column in (middle, edge):
            tile = tile_at(level, world, column, row)
            if is_solid(tile) or (
                finds_hidden and is_hidden(tile) and not _holds_a_player(world, column, row)
            ):
                return float((row + 1) * TILE + height), column
    return y + speed, NO_HIT


def _holds_a_player(world: World, column: int, row: int) -> bool:
    """A hidden block mustn't turn solid around somebody."""
    for seat in range(len(world.players)):
        player = world.players[seat]
        if (
            player.status == PLAYING
            and cell_of(player.x - HALF_WIDTH) <= column <= cell_of(player.x + HALF_WIDTH)
            and cell_of(player.y - player_height(player)) <= row <= cell_of(player.y)
        ):
            return True
    return False
