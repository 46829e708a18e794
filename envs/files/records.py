"""Game records: what was played, stored as JSON, and replayed to positions or a GIF."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..core.episode import Episode
from ..core.errors import UsageError, check_float, check_int, check_seed
from ..core.game import CHANCE, Game, Rewards, State
from ..core.position import Position
from ..core.specs import format_spec
from ..registry import make_game
from .storage import PathLike, encode_document, read_document, write_file
from .trust import check_stored_game

VERSION = 1


@dataclass(frozen=True, kw_only=True)
class GameRecord:
    """A game as it was played: enough to replay it move by move."""

    game: str
    settings: Mapping[str, Any]
    """Those of the episode's own game, so that a level drawn at random is drawn again."""
    agents: tuple[str, ...]
    """Who sat in each seat."""
    seed: int | None = None
    returns: tuple[float, ...]
    """Each seat's sum of rewards."""
    notes: Mapping[str, Any] = field(default_factory=dict)
    """Anything else that JSON can hold, such as the game's index in a match, or a forfeit."""
    history: tuple[int, ...]
    """Every action and chance outcome, in order."""

    def __post_init__(self) -> None:
        _check_kind("game", self.game, str, "a name")
        for name in ("settings", "notes"):
            _check_kind(name, getattr(self, name), Mapping, "a mapping")
        for name in ("agents", "returns", "history"):
            _check_kind(name, getattr(self, name), list | tuple, "a list")
        vars(self).update(
            agents=tuple(_check_kind("an agent", each, str, "text") for each in self.agents),
            seed=check_seed(self.seed),
            returns=tuple(check_float("a return", each) for each in self.returns),
            history=tuple(check_int("a move", each, -(2**31)) for each in self.history),
        )
        if not self.agents or len(self.agents) != len(self.returns):
            raise UsageError("agents and returns must each have one entry for every seat")

    @classmethod
    def of(
        cls,
        episode: Episode,
        *,
        returns: Sequence[float],
        agents: Sequence[str] | None = None,
        seed: int | None = None,
        notes: Mapping[str, Any] | None = None,
    ) -> Self:
        """The record of an episode so far, which must have begun at the start of its game."""
        game = episode.game
        return cls(
            game=game.name,
            settings=game.settings,
            agents=tuple(agents or (f"player_{seat}" for seat in range(game.player_count))),
            seed=seed,
            returns=tuple(returns),
            notes=dict(notes or {}),
            history=tuple(episode.history),
        )

    @classmethod
    def load(cls, file: PathLike) -> Self:
        """Checks the file's form. Its moves are checked as they are replayed."""
        document = read_document(file, "record", VERSION)
        fields: dict[str, Any] = {"seed": None, "notes": {}} | document
        try:
            return cls(**{each.name: fields[each.name] for each in dataclasses.fields(cls)})
        except KeyError as error:
            raise UsageError(f"the record {file} is damaged: it lacks {error}") from error
        except UsageError as error:
            raise UsageError(f"the record {file} is damaged: {error}") from error

    def save(self, file: PathLike, *, overwrite: bool = False) -> Path:
        return write_file(file, self.encode(), overwrite=overwrite)

    def encode(self) -> bytes:
        return encode_document("record", VERSION, vars(self))

    @property
    def spec(self) -> str:
        return format_spec(self.game, self.settings)

    def make_game(self, *, trusted: bool = False) -> Game:
        """The record's game. One that would run a file or import a module must be `trusted`."""
        check_stored_game(self.game, self.settings, "this record", trusted)
        return make_game(self.game, **self.settings)

    def positions(self, game: Game | None = None) -> Iterator[Position]:
        """The start, and the position after each entry of the history.

        Pass the `game` itself where its name can't make it, as when it isn't registered.
        """
        return (position for position, _ in self._replay(game or self.make_game()))

    def replayed_returns(self, game: Game | None = None) -> list[float]:
        """What the moves earn today. They differ from `returns` if, say, a level was edited."""
        earned = (rewards @ at.weights for at, rewards in self._replay(game or self.make_game()))
        return [float(each) for each in np.sum(list(earned), axis=0)]

    def _replay(self, game: Game) -> Iterator[tuple[Position, Rewards]]:
        _check_replayable(game)
        if len(self.agents) != game.player_count:
            raise UsageError(
                f"the record has {len(self.agents)} seats, and {self.spec} {game.player_count}"
            )
        position = Position(game)
        yield position, np.zeros((game.player_count, game.objective_count))
        for number, move in enumerate(self.history, 1):
            try:
                position, rewards = position.step(move)
            except UsageError as error:
                raise UsageError(f"move {number} of the record can't be played: {error}") from error
            yield position, rewards

    def frames(self, game: Game | None = None) -> list[State]:
        """The states that a viewer is shown. Where all move at once, there is one a tick."""
        game = game or self.make_game()
        states, last_mover = [], game.player_count
        for position in self.positions(game):
            if position.player == CHANCE and game.traits.simultaneous:
                continue
            if not game.traits.simultaneous or position.player <= last_mover:
                states.append(position.state)
            last_mover = position.player
        return states or [position.state]

    def credits(self, game: Game) -> list[str]:
        """Who sat where, and how they did."""
        return [
            f"{game.traits.player_name(seat)} ({agent}): {self.returns[seat]:+g}"
            + ", resigned" * (self.notes.get("resigned") == seat)
            for seat, agent in enumerate(self.agents)
        ]

    def gif(self, game: Game | None = None) -> bytes:
        from ..drawing.gif import encode_gif

        game = game or self.make_game()
        return encode_gif(game.view(), self.frames(game))

    def write_gif(
        self, file: PathLike, game: Game | None = None, *, overwrite: bool = False
    ) -> Path:
        return write_file(file, self.gif(game), overwrite=overwrite)


def check_recordable(game: Game) -> None:
    _check_replayable(game)
    encode_document("record", VERSION, game.settings)  # refuses settings that JSON can't hold


def _check_replayable(game: Game) -> None:
    if game.traits.chance == "sampled":
        raise UsageError(
            f"{game.name} can't be replayed from a record: its chance is only sampled, so the "
            "history doesn't say what happened"
        )


def _check_kind(name: str, value: Any, kind: Any, description: str) -> Any:
    if not isinstance(value, kind):
        raise UsageError(f"{name} must be {description}, not {value!r:.40}")
    return value
