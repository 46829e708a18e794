"""Any agent as a Go engine, speaking version 2 of the Go Text Protocol."""

import contextlib
import dataclasses
import importlib.metadata
import inspect
import logging
import math
import re
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any, TextIO

import numpy as np

from ...envs import UsageError
from ...envs.go import Go
from ...envs.go.board import BLACK, EMPTY, EMPTY_COUNT, WHITE
from ...envs.go.course import Course, Move, Setup
from ...envs.go.dead_stones import judge
from ...envs.go.handicap import handicap_actions, most_stones
from ...envs.go.sgf import iterate_sgf
from ...envs.go.vertices import parse_vertex
from ...planners import Agent
from .clock import Clock, TimeControl
from .player import TimedPlayer

COMMANDS = (
    *("protocol_version", "name", "version", "known_command", "list_commands", "quit"),
    *("boardsize", "clear_board", "komi", "play", "genmove", "reg_genmove", "undo", "loadsgf"),
    *("fixed_handicap", "place_free_handicap", "set_free_handicap", "time_settings", "time_left"),
    *("final_score", "final_status_list", "showboard", "set_random_seed"),
)
_COLOURS = {"b": BLACK, "black": BLACK, "w": WHITE, "white": WHITE}
_DROPPED = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]|#.*")
_SYNTAX_ERROR = "syntax error"

_log = logging.getLogger("planzoo")


