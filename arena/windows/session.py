"""The game behind the play window: turns, undo and hints, with planners thinking in a thread."""

import threading
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...envs import Episode, Game, Position
from ...envs.core.errors import check_seed
from ...envs.core.randomness import draw_seed
from ...planners import Agent, Plan
from ...planners.human import Human

_LINES_SHOWN = 12
_SECONDS_TO_STOP = 2


class Advice(NamedTuple):
    position: Position
    plan: Plan
    lines: list[list[int]]


class _PlanningThread(threading.Thread):
    def __init__(self, agent: Agent, position: Position, *, wants_lines: bool) -> None:
        super().__init__(daemon=True)
        self.agent, self._position, self._wants_lines = agent, position, wants_lines
        self.stop = threading.Event()
        self.began = time.monotonic()
        self.is_wanted = True
        self.answer: Advice | BaseException | None = None
        self.start()

    def run(self) -> None:
        try:
            plan = self.agent.plan(self._position, stop=self.stop)
            lines = self.agent.lines(_LINES_SHOWN) if self._wants_lines else []
            self.answer = Advice(self._position, plan, lines)
        except BaseException as error:  # raised again in the window's thread
            self.answer = error


class Session:
    """Call `update` often; nothing here waits for a planner. One thinks at a time."""

    episode: Episode
    returns: NDArray[np.float64]
    resigned: int | None
    hint: Advice | None
    last_advice: Advice | None
    """The plan behind a planner's latest move."""

    def __init__(
        self,
        game: Game,
        agents: Sequence[Agent],
        adviser: Agent,
        *,
        seed: int | None = None,
        real_time: bool = False,
    ) -> None:
        self._game, self._agents, self._adviser = game, agents, adviser
        self._real_time = real_time
        self._random = np.random.default_rng(check_seed(seed))
        self._interval = 1 / game.traits.moves_per_second
        self._due = 0.0  # no planner moves, and no tick passes, before this time
        self._planning: _PlanningThread | None = None
        self.has_human = any(isinstance(agent, Human) for agent in agents)
        self.shows_lines = False
        self.new_game()

    @property
    def is_over(self) -> bool:
        return self.episode.is_over or self.episode.is_overlong

    @property
    def is_humans_turn(self) -> bool:
        return not self.is_over and isinstance(self._agents[self.episode.player], Human)

    @property
    def is_thinking(self) -> bool:
        return self._planning is not None and self._planning.is_wanted and self._planning.is_alive()

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def new_game(self) -> None:
        self._resume(Episode.begin(self._game, self._random), np.zeros(len(self._agents)))
        self._earlier: list[tuple[Position, NDArray[np.float64]]] = []
        self._needs_reset = True
        # A person needs a moment to find the keys.
        self.is_paused = self._real_time and self.has_human

    def undo(self) -> None:
        """Go back to before a person's last move. Among planners, go back one move and pause."""
        if self._earlier:
            position, returns = self._earlier.pop()
            self._resume(Episode(position, self._random), returns)
            self.is_paused = not self.has_human

    def ask_for_hint(self) -> None:
        if self.is_humans_turn and self.hint is None:
            self._wants_hint = True
            self.is_paused |= self._real_time

    def play(self, action: int) -> None:
        """Make a person's move, if one is to move and it is legal."""
        if self.is_humans_turn and self.episode.mask[action]:
            self._advance(action)

    def update(self, held_actions: Mapping[int, int]) -> None:
        """Do whatever is due. In real time, `held_actions` is what each person's keys say."""
        is_due = not self.is_paused and time.monotonic() >= self._due
        for seat, action in held_actions.items():
            if is_due and self.episode.player == seat:
                self.play(action)
                is_due = time.monotonic() >= self._due
        if self._planning is not None:
            self._collect(self._planning, is_due)
        if self._planning is None and not self.is_over:
            self._start_thinking()

    def close(self) -> None:
        self._cancel()
        if self._planning is not None:
            self._planning.join(_SECONDS_TO_STOP)

    def _start_thinking(self) -> None:
        if self._needs_reset:  # only now is no planner at work
            for agent in (*self._agents, self._adviser):
                agent.reset(draw_seed(self._random))
            self._needs_reset = False
        if self.is_humans_turn and not self._wants_hint:
            return
        agent = self._adviser if self.is_humans_turn else self._agents[self.episode.player]
        wants_lines = self._real_time and (self.shows_lines or self._wants_hint)
        self._planning = _PlanningThread(agent, self.episode.position(), wants_lines=wants_lines)

    def _collect(self, planning: _PlanningThread, is_due: bool) -> None:
        is_hint = planning.agent is self._adviser
        is_hurried = self._real_time and self.has_human and not is_hint
        if is_hurried and time.monotonic() - planning.began > self._interval / len(self._agents):
            planning.stop.set()  # the game can't wait for a planner while a person plays
        if planning.is_alive():
            return
        if not planning.is_wanted:
            self._planning = None
        elif isinstance(planning.answer, BaseException):
            self._planning, self._wants_hint = None, False
            raise planning.answer
        elif is_hint:
            self._planning, self.hint, self._wants_hint = None, planning.answer, False
        elif is_due and planning.answer is not None:
            self._planning, self.last_advice = None, planning.answer
            if planning.answer.plan.resigns:
                self.resigned = self.episode.player
                self.returns = np.array(self.episode.forfeit())
            else:
                self._advance(planning.answer.plan.action)

    def _advance(self, action: int) -> None:
        episode = self.episode
        if not self._real_time and (self.is_humans_turn or not self.has_human):
            self._earlier.append((episode.position(), self.returns))
        self._cancel()
        steps = len(episode.history)
        self.returns = self.returns + episode.play(action).dot(episode.weights)
        if len(episode.history) > steps:  # otherwise the choice waits for the other players'
            # In real time a late tick is made up for, so that the pace holds on average.
            now = time.monotonic()
            is_on_time = self._real_time and now - self._due < self._interval
            self._due = (self._due if is_on_time else now) + self._interval

    def _resume(self, episode: Episode, returns: NDArray[np.float64]) -> None:
        self._cancel()
        self.episode, self.returns, self.last_advice = episode, returns, None
        self.resigned = None
        self._due = time.monotonic() + self._interval

    def _cancel(self) -> None:
        self.hint, self._wants_hint = None, False
        if self._planning is not None:
            self._planning.is_wanted = False
            self._planning.stop.set()
