"""The play window: people and planners in any mix, by mouse or in real time by keyboard."""

import contextlib
import functools
import math
import time
from collections.abc import Sequence
from typing import Any

import pygame

from ..envs import Game, Position, UsageError, make_game
from ..envs.drawing import paint
from ..planners import Agent
from .matches.entrants import Entrant, enter
from .windows.layout import Button, Layout, is_click, need_display
from .windows.session import Advice, Session

DEFAULT_PLANNER = "mcts"
_BUTTONS_A_ROW, _MOST_ROWS = 7, 3
_POLL_SECONDS = 0.004


def fill_seats(agents: Sequence[str | Agent], seats: int) -> list[str | Agent]:
    """Where agents are too few, a person takes the first seat, and `mcts` those still empty."""
    if len(agents) > seats:
        raise UsageError(f"the game has {seats} seat(s), so it can't take {len(agents)} agents")
    filled = list(agents)
    if len(filled) < seats and not any(Entrant(agent).is_human for agent in filled):
        filled.insert(0, "human")
    return filled + [DEFAULT_PLANNER] * (seats - len(filled))


def play(
    game: str | Game,
    agents: Sequence[str | Agent] = (),
    *,
    seed: int | None = None,
    hint: str = DEFAULT_PLANNER,
) -> None:
    """Open the window, and return once it is closed. `hint` is the spec of the adviser."""
    with contextlib.closing(PlayWindow(game, agents, seed=seed, hint=hint)) as window:
        while window.layout.window.is_open:
            window.update()
            time.sleep(_POLL_SECONDS)


