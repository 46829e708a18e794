"""Gates, and the plates and levers that open them."""

from .level import BOTTOM_ROW, COLUMN, LEVER_COLUMN, MARK, TOP_ROW, Level
from .pieces import HALF_WIDTH, PLATE, TILE
from .state import PLAYING, Player, World, flip_mark, is_in_game, is_spent, player_height
from .terrain import cell_of, tile_at

NO_MARK = -1


def is_open(level: Level, world: World, gate: int) -> bool:
    return is_spent(world, int(level.gates[gate, MARK]))


def is_latched(level: Level, world: World, gate: int) -> bool:
    return is_spent(world, int(level.gates[gate, MARK]) + 1)


def is_past(level: Level, player: Player, gate: int) -> bool:
    return bool(player.x - HALF_WIDTH >= (level.gates[gate, COLUMN] + 1.0) * TILE)


def next_gate(level: Level, world: World) -> int:
    """The first gate that still holds somebody back, or else the number of gates."""
    for gate in range(len(level.gates)):
        if not is_latched(level, world, gate):
            for seat in range(len(world.players)):
                if is_in_game(world.players[seat]) and not is_past(
                    level, world.players[seat], gate
                ):
                    return gate
    return len(level.gates)


def plate_underfoot(level: Level, world: World, player: Player) -> int:
    """The mark of the gate whose plate the player stands on, or `NO_MARK`."""
    if player.status == PLAYING and player.on_ground:
        row = cell_of(player.y + 1)
        for column in range(cell_of(player.x - HALF_WIDTH), cell_of(player.x + HALF_WIDTH) + 1):
            if tile_at(level, world, column, row) == PLATE:
                return int(level.marks[column, row])
    return NO_MARK


def work_gates(level: Level, world: World) -> None:
    """A gate is open while its plate is held, and for good once somebody has passed its lever."""
    for gate in range(len(level.gates)):
        mark = int(level.gates[gate, MARK])
        was_open, opens = is_open(level, world, gate), False
        for seat in range(len(world.players)):
            player = world.players[seat]
            if player.status != PLAYING:
                continue
            is_at_lever = cell_of(player.x) == level.gates[gate, LEVER_COLUMN]
            if is_at_lever and not is_latched(level, world, gate):
                flip_mark(world, mark + 1)
            opens = opens or plate_underfoot(level, world, player) == mark
            opens = opens or (was_open and _is_in_doorway(level, player, gate))
        if was_open != (opens or is_latched(level, world, gate)):
            flip_mark(world, mark)


def _is_in_doorway(level: Level, player: Player, gate: int) -> bool:
    return bool(
        cell_of(player.x - HALF_WIDTH)
        <= level.gates[gate, COLUMN]
        <= cell_of(player.x + HALF_WIDTH)
        and cell_of(player.y) >= level.gates[gate, TOP_ROW]
        and cell_of(player.y - player_height(player)) <= level.gates[gate, BOTTOM_ROW]
    )
