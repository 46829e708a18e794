"""Whether a checkpoint suits a game, and which of the shipped ones does."""

import contextlib
import dataclasses
import functools
import json
import logging
import shlex
from typing import Any

import numpy as np

from ...envs import Game, UsageError
from ...envs.bridges.bridge import EnvBridge
from ...envs.core.game import declared_name
from ...envs.core.specs import format_spec
from ...envs.files.storage import to_json
from .checkpoints import Checkpoint, shipped_checkpoints
from .design import Described
from .inputs import Part, Reader

_READ_BY_ANY_SIZE = ("board_size", "komi", "handicap", "max_moves")

_log = logging.getLogger("planzoo")


def misfit(checkpoint: Checkpoint, game: Described) -> str | None:
    """Why the checkpoint can't play the game, if it can't."""
    # A game taken from a live env has its class's name instead of its id.
    name = declared_name(game) if isinstance(game, Game) else game.name
    if checkpoint.game != name and not is_live(game):
        return f"the checkpoint in {checkpoint.folder} is for {checkpoint.game}"
    try:
        design = checkpoint.design.for_game(game)
        parts = Reader(game.traits.observation_space, like=design.parts).parts
    except UsageError as error:
        return str(error)
    ours, theirs = _describe(design.parts, design.actions), _describe(parts, game.traits.actions)
    if ours != theirs:
        return (
            f"the checkpoint in {checkpoint.folder} is for {checkpoint.game_spec}, with {ours}; "
            f"this game has {theirs}"
        )
    if not game.traits.simultaneous and design.players != game.traits.players:
        return f"the checkpoint in {checkpoint.folder} is for {design.players} players"
    if len(checkpoint.design.weights) != len(game.traits.objectives):
        return f"the checkpoint in {checkpoint.folder} weighs other objectives than this game's"
    return None


def is_live(game: Described) -> bool:
    return isinstance(game, EnvBridge) and game.origin.is_live


def shipped_for(algorithm: str, game: Described) -> Checkpoint | None:
    named = (
        each
        for each in shipped_checkpoints()
        if (each.algorithm, each.game) == (algorithm, game.name)
    )
    fitting = (each for each in named if misfit(each, game) is None)

    def merit(checkpoint: Checkpoint) -> tuple[bool, int]:
        """Weights are best on their own board. Those of the largest have seen other sizes too."""
        return checkpoint.design.actions == game.traits.actions, checkpoint.design.actions

    return max(fitting, key=merit, default=None)


def how_to_train(algorithm: str, game: Described) -> str:
    changed = {
        name: value
        for name, value in game.settings.items()
        if "seed" not in name and not _goes_without_saying(game, name)
    }
    spec = "ITS_ID" if is_live(game) else shlex.quote(format_spec(game.name, changed))
    records = " --records FILE" if algorithm == "alphago" else ""
    return (
        f"no shipped weights fit it; run `planzoo train {algorithm} {spec}{records} --out DIR`, "
        f"then play {algorithm}:checkpoint=DIR"
    )


def _goes_without_saying(game: Any, name: str) -> bool:
    """Whether the setting is its default, or what a default of None turns into."""
    field = getattr(game, "__dataclass_fields__", {}).get(name)
    if field is None:
        return False
    value = getattr(game, name)
    if field.default is None and value is not None:
        with contextlib.suppress(UsageError):
            return bool(getattr(dataclasses.replace(game, **{name: None}), name) == value)
    return bool(np.array_equal(value, field.default))


def warn_of_other_settings(checkpoint: Checkpoint, game: Described) -> None:
    """Another komi or coin leaves the shapes as they are, and the network none the wiser."""
    settings = json.loads(to_json(game.settings))
    design = checkpoint.design
    read = _READ_BY_ANY_SIZE * design.any_size + ("weights",) * design.any_weights
    differing = {
        name: value
        for name, value in checkpoint.settings.items()
        if value is not None
        and not _is_among(settings.get(name, value), value)
        and name not in read
    }
    if differing:
        _warn_once(checkpoint.algorithm, format_spec(checkpoint.game, differing))


def _is_among(value: Any, trained: Any) -> bool:
    """A pair in the place of one number is the range that training drew from."""
    match value, trained:
        case int(), [int(low), int(high)]:
            return low <= value <= high
    return bool(value == trained)


@functools.cache
def _warn_once(algorithm: str, spec: str) -> None:
    _log.warning("planzoo: %s was trained on %s, and may play worse here", algorithm, spec)


def _describe(parts: tuple[Part, ...], actions: int) -> str:
    shapes = " and ".join("x".join(map(str, part.shape)) for part in parts)
    return f"observations of {shapes}, and {actions} actions"
