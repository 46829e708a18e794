"""The platformer on screen: a pane and a status bar for each player, and the keys."""

from collections.abc import Iterator, Sequence

import pygame

from ..core.game import CHANCE, State
from ..core.referee import referee_of
from ..drawing import paint
from ..drawing.view import View
from . import art, text
from .actions import ACTION_COUNT, DUCK, JUMP, LEFT, RIGHT, RUN
from .pieces import TILE, VIEW
from .rules import Platformer
from .scene import Scene, camera, sprite
from .state import WON

ZOOM = 2
PANE, BAR, GUTTER = ZOOM * VIEW, 48, 4
HURRY_SECONDS = 30

_KEYS = {
    LEFT: (pygame.K_LEFT, pygame.K_a),
    RIGHT: (pygame.K_RIGHT, pygame.K_d),
    JUMP: (pygame.K_SPACE, pygame.K_UP, pygame.K_w, pygame.K_z),
    RUN: (pygame.K_LSHIFT, pygame.K_RSHIFT, pygame.K_x),
    DUCK: (pygame.K_DOWN, pygame.K_s),
}
_SHARED_KEYS = (
    {
        LEFT: (pygame.K_a,),
        RIGHT: (pygame.K_d,),
        JUMP: (pygame.K_w, pygame.K_SPACE),
        RUN: (pygame.K_LSHIFT,),
        DUCK: (pygame.K_s,),
    },
    {
        LEFT: (pygame.K_LEFT,),
        RIGHT: (pygame.K_RIGHT,),
        JUMP: (pygame.K_UP,),
        RUN: (pygame.K_RSHIFT,),
        DUCK: (pygame.K_DOWN,),
    },
)


class PlatformerView(View[Platformer]):
    real_time = True
    key_help = "Left, Right: move   Space: jump   Shift: run, fire   Down: duck"
    most_people = len(_SHARED_KEYS)

    def __init__(self, game: Platformer) -> None:
        super().__init__(game)
        across, down = min(game.player_count, 2), (game.player_count + 1) // 2
        self.size = (across * (PANE + GUTTER) - GUTTER, down * (BAR + PANE))

    def draw(self, surface: pygame.Surface, state: State) -> None:
        surface.fill(paint.BACKGROUND)
        for seat in range(self.game.player_count):
            pane = self._pane(seat)
            scene = Scene(self.game.layout, state[0], seat, self.game.play != "apart").surface
            surface.blit(pygame.transform.scale(scene, pane.size), pane)
            self._draw_bar(surface, state, seat)
            if not self.game.is_playing(state, seat):
                outcome = text.outcome(self.game, state, seat)
                banner = pygame.Rect(0, 0, 260, 56).move_to(center=(pane.centerx, pane.top + 90))
                paint.card(surface, (*paint.BACKGROUND, 215), banner, 10)
                colour = paint.GOLD if state[0].players[seat].status == WON else paint.INK
                paint.write(surface, outcome.capitalize(), banner.center, 42, colour)

    def action_for_keys(
        self, pressed: pygame.key.ScancodeWrapper, person: int = 0, people: int = 1
    ) -> int:
        layout = _KEYS if people == 1 else _SHARED_KEYS[person]
        held = {button for button, keys in layout.items() if any(pressed[key] for key in keys)}
        if DUCK in held and JUMP not in held:
            return DUCK
        return sum(held - {DUCK} - ({LEFT, RIGHT} if {LEFT, RIGHT} <= held else set()))

    def key_help_for(self, people: int) -> list[str]:
        """A line for each of the people who share the keyboard."""
        return [
            "A, D: move   W: jump   Left Shift: run, fire   S: duck",
            "Left, Right: move   Up: jump   Right Shift: run, fire   Down: duck",
        ][:people]

    def draw_lines(
        self, surface: pygame.Surface, state: State, player: int, lines: Sequence[Sequence[int]]
    ) -> None:
        """Each line holds the player's own actions. The others keep to their last ones."""
        pane = self._pane(player)
        left, top = camera(self.game.layout, state[0].players[player])
        layer = pygame.Surface(pane.size, pygame.SRCALPHA)
        for rank, line in reversed(list(enumerate(lines))):
            path = list(self._follow(state, player, line))
            points = [(ZOOM * (x - left), ZOOM * (y - TILE / 2 - top)) for x, y in path]
            colour = (255, 255, 255, 170) if rank else (255, 64, 96, 255)
            if len(points) > 1:
                pygame.draw.lines(layer, colour, False, points, 2 if rank else 4)
                pygame.draw.circle(layer, colour, points[-1], 3 if rank else 5)
        surface.blit(layer, pane)

    def _follow(
        self, state: State, seat: int, line: Sequence[int]
    ) -> Iterator[tuple[float, float]]:
        """Where the actions take the player, if noise changes none of them."""
        game, referee = self.game, referee_of(self.game)
        state, rewards = referee.own_copy(state), referee.new_rewards()
        world = state[0]
        players = world.players
        player = players[seat]
        yield player.x, player.y
        for action in line:
            if not (game.is_playing(state, seat) and 0 <= action < ACTION_COUNT):
                return
            tick = world.tick
            while world.tick == tick:
                mover = int(world.noisy_seat if world.mover == CHANCE else world.mover)
                referee.step(
                    state, int(action if mover == seat else players[mover].action), rewards
                )
            yield player.x, player.y

    def _pane(self, seat: int) -> pygame.Rect:
        return pygame.Rect(seat % 2 * (PANE + GUTTER), seat // 2 * (BAR + PANE) + BAR, PANE, PANE)

    def _draw_bar(self, surface: pygame.Surface, state: State, seat: int) -> None:
        game, pane = self.game, self._pane(seat)
        score, seconds = game.score(state, seat), text.seconds_left(game, state, seat)
        y = pane.top - BAR // 2 - 3
        paint.write(
            surface, game.traits.player_name(seat), (pane.x + 12, y), 28, _fur(seat), "midleft"
        )
        for x, name, number in (
            (88, "coin", score["coins"]),
            (176, "walker", score["kills"]),
            (270, "clock", seconds),
            (384, "star", text.weighted_score(game, state, seat)),
        ):
            icon = pygame.transform.scale_by(sprite(art.icon, name), ZOOM)
            paint.stamp(surface, icon, (pane.x + x + 12, y))
            colour = (
                paint.PLAYER_COLOURS[0]
                if name == "clock" and seconds < HURRY_SECONDS
                else paint.INK
            )
            at = (pane.x + x + 32, y + 1)
            paint.write(surface, str(round(number)), at, 28, colour, "midleft", room=80)
        track = pygame.Rect(pane.x + 12, pane.top - 7, PANE - 24, 3)
        surface.fill(paint.RAISED, track)
        for each in (*range(game.player_count), seat):
            share = min(state[0].players[each].x / (game.layout.goal_column * TILE), 1)
            paint.disc(surface, _fur(each), (track.x + share * track.width, track.centery), 4)


def _fur(seat: int) -> paint.Colour:
    return tuple(bytes.fromhex(art.FURS[seat])[:3])
