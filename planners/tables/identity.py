"""Which game a table is for."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from ...envs import Game
from ...envs.bridges.tables import TableGame
from ...envs.core.game import declared_name
from ...envs.core.specs import format_spec
from ...envs.files.storage import to_json


@dataclass(frozen=True)
class Identity:
    name: str
    settings: dict[str, Any]

    def __str__(self) -> str:
        return format_spec(self.name, self.settings)


def identify(game: Game) -> Identity:
    """The same wherever the game's file lies, and whatever its `start_settings` are."""
    ignored = game.start_settings
    settings = {key: _plain(value) for key, value in game.settings.items() if key not in ignored}
    if isinstance(game, TableGame):  # a live env has no settings, and a map may be drawn at random
        transitions = b"".join(column.tobytes() for column in game.table)
        settings["transitions"] = hashlib.blake2b(transitions, digest_size=8).hexdigest()
    return Identity(declared_name(game), settings)


def _plain(value: Any) -> Any:
    try:
        return json.loads(to_json(value))
    except (TypeError, ValueError):
        return repr(value)
