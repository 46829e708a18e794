"""What a player sees, as numbers: centred on the player, and scaled to lie within -1 and 1."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from . import pieces
from .contacts import IMMUNE_TICKS
from .level import Level
from .pieces import TILE, VIEW, VIEW_TILES
from .pixels import PIXELS
from .player import JUMP_TICKS
from .state import FIRE, PLAYING, SMALL, Player, Thing, World
from .terrain import cell_of, tile_at
from .things import is_in_pipe, speed_of

Floats = NDArray[np.float32]

SOLID, PLATFORM, BLOCK, COIN, ITEM, ENEMY, HAZARD, RIVAL = range(8)
PLANES = 8
CENTRE = VIEW_TILES // 2
PLAYER_SIZE, IMMUNITY_AT = 14, 11

# The parts of `vector`, which starts with the player's state.
BEHIND, AHEAD, ABOVE, BELOW = 2, 8, 5, 3
COLUMNS, ROWS = BEHIND + 1 + AHEAD, ABOVE + 1 + BELOW
ENEMIES, ENEMY_SIZE = 4, 6
OBSTACLES_AT = PLAYER_SIZE
FLOORS_AT = OBSTACLES_AT + 4
TERRAIN_AT = FLOORS_AT + COLUMNS
ENEMIES_AT = TERRAIN_AT + ROWS * COLUMNS
COIN_AT = ENEMIES_AT + ENEMIES * ENEMY_SIZE
PRIZE_AT, ITEM_AT, RIVAL_AT = COIN_AT + 3, COIN_AT + 6, COIN_AT + 9
VECTOR_SIZE = RIVAL_AT + 3

SIGHT = VIEW / 2
TOP_SPEED, TOP_FALL = 11.0, 20.0

SPACES: dict[str, spaces.Space[Any]] = {
    "tiles": spaces.Dict(
        {
            "grid": spaces.Box(0, 2, (VIEW_TILES, VIEW_TILES, PLANES), np.int8),
            "player": spaces.Box(-1, 1, (PLAYER_SIZE,), np.float32),
        }
    ),
    "vector": spaces.Box(-1, 1, (VECTOR_SIZE,), np.float32),
    "pixels": spaces.Box(0, 255, (PIXELS, PIXELS, 3), np.uint8),
}


def clip(value: float) -> float:
    return max(-1.0, min(value, 1.0))


def _describe_player(level: Level, world: World, player: Player, last: int, out: Floats) -> None:
    out[0] = clip(player.vx / TOP_SPEED)
    out[1] = clip(player.vy / TOP_FALL)
    out[2] = 2 * (player.x / TILE - cell_of(player.x)) - 1
    out[3] = 2 * (player.y / TILE - cell_of(player.y)) - 1
    out[4] = player.on_ground
    out[5] = player.on_ground and player.may_jump
    out[6] = player.jump_ticks / (JUMP_TICKS + 1)
    out[7] = player.facing
    out[8] = player.mode != SMALL
    out[9] = (1.0 if player.may_shoot else 0.5) if player.mode == FIRE else 0.0
    out[10] = player.ducking
    out[IMMUNITY_AT] = player.immune_ticks / IMMUNE_TICKS
    out[12] = clip(player.x / (level.goal_column * TILE))
    out[13] = 1 - world.tick / last


def _is_hazard(thing: Thing) -> bool:
    return not pieces.can_be_stomped(int(thing.kind))


def _is_enemy(thing: Thing) -> bool:
    return bool(thing.kind <= pieces.SHELL and not is_in_pipe(thing))


def observe_tiles(
    level: Level, world: World, seat: int, last_tick: int, grid: NDArray[np.int8], out: Floats
) -> None:
    player = world.players[seat]
    _describe_player(level, world, player, last_tick, out)
    left, top = cell_of(player.x) - CENTRE, cell_of(player.y) - CENTRE
    for column in range(VIEW_TILES):
        _draw_column(level, world, left + column, top, grid, column)
    for index in range(world.thing_count):
        thing = world.things[index]
        if thing.kind >= pieces.GROWTH or _is_enemy(thing):
            plane = ITEM if thing.kind >= pieces.GROWTH else HAZARD if _is_hazard(thing) else ENEMY
            value = 2 if speed_of(thing) > 0 else 1
            put(grid, cell_of(thing.y) - top, cell_of(thing.x) - left, plane, value)
    for other in range(len(world.players)):
        rival = world.players[other]
        if other != seat and rival.status == PLAYING:
            put(grid, cell_of(rival.y) - top, cell_of(rival.x) - left, RIVAL, 1)


def _draw_column(
    level: Level, world: World, column: int, top: int, grid: NDArray[np.int8], place: int
) -> None:
    """The level's `column` from row `top` down, into the grid's column `place`."""
    if not 0 <= column < level.tiles.shape[0]:
        for row in range(VIEW_TILES):
            grid[row, place, SOLID] = 1
        return
    tiles = level.tiles[column]
    for row in range(max(top, level.skyline[column]), min(top + VIEW_TILES, len(tiles))):
        # Most of the rest are air or ground, which need no branch and no look at the state.
        grid[row - top, place, SOLID] = tiles[row] >= pieces.USED
        if pieces.PLATFORM <= tiles[row] < pieces.USED:
            tile = tile_at(level, world, column, row)
            if pieces.is_solid(tile):
                grid[row - top, place, SOLID] = 1
                if tile <= pieces.POWER_BLOCK:  # a brick hides what it holds
                    grid[row - top, place, BLOCK] = 2 if tile >= pieces.COIN_BLOCK else 1
            elif tile == pieces.PLATFORM:
                grid[row - top, place, PLATFORM] = 1
            elif tile == pieces.COIN:
                grid[row - top, place, COIN] = 1


def put(grid: NDArray[np.int8], row: int, column: int, plane: int, value: int) -> None:
    if 0 <= row < VIEW_TILES and 0 <= column < VIEW_TILES:
        grid[row, column, plane] = value


def observe_vector(level: Level, world: World, seat: int, last_tick: int, out: Floats) -> None:
    player = world.players[seat]
    _describe_player(level, world, player, last_tick, out)
    _describe_ground(level, world, player, out)
    _describe_tiles(level, world, player, out)
    for index in range(world.thing_count):
        thing = world.things[index]
        x, y = thing.x - player.x, thing.y - player.y
        if thing.kind >= pieces.GROWTH:
            keep_nearest(out, ITEM_AT, x, y)
        elif _is_enemy(thing) and -BEHIND * TILE <= x <= SIGHT:
            _rank_enemy(out, thing, x / SIGHT, clip(y / SIGHT))
    for other in range(len(world.players)):
        rival = world.players[other]
        if other != seat and rival.status == PLAYING:
            keep_nearest(out, RIVAL_AT, rival.x - player.x, rival.y - player.y)


def _describe_ground(level: Level, world: World, player: Player, out: Floats) -> None:
    """Each column's floor, then how near the next pit and wall are, and how big."""
    here, feet = cell_of(player.x), cell_of(player.y)
    pit_is_open = False
    for offset in range(-BEHIND, AHEAD + 1):
        row = _floor_row(level, world, here + offset, feet)
        is_pit = row == level.tiles.shape[1]
        height = clip((player.y + 1 - row * TILE) / SIGHT)
        out[FLOORS_AT + BEHIND + offset] = -1.0 if is_pit else height
        if offset < 0:
            continue
        nearness = clip(1 - ((here + offset) * TILE - player.x) / (SIGHT + TILE))
        if is_pit and out[OBSTACLES_AT] == 0:
            out[OBSTACLES_AT], pit_is_open = nearness, True
        pit_is_open = pit_is_open and is_pit
        if pit_is_open:
            out[OBSTACLES_AT + 1] = clip(((here + offset + 1) * TILE - player.x) / (SIGHT + TILE))
        if row <= feet and not is_pit and out[OBSTACLES_AT + 2] == 0:
            out[OBSTACLES_AT + 2], out[OBSTACLES_AT + 3] = nearness, height


