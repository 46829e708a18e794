"""The training settings that were tuned for this game: its own, all learners', and by learner."""

from collections.abc import Mapping
from typing import Any


def _for_learning(given: Mapping[str, Any]) -> dict[str, Any]:
    """A learner sees little in one tick, and learns nothing while it waits out a long clock."""
    settings: dict[str, Any] = {"frame_skip": 4, "time_limit": 50}
    if "objectives" not in given:
        settings["weights"] = {"distance": 0.01, "status": 3, "hurts": -1}
    return settings


PRESETS: dict[str, Any] = {
    "game": _for_learning,
    "all": {"discount": 0.97, "n_steps": 5},
    "muzero": {"iterations": 150},
}
