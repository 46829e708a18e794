"""The replay window: a record, played through or stepped by hand."""

import contextlib
import functools
import time

import pygame

from ..envs import Game
from ..envs.files.records import Replayable
from .windows.layout import Button, Layout

_POLL_SECONDS = 0.005


def replay(record: Replayable, game: Game | None = None) -> None:
    """Open the window, and return once it is closed."""
    window = ReplayWindow(record, game or record.make_game())
    with contextlib.closing(window.layout.window):
        while window.layout.window.is_open:
            window.update()
            time.sleep(_POLL_SECONDS)


class ReplayWindow:
    def __init__(self, record: Replayable, game: Game) -> None:
        self._frames, self._view = record.frames(game), game.view()
        self._rate = game.traits.moves_per_second
        self._seats = "    ".join(record.credits(game))
        self.layout = Layout(self._view.size, f"planzoo: {record.spec}", lines=2, rows=1)
        self.frame = 0
        self._running_since: float | None = time.monotonic()  # when frame 0 would have been shown
        self._draw()

    def update(self) -> None:
        events, before = self.layout.window.events(), self.frame
        for event in events:
            self.layout.handle(event)
        if self._running_since is not None:
            self.frame = int((time.monotonic() - self._running_since) * self._rate)
            if self.frame >= len(self._frames) - 1:
                self._move(0)
        if events or self.frame != before:
            self._draw()

    def _move(self, frames: int) -> None:
        self.frame = min(max(self.frame + frames, 0), len(self._frames) - 1)
        self._running_since = None

    def _toggle(self) -> None:
        if self._running_since is not None:
            self._running_since = None
            return
        start = 0 if self.frame == len(self._frames) - 1 else self.frame
        self._running_since = time.monotonic() - start / self._rate

    def _draw(self) -> None:
        count = len(self._frames)
        moves = (
            ("Start", -count, pygame.K_HOME),
            ("Back", -1, pygame.K_LEFT),
            ("Next", 1, pygame.K_RIGHT),
            ("End", count, pygame.K_END),
        )
        row = [Button(label, functools.partial(self._move, by), key) for label, by, key in moves]
        label = "Play" if self._running_since is None else "Pause"
        row.insert(2, Button(label, self._toggle, pygame.K_SPACE))
        self._view.draw(self.layout.picture, self._frames[self.frame])
        self.layout.lay_out([row])
        self.layout.present([f"Step {self.frame} of {count - 1}", self._seats])
