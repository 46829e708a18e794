"""How enemies, shells, fireballs and items wake, move and leave."""

from . import pieces
from .blocks import strike
from .level import COLUMN, KIND, ROW, WINGED, Level
from .pieces import HALF_WIDTH, TILE, VIEW, VIEW_TILES
from .state import (
    NO_HOME,
    PLAYING,
    PUFF,
    Player,
    Thing,
    World,
    add_thing,
    flip_mark,
    free_slots,
    is_in_game,
    is_spent,
    show_effect,
)
from .terrain import NO_HIT, cell_of, fall, is_lost, rise, slide, tile_at, view_left, view_top

WALK_SPEED, SHOT_SPEED, FIREBALL_SPEED, SHELL_SPEED = 1.75, 4.0, 8.0, 11.0
HOP_SPEED = -10.0
CANNON_PERIOD = 100
KEPT_BEYOND_VIEW = 64
SPARE_SLOTS = 4
"""Enemies wait to wake rather than take the last slots, which are for items and fireballs."""

# A plant's timer goes round: 0 while it lurks, then up, a wait, down and a wait.
PLANT_RISE, PLANT_WAIT, PLANT_SHYNESS = 20, 40, 24
PLANT_SINKS = PLANT_RISE + PLANT_WAIT
PLANT_HIDES = PLANT_SINKS + PLANT_RISE
PLANT_DEPTH = 18


def wake_things(level: Level, world: World, player: Player) -> None:
    """Start the enemies, and fire the cannons, within a tile of the player's view."""
    left, top = cell_of(view_left(level, player.x)), cell_of(view_top(level, player.y))
    first, last = max(left - 1, 0), min(left + VIEW_TILES + 2, len(level.tiles))
    for home in range(level.first_spawn[first], level.first_spawn[last]):
        kind = int(level.spawns[home, KIND])
        is_due = (
            world.tick % CANNON_PERIOD == 0 if kind == pieces.SHOT else not is_spent(world, home)
        )
        if is_due and -1 <= level.spawns[home, ROW] - top <= VIEW_TILES + 1:
            _spawn(level, world, player, home, kind)


def _spawn(level: Level, world: World, player: Player, home: int, kind: int) -> None:
    if free_slots(world) <= SPARE_SLOTS:
        return
    x = (level.spawns[home, COLUMN] + 0.5) * TILE
    y = (level.spawns[home, ROW] + 1.0) * TILE - 1
    facing = -1 if x > player.x + TILE else 1
    if kind == pieces.SHOT:
        if abs(x - player.x) <= TILE or _has_just_fired(world, home):
            return
        x += facing * TILE / 2
    else:
        flip_mark(world, home)
    if kind == pieces.PLANT:
        x, y = x + TILE / 2, y + 1 - TILE + PLANT_DEPTH
    thing = add_thing(world, kind, x, y, facing)
    thing.home, thing.winged = home, level.spawns[home, WINGED] != 0


def _has_just_fired(world: World, home: int) -> bool:
    """A cannon that several players see fires once."""
    for index in range(world.thing_count):
        if world.things[index].home == home and world.things[index].timer == 0:
            return True
    return False


def move_thing(level: Level, world: World, thing: Thing) -> None:
    if thing.kind == pieces.PLANT:
        _move_plant(world, thing)
    elif thing.kind == pieces.SHOT:
        thing.x += thing.facing * SHOT_SPEED
        thing.timer = 1
    elif thing.kind >= pieces.GROWTH and thing.timer > 0:
        thing.y -= 1
        thing.timer -= 1
    elif thing.kind != pieces.GONE:
        _move_sideways(level, world, thing)
        _move_vertically(level, world, thing)


def speed_of(thing: Thing) -> float:
    """Pixels a tick to the right."""
    speed = WALK_SPEED
    if thing.kind == pieces.SHELL:
        speed = SHELL_SPEED
    elif thing.kind == pieces.FIREBALL:
        speed = FIREBALL_SPEED
    elif thing.kind == pieces.SHOT:
        speed = SHOT_SPEED
    elif thing.kind == pieces.PLANT or thing.kind == pieces.FLOWER:
        speed = 0.0
    return float(speed * thing.facing)


