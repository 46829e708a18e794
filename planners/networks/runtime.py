"""Torch as an optional extra: whether it is there, where it runs, and on how many threads."""

import contextlib
import functools
from collections.abc import Iterator

import numpy as np
from threadpoolctl import ThreadpoolController

from ...envs import UsageError
from ...envs.core.extras import require


def require_learn_extra(needer: str, *also: str) -> None:
    require("learn", needer, "torch", "safetensors", *also)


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


def worker_device(asked: str, worker: int, workers: int) -> str:
    """The device of a self-play worker, numbered from 0. A lone one shares the learner's.

    Each process that opens a GPU takes hundreds of megabytes of it. Under `auto` the first is the
    learner's, and workers take one each of the others, or else the CPU. `cuda` deals them all out.
    """
    import torch

    if workers == 1 or asked not in ("auto", "cuda"):
        return check_device(asked)
    count = torch.cuda.device_count()
    if asked == "cuda":
        return check_device(f"cuda:{(worker + 1) % max(count, 1)}")
    return f"cuda:{worker + 1}" if worker + 1 < count else "cpu"


@contextlib.contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Torch draws from `seed` inside, and afterwards as it would have."""
    import torch

    gpus = [torch.device(device)] if device.startswith("cuda") else []
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


@contextlib.contextmanager
def seeded_float32(seed: int) -> Iterator[None]:
    """For making a network: as `seeded`, and new tensors are float32 on the CPU."""
    import torch

    earlier = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with seeded(seed), torch.device("cpu"):
            yield
    finally:
        torch.set_default_dtype(earlier)


def keep_freed_memory() -> None:
    """Once it has freed a block this big, glibc reuses smaller ones instead of asking the system
    for new pages at every layer, which takes a fifth of a gradient step. Elsewhere it is idle."""
    np.empty(30_000_000, np.uint8)


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Small networks gain nothing from more threads than one, and stall on a busy machine.

    It also holds for NumPy's matrix products, by which a frozen network plays.
    """
    import torch

    earlier = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with _blas().limit(limits=count):
            yield
    finally:
        torch.set_num_threads(earlier)


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def has_bfloat16(device: str) -> bool:
    """Whether it is a CPU that multiplies them itself. Others take longer than over float32."""
    import torch

    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()
