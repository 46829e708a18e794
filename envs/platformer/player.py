"""How a player moves in one tick."""

from .actions import DUCK, JUMP, RUN, direction_of
from .blocks import strike, take_coin
from .level import Level
from .objectives import DISTANCE
from .pieces import FIREBALL, HALF_WIDTH, TALL, TILE
from .state import (
    DEAD,
    FIRE,
    SMALL,
    WON,
    Player,
    World,
    add_thing,
    earn,
    end_game,
    free_slots,
    player_height,
)
from .terrain import NO_HIT, cell_of, fall, fits, is_lost, rise, slide

WALK_PUSH, RUN_PUSH, SIDE_DRAG, LEAST_SPEED = 0.6, 1.2, 0.89, 0.5
GRAVITY, AIR_DRAG = 3.0, 0.85
JUMP_LIFT, JUMP_TICKS = 1.9, 7
MAX_FIREBALLS = 2


def move_player(level: Level, world: World, seat: int) -> None:
    player = world.players[seat]
    steer(level, world, seat)
    move_sideways(level, world, player)
    move_vertically(level, world, player)
    take_coins(level, world, player)
    if player.x > level.goal_column * TILE:
        end_game(world, player, WON)
    elif is_lost(level, player.y):
        end_game(world, player, DEAD)


def steer(level: Level, world: World, seat: int) -> None:
    """Turn the player's buttons into speed, a duck or a fireball."""
    player = world.players[seat]
    action = int(player.action)
    if player.immune_ticks > 0:
        player.immune_ticks -= 1
    if player.ducking or action == DUCK:
        _duck(level, world, player, action == DUCK)
    _jump(player, action & JUMP != 0)
    _accelerate(player, action)
    if action & RUN and player.may_shoot and player.mode == FIRE:
        _shoot(world, player, seat)
    player.may_shoot = not action & RUN
    player.may_jump = player.on_ground and not action & JUMP


def take_coins(level: Level, world: World, player: Player) -> None:
    for column in range(cell_of(player.x - HALF_WIDTH), cell_of(player.x + HALF_WIDTH) + 1):
        for row in range(cell_of(player.y - player_height(player)), cell_of(player.y) + 1):
            take_coin(level, world, player, column, row)


def spring(player: Player) -> None:
    """Bounce off whatever is underfoot, a little higher than a jump."""
    player.jump_ticks = JUMP_TICKS + 1
    player.vy = -JUMP_LIFT * (JUMP_TICKS + 1)
    player.on_ground = False


def _duck(level: Level, world: World, player: Player, wanted: bool) -> None:
    if player.mode == SMALL:
        player.ducking = False
    elif wanted:
        player.ducking = player.ducking or player.on_ground
    else:
        player.ducking = not fits(level, world, player.x, player.y, TALL)


def _jump(player: Player, held: bool) -> None:
    if not held:
        player.jump_ticks = 0
    elif player.on_ground and player.may_jump:
        player.jump_ticks = JUMP_TICKS
        player.vy = -JUMP_LIFT * JUMP_TICKS
    elif player.jump_ticks > 0:
        player.vy = -JUMP_LIFT * player.jump_ticks
        player.jump_ticks -= 1


def _accelerate(player: Player, action: int) -> None:
    direction = direction_of(action)
    if direction != 0:
        # Under a low ceiling a large player can't stand up, and crawls at a walk.
        player.vx += direction * (RUN_PUSH if action & RUN and not player.ducking else WALK_PUSH)
        player.facing = direction
    if abs(player.vx) < LEAST_SPEED:
        player.vx = 0.0


def _shoot(world: World, player: Player, seat: int) -> None:
    flying = 0
    for index in range(world.thing_count):
        if world.things[index].kind == FIREBALL and world.things[index].owner == seat:
            flying += 1
    if flying < MAX_FIREBALLS and free_slots(world) > 0:
        # It starts inside the player, who is never in a wall.
        y = player.y - (4 if player.ducking else 16)
        fireball = add_thing(world, FIREBALL, player.x, y, int(player.facing))
        fireball.vy, fireball.owner = 4.0, seat


def move_sideways(level: Level, world: World, player: Player) -> None:
    x, wall = slide(level, world, player.x, player.y, player_height(player), player.vx)
    earn(player, DISTANCE, x - player.x)
    player.x = x
    player.vx = player.vx * SIDE_DRAG if wall == NO_HIT else 0.0


def move_vertically(level: Level, world: World, player: Player) -> None:
    x, height = player.x, player_height(player)
    was_on_ground, player.on_ground = player.on_ground, False
    if player.vy >= 0:
        player.y, player.on_ground = fall(level, world, x, player.y, player.vy)
    else:
        player.y, column = rise(level, world, x, player.y, height, player.vy, True)
        if column != NO_HIT:
            player.vy, player.jump_ticks = 0.0, 0
            row = cell_of(player.y - height) - 1
            strike(level, world, player, column, row, player.mode != SMALL)
    player.vy = 0.0 if player.on_ground else player.vy * AIR_DRAG + GRAVITY
    player.falling = player.vy > 0 or (player.on_ground and not was_on_ground)