def is_in_pipe(thing: Thing) -> bool:
    return bool(thing.kind == pieces.PLANT and not 0 < thing.timer < PLANT_HIDES)


def _move_plant(world: World, plant: Thing) -> None:
    if plant.timer == 0:
        for seat in range(len(world.players)):
            player = world.players[seat]
            if player.status == PLAYING and abs(player.x - plant.x) <= PLANT_SHYNESS:
                return
    plant.vy = 0.0
    if plant.timer < PLANT_RISE:
        plant.vy = -1.0
    elif PLANT_SINKS <= plant.timer < PLANT_HIDES:
        plant.vy = 1.0
    plant.y += plant.vy
    plant.timer = (plant.timer + 1) % (PLANT_HIDES + PLANT_WAIT)


def _move_sideways(level: Level, world: World, thing: Thing) -> None:
    kind, speed = int(thing.kind), speed_of(thing)
    if kind == pieces.RED_SHELLED and thing.vy == 0:
        ahead = cell_of(thing.x + speed + thing.facing * HALF_WIDTH)
        if not pieces.is_floor(tile_at(level, world, ahead, cell_of(thing.y) + 1)):
            thing.facing = -thing.facing
            return
    thing.x, row = slide(level, world, thing.x, thing.y, pieces.height_of(kind), speed)
    if row == NO_HIT:
        return
    if kind == pieces.FIREBALL:
        show_effect(world, PUFF, thing.x, thing.y, 0)
        thing.kind = pieces.GONE
    elif kind == pieces.SHELL:
        column = cell_of(thing.x) + int(thing.facing)
        strike(level, world, world.players[thing.owner], column, row, thing.facing != 0)
        thing.timer = 0  # on its way back it no longer spares the kicker
    thing.facing = -thing.facing


def _move_vertically(level: Level, world: World, thing: Thing) -> None:
    landed = False
    if thing.vy >= 0:
        thing.y, landed = fall(level, world, thing.x, thing.y, thing.vy)
    else:
        height = pieces.height_of(int(thing.kind))
        thing.y, column = rise(level, world, thing.x, thing.y, height, thing.vy, False)
        if column != NO_HIT:
            thing.vy = 0.0
    if thing.kind == pieces.FIREBALL:
        thing.vy = HOP_SPEED * 0.95 if landed else thing.vy * 0.95 + 1.5
    elif thing.winged:
        thing.vy = HOP_SPEED if landed else thing.vy * 0.95 + 0.6
    else:
        thing.vy = 0.0 if landed else thing.vy * 0.85 + 2


def clear_things(level: Level, world: World) -> None:
    """Free the slots of what is dead, fallen or far from every player."""
    for index in range(world.thing_count - 1, -1, -1):
        thing = world.things[index]
        if thing.kind != pieces.GONE:
            if _is_near_a_view(level, world, thing.x, KEPT_BEYOND_VIEW) and not is_lost(
                level, thing.y
            ):
                continue
            _send_home(level, world, thing)
        world.thing_count -= 1
        world.things[index] = world.things[world.thing_count]


def _send_home(level: Level, world: World, thing: Thing) -> None:
    """An untouched enemy waits for the next visitor, unless it would reappear in plain sight."""
    # A state that was made in another level may have homes that this one lacks.
    if NO_HOME < thing.home < len(level.spawns) and thing.kind != pieces.SHOT:
        x = (level.spawns[thing.home, COLUMN] + 0.5) * TILE
        if not _is_near_a_view(level, world, x, 2 * TILE):
            flip_mark(world, int(thing.home))


def _is_near_a_view(level: Level, world: World, x: float, margin: int) -> bool:
    for seat in range(len(world.players)):
        player = world.players[seat]
        if is_in_game(player) and -margin <= x - view_left(level, player.x) <= VIEW + margin:
            return True
    return False