def _floor_row(level: Level, world: World, column: int, row: int) -> int:
    """The top of the wall at `row`, or else the first floor below it, or else the level's depth."""
    rows = int(level.tiles.shape[1])
    row = min(row, rows - 1)
    if pieces.is_solid(tile_at(level, world, column, row)):
        while row > 0 and pieces.is_solid(tile_at(level, world, column, row - 1)):
            row -= 1
        return row
    row += 1
    while row < rows and not pieces.is_floor(tile_at(level, world, column, row)):
        row += 1
    return row


def _describe_tiles(level: Level, world: World, player: Player, out: Floats) -> None:
    here, feet = cell_of(player.x), cell_of(player.y)
    for across in range(-BEHIND, AHEAD + 1):
        for down in range(-ABOVE, BELOW + 1):
            tile = tile_at(level, world, here + across, feet + down)
            if pieces.is_floor(tile):
                index = TERRAIN_AT + (ABOVE + down) * COLUMNS + BEHIND + across
                out[index] = 0.5 if tile == pieces.PLATFORM else 1.0
            if tile == pieces.COIN or pieces.COIN_BLOCK <= tile <= pieces.POWER_BLOCK:
                x, y = (here + across + 0.5) * TILE, (feet + down + 1.0) * TILE - 1
                at = COIN_AT if tile == pieces.COIN else PRIZE_AT
                keep_nearest(out, at, x - player.x, y - player.y)


def keep_nearest(out: Floats, at: int, x: float, y: float) -> None:
    """Three numbers: whether there is one in view, and where."""
    x, y = x / SIGHT, y / SIGHT
    is_nearer = out[at] == 0 or abs(x) + abs(y) < abs(out[at + 1]) + abs(out[at + 2])
    if is_nearer and abs(x) <= 1 and abs(y) <= 1:
        out[at], out[at + 1], out[at + 2] = 1.0, x, y


def _rank_enemy(out: Floats, thing: Thing, x: float, y: float) -> None:
    """Insert it among the enemies, which are kept nearest first."""
    nearness = 1 - abs(x) / 2 - abs(y) / 4
    at = COIN_AT
    while at > ENEMIES_AT and out[at - ENEMY_SIZE] < nearness:
        at -= ENEMY_SIZE
    if at == COIN_AT:
        return
    for index in range(COIN_AT - 1, at + ENEMY_SIZE - 1, -1):
        out[index] = out[index - ENEMY_SIZE]
    out[at], out[at + 1], out[at + 2] = nearness, x, y
    out[at + 3] = clip(speed_of(thing) / 4)
    out[at + 4] = clip(thing.vy / 10)
    out[at + 5] = _is_hazard(thing)
