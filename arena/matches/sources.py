"""What an agent plays by: its spec, with the content of each file that it names for the path."""

import inspect
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from ...envs.bridges.python_files import python_object
from ...envs.files.code_digest import code_digest, digest_of
from ...envs.files.identity import file_digest, names_a_file
from ...envs.files.storage import as_path, to_json
from ...planners import Agent, read_checkpoint
from ...planners.networks.checkpoints import INDEX, WEIGHTS
from ...planners.registry import read_spec

_LOG = re.compile(r"(?<![a-z])log|^-o$|^--output", re.IGNORECASE)


@runtime_checkable
class HasContentDigest(Protocol):
    """An agent that plays by something that its spec doesn't name, such as shipped weights."""

    def content_digest(self) -> str:
        """Text that changes whenever that does. It is asked for after `check`."""
        ...


class AgentSources(NamedTuple):
    files: str
    """The digest of its settings, and of the files and weights that it reads."""
    code: str | None
    """The digest of a user's own class, if its source can be read."""
    paths: tuple[Path, ...] = ()

    def agrees_with(self, other: "AgentSources") -> bool:
        codes = (self.code, other.code)
        return self.files == other.files and (None in codes or self.code == other.code)


def is_built_in(agent: Agent) -> bool:
    return type(agent).__module__.startswith("planzoo.")


def agent_sources(spec: str, agent: Agent) -> AgentSources:
    name, factory, settings = read_spec(spec)
    paths: list[Path] = []
    unnamed = agent.content_digest() if isinstance(agent, HasContentDigest) else ""
    # A user's agent that has a digest knows best which of its files matter.
    is_told = unnamed and not is_built_in(agent)
    content = repr(settings) if is_told else _by_content("", settings, paths)
    is_code = inspect.isclass(factory) or inspect.isfunction(factory)
    return AgentSources(
        digest_of(to_json([name, content, unnamed]).encode()),
        code_digest(factory) if is_code else None,
        tuple(paths),
    )


def _by_content(key: str, value: Any, paths: list[Path]) -> Any:
    if isinstance(value, Mapping):
        return {name: _by_content(name, value[name], paths) for name in sorted(value)}
    if isinstance(value, list | tuple):
        return [_by_content(key, each, paths) for each in value]
    if not isinstance(value, str) or _LOG.search(key):  # a log changes with every game
        return repr(value)
    if key == "command":  # each word is the value of the option before it
        words = shlex.split(value, posix=os.name == "posix")
        return [_by_content(*pair, paths) for pair in zip(["", *words], words, strict=False)]
    if value.startswith("python:"):
        found = python_object(value.removeprefix("python:"))
        digest = code_digest(found if inspect.isroutine(found) else _class_of(found))
        source = as_path(value.removeprefix("python:").rpartition(":")[0])
        paths += [source] * names_a_file(source)
        # An object, such as a loaded network, is more than its class.
        is_object = not (inspect.isroutine(found) or inspect.isclass(found))
        return digest, file_digest(source) if is_object and names_a_file(source) else None
    path = as_path(value)
    if names_a_file(index := path if path.name == INDEX else path / INDEX):
        paths.append(index)
        return read_checkpoint(path).files[WEIGHTS]
    is_file_setting = key in ("checkpoint", "table")
    for file in (path, Path(f"{path}.zip")) if is_file_setting else (value,):
        if names_a_file(file):
            paths.append(as_path(file))
            return file_digest(file)
    return value


def _class_of(value: Any) -> type:
    return value if isinstance(value, type) else type(value)
