"""An env's three render modes. It imports pygame only when it first draws."""

from typing import TYPE_CHECKING, Any

from ..core.game import Game, State

if TYPE_CHECKING:
    from .view import View
    from .window import Window

RENDER_MODES = ("human", "rgb_array", "ansi")


class Renderer:
    def __init__(self, mode: str | None) -> None:
        self._mode = mode
        self._view: View[Game] | None = None
        self._window: Window | None = None

    def render(self, game: Game, state: State) -> Any:
        if self._mode == "ansi":
            return game.text(state)
        if self._view is None or self._view.game is not game:
            self._view = game.view()
        if self._mode == "rgb_array":
            return self._view.picture(state)
        if self._window is None:
            from .window import Window

            self._window = Window(self._view.size, f"planzoo: {game.name}")
        self._window.show(self._view, state)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._window = None

    def __reduce__(self) -> tuple[Any, ...]:
        # Surfaces and windows can't be copied; a copy makes its own when it draws.
        return Renderer, (self._mode,)
