"""A game class in the user's own file or module: `python:FILE:CLASS`."""

import dataclasses
import functools
import hashlib
import importlib
import inspect
import os
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from ..core.errors import UsageError, check_choice, check_keywords
from ..core.game import Game, unwritten_rules
from ..core.specs import with_tuples
from ..files.storage import as_path, read_up_to


def python_game(target: str, settings: Mapping[str, Any]) -> Game:
    game_class = _load_class(target)
    check_keywords(game_class.__name__, game_class, settings)
    game = game_class(**with_tuples(game_class, settings))
    vars(game)["_keywords"] = dict(settings)
    return game


def python_object(target: str) -> Any:
    """What `FILE:NAME` names: a function, a class or anything else."""
    module, source, name = _load(target, "python:FILE:NAME, as in python:my_guess.py:material")
    public = [each for each in vars(module) if not each.startswith("__")]
    return vars(module)[check_choice(f"name in {source}", name, public)]


def _load(target: str, form: str) -> tuple[ModuleType, str, str]:
    """The module, where it is, and the name to look up in it."""
    source, _, name = (part.strip() for part in target.rpartition(":"))
    if not source or not name.isidentifier():
        raise UsageError(f"write {form}, not {target!r}")
    if not os.path.isfile(path := as_path(source)):  # noqa: PTH113 - Path's raises for a long name
        return _import(source), source, name
    path = path.resolve()  # a worker may run in another folder
    return _run_file(path, read_up_to(path, -1)), str(path), name


def _load_class(target: str) -> type[Game]:
    module, source, class_name = _load(target, "python:FILE:CLASS, as in python:my_game.py:MyGame")
    games = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Game) and value is not Game
    }
    game_class = games[check_choice(f"Game class in {source}", class_name, games)]
    if problem := unwritten_rules(game_class):
        raise UsageError(problem)
    return _named(game_class, f"{source}:{class_name}")


def _import(name: str) -> ModuleType:
    if name.endswith(".py") or not all(part.isidentifier() for part in name.split(".")):
        raise UsageError(f"there is no file {name}")
    try:
        return importlib.import_module(name)
    except Exception as error:
        raise UsageError(f"there is no file {name}, and importing it failed: {error}") from error


@functools.cache
def _run_file(path: Path, source: bytes) -> ModuleType:
    """Runs again only once the file has changed."""
    module = ModuleType(f"game_file_{hashlib.sha256(bytes(path)).hexdigest()[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pickle look for it there
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # as for a script, its neighbours can be imported
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        place = f"{path}{lines[-1] if lines else ''}"
        raise UsageError(f"can't load {place}: {type(error).__name__}: {error}") from error
    return module


@functools.cache
def _named(game_class: type[Game], target: str) -> type[Game]:
    """A subclass whose name is its spec, so that records and other processes can make it again."""

    def reduce(game: Game) -> tuple[Any, ...]:
        return _blank_game, (target,), game.__getstate__()

    members: dict[str, Any] = {
        "name": f"python:{target}",
        "__reduce__": reduce,
        "__doc__": game_class.__doc__,
    }
    knows_settings = inspect.getattr_static(game_class, "settings") is not vars(Game)["settings"]
    if not knows_settings and not dataclasses.is_dataclass(game_class):
        members["settings"] = property(lambda game: dict(vars(game).get("_keywords", {})))
    return type(game_class.__name__, (game_class,), members | {"__module__": game_class.__module__})


def _blank_game(target: str) -> Game:
    return object.__new__(_load_class(target))
