"""Torch as an optional extra: whether it is there, where it runs, and on how many threads."""

import contextlib
import importlib.util
from collections.abc import Iterator

import numpy as np

from ...envs import UsageError


def require_learn_extra(needer: str, *also: str) -> None:
    for package in ("torch", "safetensors", *also):
        if importlib.util.find_spec(package) is None:
            raise UsageError(f'{needer} needs {package}; run pip install "planzoo[learn]"')


def check_device(device: str) -> str:
    """`auto` is a GPU where there is one."""
    import torch

    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ValueError, ImportError) as error:
        reason = str(error).partition("\n")[0].partition(". ")[0]
        raise UsageError(f"can't use the device {device!r} ({reason}); try auto or cpu") from error
    return device


def keep_freed_memory() -> None:
    """Once it has freed a block this big, glibc reuses smaller ones instead of asking the system
    for new pages at every layer, which takes a fifth of a gradient step. Elsewhere it is idle."""
    np.empty(30_000_000, np.uint8)


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Small networks gain nothing from more threads than one, and stall on a busy machine."""
    import torch

    earlier = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(earlier)
