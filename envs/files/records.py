"""Game records: what was played, stored as JSON, and replayed to positions or a GIF."""

import dataclasses
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from ..core.display import html_image, html_table, html_text
from ..core.episode import Episode
from ..core.errors import UsageError, check_float, check_int, check_seed
from ..core.game import CHANCE, Game, Rewards, State
from ..core.position import Position
from ..core.specs import format_spec
from ..drawing.frames import Frames
from ..registry import game_factory, game_names, make_game
from .code_digest import digest_of
from .identity import HasContent, identify
from .storage import PathLike, as_path, encode_document, read_document, to_json, write_file
from .trust import check_stored_game

VERSION = 2


@runtime_checkable
class Replayable(Protocol):
    """What viewers need of a record, be it a `GameRecord` or one in a game's own format."""

    @property
    def spec(self) -> str: ...

    @property
    def history(self) -> Sequence[int]: ...

    def make_game(self) -> Game: ...

    def positions(self, game: Any = None) -> Iterator[Position]: ...

    def frames(self, game: Any) -> Sequence[State]: ...

    def credits(self, game: Any) -> list[str]: ...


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
    content: Mapping[str, Any] | None = field(default_factory=dict, repr=False)
    """Settings that replace those which name files, such as a level's rows. None in version 1."""
    rules: Mapping[str, str] = field(default_factory=dict, repr=False)
    """For a user's own game: digests of its `source`, and of the position at the `end`."""

    def __post_init__(self) -> None:
        _check_kind("game", self.game, str, "a name")
        for name in ("settings", "notes", "rules", *["content"] * (self.content is not None)):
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
        source = _source_of(game)
        return cls(
            game=game.name,
            settings=game.settings,
            agents=tuple(agents or (f"player_{seat}" for seat in range(game.player_count))),
            seed=seed,
            returns=tuple(returns),
            notes=dict(notes or {}),
            history=tuple(episode.history),
            content=_content_of(game),
            rules={"source": source, "end": _seen_in(Position(game, episode.state))}
            if source
            else {},
        )

    @classmethod
    def load(cls, file: PathLike) -> Self:
        """Checks the file's form. Its moves are checked as they are replayed."""
        document = read_document(file, "record", VERSION)
        fields: dict[str, Any] = {
            "seed": None,
            "notes": {},
            "content": None,
            "rules": {},
        } | document
        try:
            record = cls(**{each.name: fields[each.name] for each in dataclasses.fields(cls)})
        except KeyError as error:
            raise UsageError(f"the record {file} is damaged: it lacks {error}") from error
        except UsageError as error:
            raise UsageError(f"the record {file} is damaged: {error}") from error
        return dataclasses.replace(record, game=_found_again(record.game, as_path(file).parent))

    def save(self, file: PathLike, *, overwrite: bool = False) -> Path:
        return write_file(file, self.encode(), overwrite=overwrite)

    def encode(self) -> bytes:
        return encode_document("record", VERSION, vars(self))

    @property
    def spec(self) -> str:
        return format_spec(self.game, self.settings)

    def make_game(self, *, trusted: bool = False) -> Game:
        """The record's game. One that would run a file or import a module must be `trusted`."""
        settings = {**self.settings, **(self.content or {})}
        check_stored_game(self.game, settings, "this record", trusted)
        if self.content is None and self.game in game_names():
            settings = getattr(game_factory(self.game), "upgrade_settings", dict)(settings)
        return make_game(self.game, **settings)

    def positions(self, game: Game | None = None) -> Iterator[Position]:
        """The start, and the position after each entry of the history.

        Pass the `game` itself where its name can't make it, as when it isn't registered.
        """
        return (position for position, _ in self._replay(game or self.make_game()))

    def replayed_returns(self, game: Game | None = None) -> list[float]:
        """What the moves earn under the game's own weights, leaving out any forfeit."""
        earned = (rewards @ at.weights for at, rewards in self._replay(game or self.make_game()))
        return [float(each) for each in np.sum(list(earned), axis=0)]

    def _replay(self, game: Game) -> Iterator[tuple[Position, Rewards]]:
        _check_replayable(game)
        if len(self.agents) != game.player_count:
            raise UsageError(
                f"the record has {len(self.agents)} seats, and {self.spec} {game.player_count}"
            )
        if self.rules and _source_of(game) != self.rules.get("source"):
            self._check_outcome(game)
        return self._steps(game)

    def _check_outcome(self, game: Game) -> None:
        """An edit to the game's source matters only if the record then goes differently."""
        earned = np.zeros(game.player_count)
        for position, rewards in self._steps(game):
            earned += rewards @ position.weights
        is_forfeit = not position.is_over or "illegal_action" in self.notes
        is_paid_alike = is_forfeit or np.allclose(earned, self.returns)
        if not is_paid_alike or _seen_in(position) != self.rules.get("end"):
            raise UsageError(
                f"{game.name} has been edited since this record was made, and its moves now end "
                "differently; replay it with the earlier version"
            )

    def _steps(self, game: Game) -> Iterator[tuple[Position, Rewards]]:
        position = Position(game)
        yield position, np.zeros((game.player_count, game.objective_count))
        for number, move in enumerate(self.history, 1):
            try:
                position, rewards = position.step(move)
            except UsageError as error:
                raise UsageError(f"move {number} of the record can't be played: {error}") from error
            yield position, rewards

    def frames(self, game: Game | None = None) -> Sequence[State]:
        """The states that a viewer is shown. Where all move at once, there is one a tick."""
        return Frames(self._shown(game or self.make_game()))

    def _shown(self, game: Game) -> Iterator[State]:
        last_mover = game.player_count
        for position in self.positions(game):
            if position.player == CHANCE and game.traits.simultaneous:
                continue
            if not game.traits.simultaneous or position.player <= last_mover:
                yield position.state
            last_mover = position.player
        if last_mover == game.player_count:  # only chance has moved
            yield position.state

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

    def _repr_html_(self) -> str:
        try:
            game = self.make_game()
            picture = html_image(self.gif(game), "gif", self.spec)
            names = [game.traits.player_name(seat) for seat in range(game.player_count)]
        except UsageError as error:  # showing a record is no reason to trust it
            picture = html_text(f"No animation: {error}")
            names = [str(seat) for seat in range(len(self.agents))]
        rows = zip(names, self.agents, (f"{each:+g}" for each in self.returns), strict=True)
        return picture + html_table(self.spec, ("Seat", "Agent", "Return"), rows)


