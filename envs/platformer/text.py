"""The game in characters: those of the level files, with the players as their initials."""

from typing import Any

from ..core.game import State
from . import pieces
from .level import TEAM_CHARACTERS, TILE_CHARACTERS, WALKER_CHARACTERS
from .pieces import VIEW_TILES
from .state import AWAY, DEAD, DRAWN, TICKS_PER_SECOND, WON, is_in_game
from .terrain import cell_of, tile_at, view_top
from .things import is_in_pipe

WIDTH = 48
_DISGUISES = {
    **dict.fromkeys((pieces.EMPTY, pieces.HIDDEN_COIN, pieces.HIDDEN_GREEN), " "),
    **dict.fromkeys((pieces.COIN_BRICK, pieces.POWER_BRICK, pieces.GREEN_BRICK), "S"),
    pieces.COIN_BLOCK: "?",
}
_TILES = TILE_CHARACTERS | TEAM_CHARACTERS | _DISGUISES
_THINGS = WALKER_CHARACTERS | {
    pieces.PLANT: "V",
    pieces.SHOT: "=",
    pieces.SHELL: "_",
    pieces.FIREBALL: "*",
    pieces.GROWTH: "+",
    pieces.FLOWER: "f",
    pieces.GREEN_ITEM: "1",
}


def weighted_score(game: Any, state: State, seat: int) -> float:
    score, traits = game.score(state, seat), game.traits
    return float([score[name] for name in traits.objectives] @ traits.weight_vector())


def seconds_left(game: Any, state: State, seat: int) -> int:
    player = state[0].players[seat]
    now = state[0].tick if is_in_game(player) else player.ended_at
    return int(game.last_tick - int(now)) // TICKS_PER_SECOND


def outcome(game: Any, state: State, seat: int) -> str:
    player = state[0].players[seat]
    if player.status == DEAD:
        return "out of time" if player.ended_at >= game.last_tick else "lost"
    if player.status == WON:
        return "won" if game.play == "race" else "finished"
    return {AWAY: "coming back", DRAWN: "draw"}.get(player.status, "")


def describe(game: Any, state: State) -> str:
    """The surroundings of the first player who is still in the game, and a line on each."""
    seats = range(game.players)
    followed = next((seat for seat in seats if game.is_playing(state, seat)), 0)
    return "\n".join([*_scene(game, state, followed), *(_status(game, state, s) for s in seats)])


def _scene(game: Any, state: State, seat: int) -> list[str]:
    level, world = game.layout, state[0]
    player = world.players[seat]
    left = max(0, min(cell_of(player.x) - WIDTH // 3, len(level.tiles) - WIDTH))
    top = cell_of(view_top(level, player.y))
    cells = {(level.goal_column, level.goal_row): "F"}
    for thing in world.things[: world.thing_count]:
        if not is_in_pipe(thing):
            cells[cell_of(thing.x), cell_of(thing.y)] = _THINGS[thing.kind][int(thing.winged)]
    for each in (*range(game.players), seat):
        place = cell_of(world.players[each].x), cell_of(world.players[each].y)
        cells[place] = game.traits.player_name(each)[0]
    return [
        "".join(
            cells.get((column, row)) or _TILES[tile_at(level, world, column, row)][0]
            for column in range(left, min(left + WIDTH, len(level.tiles)))
        ).rstrip()
        for row in range(top, top + VIEW_TILES)
    ]


def _status(game: Any, state: State, seat: int) -> str:
    player = state[0].players[seat]
    parts = [
        ("small", "large", "fire")[player.mode],
        f"column {cell_of(player.x)} of {game.layout.goal_column}",
        f"coins {game.score(state, seat)['coins']:.0f}",
        f"time {seconds_left(game, state, seat)}",
        f"score {weighted_score(game, state, seat):.0f}",
        outcome(game, state, seat),
    ]
    return f"{game.traits.player_name(seat)}: {', '.join(filter(None, parts))}"
