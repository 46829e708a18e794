"""One tick of the whole world, where players pass through each other."""

from ..compiling import outlined
from .contacts import is_missile, meet, strike_with, touches
from .level import Level
from .objectives import TIME_LEFT
from .player import move_player
from .state import DEAD, PLAYING, TICKS_PER_SECOND, World, earn, end_game
from .things import clear_things, move_thing, wake_things


@outlined
def tick(level: Level, world: World, last_tick: int) -> None:
    """Everyone still playing carries out their `action`."""
    world.tick += 1
    count = len(world.players)
    # Whoever goes first gets a coin that two reach at once, so that place goes round.
    first = int(world.tick) % count
    for turn in range(count):
        seat = (first + turn) % count
        player = world.players[seat]
        if player.status == PLAYING:
            if world.tick % TICKS_PER_SECOND == 1:
                earn(player, TIME_LEFT, -1.0)
            wake_things(level, world, player)
            move_player(level, world, seat)
    play_things(level, world, first)
    for seat in range(count):
        if world.tick >= last_tick and world.players[seat].status == PLAYING:
            end_game(world, world.players[seat], DEAD)
    clear_things(level, world)


def play_things(level: Level, world: World, first_seat: int) -> None:
    """Move enemies, items and missiles, and let them meet the players and each other."""
    count = len(world.players)
    for index in range(world.thing_count):
        move_thing(level, world, world.things[index])
    for turn in range(count):
        _touch_things(level, world, (first_seat + turn) % count)
    for index in range(world.thing_count):
        if is_missile(world.things[index]):
            strike_with(world, index)


def _touch_things(level: Level, world: World, seat: int) -> None:
    player = world.players[seat]
    feet = player.y
    for index in range(world.thing_count):
        if player.status == PLAYING and touches(player, world.things[index]):
            meet(level, world, seat, world.things[index], feet)
