"""What the platformer tells a search: which actions to favour, and what a position promises.

The functions take the game, and `solid`, whose `ndim` lets Numba drop the code for solid players.
"""

from typing import Any

from ..core.game import Actions, Probabilities, Rewards
from ..core.randomness import Rng, random_below
from .actions import ACTION_COUNT, JUMP, LEFT, RIGHT, RUN, direction_of
from .heading import NO_STOP, next_prize, ticks_alone, ticks_in_company, way_alone, way_in_company
from .itinerary import EVEN_ODDS_TICKS
from .level import Level
from .objectives import DISTANCE, STATUS, TIME_LEFT
from .pieces import GATE, HALF_WIDTH, SHELL, TILE, is_floor, is_solid
from .route import FAR, TOP_SPEED
from .state import PLAYING, TICKS_PER_SECOND, Player, World
from .terrain import cell_of, tile_at

_ROLLOUT_TICKS = 20  # longer than a whole jump
# With held actions long rollouts nearly all die, and the lines that stand still win. In a team they
# all reach the place where one has to wait, which leaves no reason to set out.
_SHORT_ROLLOUT_TICKS = 12
_NEAR = 24  # pixels
# Percentages of a rollout's moves.
_WHIMS, _HABITS, _JUMPS = 12, 38, 30


def search_defaults(frame_skip: int, is_team: bool) -> dict[str, Any]:
    ticks = _ROLLOUT_TICKS if frame_skip == 1 and not is_team else _SHORT_ROLLOUT_TICKS
    return {
        # Most rollouts end in a pit, so a mean makes standing still look best.
        "backup": "max",
        "choose_by": "value",
        "rescale": "siblings",
        "rollout_depth": ticks // frame_skip,
        "outcomes": "likeliest",
        "simultaneous": "predicted",
    }


def _way_on(game: Any, solid: Any, world: World, seat: int) -> tuple[int, bool]:
    """The way to run, and whether to stay on the ground."""
    if solid.ndim == 0:
        return way_alone(game.itinerary, world, world.players[seat]), False
    return way_in_company(game.layout, game.itinerary, world, seat)


def rollout_action(game: Any, world: World, seat: int, rng: Rng) -> int:
    """Mostly a run along the itinerary, with the jump button held for a whole jump."""
    player, draw = world.players[seat], random_below(rng, 100)
    way, waits = _way_on(game, game.solid, world, seat)
    if draw < _WHIMS and not waits:
        return random_below(rng, ACTION_COUNT)
    # A whim that lasts a few ticks can brake or turn back.
    if draw < _WHIMS + _HABITS and direction_of(player.action) != way and not waits:
        return int(player.action)
    return _run(player, way, player.may_jump and random_below(rng, 100) < (5 if waits else _JUMPS))


def predicted_action(game: Any, world: World, seat: int) -> int:
    """A run along the itinerary with no luck in it, which jumps at whatever is in the way."""
    way, waits = _way_on(game, game.solid, world, seat)
    player = world.players[seat]
    return _run(
        player, way, not waits and (way == 0 or _is_blocked(game.layout, world, player, way))
    )


def _run(player: Player, way: int, would_jump: bool) -> int:
    if way == 0 and abs(player.vx) > 1:  # brake
        way = -1 if player.vx > 0 else 1
    jumps = player.jump_ticks > 0 or (player.may_jump and would_jump)
    return (0 if way == 0 else RUN + (RIGHT if way > 0 else LEFT)) + (JUMP if jumps else 0)


def _is_blocked(level: Level, world: World, player: Player, way: int) -> bool:
    """By a wall, a pit, an enemy or a slower player, within the next few ticks."""
    row, speed = cell_of(player.y), abs(player.vx)
    for ahead in (TILE / 2, TILE / 2 + 3 * speed):
        tile = tile_at(level, world, cell_of(player.x + way * ahead), row)
        if tile == GATE:  # one who waits on the ground gains by every tick that it opens sooner
            break
        if is_solid(tile):
            return True
    if not is_floor(
        tile_at(level, world, cell_of(player.x + way * HALF_WIDTH + player.vx), row + 1)
    ):
        return True
    for index in range(world.thing_count):
        thing = world.things[index]
        is_ahead = 0 < way * (thing.x - player.x) < _NEAR + 2 * speed
        if thing.kind <= SHELL and is_ahead and abs(thing.y - player.y) < _NEAR:
            return True
    for other in range(len(world.players)):
        body = world.players[other]
        is_ahead = 0 < way * (body.x - player.x) < _NEAR and abs(body.y - player.y) < TILE
        if is_ahead and way * body.vx < 2:
            return True
    return False


