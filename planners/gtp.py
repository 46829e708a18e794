"""Any Go engine that speaks the Go Text Protocol, as an agent."""

import contextlib
import dataclasses
import os
import shlex
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..envs import Game, Position, UsageError
from ..envs.core.errors import check_float
from ..envs.core.specs import parse_settings
from ..envs.go import Go
from ..envs.go.board import ACTION, BLACK, EMPTY, KO_POINT, NO_POINT, WHITE
from ..envs.go.course import Move
from ..envs.go.vertices import parse_vertex
from .agent import Agent, Plan
from .budget import MAX_SECONDS
from .gtp_process import EngineError, EngineProcess, EngineRefusalError

_COLOURS = ("black", "white")


class GTPAgent(Agent):
    """An outside Go engine, such as `gtp:gnugo --mode gtp`. The rest of the spec is its command.

    It is started without a shell. `timeout` is the seconds that it may take over one reply.
    """

    name = "gtp"

    def __init__(
        self, command: str | Sequence[str], *, timeout: float = 60, seed: int | None = None
    ) -> None:
        super().__init__(seed=seed)
        self._words = _split(command) if isinstance(command, str) else list(map(os.fspath, command))
        if not self._words:
            raise UsageError("gtp needs an engine's command line, as in 'gtp:gnugo --mode gtp'")
        self._timeout = check_float("timeout", timeout, 0.001, MAX_SECONDS)
        self._is_seeded = seed is not None
        self._engine: EngineProcess | None = None
        self._board_size: int | None = None
        self._told: Position | None = None  # what is on the engine's board

    @staticmethod
    def read_settings(text: str) -> dict[str, Any]:
        """As in a shell, a setting may come before the program: `timeout=300 katago gtp`."""
        first, _, rest = text.strip().partition(" ")
        if first.startswith("timeout="):
            return parse_settings(first) | {"command": rest}
        return {"command": text}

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
        self._tell(engine, game, told, position)
        answer = engine.ask(f"genmove {_COLOURS[position.player]}")
        if answer.lower() == "resign":
            plan = Plan.certain(game.pass_action, game.traits.actions)
            return dataclasses.replace(plan, value=-1.0, resigns=True)
        action = parse_vertex(answer, game.board_size)
        if action is None:
            raise EngineError(f"{engine.name} answered genmove with {answer!r:.60}, not a move")
        if not position.action_mask[action]:
            raise EngineError(
                f"{engine.name} played {game.action_name(action)}, which is illegal here; start it "
                f"with the game's rules: {game.ko} ko, and no suicide"
            )
        self._told = position.after([action])
        return Plan.certain(action, game.traits.actions)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._is_seeded |= seed is not None
        self._told = None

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
            if self._is_seeded:
                with contextlib.suppress(EngineRefusalError):  # GNU Go's, and no part of GTP
                    engine.ask(f"set_random_seed {self.random.integers(1, 2**31)}")
        for colour, action in moves:
            engine.ask(f"play {_COLOURS[colour]} {game.action_name(action)}")

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts an engine of its own."""
        return vars(self) | {"_engine": None}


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
