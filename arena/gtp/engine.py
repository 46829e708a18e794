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
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TextIO

from ...envs import Position, UsageError
from ...envs.go import Go, iterate_sgf
from ...envs.go.board import BLACK, EMPTY, EMPTY_COUNT, MOVER, WHITE
from ...envs.go.dead_stones import judge
from ...envs.go.handicap import free_handicap_actions, handicap_actions, most_stones
from ...envs.go.replay import Move, Replay, Setup, Step
from ...envs.go.rules import format_result
from ...envs.go.rulesets import Ruleset, ruleset_named
from ...envs.go.vertices import parse_vertex
from ...planners import Agent, Plan
from ...planners.budget import MAX_SECONDS
from ...planners.gtp_clock import Clock, TimeControl
from .analysis import LiveAnalysis, info_line
from .player import TimedPlayer
from .scoring import Terms, as_scored
from .syntax import COLOURS, SYNTAX_ERROR, read_colour, read_float, read_int, read_rules, split_line

COMMANDS = (
    *("protocol_version", "name", "version", "known_command", "list_commands", "quit"),
    *("boardsize", "clear_board", "komi", "play", "genmove", "reg_genmove", "undo", "loadsgf"),
    *("fixed_handicap", "place_free_handicap", "set_free_handicap", "time_settings", "time_left"),
    *("final_score", "final_status_list", "showboard", "set_random_seed"),
    *("kgs-rules", "lz-analyze", "lz-genmove_analyze"),
)

_log = logging.getLogger("planzoo")


