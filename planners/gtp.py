"""Any Go engine that speaks the Go Text Protocol, as an agent."""

import contextlib
import dataclasses
import os
import re
import shlex
import threading
import time
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ..envs import Game, Position, UsageError
from ..envs.core.errors import check_float, check_int
from ..envs.core.specs import parse_settings
from ..envs.go import Go, Move
from ..envs.go.board import ACTION, BLACK, EMPTY, KO_POINT, NO_POINT, WHITE
from ..envs.go.vertices import parse_vertex
from .agent import Agent, Plan
from .budget import MAX_SECONDS
from .gtp_clock import Clock, TimeControl
from .gtp_process import EngineError, EngineProcess, EngineRefusalError
from .mcts import MCTS

_COLOURS = ("black", "white")
_CAPTURING_SIMULATIONS = 2000


class GTPAgent(Agent):
    """An outside Go engine, such as `gtp:gnugo --mode gtp`. The rest of the spec is its command.

    Where it would pass with dead stones of the opponent's on the board, it captures them first,
    since the game counts every stone as alive.

    Args:
        command: a command line or its words. No shell runs it.
        seconds: the engine's time for each move, once any `main_time` is spent.
        main_time: its seconds for the whole game.
        timeout: the seconds that a reply may take beyond what the clock allows.
    """

    name = "gtp"

    def __init__(
        self,
        command: str | Sequence[str],
        *,
        seconds: float | None = None,
        main_time: int | None = None,
        timeout: float = 60,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed=seed)
        self._words = _split(command) if isinstance(command, str) else list(map(os.fspath, command))
        if not self._words:
            raise UsageError("gtp needs an engine's command line, as in 'gtp:gnugo --mode gtp'")
        self._timeout = check_float("timeout", timeout, 0.001, MAX_SECONDS)
        self._control = _time_control(seconds, main_time)
        self._clocks: dict[int, Clock] = {}
        self._moves_seen = 0
        self._is_seeded = seed is not None
        self._engine: EngineProcess | None = None
        self._board_size: int | None = None
        self._told: Position | None = None  # what is on the engine's board

    @staticmethod
    def read_settings(text: str) -> dict[str, Any]:
        """Settings come before the program: `seconds=2,timeout=300 katago gtp`."""
        settings: dict[str, Any] = {}
        while found := re.match(r"\s*([a-z_]+=\S*)", text):
            settings, text = settings | parse_settings(found[1]), text[found.end() :]
        return settings | {"command": text}

    def check(self, game: Game) -> None:
        if not isinstance(game, Go):
            raise self.refuse(game, "the Go Text Protocol is for go alone")
        engine = self._running()
        if self._board_size != game.board_size:
            try:
                engine.ask(f"boardsize {game.board_size}")
            except EngineRefusalError as error:
                raise self.refuse(game, str(error)) from error
            self._board_size, self._told = game.board_size, None

    def choose(self, position: Position, stop: threading.Event) -> Plan:
        """GTP has no way to hurry an engine, so `stop` goes unheard."""
        game, engine = position.game, self._running()
        assert isinstance(game, Go)
        told, self._told = self._told, None
        if len(position.history) < self._moves_seen:  # a new game, though nobody said so
            self._clocks = {}
        self._moves_seen = len(position.history) + 1
        self._tell(engine, game, told, position)
        action = self._generate(engine, position, "genmove")
        if action == game.pass_action and _sees_dead_stones(engine, game, position):
            action = self._capture(engine, game, position)
        if action is None:
            plan = Plan.certain(game.pass_action, game.traits.actions)
            return dataclasses.replace(plan, value=-1.0, resigns=True)
        self._told = position.after([action])
        return Plan.certain(action, game.traits.actions)

    def _generate(self, engine: EngineProcess, position: Position, command: str) -> int | None:
        """The legal move that the engine has played on its board, or None if it resigns."""
        game, colour = position.game, _COLOURS[position.player]
        assert isinstance(game, Go)
        with self._on_the_clock(engine, position.player) as thinking:
            answer = engine.ask(f"{command} {colour}", thinking)
            action = parse_vertex(answer, game.board_size)
            if action is not None and not position.action_mask[action]:
                answer = self._choose_again(engine, game, position, thinking) or answer
                action = parse_vertex(answer, game.board_size)
        if answer.lower() == "resign":
            return None
        if action is None:
            raise EngineError(f"{engine.name} answered {command} with {answer!r:.60}, not a move")
        if not position.action_mask[action]:
            raise EngineError(
                f"{engine.name} played {game.action_name(action)}, which is illegal here; start it "
                f"with the game's rules: {game.ko} ko, and no suicide"
            )
        return action

    def _choose_again(
        self, engine: EngineProcess, game: Go, position: Position, thinking: float
    ) -> str | None:
        """GNU Go knows no superko by default, but can be given the moves to choose from."""
        if not _knows(engine, "restricted_genmove"):
            return None
        self._tell(engine, game, None, position)
        moves = [game.action_name(each) for each in position.legal_actions[:-1]]
        if not moves:
            engine.ask(f"play {_COLOURS[position.player]} pass")
            return "pass"
        return engine.ask(
            f"restricted_genmove {_COLOURS[position.player]} {' '.join(moves)}", thinking
        )

    def _capture(self, engine: EngineProcess, game: Go, position: Position) -> int | None:
        """A move in place of the pass that the engine has just played."""
        if engine.try_to_ask("undo") is None:
            self._tell(engine, game, None, position)
        if _knows(engine, "kgs-genmove_cleanup"):
            return self._generate(engine, position, "kgs-genmove_cleanup")
        seed = int(self.random.integers(2**63))
        action = MCTS(simulations=_CAPTURING_SIMULATIONS, seed=seed).act(position)
        engine.ask(f"play {_COLOURS[position.player]} {game.action_name(action)}")
        return action

    @contextlib.contextmanager
    def _on_the_clock(self, engine: EngineProcess, colour: int) -> Iterator[float]:
        """Tells the engine its time, and gives the most seconds that it may think."""
        if self._control is None:
            yield 0
            return
        clock = self._clocks.setdefault(colour, Clock(self._control))
        seconds, stones = clock.left
        engine.try_to_ask(f"time_left {_COLOURS[colour]} {int(seconds)} {stones}")
        started = time.monotonic()
        yield seconds + self._control.period
        clock.charge(time.monotonic() - started)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._is_seeded |= seed is not None
        self._told, self._clocks = None, {}

    def close(self) -> None:
        if self._engine is not None:
            self._engine.close()

    def _running(self) -> EngineProcess:
        if self._engine is None or not self._engine.is_usable:
            self._board_size = self._told = None
            self._engine = EngineProcess(self._words, self._timeout)
        return self._engine

    def _tell(
        self, engine: EngineProcess, game: Go, told: Position | None, position: Position
    ) -> None:
        moves = None if told is None else _moves_between(told, position)
        if moves is None:
            moves, komi = _from_empty_board(game, position)
            engine.ask("clear_board")
            engine.ask(f"komi {np.format_float_positional(komi, trim='-')}")
            if (control := self._control) is not None:
                engine.ask(f"time_settings {control.main} {control.period} {control.stones}")
            if self._is_seeded:
                engine.try_to_ask(f"set_random_seed {self.random.integers(1, 2**31)}")
        for colour, action in moves:
            engine.ask(f"play {_COLOURS[colour]} {game.action_name(action)}")

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts an engine of its own."""
        return vars(self) | {"_engine": None}


def _time_control(seconds: float | None, main_time: int | None) -> TimeControl | None:
    """GTP counts whole seconds, so half a second a move is one second for two moves."""
    main = 0 if main_time is None else check_int("main_time", main_time, 1, int(MAX_SECONDS))
    if seconds is None:
        return TimeControl(main) if main else None
    period = Fraction(check_float("seconds", seconds, 0.01, MAX_SECONDS)).limit_denominator(100)
    return TimeControl(main, period.numerator, period.denominator)


def _knows(engine: EngineProcess, command: str) -> bool:
    return engine.try_to_ask(f"known_command {command}") == "true"


def _sees_dead_stones(engine: EngineProcess, game: Go, position: Position) -> bool:
    """Whether the engine thinks that any of its opponent's stones are dead."""
    theirs = set(np.flatnonzero(game.stones(position.state) == 1 - position.player).tolist())
    listed = engine.try_to_ask("final_status_list dead") if theirs else None
    return any(parse_vertex(each, game.board_size) in theirs for each in (listed or "").split())


