"""All that changes in play, as one record of fixed size. A state is an array of one such world."""

import functools
from typing import Any, TypeAlias

import numpy as np

from .objectives import OBJECTIVE_COUNT, STATUS
from .pieces import SHORT, TALL

World: TypeAlias = Any
Player: TypeAlias = Any
Thing: TypeAlias = Any

TICKS_PER_SECOND = 15
"""Of the game's clock. The screen shows 30 ticks a real second."""
MAX_MARKS = 4096
"""Each coin, block, enemy and cannon of a level has a mark: one bit that says it is spent."""
NO_HOME = -1

PLAYING, WON, DEAD, AWAY, DRAWN = 0, 1, -1, 2, 3
"""A player's status. One who is AWAY waits to come back, and the odd ones are final."""
SMALL, LARGE, FIRE = 0, 1, 2

# Effects are only drawn: nothing in the rules reads them.
NO_EFFECT, SPARKLE, COIN_POP, BOUNCE, RUBBLE, SQUASH, KNOCK_OUT, PUFF = range(8)
EFFECT_COUNT = 8


def _record(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    # np.record gives plain Python the same `player.x` that compiled code has.
    return np.dtype((np.record, list(fields)))


# Wide fields come first, so that each is aligned without padding.
_PLAYER_FIELDS: tuple[tuple[Any, ...], ...] = (
    ("x", "f8"),
    ("y", "f8"),
    ("vx", "f8"),
    ("vy", "f8"),
    ("score", "f8", OBJECTIVE_COUNT),  # each objective's change since the start
    ("ended_at", "i4"),
    ("status", "i1"),
    ("mode", "i1"),
    ("facing", "i1"),
    ("jump_ticks", "i1"),  # how much longer holding the button lifts
    ("immune_ticks", "i1"),
    ("action", "i1"),  # the last one carried out
    ("choice", "i1"),  # the next one, while others still choose
    ("on_ground", "?"),
    ("falling", "?"),  # or landed in this very tick: either way the feet can stomp
    ("ducking", "?"),
    ("may_jump", "?"),
    ("may_shoot", "?"),
)
PLAYER = _record(*_PLAYER_FIELDS)
# The tile in which a solid player last stood safely, and comes back. It comes first, since Numba
# takes a record that starts with all of another's fields for a subtype of it.
SOLID_PLAYER = _record(("safe_column", "i4"), ("safe_row", "i4"), *_PLAYER_FIELDS)
THING = _record(
    ("x", "f8"),
    ("y", "f8"),
    ("vy", "f8"),
    ("home", "i2"),  # the spawn that an untouched enemy or a shot came from
    ("kind", "i1"),
    ("facing", "i1"),  # 0 for a shell at rest
    ("timer", "i1"),
    ("owner", "i1"),  # who threw or kicked it
    ("bounces", "i1"),
    ("winged", "?"),
)
EFFECT = _record(("tick", "i4"), ("x", "i4"), ("y", "i2"), ("kind", "i1"), ("subject", "i1"))


@functools.cache
def world_type(players: int, solid: bool) -> np.dtype[Any]:
    team_score = [("team_score", "f8", OBJECTIVE_COUNT)] if solid else []
    return _record(
        ("tick", "i4"),
        ("mover", "i1"),  # a seat, CHANCE or NOBODY
        ("noisy_seat", "i1"),  # whose choice chance may change next
        ("thing_count", "i1"),
        ("next_effect", "i1"),
        *team_score,
        ("players", SOLID_PLAYER if solid else PLAYER, (players,)),
        ("things", THING, (16 + 16 * players,)),
        ("effects", EFFECT, (EFFECT_COUNT,)),
        ("spent", "u1", MAX_MARKS // 8),
    )


def is_spent(world: World, mark: int) -> bool:
    return bool(world.spent[mark >> 3] >> (mark & 7) & 1)


def flip_mark(world: World, mark: int) -> None:
    world.spent[mark >> 3] ^= np.uint8(1 << (mark & 7))


def is_in_game(player: Player) -> bool:
    return bool(player.status & 1 == 0)


def player_height(player: Player) -> int:
    return SHORT if player.mode == SMALL or player.ducking else TALL


def earn(player: Player, objective: int, amount: float) -> None:
    """A shell or fireball can outlast its owner's game, whose score is final by then."""
    if player.status == PLAYING:
        player.score[objective] += amount


def end_game(world: World, player: Player, status: int) -> None:
    earn(player, STATUS, status)
    player.status, player.ended_at = status, world.tick


def show_effect(world: World, kind: int, x: float, y: float, subject: int) -> None:
    effect = world.effects[world.next_effect]
    effect.tick, effect.x, effect.y = world.tick, int(x), int(y)
    effect.kind, effect.subject = kind, subject
    world.next_effect = (world.next_effect + 1) % EFFECT_COUNT


def add_thing(world: World, kind: int, x: float, y: float, facing: int) -> Thing:
    """The caller makes sure that there is room."""
    thing = world.things[world.thing_count]
    world.thing_count += 1
    thing.x, thing.y, thing.vy = x, y, 0.0
    thing.kind, thing.facing, thing.home, thing.winged = kind, facing, NO_HOME, False
    thing.timer = thing.owner = thing.bounces = 0
    return thing


def free_slots(world: World) -> int:
    return len(world.things) - int(world.thing_count)
