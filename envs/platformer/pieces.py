"""What levels are made of, and what moves in them. Lengths are pixels, and y grows downward."""

TILE = 16
VIEW = 256
VIEW_TILES = VIEW // TILE

# Tiles. The order matters: those from COIN to GATE can change, and those from BRICK on are solid.
EMPTY, SCENERY, PLATFORM, LEVER = 0, 1, 2, 3
COIN, HIDDEN_COIN, HIDDEN_GREEN = 4, 5, 6
BRICK, COIN_BRICK, POWER_BRICK, GREEN_BRICK, COIN_BLOCK, POWER_BLOCK = 7, 8, 9, 10, 11, 12
GATE, USED, GROUND, STONE, PIPE, CANNON, CANNON_BASE, PLATE = 13, 14, 15, 16, 17, 18, 19, 20
TILE_KINDS = 21

# Things. Those up to SPIKED walk, those up to SHOT are enemies, and from GROWTH on they are items.
GONE, WALKER, GREEN_SHELLED, RED_SHELLED, SPIKED, PLANT, SHOT = 0, 1, 2, 3, 4, 5, 6
SHELL, FIREBALL = 7, 8
GROWTH, FLOWER, GREEN_ITEM = 9, 10, 11
THING_KINDS = 12

# A body spans x - HALF_WIDTH to x + HALF_WIDTH, and y - its height to y.
HALF_WIDTH = 4
SHORT, TALL, FIREBALL_HEIGHT = 12, 24, 8


def is_solid(tile: int) -> bool:
    return tile >= BRICK


def is_floor(tile: int) -> bool:
    return tile >= BRICK or tile == PLATFORM


def is_hidden(tile: int) -> bool:
    return HIDDEN_COIN <= tile <= HIDDEN_GREEN


def can_change(tile: int) -> bool:
    return COIN <= tile <= GATE


def is_shelled(kind: int) -> bool:
    return GREEN_SHELLED <= kind <= RED_SHELLED


def can_be_stomped(kind: int) -> bool:
    return not SPIKED <= kind <= PLANT


def height_of(kind: int) -> int:
    if kind == FIREBALL:
        return FIREBALL_HEIGHT
    return TALL if is_shelled(kind) else SHORT
