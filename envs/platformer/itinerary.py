"""What a search heads for in a level: the goal, and the stops that its weights make worthwhile.

A stop is a prize, or in a team a place at a gate. It has a map of the columns around it. Worth is
counted in ticks: how long a detour a thing is worth, at what the weights make a lost tick cost.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiling import by_reference
from . import level as levels
from . import objectives, pieces
from .level import Grid, Level
from .objectives import OBJECTIVE_COUNT
from .route import BOUNCE_STEPS, FULL_LIFT, GLIDE, SKY, TICKS_PER_STEP, Steps, map_steps
from .state import FIRE, LARGE, SMALL, TICKS_PER_SECOND

EVEN_ODDS_TICKS = 3000
"""The search takes a run of this length to fail as often as not."""

BEFORE, AFTER = 12, 20
"""A stop's map spans this many columns on either side."""
COLUMN, ROW, MARK, MODES, OFFSET = range(5)
"""The fields of a stop. MODES has a bit for each mode in which it is worth fetching. Its map, less
OFFSET, equals the goal's map where the player comes onto it."""
FIRST_STOP, DEADLINE = range(2)

_LEAST_WORTH, _LEAST_ITEM_WORTH = 10, 50
_MOST_MODE_WORTH, _MOST_PATIENCE = 150, 120
_MOST_STOPS = 500  # a map takes up to 70 kB


@by_reference
class Itinerary(NamedTuple):
    to_goal: NDArray[np.int32]  # a map for a short player, and one for a tall one
    stops: NDArray[np.int32]
    """Two for each gate: the helper's place, and the switch beyond. Then the prizes from left to
    right, each power block followed by the place where its flower grows."""
    to_stop: NDArray[np.int32]  # a map for each
    by_column: NDArray[np.int32]
    """The first prize that isn't far behind, and the tick at which to give up on prizes here."""
    item_worth: NDArray[np.float64]  # by mode, and by kind from GROWTH on
    mode_worth: NDArray[np.float64]  # what later prizes a mode leads to
    lure: NDArray[np.float64]
    """By objective: a small promise that makes going on worth it, where no weight does."""


_NO_MAPS = np.zeros((0, 0, 0, FULL_LIFT + 1), np.int32)
_NO_TABLE = np.zeros((0, 0), np.int32)
NO_ITINERARY = Itinerary(
    _NO_MAPS, _NO_TABLE, _NO_MAPS, _NO_TABLE, np.zeros((3, 3)), np.zeros(3), np.zeros(0)
)


class _Stop(NamedTuple):
    fields: list[int]
    steps: Steps
    worth: float = 0


def plan_itinerary(level: Level, weights: NDArray[np.float64], last_tick: int) -> Itinerary:
    """`weights` has one for each of the 15 objectives."""
    tiles = np.pad(level.tiles, ((0, 0), (SKY, 0)), constant_values=pieces.EMPTY)
    tiles[tiles == pieces.GATE] = pieces.EMPTY
    goal = np.s_[level.goal_column :]
    to_goal = np.array([map_steps(tiles, goal, is_tall=is_tall) for is_tall in (False, True)])
    surveyor = _Surveyor(tiles, to_goal[0])

    tick_cost, lure = _tick_cost(weights)
    worth = weights / tick_cost if tick_cost > 0 else np.zeros(OBJECTIVE_COUNT)
    item_worth, mode_worth = _power_worth(level, worth)
    gates = [stop for gate in level.gates for stop in _gate_stops(level, surveyor, gate)]
    prizes = _prize_stops(level, surveyor, worth, item_worth)

    columns = np.arange(len(tiles))
    first_stops = np.searchsorted([stop.fields[COLUMN] for stop in prizes], columns - AFTER)
    deadlines = _deadlines(level, to_goal[0], prizes, last_tick)
    stops = gates + prizes
    return Itinerary(
        to_goal=to_goal,
        stops=np.array([stop.fields for stop in stops], np.int32).reshape(-1, 5),
        to_stop=np.array([stop.steps for stop in stops]) if stops else _NO_MAPS,
        by_column=np.stack([len(gates) + first_stops, deadlines], axis=1).astype(np.int32),
        item_worth=item_worth,
        mode_worth=mode_worth,
        lure=lure,
    )


