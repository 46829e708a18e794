"""Go records in SGF: loaded, replayed as recorded, and written."""

import functools
import importlib.metadata
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from sgfmill import sgf_grammar, sgf_properties

from ..core.errors import UsageError, check_int, check_keywords
from ..core.game import Game, State
from ..core.position import Position
from ..core.specs import format_spec
from ..drawing.frames import Frames
from ..files.records import GameRecord
from ..files.storage import PathLike, write_file
from .board import BLACK, WHITE
from .game import Go
from .handicap import handicap_actions, most_stones
from .replay import Move, Replay, Setup, Step, with_room
from .rules import MAX_KOMI
from .rulesets import name_of_rules, ruleset_named
from .sgf_reading import APPLICATION, COLOURS, SETUP, SgfWarning, read_fields
from .sgf_syntax import main_lines

_OTHER_FORMATS = {".gib": "Tygem's GIB", ".ngf": "WBaduk's NGF", ".ugf": "PandaNet's UGF"}


@dataclass(frozen=True, kw_only=True)
class SgfGame:
    """The main line of one game of Go, as `load_sgf` reads it."""

    board_size: int
    komi: float
    """As recorded. `make_game` adds the points that the rules give White for a handicap."""
    steps: tuple[Step, ...]
    """Each `Move`, and each `Setup` of stones."""
    handicap: int = 0
    """The number of handicap stones, wherever they were put. They are among the `steps`."""
    player_names: tuple[str, ...] = ("", "")
    """Black's name and White's."""
    result: str = ""
    """As recorded, such as `B+4.5` or `W+R`."""
    rules: str = ""
    """As recorded, such as `Japanese`."""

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
            winner = COLOURS[record.returns[WHITE] > record.returns[BLACK]]
            result = f"{winner}+{'R' if 'resigned' in record.notes else 'F'}"
        return cls(
            board_size=game.board_size,
            komi=game.komi,
            steps=(Setup(black=stones, mover=WHITE), *moves) if stones else tuple(moves),
            handicap=game.handicap,
            player_names=record.agents,
            result=result,
            rules=name_of_rules(game.scoring, game.ko, game.handicap),
        )

    @functools.cached_property
    def moves(self) -> tuple[Move, ...]:
        return tuple(step for step in self.steps if isinstance(step, Move))

    @property
    def history(self) -> tuple[int, ...]:
        """The action of each move."""
        return tuple(move.action for move in self.moves)

    @functools.cached_property
    def final_stones(self) -> tuple[tuple[int, ...], ...]:
        """The actions at which Black's stones stand in the end, and White's."""
        replay = self.replay()
        stones = replay.game.stones(replay.state)
        return tuple(tuple(np.flatnonzero(stones == each).tolist()) for each in (BLACK, WHITE))

    @property
    def spec(self) -> str:
        return format_spec(Go.name, self.make_game().settings)

    def make_game(self, **settings: Any) -> Go:
        """The game that the record describes, with room for its moves. Keywords override it."""
        if settings:
            check_keywords(Go.name, Go, settings)
        if settings.get("board_size", self.board_size) != self.board_size:
            raise UsageError(f"the record's board_size is {self.board_size}, and can't be changed")
        recorded: dict[str, Any] = {"board_size": self.board_size, "komi": self.komi}
        recorded["handicap"] = self._fixed_handicap()
        if (rules := ruleset_named(self.rules)) is not None:
            rules = rules._replace(scoring=settings.get("scoring", rules.scoring))
            komi = min(self.komi + rules.handicap_points(self.handicap), MAX_KOMI)
            recorded |= {"scoring": rules.scoring, "ko": rules.ko, "komi": komi}
        return with_room(Go(**recorded | settings), len(self.moves))

    def replay(self, moves: int | None = None, **settings: Any) -> Replay:
        """The game up to just before the move that follows so many; by default, to its end."""
        steps = self.steps
        if moves is not None and check_int("moves", moves, 0, len(self.moves)) < len(self.moves):
            steps = steps[: [at for at, step in enumerate(steps) if isinstance(step, Move)][moves]]
        replay = Replay(self.make_game(**settings))
        try:
            replay.take(*steps)
        except UsageError as error:
            raise UsageError(f"move {len(replay.history) + 1}: {error}") from error
        return replay

    def position(self, moves: int | None = None, **settings: Any) -> Position:
        """The position after so many moves, for `env.reset(options={"position": ...})`."""
        replay = self.replay(moves, **settings)
        following = () if moves is None else self.moves[moves:]
        return replay.position(following[0].colour if following else None)

    def positions(self, game: Game | None = None, **settings: Any) -> Iterator[Position]:
        """The position before each move, with that move's colour to play, and then the last.

        The settings of a `game`, and then keywords, override the record's.
        """
        replay = Replay(self.make_game(**(game.settings if game else {}) | settings))
        for step in self.steps:
            if isinstance(step, Move):
                yield replay.position(step.colour)
            replay.take(step)
        yield replay.position()

    def frames(self, game: Game | None = None) -> Sequence[State]:
        return Frames(position.state for position in self.positions(game))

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
        """The game as SGF, in UTF-8."""
        texts = {
            "FF": "4",
            "GM": "1",
            "CA": "UTF-8",
            "AP": f"{APPLICATION}:{importlib.metadata.version(APPLICATION)}",
            "SZ": str(self.board_size),
            "KM": np.format_float_positional(self.komi, trim="-"),
            "PB": self.player_names[BLACK],
            "PW": self.player_names[WHITE],
            "RE": self.result,
            "RU": self.rules,
            "HA": str(self.handicap or self._fixed_handicap() or ""),
        }
        root = {
            name: [sgf_grammar.escape_text(text.encode(errors="replace"))]
            for name, text in texts.items()
            if text
        }
        nodes = [_node_of(step, self.board_size) for step in self.steps]
        if self.steps and isinstance(self.steps[0], Setup):
            root |= nodes.pop(0)
        tree = sgf_grammar.Coarse_game_tree()
        tree.sequence = [root, *nodes]
        return bytes(sgf_grammar.serialise_game_tree(tree))

    def save(self, file: PathLike, *, overwrite: bool = False) -> Path:
        return write_file(file, self.encode(), overwrite=overwrite)

    def _fixed_handicap(self) -> int:
        """The number of stones, if the game opens with those of Go's `handicap` setting."""
        first = self.steps[0] if self.steps else None
        if not isinstance(first, Setup) or first.white or first.mover != WHITE:
            return 0
        count = len(first.black)
        is_possible = 2 <= count <= most_stones(self.board_size)
        is_fixed = is_possible and {*first.black} == {*handicap_actions(self.board_size, count)}
        return count if is_fixed else 0


