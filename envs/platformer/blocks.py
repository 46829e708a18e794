"""Coins, and what blocks do when a head or a shell strikes them."""

from ..compiling import outlined
from . import pieces
from .level import Level
from .objectives import COINS, HIDDEN_BLOCKS, KILLS
from .pieces import HALF_WIDTH, TILE
from .state import (
    BOUNCE,
    COIN_POP,
    KNOCK_OUT,
    RUBBLE,
    SMALL,
    SPARKLE,
    Player,
    World,
    add_thing,
    earn,
    flip_mark,
    free_slots,
    show_effect,
)
from .terrain import cell_of, tile_at

EMERGING_TICKS = 9
JOLT_SPEED = -10.0


def take_coin(level: Level, world: World, player: Player, column: int, row: int) -> None:
    """If there is one."""
    if tile_at(level, world, column, row) == pieces.COIN:
        flip_mark(world, int(level.marks[column, row]))
        earn(player, COINS, 1.0)
        show_effect(world, SPARKLE, float(column * TILE), float(row * TILE), 0)


@outlined
def strike(level: Level, world: World, player: Player, column: int, row: int, hard: bool) -> None:
    tile = tile_at(level, world, column, row)
    if not pieces.COIN <= tile <= pieces.POWER_BLOCK:
        return
    take_coin(level, world, player, column, row - 1)
    _jolt_things(world, player, column, row - 1)
    x, y = float(column * TILE), float(row * TILE)
    show_effect(world, RUBBLE if tile == pieces.BRICK and hard else BOUNCE, x, y, 0)
    if tile != pieces.BRICK or hard:
        flip_mark(world, int(level.marks[column, row]))
    if pieces.is_hidden(tile):
        earn(player, HIDDEN_BLOCKS, 1.0)
    if tile in (pieces.COIN_BLOCK, pieces.COIN_BRICK, pieces.HIDDEN_COIN):
        earn(player, COINS, 1.0)
        show_effect(world, COIN_POP, x, y, 0)
    elif tile != pieces.BRICK and free_slots(world) > 0:
        kind = pieces.GROWTH if player.mode == SMALL else pieces.FLOWER
        if tile in (pieces.GREEN_BRICK, pieces.HIDDEN_GREEN):
            kind = pieces.GREEN_ITEM
        item = add_thing(world, kind, x + TILE / 2, y + EMERGING_TICKS - 1, 1)
        item.timer = EMERGING_TICKS


def _jolt_things(world: World, player: Player, column: int, row: int) -> None:
    """Walkers in this cell die; shells and items hop."""
    for index in range(world.thing_count):
        thing = world.things[index]
        if cell_of(thing.y) != row or abs(thing.x - (column + 0.5) * TILE) >= TILE / 2 + HALF_WIDTH:
            continue
        if pieces.WALKER <= thing.kind <= pieces.SPIKED:
            earn(player, KILLS, 1.0)
            show_effect(world, KNOCK_OUT, thing.x, thing.y, int(thing.kind))
            thing.kind = pieces.GONE
        elif thing.kind == pieces.SHELL or thing.kind >= pieces.GROWTH:
            thing.vy = JOLT_SPEED