def _tick_cost(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
    """What the search's guess charges for a lost tick, and the lure that it needs for that."""
    risked = 2 * weights[objectives.STATUS] + pieces.TILE * weights[objectives.DISTANCE]
    cost = risked / EVEN_ODDS_TICKS + weights[objectives.TIME_LEFT] / TICKS_PER_SECOND
    if cost != 0 or weights.max() <= 0:
        return cost, np.zeros(0)
    # Less than the least prize, or the search would keep the promise and leave the prize.
    lure = np.zeros(OBJECTIVE_COUNT)
    lure[np.argmin(np.where(weights > 0, weights, np.inf))] = 0.25
    return float(lure @ weights) / EVEN_ODDS_TICKS, lure


def _power_worth(
    level: Level, worth: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Of each item in each mode, and of each mode: a mushroom leads to a flower, then to fire."""
    step = worth[objectives.MODE]
    fire = np.clip(3 * worth[objectives.KILLS_BY_FIRE], 0, _MOST_MODE_WORTH)
    # Only a large player lives through a hurt, should that pay.
    onward = max(worth[objectives.FLOWERS] + step + fire, worth[objectives.HURTS])
    large = np.clip(0.75 * onward, 0, _MOST_MODE_WORTH)
    has_power = np.isin(level.tiles, (pieces.POWER_BLOCK, pieces.POWER_BRICK)).any()
    modes = np.array([0, large, large + fire]) * has_power
    items = np.zeros((3, 3))
    for mode in (SMALL, LARGE, FIRE):
        for item, objective, after in (
            (pieces.GROWTH, objectives.MUSHROOMS, max(mode, LARGE)),
            (pieces.FLOWER, objectives.FLOWERS, FIRE),
            (pieces.GREEN_ITEM, objectives.GREEN_MUSHROOMS, mode),
        ):
            gain = worth[objective] + step * (after - mode) + modes[after] - modes[mode]
            items[mode, item - pieces.GROWTH] = gain if gain >= _LEAST_ITEM_WORTH else 0
    return items, modes


class _Surveyor:
    """Maps the columns around a stop."""

    def __init__(self, tiles: Grid, to_goal: Steps) -> None:
        margins = ((BEFORE, AFTER), (0, 0))
        self._tiles = np.pad(tiles, margins, constant_values=pieces.STONE)
        self._to_goal = np.pad(to_goal[:, :, 0], margins, mode="edge")

    def tiles_around(self, column: int) -> Grid:
        return self._tiles[column : column + BEFORE + 1 + AFTER].copy()

    def survey(
        self, column: int, tiles: Grid, targets: Any, least_lift: int = 0
    ) -> tuple[Steps, int, float]:
        """The map, its offset, and the ticks that a visit adds: infinite if no way leads there."""
        steps = map_steps(tiles, targets, least_lift)
        to_goal = self._to_goal[column : column + len(tiles)]
        floors = (tiles >= pieces.BRICK) | (tiles == pieces.PLATFORM)
        starts = (tiles[:, :-1] < pieces.BRICK) & floors[:, 1:] & (steps[:, :-1, 0] < BOUNCE_STEPS)
        if not starts.any():
            return steps, 0, np.inf
        first = np.argmax(starts.any(axis=1))
        offset = int((steps[first, :-1, 0] - to_goal[first, :-1])[starts[first]].max())
        onward = to_goal[steps[:, :, FULL_LIFT] == 0].min(initial=to_goal.max())
        return steps, offset, (offset + onward) * TICKS_PER_STEP


def _prize_stops(
    level: Level, surveyor: _Surveyor, worth: NDArray[np.float64], items: NDArray[np.float64]
) -> list[_Stop]:
    coin, hidden = worth[objectives.COINS], worth[objectives.HIDDEN_BLOCKS]
    by_tile = np.zeros((pieces.TILE_KINDS, 3))
    by_tile[[pieces.COIN, pieces.COIN_BLOCK, pieces.COIN_BRICK, pieces.HIDDEN_COIN]] = coin
    by_tile[[pieces.GREEN_BRICK, pieces.HIDDEN_GREEN]] = items[:, 2]
    by_tile[[pieces.POWER_BLOCK, pieces.POWER_BRICK]] = items[SMALL, 0], *items[LARGE:, 1]
    by_tile[[pieces.HIDDEN_COIN, pieces.HIDDEN_GREEN]] += hidden
    is_wanted = by_tile.max(axis=1)[level.tiles[: level.goal_column]] > _LEAST_WORTH
    stops = []
    for column, row in np.argwhere(is_wanted).tolist()[:_MOST_STOPS]:
        tile, tiles, at = level.tiles[column, row], surveyor.tiles_around(column), SKY + row
        if tile == pieces.COIN:
            steps, offset, detour = surveyor.survey(column, tiles, (BEFORE, at))
        elif at + 1 < tiles.shape[1] and not pieces.is_solid(tiles[BEFORE, at + 1]):
            steps, offset, detour = surveyor.survey(column, tiles, (BEFORE, at + 1), GLIDE + 1)
        else:
            continue
        pays = by_tile[tile] > _LEAST_WORTH + 2 * max(detour, 0)
        if pays.any():
            modes, mark = int(pays @ [1, 2, 4]), level.marks[column, row]
            stops.append(_Stop([column, row, mark, modes, offset], steps, by_tile[tile].max()))
            if tile in (pieces.POWER_BLOCK, pieces.POWER_BRICK):
                top = map_steps(tiles, (BEFORE, at - 1))
                stops.append(_Stop([column, row - 1, mark, 0, 0], top))
    return stops


def _gate_stops(level: Level, surveyor: _Surveyor, gate: NDArray[np.int16]) -> list[_Stop]:
    """The helper stands on a plate before the gate, or else at the foot of its wall."""
    gate_column, top, bottom, mark, lever = gate.tolist()
    is_plate = (level.tiles == pieces.PLATE) & (level.marks == mark)
    plates = [(column, row - 1) for column, row in np.argwhere(is_plate).tolist()]
    near = [place for place in plates if place[0] < gate_column]
    far = [place for place in plates if place[0] > gate_column]
    if lever != levels.NO_LEVER:
        far = [(lever, int(np.argmax(level.tiles[lever] == pieces.LEVER)))]
        near = far if lever < gate_column else near
    stops = []
    for is_helper, places in (
        (True, near[::-1] or [(gate_column - 1, bottom)]),
        (False, far or [(gate_column + 2, bottom)]),
    ):
        column, row = min(max(places[0][0], 0), len(level.tiles) - 1), places[0][1]
        tiles, door = surveyor.tiles_around(column), BEFORE + gate_column - column
        if not (near or is_helper) and door > 0:  # the way is over the helper's back
            tiles[door, SKY + top : SKY + bottom + 1] = tiles[door - 1, SKY + bottom] = pieces.STONE
        cells = [(BEFORE + x - column, SKY + y) for x, y in places if abs(x - column) <= BEFORE]
        steps, offset, _ = surveyor.survey(column, tiles, tuple(np.transpose(cells)))
        stops.append(_Stop([column, row, mark, 0, offset], steps))
    return stops


def _deadlines(level: Level, to_goal: Steps, prizes: list[_Stop], last_tick: int) -> NDArray[Any]:
    """A prize that the map shows may be out of reach, so a search tries for only so long.

    It gets three times as long as running there takes, and some more for each prize on the way,
    but never the time that the rest of the level needs.
    """
    start = to_goal[int(level.start_x) // pieces.TILE, SKY + int(level.start_y) // pieces.TILE, 0]
    whole = start * TICKS_PER_STEP + 60 * len(level.gates)
    done = np.minimum(np.arange(len(level.tiles)) / level.goal_column, 1)
    patience = np.zeros(len(level.tiles))
    for stop in prizes:
        patience[max(stop.fields[COLUMN] - BEFORE, 0) :] += min(stop.worth, _MOST_PATIENCE)
    schedule = 3 * whole * done + patience + _MOST_PATIENCE
    latest = last_tick - 2.5 * whole * (1 - done) - 60
    return np.asarray(np.clip(np.minimum(schedule, latest), 0, last_tick))
