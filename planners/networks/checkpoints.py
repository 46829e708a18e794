"""A checkpoint is a folder: `checkpoint.json`, and the safetensors files that it names.

Those files carry their digests in their names and are written first, so replacing the JSON is the
one step that commits a save, and a crash at any moment leaves the last checkpoint whole.
"""

import dataclasses
import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...envs import UsageError
from ...envs.core.errors import check_choice, check_int
from ...envs.core.specs import format_spec
from ...envs.files.storage import (
    PathLike,
    as_path,
    encode_document,
    locked,
    prepare_folder,
    read_document,
    write_file,
)
from .design import Design
from .factories import NETWORKS, Factory, as_factory, network_class, new_network
from .inputs import RAW
from .runtime import require_learn_extra

Tensors: TypeAlias = dict[str, NDArray[Any]]

VERSION = 2
INDEX = "checkpoint.json"
WEIGHTS = "weights"
SHIPPED = Path(__file__).with_name("shipped")
UNFINISHED = ".first-save"
"""Marks a folder while its first save is under way. Files without a JSON are then no loss."""
TENSOR_FILE = re.compile(r"[a-z]+-[0-9a-f]{16}\.safetensors")


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """What `read_checkpoint` finds in a run's folder."""

    folder: Path
    algorithm: str
    game: str
    settings: dict[str, Any]
    """The game's, in training."""
    ticks_per_move: int
    design: Design
    search: dict[str, Any]
    """The settings of the search that suit this network."""
    run: dict[str, Any] = field(default_factory=dict)
    """How it was trained, and how far."""
    files: dict[str, str] = field(default_factory=dict)

    @property
    def game_spec(self) -> str:
        given = {name: value for name, value in self.settings.items() if value is not None}
        return format_spec(self.game, given)

    def tensors(self, part: str) -> Tensors:
        from safetensors import SafetensorError
        from safetensors.numpy import load

        path = self.folder / self.files[part]
        try:
            content = path.read_bytes()
            if path.name != _file_name(part, content):
                raise damaged(self.folder, f"{path.name} is cut off or changed")
            return dict(load(content))
        except (OSError, SafetensorError) as error:
            if not path.exists() and read_checkpoint(self.folder).files != self.files:
                raise UsageError(
                    f"{self.folder} has been trained on since; read it again"
                ) from None
            raise damaged(self.folder, f"can't read {path.name} ({error})") from error

    def network(self, device: str = "cpu", network: Any = None) -> Any:
        """With its weights. `network` is the class that it was trained with, if that was yours."""
        require_learn_extra(self.algorithm)
        import torch

        weights, factory = self.tensors(WEIGHTS), self.factory(network)
        if factory is None:
            # Built with no memory first, so that a wrong design is refused before it is paid for.
            kind = network_class(self.algorithm, self.design)
            with torch.device("meta"):
                blank = kind(self.design).state_dict()
            if _shapes(blank) != _shapes(weights):
                raise damaged(self.folder, "its weights don't fit the design in its JSON")
        made = new_network(self.algorithm, self.design, 0, factory)
        made.load_arrays(weights)
        if not all(each.isfinite().all() for each in made.parameters()):
            raise damaged(self.folder, "some of its weights are NaN or infinite")
        return made.to(device)

    def factory(self, network: Any) -> Factory | None:
        """What a user gave as `network`, if this checkpoint needs that."""
        name = self.design.module
        if name and network is None:
            raise UsageError(
                f"the checkpoint in {self.folder} holds the weights of your own {name}; give that "
                f"class as network={name}, or in a spec network=python:FILE:{name}"
            )
        if network is not None and not name:
            raise UsageError(
                f"the checkpoint in {self.folder} holds planzoo's own network; leave network out"
            )
        return None if network is None else as_factory(network)

    def export(self, folder: PathLike, *, half: bool = False) -> "Checkpoint":
        """A copy in a new folder that can play but not train on, and is far smaller.

        `half` rounds the weights to float16, which halves it again. They still play in float32.
        """
        weights = self.tensors(WEIGHTS)
        if half:
            weights = {name: _halved(each) for name, each in weights.items()}
        target = prepare_folder(folder)
        with locked(target, busy=f"another process is writing in {target}"):
            if any(path.name != ".lock" for path in target.iterdir()):
                raise UsageError(f"{target} isn't empty; export to a new folder")
            return dataclasses.replace(self, folder=target).save({WEIGHTS: weights})

    def save(self, tensors: Mapping[str, Tensors]) -> "Checkpoint":
        """Write these parts, `WEIGHTS` among them, in place of what the folder held.

        The caller holds the folder's lock.
        """
        earlier, mark = self._tensor_files(), self.folder / UNFINISHED
        try:
            if not (self.folder / INDEX).exists():
                write_file(mark, b"")
            files = {part: self._write(part, arrays) for part, arrays in tensors.items()}
            saved = dataclasses.replace(self, files=files)
            fields = {name: value for name, value in vars(saved).items() if name != "folder"}
            fields["design"] = vars(self.design)
            index = encode_document("checkpoint", VERSION, fields)
            write_file(self.folder / INDEX, index, overwrite=True)
        except UsageError:  # as on a full disk, where half a save would only take up room
            self._keep_only(earlier)
            if not earlier:
                mark.unlink(missing_ok=True)
            raise
        mark.unlink(missing_ok=True)
        self._keep_only(set(files.values()))
        return saved

    def _write(self, part: str, arrays: Tensors) -> str:
        from safetensors.numpy import save

        content = save({name: np.require(each, requirements="C") for name, each in arrays.items()})
        write_file(self.folder / (name := _file_name(part, content)), content, overwrite=True)
        return name

    def _tensor_files(self) -> set[str]:
        names = (path.name for path in self.folder.glob("*.safetensors"))
        return set(filter(TENSOR_FILE.fullmatch, names))

    def _keep_only(self, names: set[str]) -> None:
        for name in self._tensor_files() - names:
            (self.folder / name).unlink(missing_ok=True)


