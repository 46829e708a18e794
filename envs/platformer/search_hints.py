"""What the platformer tells a search: which actions to favour, and what a position promises."""

from typing import Any

from ..core.game import Actions, Probabilities, Rewards
from ..core.randomness import Rng, random_below
from .actions import ACTION_COUNT, JUMP, LEFT, RIGHT, RUN, direction_of
from .level import Level
from .objectives import DISTANCE, STATUS, TIME_LEFT
from .pieces import TILE
from .player import GRAVITY, JUMP_LIFT, RUN_PUSH, SIDE_DRAG
from .route import FULL_LIFT, GLIDE, SKY, Route
from .state import PLAYING, SMALL, TICKS_PER_SECOND, Player, World
from .terrain import cell_of

SEARCH_DEFAULTS: dict[str, Any] = {
    # Most rollouts end in a pit, so a mean makes standing still look best.
    "backup": "max",
    "choose_by": "value",
    "rescale": "siblings",
    "rollout_depth": 20,  # longer than a whole jump
    "outcomes": "likeliest",
}

_TOP_SPEED = RUN_PUSH / (1 - SIDE_DRAG)
_EVEN_ODDS_TICKS = 3000
# Percentages of a rollout's ticks.
_WHIMS, _HABITS, _JUMPS = 12, 38, 30


def _lift_of(player: Player) -> int:
    """Where the player is in a jump, as the route counts it."""
    if player.on_ground:
        return 0
    if player.vy > 0:
        return max(GLIDE - int(player.vy / GRAVITY), 0)
    held = player.jump_ticks
    rise = JUMP_LIFT * held * (held + 1) / 2 if held else -player.vy
    return min(GLIDE + int(rise / TILE + 0.6), FULL_LIFT)


def _way_on(level: Level, route: Route, player: Player) -> tuple[int, int]:
    """The steps to the goal, and the direction in which they get fewer."""
    if route.size == 0:  # outside a search there is no map, and the way is straight on
        return max(level.goal_column - cell_of(player.x), 0), 1
    column = min(cell_of(player.x), route.shape[1] - 1)
    row = min(max(cell_of(player.y) + SKY, 0), route.shape[2] - 1)
    lift, height = _lift_of(player), int(player.mode != SMALL)
    here = route[height, column, row, lift]
    left = route[height, max(column - 1, 0), row, lift]
    right = route[height, min(column + 1, route.shape[1] - 1), row, lift]
    return int(here), -1 if left < min(here, right) else 1


def rollout_action(level: Level, route: Route, world: World, seat: int, rng: Rng) -> int:
    """Mostly a run along the route, with the jump button held for a whole jump."""
    player = world.players[seat]
    draw, way = random_below(rng, 100), _way_on(level, route, player)[1]
    if draw < _WHIMS:
        return random_below(rng, ACTION_COUNT)
    # A whim that lasts a few ticks can brake or turn back.
    if draw < _WHIMS + _HABITS and direction_of(player.action) != way:
        return int(player.action)
    jumps = player.jump_ticks > 0 or (player.may_jump and random_below(rng, 100) < _JUMPS)
    return (RIGHT if way > 0 else LEFT) + RUN + (JUMP if jumps else 0)


def rate_actions(
    level: Level, route: Route, world: World, seat: int, actions: Actions, ratings: Probabilities
) -> None:
    way = _way_on(level, route, world.players[seat])[1]
    for index in range(len(actions)):
        action = int(actions[index])
        if direction_of(action) == way:
            ratings[index] *= 8 if action & RUN else 2


def evaluate(level: Level, route: Route, world: World, rewards: Rewards) -> None:
    """The rest of the way at top speed, with a risk of failing that grows with the finishing time.

    So every tick lost costs a little status, distance and time, whichever of them has weight.
    """
    for seat in range(len(world.players)):
        player = world.players[seat]
        if player.status == PLAYING:
            steps, way = _way_on(level, route, player)
            # Half of the distance that the player would coast counts as covered.
            ahead = player.x % TILE - TILE / 2 + player.vx / (1 - SIDE_DRAG) / 2
            ticks = (steps * TILE - way * ahead) / _TOP_SPEED
            risk = (world.tick + ticks) / (world.tick + ticks + _EVEN_ODDS_TICKS)
            rewards[seat, STATUS] += 1 - 2 * risk
            rewards[seat, DISTANCE] += (level.goal_column - risk) * TILE - player.x
            rewards[seat, TIME_LEFT] -= ticks / TICKS_PER_SECOND
