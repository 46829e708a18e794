"""Draws the coin race: the track, the coin, and a pad of the calls that can be made."""

import itertools

import pygame

from ..core.game import NOBODY, State
from ..drawing import paint
from ..drawing.view import View
from .rules import (
    COIN,
    HEADS,
    IN_THE_AIR,
    LAST_ACTION,
    NO_ACTION,
    SIDES,
    TURNS_DONE,
    CoinRace,
    call_of,
    stride_of,
)

_WIDTH, _MARGIN = 720, 16
_TRACK = pygame.Rect(_MARGIN, 62, _WIDTH - 2 * _MARGIN, 176)
_TOSS = pygame.Rect(_MARGIN, _TRACK.bottom + 12, _TRACK.width, 104)
_LANES = (_TRACK.y + 44, _TRACK.y + 108)
_HALF_TRACK = _TRACK.width // 2 - 40
_LEAST_REACH = 12
_PAD_LEFT, _KEYS_A_ROW, _KEY_GAP = 150, 17, 4
_METALS = (((214, 158, 46), (255, 228, 140)), ((150, 160, 176), (238, 242, 248)))


class CoinRaceView(View[CoinRace]):
    def __init__(self, game: CoinRace) -> None:
        super().__init__(game)
        self._rows = -(-game.max_stride // _KEYS_A_ROW)  # for each side of the coin
        self._columns = -(-game.max_stride // self._rows)
        self._key_height = 44 if self._rows == 1 else 24
        last = self.action_area(game.traits.actions - 1)
        self.size = (_WIDTH, last.bottom + _MARGIN)

    def action_area(self, action: int) -> pygame.Rect:
        row, column = divmod(stride_of(action) - 1, self._columns)
        width = (_TRACK.right + _KEY_GAP - _PAD_LEFT) // self._columns
        top = _TOSS.bottom + 12 + call_of(action) * (self._rows * self._key_height + _KEY_GAP)
        corner = (_PAD_LEFT + column * width, top + row * self._key_height)
        return pygame.Rect(corner, (width - _KEY_GAP, self._key_height - _KEY_GAP))

    def draw(self, surface: pygame.Surface, state: State) -> None:
        surface.fill(paint.BACKGROUND)
        game, turns = self.game, int(state[TURNS_DONE])
        ink = paint.GOLD if game.to_move(state) == NOBODY else paint.INK
        paint.write(surface, game.status(state), (_MARGIN + 4, 34), 32, ink, "midleft")
        rounds = f"Round {min(turns // 2 + 1, game.rounds)} of {game.rounds}"
        paint.write(surface, rounds, (_TRACK.right - 4, 34), 24, paint.FAINT_INK, "midright")
        caller = (turns - int(state[COIN] != IN_THE_AIR)) % 2
        self._draw_track(surface, state, caller)
        self._draw_toss(surface, state)
        self._draw_pad(surface, state, caller)

    def _draw_track(self, surface: pygame.Surface, state: State, caller: int) -> None:
        paint.card(surface, paint.CARD, _TRACK, 14)
        reach = self._reach(state)

        def x_of(place: int) -> int:
            return _TRACK.centerx + round(place * _HALF_TRACK / reach)

        for y in _LANES:
            paint.card(surface, paint.BACKGROUND, pygame.Rect(32, y - 24, _WIDTH - 64, 48), 24)
        step = _round_step(reach / 6)
        for place in range(-(reach // step) * step, reach + 1, step):
            x, colour = x_of(place), paint.RAISED if place else paint.FAINT_INK
            pygame.draw.line(surface, colour, (x, _LANES[0] - 30), (x, _LANES[1] + 30), 2)
            label = f"{place:+d}" if place else "start"
            paint.write(surface, label, (x, _TRACK.bottom - 22), 20, paint.FAINT_INK)
        for player, y in enumerate(_LANES):
            colour, place = paint.PLAYER_COLOURS[player], int(state[player])
            if player == caller and (moved := _last_advance(state)):
                paint.stroke(surface, (*colour, 90), (x_of(place - moved), y), (x_of(place), y), 12)
                paint.disc(surface, colour, (x_of(place - moved), y), 6)
            dark = tuple(channel * 3 // 4 for channel in colour)
            paint.stamp(surface, paint.pebble(20, dark, colour), (x_of(place), y))
            paint.write(surface, str(place), (x_of(place), y + 1), 24, (255, 255, 255), room=36)

    def _reach(self, state: State) -> int:
        """How far the track runs each way. It grows by doubling, so that it seldom rescales."""
        longest = self.game.rounds * self.game.max_stride
        needed = max(abs(int(state[0])), abs(int(state[1]))) + self.game.max_stride
        reach = max(_LEAST_REACH, 2 * self.game.max_stride)
        while reach < needed:
            reach *= 2
        return min(reach, longest)

    def _draw_toss(self, surface: pygame.Surface, state: State) -> None:
        paint.card(surface, paint.CARD, _TOSS, 14)
        centre, coin = (_TOSS.x + 62, _TOSS.centery), int(state[COIN])
        has_landed = coin != IN_THE_AIR and state[LAST_ACTION] != NO_ACTION
        face = paint.pebble(38, *_METALS[coin if has_landed else HEADS])
        if coin == IN_THE_AIR:
            tilted = pygame.transform.smoothscale_by(face, (1, 0.32))
            paint.stamp(surface, pygame.transform.rotozoom(tilted, 24, 1), centre)
        else:
            paint.stamp(surface, face, centre)
            paint.disc(surface, (70, 50, 20, 90), centre, 31, 2)
            letter = SIDES[coin][0].upper() if has_landed else "?"
            paint.write(surface, letter, (centre[0], centre[1] + 3), 54, (66, 56, 44))
        moved = _last_advance(state)
        ink = paint.GREEN if moved > 0 else paint.INK
        words = self.game.last_turn(state) or "Call a side and pick a stride"
        at = (_PAD_LEFT, _TOSS.centery)
        paint.write(surface, words, at, 32, ink, "midleft", room=_TOSS.right - _PAD_LEFT - 16)

    def _draw_pad(self, surface: pygame.Surface, state: State, caller: int) -> None:
        for side, chance in enumerate((self.game.p_heads, 1 - self.game.p_heads)):
            at = (_MARGIN + 4, self.action_area(side).centery)
            label = f"{SIDES[side].title()} {100 * chance:.3g}%"
            paint.write(surface, label, at, 25, _METALS[side][1], "midleft", room=124)
        lettering = 28 if self._rows == 1 else 18
        for action in range(self.game.traits.actions):
            area, is_called = self.action_area(action), action == state[LAST_ACTION]
            paint.card(surface, paint.RAISED, area, 8)
            if is_called:
                paint.card(surface, paint.PLAYER_COLOURS[caller], area, 8, 2.5)
            paint.write(surface, str(stride_of(action)), area.center, lettering)


def _last_advance(state: State) -> int:
    """How far the last toss moved its caller; 0 before the first, and while the coin flies."""
    action = int(state[LAST_ACTION])
    if action == NO_ACTION or state[COIN] == IN_THE_AIR:
        return 0
    return stride_of(action) if call_of(action) == state[COIN] else -stride_of(action)


def _round_step(at_least: float) -> int:
    steps = (int(digit * 10**power) for power in itertools.count() for digit in (1, 2, 5))
    return next(step for step in steps if step >= at_least)
