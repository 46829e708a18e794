"""A race or a team: players are solid, come back after dying, and all end in the same tick."""

from ..compiling import outlined
from ..core.randomness import mix
from .bodies import BODY_WIDTH, body_height, is_in_the_way, move_body, share_columns, share_rows
from .contacts import IMMUNE_TICKS
from .gates import work_gates
from .level import Level
from .objectives import DISTANCE, HURTS, MODE, OBJECTIVE_COUNT, STATUS, TIME_LEFT
from .pieces import GROUND, PLATFORM, SHORT, TILE, is_floor, is_hidden, is_solid
from .player import steer, take_coins
from .state import (
    AWAY,
    DEAD,
    DRAWN,
    PLAYING,
    PUFF,
    SMALL,
    TICKS_PER_SECOND,
    WON,
    Player,
    World,
    earn,
    show_effect,
)
from .terrain import cell_of, fits, is_lost, tile_at
from .things import clear_things, wake_things
from .tick import play_things

AWAY_TICKS = 45


def line_up(level: Level, world: World) -> None:
    """Stand the players side by side at the start, as far as there is ground for them."""
    count, row = len(world.players), cell_of(level.start_y)
    places = [level.start_x]
    for way in (-1, 1):
        x = level.start_x + way * BODY_WIDTH
        while len(places) < count and _can_stand(level, world, x, row):
            places.append(x)
            x += way * BODY_WIDTH
    for seat, player in enumerate(world.players):
        # The level says who is in front, so that no seat has a head start over many levels.
        player.x = places[(seat + level.goal_column) % count % len(places)]
        player.safe_column, player.safe_row = cell_of(level.start_x), row


def _can_stand(level: Level, world: World, x: float, row: int) -> bool:
    has_floor = is_floor(tile_at(level, world, cell_of(x), row + 1)) == level.starts_on_ground
    return (
        has_floor and x < level.goal_column * TILE and fits(level, world, x, level.start_y, SHORT)
    )


@outlined
def tick_together(level: Level, world: World, last_tick: int, is_team: bool) -> None:
    world.tick += 1
    count = len(world.players)
    first = int(world.tick) % count
    for turn in range(count):
        _move(level, world, (first + turn) % count)
    play_things(level, world, first)
    for seat in range(count):
        if world.players[seat].status == DEAD:
            _send_back(world, world.players[seat])
    work_gates(level, world)
    if is_team:
        _judge_team(level, world, last_tick)
        _pool_scores(world)
    else:
        _judge_race(level, world, last_tick)
    clear_things(level, world)


def ticks_away(world: World, player: Player) -> int:
    """How much longer the player has to wait."""
    return int(player.ended_at + AWAY_TICKS - world.tick) if player.status == AWAY else 0


def key_together(world: World, key: int) -> int:
    for seat in range(len(world.players)):
        player = world.players[seat]
        place = int(player.safe_column) << 8 ^ int(player.safe_row)
        key = mix(key ^ place << 8 ^ ticks_away(world, player))
    return key


def _move(level: Level, world: World, seat: int) -> None:
    player = world.players[seat]
    if world.tick % TICKS_PER_SECOND == 1:
        player.score[TIME_LEFT] -= 1
    if player.status == AWAY and ticks_away(world, player) == 0:
        _come_back(level, world, seat)
    if player.status == PLAYING:
        wake_things(level, world, player)
        steer(level, world, seat)
        move_body(level, world, seat)
        take_coins(level, world, player)
        if is_lost(level, player.y):
            earn(player, HURTS, 1.0)
            player.status = DEAD
        elif player.on_ground and _is_safe(level, cell_of(player.x), cell_of(player.y)):
            player.safe_column, player.safe_row = cell_of(player.x), cell_of(player.y)


def _is_safe(level: Level, column: int, row: int) -> bool:
    """A tile that never turns solid, on a floor that never goes, and not at the floor's edge."""
    tiles = level.tiles
    if not (0 < column < len(tiles) - 1 and 0 <= row < tiles.shape[1] - 1):
        return False
    for each in range(column - 1, column + 2):
        if tiles[each, row + 1] < GROUND and tiles[each, row + 1] != PLATFORM:
            return False
    return not (is_solid(tiles[column, row]) or is_hidden(tiles[column, row]))


def _send_back(world: World, player: Player) -> None:
    """A death costs time, power and ground, but not the game."""
    show_effect(world, PUFF, player.x, player.y, 0)
    x = (player.safe_column + 0.5) * TILE
    player.score[STATUS] = 0
    player.score[DISTANCE] += x - player.x
    player.score[MODE] -= player.mode
    player.x, player.y = x, (player.safe_row + 1.0) * TILE - 1
    player.vx = player.vy = 0.0
    player.status, player.ended_at, player.mode = AWAY, world.tick, SMALL
    player.jump_ticks = player.immune_ticks = 0
    player.on_ground = player.falling = player.ducking = player.may_jump = False


def _come_back(level: Level, world: World, seat: int) -> None:
    """On top of whoever stands there now."""
    player, count = world.players[seat], len(world.players)
    player.status, player.ended_at, player.immune_ticks = PLAYING, 0, IMMUNE_TICKS
    for turn in range(count * count):
        body = world.players[turn % count]
        top = body.y - body_height(body)
        if (
            is_in_the_way(level, world, seat, turn % count)
            and share_columns(player, body)
            and share_rows(player, body)
            and fits(level, world, player.x, top, SHORT)
        ):
            player.y = top


def _has_arrived(level: Level, player: Player) -> bool:
    return bool(player.status == PLAYING and player.x > level.goal_column * TILE)


def _end(world: World, player: Player, status: int) -> None:
    player.status, player.ended_at = status, world.tick
    player.score[STATUS] = 0 if status == DRAWN else status


def _judge_team(level: Level, world: World, last_tick: int) -> None:
    count, arrivals = len(world.players), 0
    for seat in range(count):
        arrivals += _has_arrived(level, world.players[seat])
    if arrivals == count or world.tick >= last_tick:
        for seat in range(count):
            _end(world, world.players[seat], WON if arrivals == count else DEAD)


def _judge_race(level: Level, world: World, last_tick: int) -> None:
    """Of those who arrive in one tick, the farthest wins. A dead heat is a draw."""
    count, farthest, leaders = len(world.players), 0.0, 0
    for seat in range(count):
        player = world.players[seat]
        if _has_arrived(level, player) and player.x >= farthest:
            farthest, leaders = player.x, leaders + 1 if player.x == farthest else 1
    if leaders or world.tick >= last_tick:
        for seat in range(count):
            player = world.players[seat]
            if leaders and not (_has_arrived(level, player) and player.x == farthest):
                _end(world, player, DEAD)
            else:
                _end(world, player, WON if leaders == 1 else DRAWN)


def _pool_scores(world: World) -> None:
    """Give everybody what all have earned in this tick: the sum of counts, the mean of the rest."""
    count = len(world.players)
    for objective in range(OBJECTIVE_COUNT):
        gain = 0.0
        for seat in range(count):
            gain += world.players[seat].score[objective] - world.team_score[objective]
        world.team_score[objective] += gain / count if objective <= TIME_LEFT else gain
        for seat in range(count):
            world.players[seat].score[objective] = world.team_score[objective]
