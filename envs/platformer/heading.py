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

NO_STOP = -1
_MOST_ITEM_CREDIT = 120
_STAGE_TICKS = 30  # for getting one player past a gate, and again for the rest


@outlined
def head_alone(
    level: Level, plan: Itinerary, world: World, player: Player
) -> tuple[float, float, int]:
    """The ticks straight to the goal, the ticks that prizes add to them, and the way to run.

    Each step towards a prize takes ticks off: nearing a block, striking it, gaining a mode.
    """
    if len(plan.to_goal) == 0:  # outside a search there is no map, and the way is straight on
        ahead = player.x + 4 * player.vx
        return max(level.goal_column * TILE - ahead, 0.0) / TOP_SPEED, 0.0, 1
    ticks, way = follow(plan.to_goal[int(player.mode != SMALL)], 0, FAR, player)
    if player.x > level.goal_column * TILE:
        ticks, way = 0.0, 1
    extra = plan.mode_worth[FIRE] - plan.mode_worth[player.mode]
    if len(plan.stops) == 0:
        return ticks, extra, way
    for index in range(world.thing_count):
        item = world.things[index]
        if item.kind >= pieces.GROWTH and world.tick < plan.by_column[cell_of(item.x), DEADLINE]:
            worth = plan.item_worth[player.mode, item.kind - pieces.GROWTH]
            if worth > 0:
                gap, way = _head_for_item(plan, player, item.x, item.y)
                # The gap counts twice, to outweigh the pull of the goal.
                return ticks, extra + 2 * gap - min(0.75 * worth, _MOST_ITEM_CREDIT), way
    stop = next_prize(plan, world, player)
    if stop != NO_STOP and _is_on_map(plan, stop, player):
        by_stop, way = _head_for_stop(plan, stop, player)
        extra += by_stop - ticks
    return ticks, extra, way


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


def _head_for_item(plan: Itinerary, player: Player, x: float, y: float) -> tuple[float, int]:
    """One that is on top of its block has a map."""
    column, row = cell_of(x), cell_of(y - TILE / 2)
    for stop in range(plan.by_column[column, FIRST_STOP], len(plan.stops)):
        if plan.stops[stop, COLUMN] > column:
            break
        is_top = plan.stops[stop, MODES] == 0 and plan.stops[stop, ROW] == row
        if is_top and plan.stops[stop, COLUMN] == column:
            return _head_for_stop(plan, stop, player)
    return (abs(x - player.x) + abs(y - player.y)) / TOP_SPEED, 1 if x > player.x else -1


@outlined
def head_in_company(
    level: Level, plan: Itinerary, world: World, seat: int
) -> tuple[float, float, int, bool]:
    """`head_alone` for a solid player, with its duty at a gate, and whether that is to wait."""
    player = world.players[seat]
    ticks, extra, way = head_alone(level, plan, world, player)
    gate, stays = next_gate(level, world), False
    if gate < len(level.gates) and len(plan.stops):
        keeper, is_crossed = _keeper(level, plan, world, gate)
        stop = 2 * gate + int(is_crossed or seat != keeper)
        if (seat == keeper or not is_crossed) and _is_on_map(plan, stop, player):
            ticks, way = _head_for_stop(plan, stop, player)
            is_near = abs(cell_of(player.x) - plan.stops[stop, COLUMN]) <= 3
            stays = seat == keeper and is_near and cell_of(player.y) <= plan.stops[stop, ROW]
        ticks += _STAGE_TICKS * (2 * (len(level.gates) - gate) - int(is_crossed))
    return max(ticks, 0.0) + ticks_away(world, player), extra, way, stays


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
