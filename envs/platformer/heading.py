"""Where on its itinerary a player should go now, and how many ticks from the end that leaves it."""

from ..compiling import outlined
from . import level as levels
from . import pieces
from .gates import is_past, next_gate
from .itinerary import BEFORE, COLUMN, DEADLINE, FIRST_STOP, MARK, MODES, OFFSET, ROW, Itinerary
from .level import Level
from .pieces import TILE
from .route import FAR, TICKS_PER_STEP, TOP_SPEED, follow
from .state import FIRE, SMALL, Player, World, is_spent
from .terrain import cell_of
from .together import ticks_away

NO_STOP = _NO_ITEM = -1
_MOST_ITEM_CREDIT = 120
_STAGE_TICKS = 30  # for getting one player past a gate, and again for the rest


def way_alone(plan: Itinerary, world: World, player: Player) -> int:
    """1 for right, -1 for left, and 0 to stop. Rollouts ask at every move, so it reads one map."""
    if len(plan.to_goal) == 0:  # outside a search there is no map, and the way is straight on
        return 1
    if len(plan.stops):
        item, stop = _aim(plan, world, player)
        if stop != NO_STOP:
            column = int(plan.stops[stop, COLUMN])
            return follow(plan.to_stop[stop], column - BEFORE, column, player)[1]
        if item != _NO_ITEM:
            return 1 if world.things[item].x > player.x else -1
    return follow(plan.to_goal[int(player.mode != SMALL)], 0, FAR, player)[1] or 1


def ticks_alone(level: Level, plan: Itinerary, world: World, player: Player) -> tuple[float, float]:
    """The ticks straight to the goal, and those that prizes add.

    Each step towards a prize takes ticks off: nearing a block, striking it, gaining a mode.
    """
    if len(plan.to_goal) == 0 or player.x > level.goal_column * TILE:
        return max(level.goal_column * TILE - player.x - 4 * player.vx, 0.0) / TOP_SPEED, 0.0
    ticks = follow(plan.to_goal[int(player.mode != SMALL)], 0, FAR, player)[0]
    extra = plan.mode_worth[FIRE] - plan.mode_worth[player.mode]
    if len(plan.stops) == 0:
        return ticks, extra
    item, stop = _aim(plan, world, player)
    by_stop = ticks if stop == NO_STOP else _head_for_stop(plan, stop, player)[0]
    if item == _NO_ITEM:
        return ticks, extra + by_stop - ticks
    thing = world.things[item]
    if stop == NO_STOP:
        by_stop = (abs(thing.x - player.x) + abs(thing.y - player.y)) / TOP_SPEED
    credit = min(0.75 * plan.item_worth[player.mode, thing.kind - pieces.GROWTH], _MOST_ITEM_CREDIT)
    # The way to an item counts twice, to outweigh the pull of the goal.
    return ticks, extra + 2 * by_stop - credit


def _aim(plan: Itinerary, world: World, player: Player) -> tuple[int, int]:
    """The item to catch, if any, and the stop whose map leads to it or else to the next prize."""
    for index in range(world.thing_count):
        item = world.things[index]
        if (
            item.kind >= pieces.GROWTH
            and plan.item_worth[player.mode, item.kind - pieces.GROWTH] > 0
            and world.tick < plan.by_column[cell_of(item.x), DEADLINE]
        ):
            return index, _block_top(plan, cell_of(item.x), cell_of(item.y - TILE / 2))
    stop = next_prize(plan, world, player)
    return _NO_ITEM, stop if stop != NO_STOP and _is_on_map(plan, stop, player) else NO_STOP


def next_prize(plan: Itinerary, world: World, player: Player) -> int:
    for stop in range(plan.by_column[cell_of(player.x), FIRST_STOP], len(plan.stops)):
        if (
            plan.stops[stop, MODES] >> player.mode & 1
            and not is_spent(world, int(plan.stops[stop, MARK]))
            and world.tick < plan.by_column[plan.stops[stop, COLUMN], DEADLINE]
        ):
            return stop
    return NO_STOP