class GTPEngine:
    """Each of `COMMANDS` is a method, with `_` for `-`, which takes the command's words and
    returns its reply. A command that fails raises `UsageError` and changes nothing.
    """

    def __init__(
        self,
        agent: str | Agent,
        *,
        seed: int | None = None,
        rules: str | None = None,
        **settings: Any,
    ) -> None:
        """`rules` names a rule set, such as `chinese`, and `settings` are Go's, which override it.

        The controller sets the size, the komi and any handicap.
        """
        named = Ruleset(Go.scoring, Go.ko) if rules is None else read_rules(rules)
        settings = {"scoring": named.scoring, "ko": named.ko} | settings
        game = Go(**settings)
        self._player = TimedPlayer(agent, game)
        self._game = self._player.first_game
        self._own_rules = named._replace(scoring=game.scoring, ko=game.ko)
        self._terms = Terms(self._own_rules, game.komi)
        self._replay = Replay(self._game)
        self._control = TimeControl(0)
        self._clocks: dict[int, Clock] = {}
        self.has_quit = False
        if seed is not None:
            self._player.reset(seed)

    def serve(self, lines: Iterable[str], replies: TextIO) -> None:
        """Answer until `quit` or the end of the input. What the agent prints goes to stderr."""

        def write(text: str, end: str = "\n") -> None:
            print(text, end=end, file=replies, flush=True)

        with contextlib.redirect_stdout(sys.stderr), contextlib.ExitStack() as analysis:
            for line in lines:
                analysis.close()  # any input ends it
                number, words = split_line(line)
                if (request := self._live_request(words)) is None:
                    write(self.answer(line), end="")
                else:
                    write(f"={number} ")
                    analysis.callback(write, "")
                    analysis.callback(LiveAnalysis(self._player, *request, write).stop)
                if self.has_quit:
                    return

    def answer(self, line: str) -> str:
        """The whole reply to a line, or nothing for one without a command."""
        number, words = split_line(line)
        if not (number or words):
            return ""
        try:
            return f"={number} {self._run(*words) or ''}\n\n"
        except UsageError as error:
            return f"?{number} {' '.join(str(error).split())}\n\n"

    def close(self) -> None:
        self._player.close()

    def _run(self, name: str = "", *words: str) -> str | None:
        if name.lower() not in COMMANDS:
            raise UsageError("unknown command")
        command: Callable[..., str | None] = getattr(self, name.lower().replace("-", "_"))
        try:
            inspect.signature(command).bind(*words)
        except TypeError:
            raise UsageError(SYNTAX_ERROR) from None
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
        self._player.reset(read_int(seed))

    # Setting up

    def boardsize(self, size: str) -> None:
        lines = read_int(size)
        try:
            game = dataclasses.replace(self._game, board_size=lines, max_moves=None)
            self._player.check(game)
        except UsageError as error:
            raise UsageError("unacceptable size") from error
        self._game = game
        self.clear_board()

    def clear_board(self) -> None:
        self._set_up(Terms(self._own_rules, self._terms.komi), [])
        self._player.reset()
        self._wind_clocks()

    def komi(self, komi: str) -> None:
        self._set_up(self._terms._replace(komi=read_float(komi)), self._replay.steps)

    def kgs_rules(self, name: str) -> None:
        self._own_rules = read_rules(name)
        self._set_up(self._terms._replace(rules=self._own_rules), self._replay.steps)

    def fixed_handicap(self, count: str) -> str:
        size, stones = self._game.board_size, read_int(count)
        self._check_handicap(stones, most_stones(size))
        return self._place_handicap(handicap_actions(size, stones))

    def place_free_handicap(self, count: str) -> str:
        size, stones = self._game.board_size, read_int(count)
        self._check_handicap(stones, size**2 - 1)
        return self._place_handicap(free_handicap_actions(size, stones))

    def set_free_handicap(self, *vertices: str) -> None:
        actions, points = [self._action(each) for each in vertices], self._game.pass_action
        if points in actions or len(set(actions)) < len(actions) or not 2 <= len(actions) < points:
            raise UsageError("bad vertex list")
        self._check_handicap(len(actions), points - 1)
        self._place_handicap(actions)

    def loadsgf(self, first: str, *rest: str) -> None:
        """Loads the first game, with its rules, up to just before the move of the given number."""
        words = [first, *rest]  # a file's name may have spaces
        before = read_int(words.pop()) if rest and rest[-1].isdigit() else math.inf
        try:
            record = next(iterate_sgf(" ".join(words)))
            terms = Terms(
                ruleset_named(record.rules) or self._own_rules, record.komi, record.handicap
            )
            sized = dataclasses.replace(self._game, board_size=record.board_size, max_moves=None)
            self._player.check(terms.applied_to(sized))
        except UsageError as error:
            _log.warning("planzoo: %a", str(error))
            raise UsageError("cannot load file") from error
        self._game = sized
        self._set_up(terms, record.replay(int(max(min(before - 1, len(record.moves)), 0))).steps)

    def _set_up(self, terms: Terms, steps: list[Step]) -> None:
        self._terms, self._game = terms, terms.applied_to(self._game)
        self._replay = Replay(self._game, steps)

    def _check_handicap(self, stones: int, most: int) -> None:
        if not 2 <= stones <= most:
            raise UsageError("invalid number of stones")
        if (self._replay.game.stones(self._replay.state) != EMPTY).any():
            raise UsageError("board not empty")

    def _place_handicap(self, actions: list[int]) -> str:
        stones = Setup(black=tuple(actions), mover=WHITE)
        self._set_up(self._terms._replace(handicap=len(actions)), [stones])
        return self._vertices(actions)

    # Playing

    def play(self, colour: str, vertex: str) -> None:
        """Superko is left to the controller, whose rule may differ from ours."""
        move = Move(read_colour(colour), self._action(vertex))
        if self._replay.is_plainly_illegal(move):
            raise UsageError("illegal move")
        self._replay.take(move)

    def genmove(self, colour: str) -> str:
        return self._move(read_colour(colour))[1]

    def reg_genmove(self, colour: str) -> str:
        """The move that `genmove` would make, unplayed."""
        return self._name_of(self._plan(self._replay.position(read_colour(colour))))

    def _move(self, mover: int) -> tuple[Plan, str]:
        started = time.monotonic()
        plan = self._plan(self._replay.position(mover))
        if not plan.resigns:
            self._replay.take(Move(mover, plan.action))
        if mover in self._clocks:
            self._clocks[mover].charge(time.monotonic() - started)
        return plan, self._name_of(plan)

    def _plan(self, position: Position) -> Plan:
        deadline = None
        if position.player in self._clocks:
            empty_points = int(self._replay.state[EMPTY_COUNT])
            deadline = time.monotonic() + self._clocks[position.player].allowance(empty_points)
        plan = self._player.plan(as_scored(position), deadline)
        if not self._game.counts_stones and plan.action not in position.legal_actions:
            plan = self._player.plan(position, deadline)  # a dead stone is in the way
        if not plan.resigns:
            position.step(plan.action)  # refuses an illegal move
        return plan

    def _name_of(self, plan: Plan) -> str:
        return "resign" if plan.resigns else self._game.action_name(plan.action)

    def undo(self) -> None:
        steps = self._replay.steps
        moves = [index for index, step in enumerate(steps) if isinstance(step, Move)]
        if not moves:
            raise UsageError("cannot undo")
        self._replay = Replay(self._game, steps[: moves[-1]])

    def showboard(self) -> str:
        return f"\n{self._replay.position()}"

    # Analysis

    def lz_analyze(self, *words: str) -> str:
        """One search and its report. Given an interval, `serve` keeps reporting instead."""
        position, _ = self._analysis_request(words)
        plan = self._player.plan(as_scored(position), None)
        return f"\n{info_line(self._player.last_agent, plan, position)}"

    def lz_genmove_analyze(self, *words: str) -> str:
        position, _ = self._analysis_request(words)
        plan, move = self._move(position.player)
        return f"\n{info_line(self._player.last_agent, plan, position)}\nplay {move}"

    def _analysis_request(self, words: Sequence[str]) -> tuple[Position, float]:
        """From `[COLOUR] [[interval] CENTISECONDS]`, the position and the interval in seconds."""
        mover, rest = int(self._replay.state[MOVER]), [word.lower() for word in words]
        if rest and rest[0] in COLOURS:
            mover = COLOURS[rest.pop(0)]
        if len(rest) == 2 and rest[0] == "interval":
            del rest[0]
        if len(rest) > 1:
            raise UsageError(SYNTAX_ERROR)
        return self._replay.position(mover), min(
            read_int(rest[0]) / 100, MAX_SECONDS
        ) if rest else 0

    def _live_request(self, words: list[str]) -> tuple[Position, float] | None:
        if words and words[0].lower() == "lz-analyze":
            with contextlib.suppress(UsageError):  # `answer` reports it
                position, interval = self._analysis_request(words[1:])
                return (as_scored(position), interval) if interval else None
        return None

    # Time

    def time_settings(self, main: str, period: str, stones: str) -> None:
        control = TimeControl(read_float(main), read_float(period), read_int(stones))
        if min(control.main, control.period) < 0:
            raise UsageError(SYNTAX_ERROR)
        self._control = control
        self._wind_clocks()

    def time_left(self, colour: str, seconds: str, stones: str) -> None:
        mover, left, clock = read_colour(colour), read_float(seconds), Clock(self._control)
        clock.set(left, read_int(stones))
        if left > 0 or not self._control.is_unlimited:  # some report 0 for a game without a clock
            self._clocks[mover] = clock
            self._get_ready()

    def _wind_clocks(self) -> None:
        self._clocks = {}
        if not self._control.is_unlimited:
            self._clocks = {colour: Clock(self._control) for colour in (BLACK, WHITE)}
            self._get_ready()

    def _get_ready(self) -> None:
        self._player.get_ready(lambda: as_scored(Replay(self._game).position()))

    # The result

    def final_score(self) -> str:
        score = judge(self._replay.game, self._replay.state).score
        return format_result(score + self._game.komi - self._terms.white_points)

    def final_status_list(self, status: str) -> str:
        if status.lower() not in ("alive", "dead", "seki"):
            raise UsageError(SYNTAX_ERROR)
        chains = getattr(judge(self._replay.game, self._replay.state), status.lower())
        return "\n".join(map(self._vertices, chains))

    def _action(self, vertex: str) -> int:
        action = parse_vertex(vertex, self._game.board_size)
        if action is None:
            is_off_board = re.fullmatch("[A-HJ-Z][0-9]+", vertex.upper())
            raise UsageError("illegal move" if is_off_board else SYNTAX_ERROR)
        return action

    def _vertices(self, actions: list[int]) -> str:
        return " ".join(map(self._game.action_name, actions))
