"""The `pixels` observation: the view at five pixels a tile, drawn by compiled code."""

import math

import numpy as np
from numpy.typing import NDArray

from ..compiling import outlined
from . import art, pieces
from .level import Level
from .pieces import THING_KINDS, TILE, TILE_KINDS, VIEW
from .state import FIRE, PLAYING, SMALL, World
from .terrain import tile_at, view_left, view_top
from .things import is_in_pipe

PIXELS, CELL = 84, 5
SCALE = CELL / TILE
SIDE = 2 * CELL
SKY = (168, 216, 248)
BACKDROP_PERIOD = 128
"""A backdrop repeats after this many pixels, and is a view wider, so that no view wraps around."""
NO_BACKDROP = np.zeros((0, 0, 3), np.uint8)

# The atlas: tiles, the goal's post, things without and with wings, then oneself and the others.
POST = TILE_KINDS
THINGS = POST + 1
HEROES = THINGS + 2 * THING_KINDS
HERO_LOOKS = 6


def _shrink(image: art.Image) -> art.Image:
    """Average to scale, at the top left of an atlas entry. Colours come multiplied by opacity."""
    size = len(image) * CELL // TILE
    shares = np.eye(len(image)).repeat(CELL, axis=0).reshape(size, TILE, -1).mean(axis=1)
    planes = image.transpose(2, 0, 1) * (image[..., 3] / 255)
    entry = np.zeros((SIDE, SIDE, 4), np.uint8)
    entry[:size, :size] = (shares @ planes @ shares.T).transpose(1, 2, 0).round()
    return entry


def _atlas() -> NDArray[np.uint8]:
    post = np.zeros((TILE, TILE, 4), np.uint8)
    post[:, :6] = 255
    tiles = [art.tile(kind) for kind in range(TILE_KINDS)]
    tiles[pieces.SCENERY] = tiles[pieces.EMPTY]
    things = [art.thing(kind, winged, 0) for winged in (False, True) for kind in range(THING_KINDS)]
    heroes = [
        art.hero(seat, mode != SMALL, mode == FIRE, pose)
        for seat in (0, 1)
        for pose in (art.STANDING, art.DUCKING)
        for mode in range(FIRE + 1)
    ]
    return np.array([_shrink(image) for image in (*tiles, post, *things, *heroes)])


ATLAS = _atlas()


def observe_pixels(
    level: Level,
    world: World,
    seat: int,
    last_tick: int,
    atlas: art.Image,
    backdrop: art.Image,
    image: art.Image,
) -> None:
    player = world.players[seat]
    spare = PIXELS - int(VIEW * SCALE)
    left = math.floor(view_left(level, player.x) * SCALE) - spare // 2
    top = math.floor(view_top(level, player.y) * SCALE) - spare
    _draw_sky(backdrop, (left + spare) // 2 % BACKDROP_PERIOD, image)
    # Things go first, so that a pipe hides its plant and a block the item that rises from it.
    for index in range(world.thing_count):
        thing = world.things[index]
        if not is_in_pipe(thing):
            entry = THINGS + int(thing.kind) + (THING_KINDS if thing.winged else 0)
            _stand(
                image,
                atlas,
                entry,
                thing.x * SCALE - left,
                (thing.y + 1) * SCALE - top,
                thing.facing < 0,
            )
    _draw_tiles(level, world, left, top, atlas, image)
    count = len(world.players)
    for turn in range(1, count + 1):
        hero = world.players[(seat + turn) % count]
        if turn == count or hero.status == PLAYING:
            entry = HEROES + int(hero.mode) + (FIRE + 1 if hero.ducking else 0)
            entry += HERO_LOOKS if turn < count else 0
            _stand(
                image,
                atlas,
                entry,
                hero.x * SCALE - left,
                (hero.y + 1) * SCALE - top,
                hero.facing < 0,
            )
    for x in range(math.ceil(PIXELS * (1 - world.tick / last_tick))):  # the clock
        image[0, x, 0] = image[0, x, 1] = image[0, x, 2] = 0


def _draw_sky(backdrop: art.Image, shift: int, image: art.Image) -> None:
    for y in range(PIXELS):
        if len(backdrop) == 0:
            for x in range(PIXELS):
                image[y, x, 0], image[y, x, 1], image[y, x, 2] = SKY
        else:
            for x in range(PIXELS):
                for channel in range(3):
                    image[y, x, channel] = backdrop[y, shift + x, channel]


def _draw_tiles(
    level: Level, world: World, left: int, top: int, atlas: art.Image, image: art.Image
) -> None:
    for column in range(left // CELL, (left + PIXELS - 1) // CELL + 1):
        for row in range(top // CELL, (top + PIXELS - 1) // CELL + 1):
            tile = tile_at(level, world, column, row)
            if column == level.goal_column and row <= level.goal_row:
                tile = POST
            if tile > pieces.SCENERY:
                _blend(image, atlas, tile, column * CELL - left, row * CELL - top, CELL, False)


def _stand(
    image: art.Image, atlas: art.Image, entry: int, x: float, y: float, mirrored: bool
) -> None:
    _blend(
        image, atlas, entry, math.floor(x + 0.5) - CELL, math.floor(y + 0.5) - SIDE, SIDE, mirrored
    )


@outlined
def _blend(
    image: art.Image, atlas: art.Image, entry: int, left: int, top: int, size: int, mirrored: bool
) -> None:
    for y in range(max(top, 0), min(top + size, PIXELS)):
        for x in range(max(left, 0), min(left + size, PIXELS)):
            row, column = y - top, left + size - 1 - x if mirrored else x - left
            clear = 255 - int(atlas[entry, row, column, 3])
            for channel in range(3):
                behind = int(image[y, x, channel]) * clear // 255
                image[y, x, channel] = behind + int(atlas[entry, row, column, channel])