def load_sgf(
    file: PathLike, *, on_fault: Callable[[UsageError], object] | None = None
) -> list[SgfGame]:
    """Every game of an SGF file, zipped or not, with its moves checked.

    Raises `UsageError`, which names the game and the move, if one can't be read. With
    `on_fault`, such a game is left out, and its error is passed to that function instead.
    """
    return list(iterate_sgf(file, on_fault=on_fault))


def iterate_sgf(
    file: PathLike, *, first: int = 1, on_fault: Callable[[UsageError], object] | None = None
) -> Iterator[SgfGame]:
    """Like `load_sgf`, but each game is read only when it is asked for, from the `first` on."""
    check_int("first", first, 1)
    number = 0
    for number, line in enumerate(main_lines(file), 1):
        if number < first:
            continue
        place, doubts = f"{file}, game {number}", list[str]()
        try:
            game = SgfGame(**read_fields(line, doubts.append))
            game.final_stones  # noqa: B018 - replays it, so that a bad move is refused here
        except UsageError as error:
            if on_fault is None:
                hint = "; pass on_fault=print to leave such games out" * (number > 1)
                raise UsageError(f"{place}, {error}{hint}") from error
            on_fault(UsageError(f"{place}, {error}"))
        else:
            for doubt in doubts:
                warnings.warn(f"{place}: {doubt}", SgfWarning, stacklevel=2)
            yield game
    if not number:
        other = _OTHER_FORMATS.get(Path(file).suffix.lower())
        cause = f"it is in {other} format" if other else 'no game starts with "(;"'
        raise UsageError(f"{file} is no SGF file: {cause}; save the record as SGF")
    if number < first:
        raise UsageError(f"{file} has no game {first}; pick one from 1 to {number:,}")


def _node_of(step: Step, size: int) -> dict[str, list[bytes]]:
    if isinstance(step, Move):
        return {COLOURS[step.colour]: [_point_of(step.action, size)]}
    lists = zip(SETUP, (step.black, step.white, step.empty), strict=True)
    node = {name: [_point_of(each, size) for each in found] for name, found in lists if found}
    return node if step.mover is None else node | {"PL": [COLOURS[step.mover].encode()]}


def _point_of(action: int, size: int) -> bytes:
    if action == size * size:
        return b""
    row, column = divmod(action, size)
    return bytes(sgf_properties.serialise_go_point((size - 1 - row, column), size))