def check_recordable(game: Game) -> None:
    _check_replayable(game)
    encode_document("record", VERSION, game.settings)  # refuses settings that JSON can't hold


def _content_of(game: Game) -> dict[str, Any]:
    if not isinstance(game, HasContent):
        return {}
    given, portable = game.settings, game.portable_settings
    return {
        name: value
        for name, value in portable.items()
        if to_json(value) != to_json(given.get(name))
    }


def _source_of(game: Game) -> str:
    """A digest of a user's own code and the files that it is given; empty for other games."""
    identity = identify(game)
    return digest_of(to_json([identity.code, identity.content]).encode()) if identity.code else ""


def _seen_in(position: Position) -> str:
    seen = position.observe(0)
    parts = seen.values() if isinstance(seen, Mapping) else [seen]
    return digest_of(b"".join(np.asarray(part, np.float32).tobytes() for part in parts))


def _found_again(game: str, folder: Path) -> str:
    """A `python:FILE:CLASS` whose file is gone may lie beside the record, or in this folder."""
    written = re.fullmatch(r"python:(.*[/\\](.+\.py)):(\w+)", game)
    if written is None or os.path.isfile(written[1]):  # noqa: PTH113 - Path's raises for long names
        return game
    found = next(filter(os.path.isfile, (folder / written[2], Path(written[2]))), None)
    return game if found is None else f"python:{found}:{written[3]}"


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
