"""A checkpoint is a folder: `checkpoint.json`, and the safetensors files that it names.

Those files carry their digests in their names and are written first, so replacing the JSON is the
one step that commits a save, and a crash at any moment leaves the last checkpoint whole.
"""

import dataclasses
import hashlib
import os
import pkgutil
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...envs import UsageError
from ...envs.core.errors import check_choice, check_float
from ...envs.core.specs import format_spec
from ...envs.files.storage import (
    PathLike,
    as_path,
    encode_document,
    prepare_folder,
    read_document,
    write_file,
)
from .design import Design
from .runtime import require_learn_extra

if TYPE_CHECKING:
    from .layers import Network

Tensors: TypeAlias = dict[str, NDArray[Any]]

VERSION = 1
INDEX = "checkpoint.json"
WEIGHTS = "weights"
SHIPPED = Path(__file__).with_name("shipped")
NETWORKS = {
    "actor_critic": f"{__package__}.actor_critic:ActorCriticNetwork",
    "alphago": f"{__package__}.alphago:AlphaGoNetwork",
    "alphazero": f"{__package__}.policy_value:PolicyValueNetwork",
    "muzero": f"{__package__}.muzero:MuZeroNetwork",
}
"""The network class of each algorithm."""

TENSOR_FILE = re.compile(r"[a-z]+-[0-9a-f]{16}\.safetensors")


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """What `read_checkpoint` finds in a run's folder."""

    folder: Path
    algorithm: str
    game: str
    settings: dict[str, Any]
    """The game's, in training."""
    moves_per_second: float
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
            raise damaged(self.folder, f"can't read {path.name} ({error})") from error

    def network(self, device: str = "cpu") -> "Network":
        require_learn_extra(self.algorithm)
        import torch

        weights = self.tensors(WEIGHTS)
        # Built with no memory first, so that a wrong design is refused before it is paid for.
        # The import comes before, or the constants of its modules would have none either.
        kind = pkgutil.resolve_name(NETWORKS[self.algorithm])
        with torch.device("meta"):
            blank = kind(self.design).state_dict()
        if _shapes(blank) != _shapes(weights):
            raise damaged(self.folder, "its weights don't fit the design in its JSON")
        if not all(np.isfinite(each).all() for each in weights.values()):
            raise damaged(self.folder, "some of its weights are NaN or infinite")
        network = new_network(self.algorithm, self.design, seed=0)
        network.load_arrays(weights)
        return network.to(device)

    def export(self, folder: PathLike) -> "Checkpoint":
        """A copy in a new folder that can play but not train on, and is far smaller."""
        target = prepare_folder(folder)
        if any(target.iterdir()):
            raise UsageError(f"{target} isn't empty; export to a new folder")
        return dataclasses.replace(self, folder=target).save({WEIGHTS: self.tensors(WEIGHTS)})

    def save(self, tensors: Mapping[str, Tensors]) -> "Checkpoint":
        """Write these parts, `WEIGHTS` among them, in place of what the folder held."""
        earlier = self._tensor_files()
        try:
            files = {part: self._write(part, arrays) for part, arrays in tensors.items()}
            saved = dataclasses.replace(self, files=files)
            fields = {name: value for name, value in vars(saved).items() if name != "folder"}
            fields["design"] = vars(self.design)
            index = encode_document("checkpoint", VERSION, fields)
            write_file(self.folder / INDEX, index, overwrite=True)
        except UsageError:  # as on a full disk, where half a save would only take up room
            self._keep_only(earlier)
            raise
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


def new_network(algorithm: str, design: Design, seed: int) -> "Network":
    """Leaves torch's own generator as it was."""
    import torch

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network: Network = pkgutil.resolve_name(NETWORKS[algorithm])(design)
    return network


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
    check_float("moves_per_second", checkpoint.moves_per_second, 1e-6)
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