def rate_actions(
    game: Any, world: World, seat: int, actions: Actions, ratings: Probabilities
) -> None:
    way = _way_on(game, game.solid, world, seat)[0]
    for index in range(len(actions)):
        action = int(actions[index])
        if direction_of(action) == way:
            ratings[index] *= 8 if action & RUN else 2


def evaluate(game: Any, solid: Any, world: World, rewards: Rewards) -> None:
    if solid.ndim == 0:
        for seat in range(len(world.players)):
            player = world.players[seat]
            if player.status == PLAYING:
                ticks, extra = ticks_alone(game.layout, game.itinerary, world, player)
                odds = _promise(game, world, seat, player.x, ticks, extra, rewards)
                _add(game, rewards, seat, STATUS, 2 * odds - 1)
    elif game.is_team:
        _evaluate_team(game, world, rewards)
    else:
        _evaluate_race(game, world, rewards)


def _promise(
    game: Any, world: World, seat: int, x: float, ticks: float, extra: float, rewards: Rewards
) -> float:
    """Add the rest of the way at top speed, and return the odds of getting there.

    They fall as the finishing time grows, and steeply once the clock is short. So every tick lost
    costs a little status, distance and time, whichever of them has weight.
    """
    # Held actions can't keep up top speed. If the guess said they could, every move would fall
    # short of it, and the least searched move would look best.
    pace = 1 + (game.frame_skip - 1) / 8
    plan, left = game.itinerary, game.last_tick - world.tick
    end = world.tick + pace * (ticks + extra)
    haste = ((1.25 * ticks + 10) / max(left, 1)) ** 4
    odds: float = EVEN_ODDS_TICKS / (max(end, 0.0) + EVEN_ODDS_TICKS) / (1 + haste)
    rest = min(game.layout.goal_column * TILE - x, left * TOP_SPEED)
    _add(game, rewards, seat, DISTANCE, rest - (1 - odds) * TILE)
    # The clock charges each second at its start.
    paid = (world.tick + TICKS_PER_SECOND - 1) // TICKS_PER_SECOND
    _add(
        game,
        rewards,
        seat,
        TIME_LEFT,
        paid - 1 - _within(end, game.last_tick - TICKS_PER_SECOND) / TICKS_PER_SECOND,
    )
    if len(plan.lure) and (
        world.tick < 4 * game.layout.goal_column
        or next_prize(plan, world, world.players[seat]) != NO_STOP
    ):
        for objective in range(len(plan.lure)):
            _add(game, rewards, seat, objective, plan.lure[objective] * odds)
    return odds


def _within(end: float, limit: int) -> float:
    """Bends towards the limit, as a guess past it would make dying look cheaper than going on."""
    bend, over = limit / 5, end - 4 * limit / 5
    return end if over <= 0 else limit - bend * bend / (over + bend)


def _add(game: Any, rewards: Rewards, seat: int, objective: int, amount: float) -> None:
    column = game.reward_columns[objective]
    if column >= 0:
        rewards[seat, column] += amount


def _evaluate_team(game: Any, world: World, rewards: Rewards) -> None:
    """As if the players ran in turn. By their mean, a tick's progress while a partner waits would
    be worth less than the tick, and the least searched move would look best."""
    count, x, ticks, extra = len(world.players), 0.0, 0.0, 0.0
    for seat in range(count):
        own_ticks, own_extra = ticks_in_company(game.layout, game.itinerary, world, seat)
        x += world.players[seat].x / count
        ticks += own_ticks / count
        extra += own_extra + own_ticks * (1 - 1 / count)
    for seat in range(count):
        odds = _promise(game, world, seat, x, ticks, extra, rewards)
        _add(game, rewards, seat, STATUS, 2 * odds - 1)


def _evaluate_race(game: Any, world: World, rewards: Rewards) -> None:
    """By the lead over the best rival, which counts for more as the goal nears."""
    count = len(world.players)
    for seat in range(count):
        own, rival = 0.0, float(FAR)
        for other in range(count):
            ticks, extra = ticks_in_company(game.layout, game.itinerary, world, other)
            if other == seat:
                own = ticks
                _promise(game, world, seat, world.players[seat].x, ticks, extra, rewards)
            else:
                rival = min(rival, ticks)
        doubt = 10 + (own + rival) / 10
        _add(game, rewards, seat, STATUS, (rival - own) / (abs(rival - own) + doubt))
