"""Checks of the settings that have several forms."""

import os
from collections.abc import Mapping, Sequence

import numpy as np

from ..core.errors import UsageError, check_choice, check_int
from ..core.traits import Weights, weight_vector
from .generator import MAX_DIFFICULTY
from .level_files import Rows, level_names
from .objectives import OBJECTIVES


def check_level(level: object) -> str | Rows:
    if isinstance(level, os.PathLike):  # always a file, and pathlib drops a leading ./
        path = os.fsdecode(level)
        return f"./{path}" if path in level_names() else path
    if isinstance(level, str):
        return level
    if isinstance(level, list | tuple) and all(isinstance(row, str) for row in level):
        return tuple(level)
    raise UsageError(
        f"level is a name, a path or a list of rows, not {level!r:.60}; level_seed picks a "
        "generated level"
    )


def check_difficulty(difficulty: object) -> int | tuple[int, int]:
    if not isinstance(difficulty, list | tuple | np.ndarray):
        return check_int("difficulty", difficulty, 0, MAX_DIFFICULTY)
    ends = [check_int("difficulty", each, 0, MAX_DIFFICULTY) for each in difficulty]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise UsageError(f"a range of difficulty is its least and its most, as [2, 6], not {ends}")
    return ends[0], ends[1]


def check_objectives(objectives: object) -> tuple[str, ...] | None:
    if objectives is None:
        return None
    listed = [objectives] if isinstance(objectives, str) else objectives
    if not isinstance(listed, list | tuple) or not listed:
        raise UsageError(f"objectives is a list such as [time_left, coins], not {objectives!r}")
    names = tuple(check_choice("objective", name, OBJECTIVES) for name in listed)
    if len(set(names)) < len(names):
        raise UsageError(f"objectives names {max(names, key=names.count)} twice")
    return names


def check_weights(
    weights: Weights, objectives: Sequence[str], presets: Mapping[str, Mapping[str, float]]
) -> str | dict[str, float]:
    """A preset's name, or a mapping of our own that JSON can hold."""
    vector = weight_vector(weights, objectives, presets).tolist()
    if not isinstance(weights, str):
        named = {name: weight for name, weight in zip(objectives, vector, strict=True) if weight}
        return named or {objectives[0]: 0.0}
    if not any(vector):
        raise UsageError(
            f"the {weights} weights are 0 for {', '.join(objectives)}; give weights of your own"
        )
    return weights
