"""What can be played, and by whom: read from the registered classes themselves."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from ..envs import UsageError, game_names
from ..envs.core.settings import describe_settings
from ..envs.registry import game_factory
from ..planners import agent_names
from ..planners.registry import agent_factory


class Entry(NamedTuple):
    name: str
    summary: str
    settings: dict[str, Any]
    """The settings that have a default, with it."""
    required: list[str]
    ranges: dict[str, str]
    help: dict[str, str]


def list_games() -> list[Entry]:
    return [_describe(name, game_factory) for name in game_names()]


def list_agents() -> list[Entry]:
    return [_describe(name, agent_factory) for name in agent_names()]


def _describe(name: str, find: Callable[[str], Callable[..., object]]) -> Entry:
    try:
        factory = find(name)
    except (ImportError, UsageError) as error:
        return Entry(name, f"Not available: {error}", {}, [], {}, {})
    rows = describe_settings(factory)
    return Entry(
        name,
        " ".join((inspect.getdoc(factory) or "").split("\n\n")[0].split()),
        {row.name: row.default for row in rows if not row.required},
        [row.name for row in rows if row.required],
        {row.name: row.range for row in rows if row.range},
        {row.name: row.help for row in rows if row.help},
    )
