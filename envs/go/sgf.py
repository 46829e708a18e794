"""Go records in SGF: read as people really save them, replayed as recorded, and written."""

import functools
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..core.errors import UsageError, check_int, check_keywords
from ..core.game import Game, State
from ..core.position import Position
from ..core.specs import format_spec
from ..files.records import GameRecord
from ..files.storage import PathLike, write_file
from . import sgf_syntax as syntax
from .board import BLACK, WHITE
from .course import Course, Move, Setup, Step, with_room
from .handicap import handicap_actions, most_stones
from .rules import Go
from .sgf_syntax import MainLine, Node
from .sgf_text import read_text

_COLOURS = "BW"
_SETUP = ("AB", "AW", "AE")
_OTHER_FORMATS = {".gib": "Tygem's GIB", ".ngf": "WBaduk's NGF", ".ugf": "PandaNet's UGF"}
_TERRITORY_RULES = ("japanese", "korean", "jp")
_SITUATIONAL_RULES = ("aga", "nz", "new zealand")


class SgfWarning(UserWarning):
    """Something in a record was unclear, and was read by a guess."""


@dataclass(frozen=True, kw_only=True)
class SgfGame:
    """The main line of one game."""

    board_size: int
    komi: float
    steps: tuple[Step, ...]
    player_names: tuple[str, ...] = ("", "")
    """Black's name and White's."""
    result: str = ""
    """As recorded, such as `B+4.5` or `W+R`."""
    rules: str = ""

    @classmethod
    def of(cls, record: GameRecord, game: Game | None = None) -> Self:
        """One of our own records of Go. Pass the `game` where its name can't make it."""
        game = game or record.make_game()
        if not isinstance(game, Go):
            raise UsageError(f"SGF holds games of Go, and this record is of {record.game}")
        (last,) = deque(record.positions(game), maxlen=1)
        stones = tuple(sorted(handicap_actions(game.board_size, game.handicap)))
        first = WHITE if stones else BLACK
        moves = [Move((first + index) % 2, action) for index, action in enumerate(record.history)]
        result = game.result(last.state) if last.is_over else ""
        if not last.is_over and record.returns[BLACK] != record.returns[WHITE]:
            winner = _COLOURS[record.returns[WHITE] > record.returns[BLACK]]
            result = f"{winner}+{'R' if 'resigned' in record.notes else 'F'}"
        return cls(
            board_size=game.board_size,
            komi=game.komi,
            steps=(Setup(black=stones, mover=WHITE), *moves) if stones else tuple(moves),
            player_names=record.agents,
            result=result,
            rules="Chinese" if game.counts_stones else "Japanese",
        )

    @functools.cached_property
    def moves(self) -> tuple[Move, ...]:
        return tuple(step for step in self.steps if isinstance(step, Move))

    @functools.cached_property
    def final_stones(self) -> tuple[tuple[int, ...], ...]:
        """The actions at which Black's stones stand in the end, and White's."""
        course = self.course()
        stones = course.game.stones(course.state)
        return tuple(tuple(np.flatnonzero(stones == each).tolist()) for each in (BLACK, WHITE))

    @property
    def spec(self) -> str:
        return format_spec(Go.name, self.make_game().settings)

    def make_game(self, **settings: Any) -> Go:
        """The game that the record describes, with room for its moves. Keywords override it."""
        check_keywords(Go.name, Go, settings)
        if settings.get("board_size", self.board_size) != self.board_size:
            raise UsageError(f"the record's board_size is {self.board_size}, and can't be changed")
        recorded: dict[str, Any] = {"board_size": self.board_size, "komi": self.komi}
        recorded["handicap"] = self._handicap()
        if self.rules.lower() in _TERRITORY_RULES:
            recorded |= {"scoring": "territory", "ko": "simple"}
        elif self.rules.lower() in _SITUATIONAL_RULES:
            recorded |= {"ko": "situational"}
        return with_room(Go(**recorded | settings), len(self.moves))

    def course(self, moves: int | None = None, **settings: Any) -> Course:
        """The game up to just before the move that follows so many; by default, to its end."""
        wanted = len(self.moves) if moves is None else check_int("moves", moves, 0, len(self.moves))
        course, played = Course(self.make_game(**settings)), 0
        for step in self.steps:
            played += isinstance(step, Move)
            if played > wanted:
                break
            try:
                course.take(step)
            except UsageError as error:
                raise UsageError(f"move {played}: {error}") from error
        return course

    def position(self, moves: int | None = None, **settings: Any) -> Position:
        """The position after so many moves, for `env.reset(options={"position": ...})`."""
        course = self.course(moves, **settings)
        following = () if moves is None else self.moves[moves:]
        return course.position(following[0].colour if following else None)

    def positions(self, **settings: Any) -> Iterator[Position]:
        """The position before each move, with that move's colour to play, and then the last."""
        course = Course(self.make_game(**settings))
        for step in self.steps:
            if isinstance(step, Move):
                yield course.position(step.colour)
            course.take(step)
        yield course.position()

    def frames(self, game: Game) -> list[State]:
        return [position.state for position in self.positions(**game.settings)]

    def summary(self) -> dict[str, Any]:
        name = self.make_game().action_name
        black, white = ([name(each) for each in stones] for stones in self.final_stones)
        counts = {"board_size": self.board_size, "komi": self.komi, "moves": len(self.moves)}
        return counts | {"black": black, "white": white}

    def credits(self, game: Game) -> list[str]:
        labels = (*map(game.traits.player_name, (BLACK, WHITE)), "Result")
        labelled = zip(labels, (*self.player_names, self.result), strict=True)
        return [f"{label}: {text}" for label, text in labelled if text]

    def encode(self) -> bytes:
        texts = {
            "FF": "4",
            "GM": "1",
            "CA": "UTF-8",
            "AP": syntax.APPLICATION,
            "SZ": str(self.board_size),
            "KM": np.format_float_positional(self.komi, trim="-"),
            "PB": self.player_names[BLACK],
            "PW": self.player_names[WHITE],
            "RE": self.result,
            "RU": self.rules,
            "HA": str(self._handicap() or ""),
        }
        root = {name: [syntax.escaped(text)] for name, text in texts.items() if text}
        nodes = [_node_of(step, self.board_size) for step in self.steps]
        if self.steps and isinstance(self.steps[0], Setup):
            root |= nodes.pop(0)
        return syntax.serialise([root, *nodes])

    def save(self, file: PathLike, *, overwrite: bool = False) -> Path:
        return write_file(file, self.encode(), overwrite=overwrite)

    def _handicap(self) -> int:
        """The number of stones, if the game opens with our own fixed handicap."""
        first = self.steps[0] if self.steps else None
        if not isinstance(first, Setup) or first.white or first.mover != WHITE:
            return 0
        count = len(first.black)
        is_possible = 2 <= count <= most_stones(self.board_size)
        is_fixed = is_possible and {*first.black} == {*handicap_actions(self.board_size, count)}
        return count if is_fixed else 0


