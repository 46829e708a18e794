"""Reads what Stable-Baselines3 saves. A file that isn't trusted can name only standard classes."""

import base64
import contextlib
import importlib
import io
import json
import pickle
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..envs import UsageError
from ..envs.files.trust import require_trust

_NEEDED = ("policy_class", "policy_kwargs", "observation_space", "action_space")
_LAST_SEEN = ("_last_obs", "_last_original_obs")
_SB3 = "stable_baselines3"
# In each of these packages, the classes that derive from one of those after it.
_STANDARD = {
    "gymnasium.spaces": ("Space",),
    "torch.nn.modules.activation": ("Module",),
    "torch.optim": ("Optimizer",),
    _SB3: ("BasePolicy", "BaseFeaturesExtractor", "Optimizer", "VecNormalize", "RunningMeanStd"),
    "sb3_contrib": ("BasePolicy",),
    "planzoo.wrappers.sb3": ("BaseFeaturesExtractor",),
    "collections": ("OrderedDict",),
}


def read_model(path: Path, trusted: bool) -> tuple[dict[str, Any], Any]:
    """Those of a saved model's attributes that playing needs, and its policy's weights."""
    import torch

    with _reading(path, "a Stable-Baselines3 model"):
        file = next((each for each in (path, Path(f"{path}.zip")) if each.is_file()), None)
    if file is None:
        raise UsageError(f"there is no file {path}; give the .zip that model.save() wrote")
    with _reading(file, "a Stable-Baselines3 model"), zipfile.ZipFile(file) as archive:
        entries = json.loads(archive.read("data")) if "data" in archive.namelist() else {}
        model = {name: entries[name] for name in (*_NEEDED, *_LAST_SEEN) if name in entries}
        for name, entry in model.items():
            if isinstance(entry, dict) and ":serialized:" in entry:
                model[name] = _unpickle(base64.b64decode(entry[":serialized:"]), file, trusted)
        if "policy.pth" not in archive.namelist() or not model.keys() >= set(_NEEDED):
            raise ValueError("it holds no policy")
        stored = io.BytesIO(archive.read("policy.pth"))
        return model, torch.load(stored, map_location="cpu", weights_only=True)


def read_normalizer(file: Path, trusted: bool) -> Any:
    with _reading(file, "a saved VecNormalize"):
        return _unpickle(file.read_bytes(), file, trusted)


@contextlib.contextmanager
def _reading(file: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # unpickling can raise nearly anything
        reason = str(error).partition("\n")[0]
        raise UsageError(f"can't read {file} as {kind}: {reason}") from error


def _unpickle(content: bytes, file: Path, trusted: bool) -> Any:
    return pickle.loads(content) if trusted else _StandardUnpickler(content, file).load()


class _StandardUnpickler(pickle.Unpickler):
    def __init__(self, content: bytes, file: Path) -> None:
        super().__init__(io.BytesIO(content))
        self._file = file

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("numpy.random"):
            return _Unused
        if module.partition(".")[0] == "numpy" and name in _NUMPY:
            return _NUMPY[name]
        for package, bases in _STANDARD.items():
            if f"{module}.".startswith(f"{package}.") and "__" not in module:
                found = vars(importlib.import_module(module)).get(name)
                is_defined_there = isinstance(found, type) and found.__module__.startswith(package)
                if is_defined_there and any(each.__name__ in bases for each in found.__mro__):  # type: ignore[union-attr]
                    return found
        require_trust(str(self._file), f"run code by unpickling {module}.{name}", False)
        raise AssertionError


class _Unused:
    """Stands in for a space's generator, which playing never draws from."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def _number_type(name: Any, *_: Any) -> np.dtype[Any]:
    """An array of objects would read a file's bytes as addresses."""
    dtype: np.dtype[Any] = np.dtype(name, copy=True)
    if dtype.kind not in "biuf":
        raise ValueError(f"it holds an array of {dtype}")
    return dtype


_NUMPY = {
    "dtype": _number_type,
    "ndarray": _Unused,  # only ever an argument of `_reconstruct`
    "_reconstruct": lambda *_: np.empty(0),
    "_frombuffer": lambda data, dtype, shape, order: (
        np.frombuffer(data, dtype).reshape(shape, order=order).copy()
    ),
    "scalar": lambda dtype, data: np.frombuffer(data, dtype)[0],
}
