"""A resizable window on the desktop, which scales a canvas of a fixed size to fit."""

import os
import sys
import time
import warnings
import weakref

import pygame

from ..core.game import Game, State
from . import paint
from .view import View

_UNSEEN_DRIVERS = ("offscreen", "dummy")
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
_POLL_SECONDS = 0.02

# The process has one queue of events, and whichever window reads it sorts it for all.
_windows: "weakref.WeakSet[Window]" = weakref.WeakSet()


def has_display() -> bool:
    """Whether a window can open. A driver named in `SDL_VIDEODRIVER` counts, seen or not."""
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_VARIABLES)):
        return False  # SDL would find the same, but print errors on the way
    # SDL would otherwise turn SIGTERM into an event, and the process would ignore it.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in _UNSEEN_DRIVERS or "SDL_VIDEODRIVER" in os.environ


class Window:
    """Once closed, or where there is no display, it shows nothing and takes no time."""

    def __init__(self, size: tuple[int, int], title: str) -> None:
        self.canvas = pygame.Surface(size, depth=32)
        self._window: pygame.Window | None = None
        self._events: list[pygame.Event] = []
        self._next_frame = 0.0
        if not has_display():
            warnings.warn(
                "there is no display, so render_mode='human' shows nothing; "
                "use 'rgb_array' or 'ansi'",
                stacklevel=2,
            )
            return
        self._is_seen = pygame.display.get_driver() not in _UNSEEN_DRIVERS
        desktop = pygame.Rect((0, 0), pygame.display.get_desktop_sizes()[0]).scale_by(0.92)
        whole = self.canvas.get_rect()
        shown = whole if desktop.w >= whole.w and desktop.h >= whole.h else whole.fit(desktop)
        self._window = pygame.Window(title, shown.size, resizable=True)
        _windows.add(self)

    @property
    def is_open(self) -> bool:
        return self._window is not None and pygame.display.get_init()

    def show(self, view: View[Game], state: State) -> None:
        """Draw a state, no sooner after the last one than the game's pace allows."""
        self.events()
        while self.is_open and self._is_seen and (wait := self._next_frame - time.monotonic()) > 0:
            time.sleep(min(wait, _POLL_SECONDS))
            self.events()
        if not self.is_open:
            return
        self._next_frame = time.monotonic() + 1 / view.game.traits.moves_per_second
        if self.canvas.get_size() != view.size:
            self.canvas = pygame.Surface(view.size, depth=32)
        view.draw(self.canvas, state)
        self.present()

    def present(self) -> None:
        """Put the canvas on the screen."""
        if self._window is None or not self.is_open:
            return
        screen, area = self._window.get_surface(), self._canvas_area()
        screen.fill(paint.BACKGROUND)
        fits = area.size == self.canvas.get_size()
        image = self.canvas if fits else pygame.transform.smoothscale(self.canvas, area.size)
        screen.blit(image, area)
        self._window.flip()

    def events(self) -> list[pygame.Event]:
        """This window's events since the last call, with positions on the canvas."""
        for event in pygame.event.get() if self.is_open else []:
            for window in list(_windows):
                window._receive(event)
        events, self._events = self._events, []
        return events

    def close(self) -> None:
        if self._window is not None and self.is_open:
            self._window.destroy()
        self._window = None
        _windows.discard(self)

    def _receive(self, event: pygame.Event) -> None:
        if getattr(event, "window", None) not in (None, self._window):
            return
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
            self.close()
            return
        if hasattr(event, "pos"):
            area = self._canvas_area()
            scale = self.canvas.get_width() / max(area.width, 1)
            pos = ((event.pos[0] - area.x) * scale, (event.pos[1] - area.y) * scale)
            event = pygame.Event(event.type, {**event.dict, "pos": pos})
        self._events.append(event)

    def _canvas_area(self) -> pygame.Rect:
        assert self._window is not None
        return self.canvas.get_rect().fit(pygame.Rect((0, 0), self._window.size))
