"""Solid players, who block, stand on and bounce off each other.

Two who already overlap, as after one has grown, pass through each other until they are apart.
"""

from .actions import JUMP
from .level import Level
from .objectives import DISTANCE
from .pieces import TILE
from .player import move_sideways, move_vertically, spring
from .state import PLAYING, Player, World, earn, player_height

BODY_WIDTH = 12
_SLACK = 1e-6  # bodies that touch don't overlap, however their places were rounded


def body_height(player: Player) -> int:
    """At least a tile, so that a jump from any back clears a wall of five."""
    return max(player_height(player), TILE)


def is_in_the_way(level: Level, world: World, seat: int, other: int) -> bool:
    """Past the goal nobody is, so that there is room for all."""
    body = world.players[other]
    return bool(other != seat and body.status == PLAYING and body.x <= level.goal_column * TILE)


def share_columns(player: Player, other: Player) -> bool:
    return bool(abs(player.x - other.x) < BODY_WIDTH - _SLACK)


def share_rows(player: Player, other: Player) -> bool:
    return bool(-body_height(other) + _SLACK < player.y - other.y < body_height(player) - _SLACK)


def move_body(level: Level, world: World, seat: int) -> None:
    _move_across(level, world, seat)
    if world.players[seat].vy >= 0:
        _move_down(level, world, seat)
    else:
        _move_up(level, world, seat)


def _move_across(level: Level, world: World, seat: int) -> None:
    player = world.players[seat]
    way, speed = 1.0 if player.vx > 0 else -1.0, abs(player.vx)
    room, speed_after = speed, 0.0
    for other in range(len(world.players)):
        body = world.players[other]
        if is_in_the_way(level, world, seat, other) and share_rows(player, body):
            gap = way * (body.x - player.x) - BODY_WIDTH
            if -_SLACK <= gap < room:
                # Who runs into a back keeps up with it.
                room, speed_after = max(gap, 0.0), min(max(way * body.vx, 0.0), speed)
    x, player.vx = player.x, way * room
    move_sideways(level, world, player)
    if way * (player.x - x) < 0:  # a wall can set a body back by under a pixel, into the next one
        earn(player, DISTANCE, x - player.x)
        player.x = x
    if room < speed:
        player.vx = way * speed_after


def _move_down(level: Level, world: World, seat: int) -> None:
    player = world.players[seat]
    was_falling, meets_head = player.vy > 0, False
    for other in range(len(world.players)):
        body = world.players[other]
        if is_in_the_way(level, world, seat, other) and share_columns(player, body):
            gap = body.y - body_height(body) - player.y
            if -1 <= gap <= player.vy + _SLACK:  # a floor can lift a body by under a pixel
                player.vy, meets_head = max(gap, 0.0), True
    move_vertically(level, world, player)
    if meets_head and not player.on_ground:
        player.vy, player.on_ground, player.falling = 0.0, True, was_falling
        if was_falling and player.action & JUMP:
            spring(player)


def _move_up(level: Level, world: World, seat: int) -> None:
    player = world.players[seat]
    meets_feet = False
    for other in range(len(world.players)):
        body = world.players[other]
        if is_in_the_way(level, world, seat, other) and share_columns(player, body):
            gap = player.y - body_height(player) - body.y
            if -_SLACK <= gap < -player.vy:
                player.vy, meets_feet = -max(gap, 0.0), True
    move_vertically(level, world, player)
    if meets_feet:
        player.vy, player.jump_ticks = 0.0, 0