def _is_on_map(plan: Itinerary, stop: int, player: Player) -> bool:
    return bool(cell_of(player.x) >= plan.stops[stop, COLUMN] - BEFORE)


@outlined
def _head_for_stop(plan: Itinerary, stop: int, player: Player) -> tuple[float, int]:
    column = int(plan.stops[stop, COLUMN])
    ticks, way = follow(plan.to_stop[stop], column - BEFORE, column, player)
    return ticks - plan.stops[stop, OFFSET] * TICKS_PER_STEP, way


def _block_top(plan: Itinerary, column: int, row: int) -> int:
    """The stop in this tile, if it is the top of a power block."""
    for stop in range(plan.by_column[column, FIRST_STOP], len(plan.stops)):
        if plan.stops[stop, COLUMN] > column:
            break
        is_here = plan.stops[stop, COLUMN] == column and plan.stops[stop, ROW] == row
        if is_here and plan.stops[stop, MODES] == 0:
            return stop
    return NO_STOP


@outlined
def way_in_company(level: Level, plan: Itinerary, world: World, seat: int) -> tuple[int, bool]:
    """`way_alone` for a solid player with a duty at a gate, and whether that duty is to wait."""
    player = world.players[seat]
    stop, is_keeper, _ = _duty(level, plan, world, seat)
    if stop == NO_STOP:
        return way_alone(plan, world, player), False
    is_near = abs(cell_of(player.x) - plan.stops[stop, COLUMN]) <= 3
    waits = is_keeper and is_near and cell_of(player.y) <= plan.stops[stop, ROW]
    return _head_for_stop(plan, stop, player)[1], waits


@outlined
def ticks_in_company(level: Level, plan: Itinerary, world: World, seat: int) -> tuple[float, float]:
    player = world.players[seat]
    ticks, extra = ticks_alone(level, plan, world, player)
    stop, _, stages = _duty(level, plan, world, seat)
    if stop != NO_STOP:
        ticks = _head_for_stop(plan, stop, player)[0]
    return max(ticks + _STAGE_TICKS * stages, 0.0) + ticks_away(world, player), extra


def _duty(level: Level, plan: Itinerary, world: World, seat: int) -> tuple[int, bool, int]:
    """The player's stop at the next gate, whether it is the keeper's, and the stages to go."""
    gate = next_gate(level, world)
    if gate == len(level.gates) or len(plan.stops) == 0:
        return NO_STOP, False, 0
    keeper, is_crossed = _keeper(level, plan, world, gate)
    stop = 2 * gate + int(is_crossed or seat != keeper)
    if (is_crossed and seat != keeper) or not _is_on_map(plan, stop, world.players[seat]):
        stop = NO_STOP
    return stop, seat == keeper, 2 * (len(level.gates) - gate) - int(is_crossed)


def _keeper(level: Level, plan: Itinerary, world: World, gate: int) -> tuple[int, bool]:
    """Who is to let the others through, and whether from the far side.

    It follows from the state alone, so players who search separately agree. A plate before a gate
    falls to the last in the queue, and any other place to the nearest.
    """
    is_crossed = False
    for seat in range(len(world.players)):
        is_crossed = is_crossed or is_past(level, world.players[seat], gate)
    stop = 2 * gate + int(is_crossed)
    x, y = (plan.stops[stop, COLUMN] + 0.5) * TILE, (plan.stops[stop, ROW] + 1.0) * TILE
    is_queue = plan.stops[stop, COLUMN] < level.gates[gate, levels.COLUMN] - 1
    keeper, least = 0, float(FAR)
    for seat in range(len(world.players)):
        player = world.players[seat]
        rank = player.x if is_queue else abs(player.x - x) + abs(player.y - y)
        if rank < least and is_past(level, player, gate) == is_crossed:
            keeper, least = seat, rank
    return keeper, is_crossed
