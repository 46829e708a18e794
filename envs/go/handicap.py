"""Where handicap stones go. The fixed places are those of the Go Text Protocol."""

import numpy as np

from ..core.errors import UsageError


def most_stones(size: int) -> int:
    if size < 7:
        return 0
    return 9 if size % 2 and size > 7 else 4


def check_handicap(stones: int, size: int) -> None:
    most = most_stones(size)
    if stones and not 2 <= stones <= most:
        allowed = f"0, or from 2 to {most}," if most else "0"
        raise UsageError(f"handicap must be {allowed} on a {size}x{size} board, not {stones}")


def handicap_actions(size: int, stones: int) -> list[int]:
    near = 3 if size >= 12 else 2
    middle, far = size // 2, size - 1 - near
    corners = [(far, near), (near, far), (near, near), (far, far)]
    sides = [(middle, near), (middle, far), (far, middle), (near, middle)]
    takes_centre = stones >= 5 and stones % 2 == 1
    places = (corners + sides)[: stones - takes_centre] + [(middle, middle)] * takes_centre
    return [row * size + column for row, column in places]


def free_handicap_actions(size: int, stones: int) -> list[int]:
    """The fixed handicap as far as it goes, then always the point with most room around it."""
    actions = handicap_actions(size, min(stones, most_stones(size)))
    rows, columns = np.divmod(np.arange(size * size), size)
    room = 1.0 + np.min([rows, columns, size - 1 - rows, size - 1 - columns], axis=0)
    for index in range(stones):
        if index == len(actions):
            actions.append(int(room.argmax()))
        latest = actions[index]
        room = np.minimum(room, np.hypot(rows - rows[latest], columns - columns[latest]))
    return actions