class PlayWindow:
    def __init__(
        self,
        game: str | Game,
        agents: Sequence[str | Agent] = (),
        *,
        seed: int | None = None,
        hint: str = DEFAULT_PLANNER,
    ) -> None:
        game = make_game(game)
        entrants = enter(game, fill_seats(agents, game.player_count))
        self._specs = [entrant.spec for entrant in entrants]
        adviser = Entrant(hint)
        if adviser.is_human:
            raise UsageError(
                f"hints come from a planner, such as {DEFAULT_PLANNER}, not from human"
            )
        need_display()  # before any wait for the compiler
        with contextlib.ExitStack() as stack:
            opened = []
            for entrant in (*entrants, adviser):
                opened.append(entrant.open())
                stack.callback(entrant.close, opened[-1])
            self._real_time = game.view().real_time
            self._people = [seat for seat, each in enumerate(entrants) if each.is_human]
            most = getattr(game.view(), "most_people", 1)
            if self._real_time and len(self._people) > most:
                raise UsageError(
                    f"this game's keys serve {most} human{'s' * (most > 1)}; give the other seats "
                    "to planners"
                )
            self.session = Session(
                game, opened[:-1], opened[-1], seed=seed, real_time=self._real_time
            )
            stack.callback(self.session.close)
            self._open_layout(self.session.episode.position())
            stack.callback(self.layout.window.close)
            self.close = stack.pop_all().close

    def _open_layout(self, start: Position) -> None:
        game = start.game
        self._view = game.view()
        # Compile what the window needs now, or it would freeze behind a planner's compilation.
        self._view.picture(start.step(start.legal_actions[0])[0].state)
        takes_clicks = self.session.has_human and not self._real_time
        clickable = range(game.traits.actions if takes_clicks else 0)
        self._areas = {action: self._view.action_area(action) for action in clickable}
        self._loose = [action for action, area in self._areas.items() if area is None]
        # A lone action without an area, such as a pass, joins the other buttons.
        rows = math.ceil(len(self._loose) / _BUTTONS_A_ROW) if len(self._loose) > 1 else 0
        self._action_rows, self._page = min(rows, _MOST_ROWS), 0
        self.layout = Layout(
            self._view.size,
            f"planzoo: {game.name}",
            lines=2 + len(self._key_help()),
            rows=1 + self._action_rows,
        )
        self._trouble = ""
        self._drawn: object = None

    def update(self) -> None:
        """Handle the events that have come, do what is due, and redraw if anything changed."""
        session, events = self.session, self.layout.window.events()
        for event in events:
            if self.layout.handle(event) or self._handle(event):
                self._trouble = ""
                self.layout.lay_out(self._buttons())
        if not self.layout.window.is_open:
            return
        try:
            session.update(self._held_actions())
        except UsageError as error:
            if not session.is_humans_turn:
                raise
            self._trouble = f"No hint: {error}"
        if self._view.game is not session.episode.game:
            self._view = session.episode.game.view()
        moment = (session.episode, len(session.episode.history), self._status())
        if events or moment != self._drawn:
            self._drawn = moment
            self._draw()

    def _held_actions(self) -> dict[int, int]:
        """By seat. A view that serves several people gives each a part of the keyboard."""
        view: Any = self._view
        people, pressed = self._people if self._real_time else [], pygame.key.get_pressed()
        if len(people) == 1:
            return {people[0]: view.action_for_keys(pressed)}
        return {
            seat: view.action_for_keys(pressed, person, len(people))
            for person, seat in enumerate(people)
        }

    def _key_help(self) -> list[str]:
        view: Any = self._view
        if not self._real_time or len(self._people) < 2:
            return [view.key_help] * (self._real_time and bool(self._people))
        lines = zip(self._people, view.key_help_for(len(self._people)), strict=True)
        return [f"{view.game.traits.player_name(seat)}: {line}" for seat, line in lines]

    def _handle(self, event: pygame.Event) -> bool:
        session = self.session
        if is_click(event) and (action := self._pointed_action()) is not None:
            session.play(action)
            return True
        if event.type == pygame.KEYDOWN and self._real_time and session.has_human:
            session.is_paused = False
        return False

    def _pointed_action(self) -> int | None:
        if not self.session.is_humans_turn:
            return None
        x, y = self.layout.mouse
        for action, area in self._areas.items():
            if area and area.collidepoint(x - self.layout.picture_area.x, y):
                return action if self.session.episode.mask[action] else None
        return None

    def _draw(self) -> None:
        session, view, picture = self.session, self._view, self.layout.picture
        advice = session.hint or (session.last_advice if session.shows_lines else None)
        if advice is not None and advice.lines and not session.is_over:
            # The lines start from where they were planned, which is at most a tick ago.
            state = advice.position.state
            view.draw(picture, state)
            view.draw_lines(picture, state, advice.position.player, advice.lines)
        else:
            view.draw(picture, session.episode.state)
        if (pointed := self._pointed_action()) is not None:
            view.draw_preview(picture, session.episode.state, pointed)
        if session.hint and (area := self._areas.get(session.hint.plan.action)):
            paint.card(picture, (*paint.GREEN, 80), area, 12)
            paint.card(picture, paint.GREEN, area, 12, 3)
        name = view.game.traits.player_name
        seats = "    ".join(f"{name(seat)}: {spec}" for seat, spec in enumerate(self._specs))
        self.layout.lay_out(self._buttons())
        self.layout.present([self._status(), seats, *self._key_help()])

    def _status(self) -> str:
        session = self.session
        name = session.episode.game.traits.player_name
        if session.is_over:
            returns = (f"{name(seat)} {each:+g}" for seat, each in enumerate(session.returns))
            cause = "Game over" if session.resigned is None else f"{name(session.resigned)} resigns"
            return f"{cause}: {', '.join(returns)}"
        if self._trouble:
            return self._trouble
        if session.hint is not None:
            return f"Hint: {_describe(session.hint)}"
        if session.is_thinking and session.is_humans_turn:
            return "Looking for a hint…"
        if session.is_paused:
            return "Paused. Press a key to play" if session.has_human else "Paused"
        if self._real_time:
            return "Playing"
        if session.is_humans_turn:
            return f"Your move, {name(session.episode.player)}"
        return f"{name(session.episode.player)} is thinking…"

    def _buttons(self) -> list[list[Button | None]]:
        session = self.session
        row: list[Button | None] = [Button("New game (N)", session.new_game, pygame.K_n)]
        if not self._real_time:
            row.append(Button("Undo (U)", session.undo, pygame.K_u, session.can_undo))
        if session.has_human:
            row.append(Button("Hint (H)", session.ask_for_hint, pygame.K_h, session.is_humans_turn))
        if self._real_time or not session.has_human:
            label = "Resume (P)" if session.is_paused else "Pause (P)"
            row.append(Button(label, self._toggle_pause, pygame.K_p, not session.is_over))
        if self._real_time:
            row.append(
                Button("Paths (O)", self._toggle_lines, pygame.K_o, is_lit=session.shows_lines)
            )
        if len(self._loose) == 1:
            row.append(self._action_button(self._loose[0]))
        return [*self._action_buttons(), row]

    def _action_buttons(self) -> list[list[Button | None]]:
        """Buttons for the actions without an area. Too many are cut to the legal ones, in pages."""
        room, actions = self._action_rows * _BUTTONS_A_ROW, self._loose
        if not room:
            return []
        if len(actions) > room:
            actions = [action for action in actions if self.session.episode.mask[action]]
        more: list[Button | None] = []
        if len(actions) > room:
            first = self._page % math.ceil(len(actions) / (room - 1)) * (room - 1)
            actions = actions[first : first + room - 1]
            more = [Button("More…", self._turn_page, pygame.K_TAB)]
        gaps = [None] * (room - len(actions) - len(more)) if self._action_rows > 1 else []
        buttons = [*map(self._action_button, actions), *gaps, *more]
        return [buttons[at : at + _BUTTONS_A_ROW] for at in range(0, room, _BUTTONS_A_ROW)]

    def _action_button(self, action: int) -> Button:
        session = self.session
        return Button(
            session.episode.game.action_name(action),
            functools.partial(session.play, action),
            is_enabled=session.is_humans_turn and bool(session.episode.mask[action]),
            is_lit=session.hint is not None and session.hint.plan.action == action,
        )

    def _toggle_pause(self) -> None:
        self.session.is_paused = not self.session.is_paused

    def _toggle_lines(self) -> None:
        self.session.shows_lines = not self.session.shows_lines

    def _turn_page(self) -> None:
        self._page += 1


def _describe(advice: Advice) -> str:
    name, value = advice.position.game.action_name(advice.plan.action), advice.plan.value
    return name if math.isnan(value) else f"{name}, worth {value:+.2f}"