def load_sgf(file: PathLike) -> list[SgfGame]:
    """Every game of an SGF file, zipped or not, with its moves checked."""
    return list(iterate_sgf(file))


def iterate_sgf(
    file: PathLike, *, first: int = 1, on_fault: Callable[[UsageError], object] | None = None
) -> Iterator[SgfGame]:
    """Like `load_sgf`, but each game is read only when it is asked for, from the `first` on.

    With `on_fault`, a game that can't be read is left out, and its error is passed to that.
    """
    check_int("first", first, 1)
    text, guessed = read_text(file)
    number = 0
    for number, line in enumerate(syntax.main_lines(text), 1):
        if number < first:
            continue
        if guessed and number == first:
            _warn(f"{file} doesn't declare its true encoding; read as {', '.join(guessed)}")
        place = f"{file}, game {number}"
        try:
            game = _read_game(line, place)
            game.final_stones  # noqa: B018 - replays it, so that a bad move is refused here
        except UsageError as error:
            if on_fault is None:
                raise UsageError(f"{place}, {error}") from error
            on_fault(UsageError(f"{place}, {error}"))
        else:
            yield game
    if not number:
        other = _OTHER_FORMATS.get(Path(file).suffix.lower())
        cause = f"it is in {other} format" if other else 'no game starts with "(;"'
        raise UsageError(f"{file} is no SGF file: {cause}; save the record as SGF")
    if number < first:
        raise UsageError(f"{file} has no game {first}; pick one from 1 to {number:,}")


def _read_game(line: MainLine, place: str) -> SgfGame:
    if line.fault is not None:
        whole_moves = sum("B" in node or "W" in node for node in line.nodes)
        raise UsageError(f"after move {whole_moves}: {line.fault}")
    # The facts of a game may stand in any node. The earliest count.
    root = {name: values for node in reversed(line.nodes) for name, values in node.items()}
    try:
        if syntax.text_of(root, "GM") not in ("", "1"):
            raise UsageError(f"GM[{syntax.text_of(root, 'GM'):.20}] is another game than Go")
        size = syntax.size_of(root)
    except UsageError as error:
        raise UsageError(f"before move 1: {error}") from error
    if line.has_stray_moves:
        _warn(f"{place}: moves follow its closing bracket, and were left out")
    komi, is_guess = syntax.komi_of(root)
    if is_guess:
        _warn(f"{place}: read KM[{syntax.text_of(root, 'KM'):.20}] as a komi of {komi:g}")
    return SgfGame(
        board_size=size,
        komi=komi,
        steps=tuple(_read_steps(line.nodes, size)),
        player_names=(syntax.text_of(root, "PB"), syntax.text_of(root, "PW")),
        result=syntax.text_of(root, "RE"),
        rules=syntax.text_of(root, "RU"),
    )


def _read_steps(nodes: list[Node], size: int) -> Iterator[Step]:
    moves = 0
    has_handicap = any(syntax.text_of(node, "HA") not in ("", "0") for node in nodes[:1])
    try:
        for node in nodes:
            if not node.keys().isdisjoint((*_SETUP, "PL")):
                black, white, empty = (syntax.actions_of(node.get(n, []), size) for n in _SETUP)
                implied = WHITE if has_handicap and black and not moves else None
                named = syntax.text_of(node, "PL")[:1].upper()
                mover = {"B": BLACK, "1": BLACK, "W": WHITE, "2": WHITE}.get(named, implied)
                yield Setup(black, white, empty, mover)
            for name, values in node.items():
                for value in values if name in ("B", "W") else ():
                    yield Move(_COLOURS.index(name), syntax.action_of(value, size))
                    moves += 1
    except UsageError as error:
        raise UsageError(f"move {moves + 1}: {error}") from error


def _node_of(step: Step, size: int) -> Node:
    if isinstance(step, Move):
        return {_COLOURS[step.colour]: [syntax.point_of(step.action, size)]}
    lists = zip(_SETUP, (step.black, step.white, step.empty), strict=True)
    node = {name: [syntax.point_of(each, size) for each in found] for name, found in lists if found}
    return node if step.mover is None else node | {"PL": [_COLOURS[step.mover].encode()]}


def _warn(message: str) -> None:
    warnings.warn(message, SgfWarning, stacklevel=2)