def _split(command: str) -> list[str]:
    """Words as a shell would find them. Nothing is expanded but a leading `~/`."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt":
        lexer.escape = ""
    try:
        return [str(Path.home() / word[2:]) if word.startswith("~/") else word for word in lexer]
    except ValueError as error:
        raise UsageError(f"can't read the command {command!r}: {str(error).lower()}") from error


def _moves_between(earlier: Position, later: Position) -> list[Move] | None:
    """None unless plain play leads from the one to the other."""
    known = len(earlier.history)
    if earlier.game != later.game or later.history[:known] != earlier.history:
        return None
    moves = []
    try:
        for action in later.history[known:]:
            moves.append(Move(earlier.player, action))
            earlier = earlier.after([action])
    except UsageError:
        return None
    # Not whole states: a position that was set up, or replayed as recorded, has another past.
    game = later.game
    assert isinstance(game, Go)
    is_same = np.array_equal(game.stones(earlier.state), game.stones(later.state))
    return moves if is_same and earlier.key == later.key else None


def _from_empty_board(game: Go, position: Position) -> tuple[list[Move], float]:
    """Moves that lead to the position, and the komi that then gives the same score."""
    start = Position(game)
    moves = _moves_between(start, position)
    if moves is not None:
        return _placed(game.stones(start.state).ravel()) + moves, game.komi
    # Only the stones can be told, and the last move where it matters: a pass, or a ko's capture.
    state, opponent = position.state, 1 - position.player
    stones, prisoners = game.stones(state).ravel(), list(game.prisoners(state))
    last, moves = game.last_action(state), []
    if last == game.pass_action:
        moves = [Move(opponent, last)]
    elif last is not None and state[KO_POINT] != NO_POINT:
        stones[last], stones[state[state[KO_POINT] + ACTION]] = EMPTY, position.player
        prisoners[opponent] -= 1
        moves = [Move(opponent, last)]
    unseen_lead = 0 if game.counts_stones else prisoners[BLACK] - prisoners[WHITE]
    return _placed(stones) + moves, game.komi - unseen_lead


def _placed(stones: Any) -> list[Move]:
    """In any order, the stones of a legal position capture nothing."""
    return [
        Move(colour, action) for action, colour in enumerate(stones.tolist()) if colour != EMPTY
    ]
