"""A level as the arrays that the rules read, built from a grid of characters."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiling import by_reference
from ..core.errors import UsageError
from . import pieces
from .pieces import TILE
from .state import MAX_MARKS

Grid: TypeAlias = NDArray[np.uint8]
"""Characters of the Mario AI Framework's alphabet, indexed by [column, row]."""

TILE_CHARACTERS = {
    pieces.EMPTY: "-MF",
    pieces.SCENERY: "|",
    pieces.PLATFORM: "%",
    pieces.COIN: "o",
    pieces.HIDDEN_COIN: "2",
    pieces.HIDDEN_GREEN: "1",
    pieces.BRICK: "S",
    pieces.COIN_BRICK: "C",
    pieces.POWER_BRICK: "U",
    pieces.GREEN_BRICK: "L",
    pieces.COIN_BLOCK: "Q!",
    pieces.POWER_BLOCK: "?@",
    pieces.USED: "D",
    pieces.GROUND: "X",
    pieces.STONE: "#",
    pieces.PIPE: "tT<>[]",
    pieces.CANNON: "B",
    pieces.CANNON_BASE: "b*",
}
TEAM_CHARACTERS = {pieces.GATE: "H", pieces.PLATE: "^", pieces.LEVER: "/"}
WALKER_CHARACTERS = {  # the second of each is its winged form
    pieces.WALKER: "gGE",
    pieces.GREEN_SHELLED: "kK",
    pieces.RED_SHELLED: "rR",
    pieces.SPIKED: "yY",
}

COLUMN, ROW, KIND, WINGED = range(4)
"""The fields of a spawn. A cannon is a spawn of kind SHOT."""
TOP_ROW, BOTTOM_ROW, MARK, LEVER_COLUMN = range(1, 5)
"""The fields of a gate, after COLUMN. Its mark says that it is open, and the next that its lever
is thrown."""
NO_LEVER = -1


@by_reference
class Level(NamedTuple):
    tiles: NDArray[np.uint8]  # (columns, rows), as they are at the start
    marks: NDArray[np.int16]  # (columns, rows): the mark of a changing tile, or of a plate's gate
    skyline: NDArray[np.int64]  # (columns,): the first row that isn't air or scenery
    spawns: NDArray[np.int16]  # (count, 4), from left to right; a spawn's mark is its index
    first_spawn: NDArray[np.int16]  # (columns + 1,): how many spawns lie left of each column
    gates: NDArray[np.int16]  # (count, 5), from left to right
    mark_count: int
    start_x: float
    start_y: float
    starts_on_ground: bool
    goal_column: int
    goal_row: int  # where the goal's post stands


def _table(characters: dict[int, str]) -> NDArray[np.uint8]:
    table = np.zeros(128, np.uint8)
    for code, each in characters.items():
        table[list(each.encode())] = code
    return table


_TILES = _table(TILE_CHARACTERS | TEAM_CHARACTERS)
_KINDS = _table(WALKER_CHARACTERS | {pieces.SHOT: "B"})
_WINGED = _table({1: "".join(each[1] for each in WALKER_CHARACTERS.values())})


def build_level(grid: Grid) -> Level:
    grid = np.array(grid, order="C")
    _stack_cannons(grid)
    tiles, kinds = _TILES.take(grid), _KINDS.take(grid)
    _plant_pipes(grid, tiles, kinds)
    # An enemy's character leaves no hole in the scenery that it stands before.
    tiles[:, 1:][
        (tiles[:, :-1] == pieces.SCENERY) & (tiles[:, 1:] == pieces.EMPTY) & (kinds[:, 1:] > 0)
    ] = pieces.SCENERY
    start_column, start_row = _find(grid, "M") or _first_safe_ground(tiles)
    goal_column, goal_row = _find(grid, "F") or _last_open_place(tiles)
    if goal_column <= start_column:
        raise UsageError(
            f"the goal, in column {goal_column + 1}, must lie right of the start, in column "
            f"{start_column + 1}"
        )
    tiles[goal_column, : goal_row + 1] = kinds[goal_column, : goal_row + 1] = pieces.EMPTY

    columns, rows = np.nonzero(kinds)
    spawns = np.stack([columns, rows, kinds[columns, rows], _WINGED[grid[columns, rows]]], axis=1)
    changing = (tiles >= pieces.COIN) & (tiles <= pieces.POWER_BLOCK)
    first_gate_mark = len(spawns) + int(np.count_nonzero(changing))
    marks = np.zeros(tiles.shape, np.int16)
    gates = _wire_gates(grid, tiles, marks, min(first_gate_mark, MAX_MARKS))
    mark_count = first_gate_mark + 2 * len(gates)
    if mark_count > MAX_MARKS:
        raise UsageError(
            f"it has {mark_count:,} coins, bricks, prize blocks, enemies and cannons, and a level "
            f"holds {MAX_MARKS:,} at most; split it"
        )
    marks[changing] = np.arange(len(spawns), first_gate_mark)
    return Level(
        tiles=tiles,
        marks=marks,
        skyline=np.logical_and.accumulate(tiles < pieces.PLATFORM, axis=1).sum(axis=1),
        spawns=np.ascontiguousarray(spawns, np.int16),
        first_spawn=np.searchsorted(columns, np.arange(len(tiles) + 1)).astype(np.int16),
        gates=gates,
        mark_count=mark_count,
        start_x=start_column * TILE + TILE / 2,
        start_y=start_row * TILE + TILE - 1.0,
        starts_on_ground=bool(_standing_room(tiles[start_column:][:1])[0, start_row:][:1].any()),
        goal_column=goal_column,
        goal_row=goal_row,
    )


