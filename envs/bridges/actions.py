"""How an outside env's actions are numbered, and which of them are legal."""

from typing import Any

from gymnasium import spaces


def action_numbers(*discrete: "spaces.Discrete[Any]") -> list[int]:
    """The env's number for each of ours. Negative ones come last, as Python's indexes do."""
    lowest = min(0, *(int(space.start) for space in discrete))
    stop = max(0, *(int(space.start + space.n) for space in discrete))
    return [*range(stop), *range(lowest, 0)]


def mask_of(env: Any, observation: Any, info: Any) -> Any:
    """A Gymnasium env's mask, from the first action of its space on; None if it has none."""
    if env.has_wrapper_attr("action_masks"):
        return env.get_wrapper_attr("action_masks")()
    return mask_in(observation, info)


def mask_in(observation: Any, info: Any) -> Any:
    for holder in (observation, info):
        if isinstance(holder, dict) and "action_mask" in holder:
            return holder["action_mask"]
    return None
