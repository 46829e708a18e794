"""A vector env's info has an array for each key, and under `_key` flags for who has it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...envs.adapters.batch_kernels import Flags


def entry(name: str, values: Any, present: Flags) -> dict[str, Any]:
    return {name: values, f"_{name}": present.copy()} if np.count_nonzero(present) else {}


def only(values: Any, present: Flags) -> Any:
    own = values.copy()
    own[~present] = 0
    return own


def of_rows(infos: Mapping[str, Any], present: Flags) -> dict[str, Any]:
    chosen: dict[str, Any] = {}
    for name, values in infos.items():
        if not name.startswith("_"):
            chosen |= entry(name, only(values, present), infos[f"_{name}"] & present)
    return chosen
