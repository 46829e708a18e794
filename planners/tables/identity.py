"""Which game a table is for."""

import dataclasses
import hashlib

from ...envs import Game
from ...envs.bridges.tables import TableGame
from ...envs.core import abilities
from ...envs.files import identity
from ...envs.files.identity import Identity

_NOT_IN_A_TABLE = frozenset(
    (
        "observe",
        "evaluate",
        "margin",
        "rollout_action",
        "rollout_step",
        "rate_actions",
        "symmetries",
        "starts",
    )
)


def identify(game: Game) -> Identity:
    """The same wherever the game's files lie, and whatever its `start_settings` are."""
    found = identity.identify(game, _NOT_IN_A_TABLE.union(abilities.start_settings(game)))
    if not isinstance(game, TableGame):
        return found
    # A live env has no settings, and a map may be drawn at random.
    columns = b"".join(column.tobytes() for column in game.table)
    transitions = {"transitions": hashlib.blake2b(columns, digest_size=8).hexdigest()}
    return dataclasses.replace(
        found,
        settings={**found.settings, **transitions},
        content={**(found.content or {}), **transitions},
    )