def _stack_cannons(grid: Grid) -> None:
    """The top of a column of `*` is the cannon's head."""
    heads = grid == ord("*")
    heads[:, 1:] &= grid[:, :-1] != ord("*")
    grid[heads] = ord("B")


def _plant_pipes(grid: Grid, tiles: Grid, kinds: Grid) -> None:
    """A plant lives in the top of each `T` pipe that is two tiles wide."""
    tops = tiles == pieces.PIPE
    tops[:, 1:] &= tiles[:, :-1] != pieces.PIPE
    for column, row in np.argwhere(tops & (grid == ord("T"))).tolist():
        is_right_half = column > 0 and kinds[column - 1, row] == pieces.PLANT
        if not is_right_half and column + 1 < len(grid) and tops[column + 1, row]:
            kinds[column, row] = pieces.PLANT


def _wire_gates(
    grid: Grid, tiles: Grid, marks: NDArray[np.int16], first_mark: int
) -> NDArray[np.int16]:
    """The gate tiles of a column are one gate. A plate or a lever works the nearest gate."""
    characters = grid.tobytes()
    if not any(each.encode() in characters for each in TEAM_CHARACTERS.values()):
        return np.zeros((0, 5), np.int16)
    columns = np.flatnonzero((tiles == pieces.GATE).any(axis=1))
    if not len(columns):
        raise UsageError("it has a plate or a lever, but no gate (H) for it to work")
    gates = np.full((len(columns), 5), NO_LEVER, np.int16)
    for index, column in enumerate(columns):
        rows = np.flatnonzero(tiles[column] == pieces.GATE)
        gates[index, :LEVER_COLUMN] = column, rows[0], rows[-1], first_mark + 2 * index
        marks[column, rows] = gates[index, MARK]
    unworked = set(columns.tolist())
    for column, row in np.argwhere((tiles == pieces.PLATE) | (tiles == pieces.LEVER)):
        gate = gates[np.argmin(abs(columns - column))]
        marks[column, row] = gate[MARK]
        unworked.discard(gate[COLUMN])
        if tiles[column, row] == pieces.LEVER:
            if gate[LEVER_COLUMN] != NO_LEVER:
                raise UsageError(f"the gate in column {gate[COLUMN] + 1} has more than one lever")
            gate[LEVER_COLUMN] = column
    if unworked:
        raise UsageError(
            f"nothing opens the gate in column {min(unworked) + 1}; give it a plate (^) or a lever "
            "(/) that is nearer to it than to any other gate"
        )
    return gates


def _find(grid: Grid, character: str) -> tuple[int, int] | None:
    """The rightmost such mark."""
    index = grid.tobytes().rfind(character.encode())
    return None if index < 0 else divmod(index, grid.shape[1])


def _standing_room(tiles: Grid) -> NDArray[np.bool_]:
    floors: NDArray[np.bool_] = (tiles >= pieces.BRICK) | (tiles == pieces.PLATFORM)
    return (tiles[:, :-1] < pieces.BRICK) & floors[:, 1:]


def _first_safe_ground(tiles: Grid) -> tuple[int, int]:
    """The lowest floor of the first column that has one, passing over a wall's top and a roof."""
    room = _standing_room(tiles)
    open_sideways = room[:-1] & (tiles[1:, :-1] < pieces.BRICK)
    open_sideways[:, : tiles.shape[1] // 3] = False
    for places in (open_sideways, room):
        if places.any():
            column = int(np.argmax(places.any(axis=1)))
            return column, int(np.flatnonzero(places[column])[-1])
    raise UsageError("it has no ground to start on; give it a floor of X")


def _last_open_place(tiles: Grid) -> tuple[int, int]:
    column = len(tiles) - 1
    floors = np.flatnonzero(_standing_room(tiles[column:])[0])
    return column, int(floors[-1]) if len(floors) else tiles.shape[1] - 2
