"""Which game stored work is for: told by the content of its levels and code, not by their paths."""

import dataclasses
import hashlib
import json
import os
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, runtime_checkable

from ..core.errors import UsageError
from ..core.game import Game, declared_name
from ..core.specs import format_spec
from .code_digest import code_digest, digest_of
from .storage import PathLike, as_path, reason_of, to_json

NOT_RULES = frozenset(
    ("name", "text", "view", "action_name", "outcome_name", "move_name", "training_presets")
)
"""The members of a game that change no move and no result."""
_LONGEST_KEPT = 200


@runtime_checkable
class HasContent(Protocol):
    """A game that reads files, such as levels, and can be made again without them."""

    @property
    def portable_settings(self) -> dict[str, Any]:
        """`settings`, with each file's content in the place of its path."""
        ...


@dataclass(frozen=True)
class Identity:
    """Equal for games that play alike. `settings` are as the user gave them, to be shown."""

    name: str
    settings: Mapping[str, Any] = field(compare=False)
    content: Mapping[str, Any] | None
    """The settings, with a digest for each file or level. None in files of version 1."""
    code: str | None = None
    """The digest of a user's own rules. None where it isn't known."""

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        content, code = fields.get("content"), fields.get("code")
        return cls(
            str(fields["game"]),
            dict(fields["settings"]),
            None if content is None else dict(content),
            None if code is None else str(code),
        )

    def to_fields(self) -> dict[str, Any]:
        fields = {"settings": self.settings, "content": self.content, "code": self.code}
        return {"game": self.name, **fields}

    def difference(self, now: "Identity", defaults: Mapping[str, Any]) -> str | None:
        """What tells the two apart. A setting that one lacks, being older, was at its default."""
        if self.name != now.name:
            return "it is another game"
        stored, ours = self.content, now.content
        if stored is None or ours is None:
            stored, ours = self.settings, now.settings
        for name in {**stored, **ours}:
            if stored.get(name, defaults.get(name)) != ours.get(name, defaults.get(name)):
                is_edited = self.settings.get(name) == now.settings.get(name)
                return f"its {name} has changed" if is_edited else f"its {name} is another"
        if None not in (self.code, now.code) and self.code != now.code:
            return "the code of its rules has changed"
        return None

    def agrees_with(self, other: "Identity") -> bool:
        """Whether nothing that both know tells them apart."""
        return self.difference(other, {**self.settings, **other.settings}) is None

    def __str__(self) -> str:
        return format_spec(self.name, self.settings)


_known: dict[tuple[int, frozenset[str]], Identity] = {}


def identify(game: Game, ignored: frozenset[str] = frozenset()) -> Identity:
    """`ignored` names settings and members that don't matter to the work at hand."""
    key = (id(game), ignored)
    if key not in _known:  # a table asks before every move
        content = game.portable_settings if isinstance(game, HasContent) else game.settings
        _known[key] = Identity(
            declared_name(game),
            {name: _plain(value) for name, value in game.settings.items() if name not in ignored},
            {name: _by_content(value) for name, value in content.items() if name not in ignored},
            code_digest(type(game), NOT_RULES | ignored | frozenset(game.settings)),
        )
        weakref.finalize(game, _known.pop, key, None)
    return _known[key]


def file_digest(file: PathLike) -> str:
    try:
        with as_path(file).open("rb") as stream:
            return f"sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()[:32]}"
    except OSError as error:
        raise UsageError(f"can't read {file}: {reason_of(error)}") from error


def names_a_file(value: Any) -> bool:
    """Whether a setting is a file's path. A bare word, such as `tiles`, is taken for none."""
    is_path = isinstance(value, os.PathLike) or (
        isinstance(value, str) and not value.isidentifier()
    )
    return is_path and os.path.isfile(as_path(value))  # noqa: PTH113 - Path's raises for long names


def _by_content(value: Any) -> Any:
    if names_a_file(value):
        return file_digest(value)
    text = to_json(plain := _plain(value))
    return f"sha256:{digest_of(text.encode())}" if len(text) > _LONGEST_KEPT else plain


def defaults_of(game: Game) -> dict[str, Any]:
    fields: Any = dataclasses.fields(game) if dataclasses.is_dataclass(game) else ()
    return {
        each.name: _plain(each.default)
        for each in fields
        if each.default is not dataclasses.MISSING
    }


def _plain(value: Any) -> Any:
    try:
        return json.loads(to_json(value))
    except (TypeError, ValueError):
        return repr(value)
