"""Draws what one player sees, at one pixel of the surface to a pixel of the game."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pygame

from . import art, pieces, state
from .actions import DUCK
from .backdrop import THEMES, draw_backdrop
from .level import Level
from .pieces import TILE, VIEW, VIEW_TILES
from .state import AWAY, DEAD, FIRE, PLAYING, SMALL, WON, Player, World, is_spent
from .terrain import tile_at, view_left, view_top
from .things import is_in_pipe
from .together import ticks_away

POST_TILES = 8
_DRAWN_APART = (pieces.EMPTY, pieces.GATE, pieces.PLATE, pieces.LEVER)
_EFFECT_TICKS = 14
_BOUNCE_LIFTS = (3, 5, 4, 2)


@functools.cache
def sprite(make: Callable[..., art.Image], *arguments: Any, **keywords: Any) -> pygame.Surface:
    image = make(*arguments, **keywords)
    return pygame.image.frombytes(image.tobytes(), (image.shape[1], image.shape[0]), "RGBA")


def camera(level: Level, player: Player) -> tuple[int, int]:
    return math.floor(view_left(level, player.x)), math.floor(view_top(level, player.y))


class Scene:
    def __init__(self, level: Level, world: World, seat: int, is_solid: bool) -> None:
        self.surface = pygame.Surface((VIEW, VIEW), depth=32)
        self._level, self._world, self._tick = level, world, int(world.tick)
        self._left, self._top = camera(level, world.players[seat])
        theme = THEMES[level.goal_column % len(THEMES)]
        draw_backdrop(self.surface, theme, self._left, self._tick)
        self._draw_goal()
        self._draw_things(behind_tiles=True)
        self._draw_tiles()
        self._draw_gates()
        self._draw_things(behind_tiles=False)
        for other in range(len(world.players)):
            if other != seat and (is_solid or world.players[other].status != DEAD):
                self._draw_player(other)
        self._draw_player(seat)
        for effect in world.effects:
            if effect.kind != state.NO_EFFECT and self._tick - effect.tick < _EFFECT_TICKS:
                self._draw_effect(effect, self._tick - int(effect.tick))

    def _blit(self, image: pygame.Surface, x: float, y: float) -> None:
        self.surface.blit(image, (math.floor(x) - self._left, math.floor(y) - self._top))

    def _stand(self, image: pygame.Surface, x: float, y: float, facing: int = 1) -> None:
        if facing < 0:
            image = pygame.transform.flip(image, True, False)
        self._blit(image, x - image.get_width() // 2, y + 2 - image.get_height())

    def _dot(self, colour: str, x: float, y: float, size: int) -> None:
        pygame.draw.rect(self.surface, colour, (x - self._left, y - self._top, size, size))

    def _draw_goal(self) -> None:
        x, foot = self._level.goal_column * TILE, (self._level.goal_row + 1) * TILE
        head = max(foot - POST_TILES * TILE, TILE)
        for y in range(head, foot, 4):
            self._dot("#ffffff" if y // 8 % 2 else "#f04c40", x, y, 4)
        for across in range(7):
            wave = round(min(across, 2) * math.sin(across - self._tick / 3))
            for down in range(4):
                colour = "#ffffff" if (across + down) % 2 else "#241c34"
                self._dot(colour, x + 4 + 4 * across, head + 3 + 4 * down + wave, 4)
        self._blit(sprite(art.icon, "star"), x - 3, head - 9)

    def _draw_tiles(self) -> None:
        first, top = self._left // TILE - 1, self._top // TILE - 1
        span = range(VIEW_TILES + 3)
        level, world = self._level, self._world
        tiles = [[tile_at(level, world, first + x, top + y) for y in span] for x in span]
        lifts = {
            (int(effect.x), int(effect.y)): _BOUNCE_LIFTS[self._tick - effect.tick]
            for effect in world.effects
            if effect.kind == state.BOUNCE and self._tick - effect.tick < len(_BOUNCE_LIFTS)
        }
        for across in span[1:-1]:
            for down in span[1:-1]:
                if tiles[across][down] not in _DRAWN_APART:
                    x, y = (first + across) * TILE, (top + down) * TILE
                    if tiles[across][down : down + 2] == [pieces.PLATFORM, pieces.SCENERY]:
                        self._blit(self._tile(tiles, across, down + 1), x, y)
                    self._blit(self._tile(tiles, across, down), x, y - lifts.get((x, y), 0))

    def _tile(self, tiles: list[list[int]], across: int, down: int) -> pygame.Surface:
        tile = tiles[across][down]
        if tile not in (pieces.GROUND, pieces.PIPE, pieces.SCENERY):
            return sprite(art.tile, tile, self._tick // 4 % 4)
        joins = (tile, pieces.PLATE)
        return sprite(
            art.tile,
            tile,
            top=tiles[across][down - 1] not in joins,
            left=tiles[across - 1][down] not in joins,
            right=tiles[across + 1][down] not in joins,
        )

    def _draw_gates(self) -> None:
        """With their plates and levers, which show whether the gate is open."""
        level, first = self._level, self._left // TILE
        for across, row in np.argwhere(
            np.isin(level.tiles[first:][: VIEW_TILES + 1], _DRAWN_APART[1:])
        ):
            column = first + across
            tile, mark = int(level.tiles[column, row]), int(level.marks[column, row])
            is_worked = is_spent(self._world, mark + (tile == pieces.LEVER))
            # Of an open gate only the lower edge shows, at the top of its doorway.
            if not (is_worked and row > 0 and level.tiles[column, row - 1] == tile == pieces.GATE):
                self._blit(sprite(art.tile, tile, int(is_worked)), column * TILE, row * TILE)

    def _draw_things(self, behind_tiles: bool) -> None:
        for thing in self._world.things[: self._world.thing_count]:
            kind = int(thing.kind)
            emerges = kind == pieces.PLANT or (kind >= pieces.GROWTH and thing.timer > 0)
            if emerges == behind_tiles and not is_in_pipe(thing):
                spins = kind in (pieces.SHELL, pieces.FIREBALL)
                frame = self._tick * abs(int(thing.facing)) // (1 if spins else 4) % 4
                image = sprite(art.thing, kind, bool(thing.winged), frame)
                self._stand(image, thing.x, thing.y, int(thing.facing))

    def _draw_player(self, seat: int) -> None:
        player = self._world.players[seat]
        image = sprite(art.hero, seat, player.mode != SMALL, player.mode == FIRE, _pose(player))
        if player.status == AWAY:  # a bubble sinks to where the player comes back
            y = player.y - 2 * ticks_away(self._world, player)
            self._stand(image, player.x, y, int(player.facing))
            self._stand(sprite(art.bubble), player.x, y + 8)
            return
        if player.status == PLAYING and player.immune_ticks // 2 % 2:
            image = image.copy()
            image.set_alpha(90)
        self._stand(image, player.x, player.y, int(player.facing))
        if player.on_ground and player.vx * player.facing < -2:  # a skid kicks up dust
            self._dot("#ffffff", player.x - 8 * player.facing, player.y - 2 - self._tick % 3, 3)

    def _draw_effect(self, effect: Any, age: int) -> None:
        x, y, kind = int(effect.x), int(effect.y), effect.kind
        arc = age * (age - 7)
        if kind == state.COIN_POP and age < 8:
            self._blit(sprite(art.tile, pieces.COIN, age % 4), x, y - TILE + 2 * arc)
        elif kind == state.RUBBLE:
            for across, down in ((-1, 0), (1, 0), (-1, 8), (1, 8)):
                self._dot(
                    "#cc6450", x + 6 + across * (4 + 3 * age), y + down + arc * (12 - down) / 8, 5
                )
        elif kind == state.KNOCK_OUT:
            image = sprite(art.thing, int(effect.subject), False, 0)
            self._stand(pygame.transform.flip(image, False, True), x + 2 * age, y + TILE + 2 * arc)
        elif kind == state.SQUASH and age < 8:
            image = sprite(art.thing, int(effect.subject), False, 0)
            self._stand(pygame.transform.scale(image, (art.CANVAS + 8, 12)), x, y)
        elif kind in (state.SPARKLE, state.PUFF) and age < 6:
            is_sparkle = kind == state.SPARKLE
            x, y = (x + 7, y + 7) if is_sparkle else (x, y - 6)
            for ray in range(6):
                reach = pygame.Vector2(3 + 2 * age, 0).rotate(60 * ray + 30)
                self._dot(
                    "#fff4a0" if is_sparkle else "#ffffff", x + reach.x, y + reach.y, 3 - age // 3
                )


def _pose(player: Player) -> int:
    if player.status != PLAYING:
        return {WON: art.JUMPING, DEAD: art.BEATEN}.get(player.status, art.STANDING)
    if player.ducking or (player.action == DUCK and player.on_ground):
        return art.DUCKING
    if not player.on_ground:
        return art.JUMPING
    if abs(player.vx) < 0.5:
        return art.STANDING
    return (art.STRIDING, art.PASSING)[int(player.x) // 14 % 2]