class GTPEngine:
    """Each name in `COMMANDS` is a method, which takes the command's words and returns its reply.

    A command that fails raises `UsageError` and changes nothing.
    """

    def __init__(self, agent: str | Agent, *, seed: int | None = None, **settings: Any) -> None:
        """`settings` are Go's. The controller sets the size, the komi and any handicap."""
        self._player = TimedPlayer(agent, Go(**settings))
        self._game = self._player.first_game
        self._course = Course(self._game)
        self._control = TimeControl(0)
        self._clocks: dict[int, Clock] = {}
        self.has_quit = False
        if seed is not None:
            self._player.reset(seed)

    def serve(self, lines: Iterable[str], replies: TextIO) -> None:
        """Answer until `quit` or the end of the input. What the agent prints goes to stderr."""
        with contextlib.redirect_stdout(sys.stderr):
            for line in lines:
                replies.write(self.answer(line))
                replies.flush()
                if self.has_quit:
                    return

    def answer(self, line: str) -> str:
        """The whole reply to a line, or nothing for one without a command."""
        words = [word for word in re.split("[ \t]", _DROPPED.sub("", line)) if word]
        if not words:
            return ""
        number = words.pop(0) if re.fullmatch("[0-9]+", words[0]) else ""
        try:
            return f"={number} {self._run(*words) or ''}\n\n"
        except UsageError as error:
            return f"?{number} {' '.join(str(error).split())}\n\n"

    def close(self) -> None:
        self._player.close()

    def _run(self, name: str = "", *words: str) -> str | None:
        if name.lower() not in COMMANDS:
            raise UsageError("unknown command")
        command: Callable[..., str | None] = getattr(self, name.lower())
        try:
            inspect.signature(command).bind(*words)
        except TypeError:
            raise UsageError(_SYNTAX_ERROR) from None
        return command(*words)

    # About the engine

    def protocol_version(self) -> str:
        return "2"

    def name(self) -> str:
        return "planzoo"

    def version(self) -> str:
        return importlib.metadata.version("planzoo")

    def known_command(self, name: str) -> str:
        return str(name.lower() in COMMANDS).lower()

    def list_commands(self) -> str:
        return "\n".join(COMMANDS)

    def quit(self) -> None:
        self.has_quit = True

    def set_random_seed(self, seed: str) -> None:
        self._player.reset(_whole(seed))

    # Setting up

    def boardsize(self, size: str) -> None:
        lines = _whole(size)
        try:
            game = dataclasses.replace(self._game, board_size=lines, max_moves=None)
            self._player.check(game)
        except UsageError as error:
            raise UsageError("unacceptable size") from error
        self._game = game
        self.clear_board()

    def clear_board(self) -> None:
        self._course = Course(self._game)
        self._player.reset()
        self._wind_clocks()

    def komi(self, komi: str) -> None:
        self._game = dataclasses.replace(self._game, komi=_number(komi))
        self._course = Course(self._game, self._course.steps)

    def fixed_handicap(self, count: str) -> str:
        size, stones = self._game.board_size, _whole(count)
        self._check_handicap(stones, most_stones(size))
        return self._place_handicap(handicap_actions(size, stones))

    def place_free_handicap(self, count: str) -> str:
        size, stones = self._game.board_size, _whole(count)
        self._check_handicap(stones, size**2 - 1)
        return self._place_handicap(_spread_out(size, stones))

    def set_free_handicap(self, *vertices: str) -> None:
        actions, points = [self._action(each) for each in vertices], self._game.pass_action
        if points in actions or len(set(actions)) < len(actions) or not 2 <= len(actions) < points:
            raise UsageError("bad vertex list")
        self._check_handicap(len(actions), points - 1)
        self._place_handicap(actions)

    def loadsgf(self, first: str, *rest: str) -> None:
        """Loads the first game, up to just before the move of the given number."""
        words = [first, *rest]  # a file's name may have spaces
        before = _whole(words.pop()) if rest and rest[-1].isdigit() else math.inf
        try:
            record = next(iterate_sgf(" ".join(words)))
            size, komi = record.board_size, record.komi
            game = dataclasses.replace(self._game, board_size=size, komi=komi, max_moves=None)
            self._player.check(game)
        except UsageError as error:
            _log.warning("planzoo: %a", str(error))
            raise UsageError("cannot load file") from error
        steps = record.course(int(max(min(before - 1, len(record.moves)), 0))).steps
        self._game, self._course = game, Course(game, steps)

    def _check_handicap(self, stones: int, most: int) -> None:
        if not 2 <= stones <= most:
            raise UsageError("invalid number of stones")
        if (self._course.game.stones(self._course.state) != EMPTY).any():
            raise UsageError("board not empty")

    def _place_handicap(self, actions: list[int]) -> str:
        self._course = Course(self._game, [Setup(black=tuple(actions), mover=WHITE)])
        return self._vertices(actions)

    # Playing

    def play(self, colour: str, vertex: str) -> None:
        """Superko is left to the controller, whose rule may differ from ours."""
        move = Move(_colour(colour), self._action(vertex))
        if self._course.is_plainly_illegal(move):
            raise UsageError("illegal move")
        self._course.take(move)

    def genmove(self, colour: str) -> str:
        mover, started = _colour(colour), time.monotonic()
        answer = self.reg_genmove(colour)
        if answer != "resign":
            self._course.take(Move(mover, self._action(answer)))
        if mover in self._clocks:
            self._clocks[mover].charge(time.monotonic() - started)
        return answer

    def reg_genmove(self, colour: str) -> str:
        """The move that `genmove` would make, unplayed."""
        mover, deadline = _colour(colour), None
        if mover in self._clocks:
            allowance = self._clocks[mover].allowance(int(self._course.state[EMPTY_COUNT]))
            deadline = time.monotonic() + allowance
        position = self._course.position(mover)
        plan = self._player.plan(position, deadline)
        if plan.resigns:
            return "resign"
        position.step(plan.action)  # refuses an illegal move
        return self._game.action_name(plan.action)

    def undo(self) -> None:
        steps = self._course.steps
        moves = [index for index, step in enumerate(steps) if isinstance(step, Move)]
        if not moves:
            raise UsageError("cannot undo")
        self._course = Course(self._game, steps[: moves[-1]])

    def showboard(self) -> str:
        return f"\n{self._course.position()}"

    # Time

    def time_settings(self, main: str, period: str, stones: str) -> None:
        control = TimeControl(_number(main), _number(period), _whole(stones))
        if min(control.main, control.period) < 0:
            raise UsageError(_SYNTAX_ERROR)
        self._control = control
        self._wind_clocks()

    def time_left(self, colour: str, seconds: str, stones: str) -> None:
        mover, left, clock = _colour(colour), _number(seconds), Clock(self._control)
        clock.set(left, _whole(stones))
        if left > 0 or not self._control.is_unlimited:  # some report 0 for a game without a clock
            self._clocks[mover] = clock
            self._player.get_ready(Course(self._game).position())

    def _wind_clocks(self) -> None:
        self._clocks = {}
        if not self._control.is_unlimited:
            self._clocks = {colour: Clock(self._control) for colour in (BLACK, WHITE)}
            self._player.get_ready(Course(self._game).position())

    # The result

    def final_score(self) -> str:
        return judge(self._course.game, self._course.state).result

    def final_status_list(self, status: str) -> str:
        if status.lower() not in ("alive", "dead", "seki"):
            raise UsageError(_SYNTAX_ERROR)
        chains = getattr(judge(self._course.game, self._course.state), status.lower())
        return "\n".join(map(self._vertices, chains))

    def _action(self, vertex: str) -> int:
        action = parse_vertex(vertex, self._game.board_size)
        if action is None:
            is_off_board = re.fullmatch("[A-HJ-Z][0-9]+", vertex.upper())
            raise UsageError("illegal move" if is_off_board else _SYNTAX_ERROR)
        return action

    def _vertices(self, actions: list[int]) -> str:
        return " ".join(map(self._game.action_name, actions))


def _colour(word: str) -> int:
    if word.lower() not in _COLOURS:
        raise UsageError(_SYNTAX_ERROR)
    return _COLOURS[word.lower()]


def _whole(word: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", word):
        raise UsageError(_SYNTAX_ERROR)
    return int(word)


def _number(word: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(word)):
            return number
    raise UsageError(_SYNTAX_ERROR)


def _spread_out(size: int, stones: int) -> list[int]:
    """The fixed handicap as far as it goes, then always the point with most room around it."""
    actions = handicap_actions(size, min(stones, most_stones(size)))
    rows, columns = np.divmod(np.arange(size * size), size)
    room = 1.0 + np.min([rows, columns, size - 1 - rows, size - 1 - columns], axis=0)
    for index in range(stones):
        if index == len(actions):
            actions.append(int(room.argmax()))
        latest = actions[index]
        room = np.minimum(room, np.hypot(rows - rows[latest], columns - columns[latest]))
    return actions
