"""Maps of how far a place is from everywhere, which lead a search out of dead ends.

A map knows tiles but no enemies, and moves a tile a step. A jump is a count of *lift* that runs
down: four steps up, three level, and then the fall.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiling import specialise_plain
from .level import Grid
from .pieces import TILE, is_floor, is_solid
from .player import GRAVITY, JUMP_LIFT, RUN_PUSH, SIDE_DRAG
from .state import Player
from .terrain import cell_of

Steps: TypeAlias = NDArray[np.int32]
"""Steps to a target by (column, `SKY` + row, lift)."""

SKY = 4  # rows above the level that a jump can reach
GLIDE, FULL_LIFT = 3, 7
FAR = 1_000_000
# What the map can't plan has a price instead of a ban, so that every place has a way on: a second
# jump in the air (off an enemy or a hidden block), a wall (a brick that breaks), and a low ceiling.
BOUNCE_STEPS, _WALL_STEPS, _CRAWL_STEPS = 40, 150, 8

TOP_SPEED = RUN_PUSH / (1 - SIDE_DRAG)
TICKS_PER_STEP = TILE / TOP_SPEED


def map_steps(tiles: Grid, targets: Any, least_lift: int = 0, is_tall: bool = False) -> Steps:
    """`targets` indexes `tiles`, and a target counts as reached with at least `least_lift`."""
    steps = np.full((*tiles.shape, FULL_LIFT + 1), FAR, np.int32)
    steps[:, :, least_lift:][targets] = 0
    queue, waits = np.zeros(tiles.size + 1, np.int64), np.zeros(tiles.shape, np.bool_)
    arguments = np.array(tiles, order="C"), steps, is_tall, queue, waits
    specialise_plain(_spread, *arguments)(*arguments)
    return steps


def follow(steps: Steps, left: int, target_column: int, player: Player) -> tuple[float, int]:
    """The ticks to the target of a map that starts at column `left`, and the way to run.

    The way is 0 where the player should stop.
    """
    cell = cell_of(player.x)
    last = len(steps) - 1
    column = min(max(cell - left, 0), last)
    row, lift = min(max(cell_of(player.y) + SKY, 0), steps.shape[1] - 1), _lift_of(player)
    here = steps[column, row, lift]
    to_left, to_right = (
        steps[max(column - 1, 0), row, lift],
        steps[min(column + 1, last), row, lift],
    )
    if to_left < min(here, to_right):
        way = -1
    elif to_right < here or (cell < target_column and here > 0):
        way = 1
    else:
        way = -1 if cell > target_column and here > 0 else 0
    # Half of the distance that the player would coast counts as covered.
    ahead = player.x - (cell + 0.5) * TILE + player.vx / (1 - SIDE_DRAG) / 2
    pixels = (int(here) + max(cell - left - last, 0)) * TILE + (-way * ahead if way else abs(ahead))
    return pixels / TOP_SPEED, way


def _lift_of(player: Player) -> int:
    if player.on_ground:
        return 0
    if player.vy > 0:
        return max(GLIDE - int(player.vy / GRAVITY), 0)
    held = player.jump_ticks
    rise = JUMP_LIFT * held * (held + 1) / 2 if held else -player.vy
    return min(GLIDE + int(rise / TILE + 0.6), FULL_LIFT)


def _spread(tiles: Any, steps: Any, is_tall: bool, queue: Any, waits: Any) -> None:
    """Whenever a cell finds a shorter way, its neighbours queue up to look again."""
    columns, rows = tiles.shape
    head = tail = 0
    for cell in range(columns * rows):
        if steps[cell // rows, cell % rows, FULL_LIFT] == 0:
            queue[tail] = cell
            tail += 1
    targets = tail
    while head != tail:
        column, row = queue[head] // rows, queue[head] % rows
        head, targets = (head + 1) % len(queue), targets - 1
        waits[column, row] = False
        if not _improve(tiles, steps, is_tall, column, row) and targets < 0:
            continue
        for near_column in range(max(column - 1, 0), min(column + 2, columns)):
            for near_row in range(max(row - 1, 0), min(row + 2, rows)):
                is_target = steps[near_column, near_row, FULL_LIFT] == 0
                if not (waits[near_column, near_row] or is_target):
                    waits[near_column, near_row] = True
                    queue[tail] = near_column * rows + near_row
                    tail = (tail + 1) % len(queue)


def _improve(tiles: Any, steps: Any, is_tall: bool, column: int, row: int) -> bool:
    stands = row + 1 < tiles.shape[1] and is_floor(tiles[column, row + 1])
    here = steps[column, row]
    best, improved = here[FULL_LIFT] + (0 if stands else BOUNCE_STEPS), False
    for lift in range(FULL_LIFT + 1):  # a jump can be cut short, so `best` carries upward
        rise = 1 if lift > GLIDE else 0 if lift > 0 or stands else -1
        for side in range(-1, 2):
            to_column, to_row = column + side, row - rise
            if 0 <= to_column < tiles.shape[0] and 0 <= to_row < tiles.shape[1]:
                toll = _toll(tiles, is_tall, column, row, to_column, to_row)
                best = min(best, steps[to_column, to_row, max(lift - 1, 0)] + 1 + toll)
        if best < here[lift]:
            here[lift], improved = best, True
    return improved


def _toll(tiles: Any, is_tall: bool, column: int, row: int, to_column: int, to_row: int) -> int:
    is_squeezed = is_solid(tiles[column, to_row]) and is_solid(tiles[to_column, row])
    if is_solid(tiles[to_column, to_row]) or is_squeezed:
        return _WALL_STEPS
    return _CRAWL_STEPS if is_tall and to_row > 0 and is_solid(tiles[to_column, to_row - 1]) else 0