def _halved(array: NDArray[Any]) -> NDArray[Any]:
    fits = array.dtype == np.float32 and np.all(np.abs(array) <= np.finfo(np.float16).max)
    return array.astype(np.float16) if fits else array


def read_checkpoint(path: PathLike) -> Checkpoint:
    """`path` is the folder, or the JSON file in it."""
    if not isinstance(path, str) and not hasattr(path, "__fspath__"):
        raise UsageError(f"checkpoint is the folder that training wrote, not {path!r}")
    given = as_path(path)
    index = given if given.name == INDEX else given / INDEX
    if not os.path.isfile(index):  # noqa: PTH113 - Path's raises for a long name
        raise UsageError(
            f"there is no {INDEX} in {index.parent}; give a folder that training wrote"
        )
    fields = read_document(index, "checkpoint", VERSION)
    try:
        fields["design"] = Design.from_fields(fields["design"])
        fields.pop("moves_per_second", None)
        if "ticks_per_move" not in fields:  # version 1
            is_ours = ":" not in str(fields["game"])
            fields["ticks_per_move"] = (
                dict(fields["settings"]).get("frame_skip", 1) if is_ours else 1
            )
        checkpoint = Checkpoint(folder=index.parent, **fields)
        _check_fields(checkpoint)
    except KeyError as error:
        raise damaged(index.parent, f"its JSON lacks {error}") from error
    except (TypeError, ValueError) as error:
        raise damaged(index.parent, f"its JSON is wrong: {error}") from error
    return checkpoint


def shipped_checkpoints() -> list[Checkpoint]:
    return [read_checkpoint(index) for index in sorted(SHIPPED.glob(f"*/{INDEX}"))]


def _check_fields(checkpoint: Checkpoint) -> None:
    check_choice("algorithm", checkpoint.algorithm, NETWORKS)
    if not checkpoint.design.module and any(part.kind == RAW for part in checkpoint.design.parts):
        raise ValueError("raw inputs need a module")
    check_int("ticks_per_move", checkpoint.ticks_per_move, 1)
    kinds = {"game": str, "settings": dict, "search": dict, "run": dict, "files": dict}
    for name, kind in kinds.items():
        if not isinstance(getattr(checkpoint, name), kind):
            raise TypeError(f"{name} is no {kind.__name__}")
    for name in (checkpoint.files[WEIGHTS], *checkpoint.files.values()):
        if not TENSOR_FILE.fullmatch(name):
            raise ValueError(f"{name!r} is no file of a checkpoint")


def _file_name(part: str, content: bytes) -> str:
    return f"{part}-{hashlib.sha256(content).hexdigest()[:16]}.safetensors"


def _shapes(tensors: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(each.shape) for name, each in tensors.items()}


def damaged(folder: Path, problem: str) -> UsageError:
    return UsageError(f"the checkpoint in {folder} is damaged: {problem}")
