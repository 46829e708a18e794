"""What happens when a player touches a thing, or a shell or fireball does."""

from ..compiling import outlined
from . import objectives, pieces
from .level import Level
from .pieces import GONE, SHELL, height_of
from .player import spring
from .state import (
    DEAD,
    FIRE,
    KNOCK_OUT,
    LARGE,
    NO_HOME,
    PUFF,
    SMALL,
    SQUASH,
    Player,
    Thing,
    World,
    earn,
    end_game,
    flip_mark,
    is_spent,
    player_height,
    show_effect,
)
from .terrain import fits
from .things import is_in_pipe

WALKER_REACH, PLANT_REACH, REACH = 12, 8, 16
IMMUNE_TICKS = 32
PAID_BOUNCES = 3
"""Enough for wings, body and shell. More would pay a player for hopping on one shell all day."""


def touches(player: Player, thing: Thing) -> bool:
    sideways = abs(player.x - thing.x)
    if sideways >= REACH or thing.kind == GONE or thing.kind == pieces.FIREBALL:
        return False
    if thing.kind <= pieces.SPIKED and sideways >= WALKER_REACH:
        return False
    if thing.kind == pieces.PLANT and (sideways >= PLANT_REACH or is_in_pipe(thing)):
        return False
    return bool(-height_of(int(thing.kind)) < player.y - thing.y < player_height(player))


@outlined
def meet(level: Level, world: World, seat: int, thing: Thing, feet: float) -> None:
    """`feet` is the player's y before any bounce of this tick, so one fall can stomp a pair."""
    player = world.players[seat]
    if thing.kind >= pieces.GROWTH:
        _take_item(level, world, player, thing)
    elif player.falling and feet <= thing.y and pieces.can_be_stomped(int(thing.kind)):
        _bounce(level, world, player, thing)
        _stomp(world, seat, thing)
    elif thing.kind == SHELL and thing.facing == 0:
        _kick(thing, seat, 1 if thing.x >= player.x else -1)
    elif thing.kind == SHELL and thing.owner == seat and thing.timer > 0:
        thing.timer = 2  # a runner is nearly as fast as the shell, and is spared until they part
    elif player.immune_ticks == 0:
        _hurt(world, player)


def _take_item(level: Level, world: World, player: Player, item: Thing) -> None:
    mode = int(player.mode)
    if item.kind == pieces.GROWTH:
        objective, mode = objectives.MUSHROOMS, max(mode, LARGE)
    elif item.kind == pieces.FLOWER:
        objective, mode = objectives.FLOWERS, FIRE
    else:
        objective = objectives.GREEN_MUSHROOMS
    earn(player, objective, 1.0)
    if player.mode == SMALL and mode != SMALL:
        player.ducking = not fits(level, world, player.x, player.y, pieces.TALL)
    _set_mode(player, mode)
    show_effect(world, PUFF, item.x, item.y, 0)
    item.kind = GONE


def _set_mode(player: Player, mode: int) -> None:
    earn(player, objectives.MODE, float(mode - player.mode))
    player.mode = mode


def _hurt(world: World, player: Player) -> None:
    earn(player, objectives.HURTS, 1.0)
    if player.mode == SMALL:
        end_game(world, player, DEAD)
    else:
        _set_mode(player, int(player.mode) - 1)
        player.immune_ticks = IMMUNE_TICKS


def _bounce(level: Level, world: World, player: Player, thing: Thing) -> None:
    y = thing.y - height_of(int(thing.kind)) / 2
    if y < player.y and fits(level, world, player.x, y, player_height(player)):
        player.y = y
    spring(player)
    player.immune_ticks = max(player.immune_ticks, 1)


def _stomp(world: World, seat: int, thing: Thing) -> None:
    player = world.players[seat]
    if thing.bounces < PAID_BOUNCES and _is_worth_points(world, thing):
        thing.bounces += 1
        earn(player, objectives.STOMPS, 1.0)
    if thing.kind == SHELL:
        _kick(thing, seat, int(player.facing) if thing.facing == 0 else 0)
    elif thing.winged:
        thing.winged, thing.vy, thing.home = False, 0.0, NO_HOME
    else:
        leaves_shell = pieces.is_shelled(int(thing.kind))
        effect = KNOCK_OUT if thing.kind == pieces.SHOT else SQUASH
        _kill(world, player, thing, objectives.KILLS_BY_STOMP, PUFF if leaves_shell else effect)
        if leaves_shell:
            thing.kind, thing.facing, thing.vy, thing.home = SHELL, 0, -5.0, NO_HOME


def _kick(shell: Thing, seat: int, facing: int) -> None:
    shell.facing, shell.owner, shell.timer = facing, seat, 2


def _is_worth_points(world: World, thing: Thing) -> bool:
    """A cannon never runs out, so only the first of its shots to be downed counts."""
    return thing.kind != pieces.SHOT or not is_spent(world, int(thing.home))


@outlined
def _kill(world: World, player: Player, thing: Thing, means: int, effect: int) -> None:
    if thing.kind != SHELL and _is_worth_points(world, thing):
        earn(player, objectives.KILLS, 1.0)
        earn(player, means, 1.0)
        if thing.kind == pieces.SHOT:
            flip_mark(world, int(thing.home))
    show_effect(world, effect, thing.x, thing.y, int(thing.kind))
    thing.kind = GONE


def is_missile(thing: Thing) -> bool:
    return bool(thing.kind == pieces.FIREBALL or (thing.kind == SHELL and thing.facing != 0))


def strike_with(world: World, index: int) -> None:
    """Let a fireball or a moving shell hit whatever it has reached."""
    missile = world.things[index]
    is_fire = missile.kind == pieces.FIREBALL
    missile.timer = max(missile.timer - 1, 0)
    for other in range(world.thing_count):
        target = world.things[other]
        if other == index or not _is_hit(missile, target):
            continue
        if is_fire:
            dies = not (target.kind == pieces.SPIKED or target.kind == pieces.SHOT)
            dies, ends = dies and not is_missile(target), True
        else:
            dies, ends = target.kind != pieces.PLANT, target.kind == SHELL
        if dies:
            means = objectives.KILLS_BY_FIRE if is_fire else objectives.KILLS_BY_SHELL
            _kill(world, world.players[missile.owner], target, means, KNOCK_OUT)
        if ends:
            show_effect(world, PUFF, missile.x, missile.y, 0)
            missile.kind = GONE
            return


def _is_hit(missile: Thing, target: Thing) -> bool:
    return bool(
        abs(missile.x - target.x) < REACH
        and GONE < target.kind <= SHELL
        and not is_in_pipe(target)
        and -height_of(int(target.kind)) < missile.y - target.y < height_of(int(missile.kind))
    )
