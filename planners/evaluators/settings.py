"""Reads what users write for `evaluator=` and `policy=`."""

import os
from collections.abc import Callable
from typing import Any, TypeAlias

from ...envs import Position, UsageError
from ...envs.bridges.python_files import python_object
from ...envs.core.errors import check_keywords
from ...envs.core.specs import parse_settings
from ...envs.files.storage import PathLike
from ..networks import Checkpoint
from .interface import Evaluator, PolicyFunction, ValueFunction
from .networks import NetworkEvaluator
from .random_games import RandomGames

EvaluatorSetting: TypeAlias = Evaluator | Callable[[Position], Any] | Checkpoint | PathLike | None


def open_values(name: str, setting: EvaluatorSetting) -> Evaluator | None:
    evaluator = _open(name, setting, ValueFunction)
    if evaluator is not None and not evaluator.has_values:
        raise UsageError(f"{name} must give values, and {type(evaluator).__name__} has none")
    return evaluator


def open_policy(name: str, setting: EvaluatorSetting) -> Evaluator | None:
    evaluator = _open(name, setting, PolicyFunction)
    if evaluator is not None and not evaluator.has_policies:
        raise UsageError(f"{name} must rate the moves, and {type(evaluator).__name__} doesn't")
    return evaluator


def _open(name: str, setting: Any, from_function: Callable[[Any], Evaluator]) -> Evaluator | None:
    if isinstance(setting, str):
        setting = _read_spec(setting)
    if isinstance(setting, type) and issubclass(setting, Evaluator):
        check_keywords(setting.__name__, setting, ())
        setting = setting()
    if setting is None or isinstance(setting, Evaluator):
        return setting
    if isinstance(setting, str | os.PathLike | Checkpoint):
        return NetworkEvaluator(setting)
    if callable(setting):
        return from_function(setting)
    raise UsageError(
        f"{name} must be a function of a Position, a checkpoint's folder, random:games=N or "
        f"python:FILE:NAME; not {setting!r}"
    )


def _read_spec(spec: str) -> Any:
    """What the spec names; a folder's name stays as it is."""
    kind, _, rest = spec.partition(":")
    if kind == "random":
        settings = parse_settings(rest)
        check_keywords(kind, RandomGames, settings)
        return RandomGames(**settings)
    if kind == "python":
        return python_object(rest)
    return spec
