"""Fixed handicap stones, placed as the Go Text Protocol places them."""

from ..core.errors import UsageError, check_int


def most_stones(size: int) -> int:
    if size < 7:
        return 0
    return 9 if size % 2 and size > 7 else 4


def check_handicap(handicap: object, size: int) -> int:
    stones, most = check_int("handicap", handicap, 0, 9), most_stones(size)
    if stones and not 2 <= stones <= most:
        allowed = f"0, or from 2 to {most}," if most else "0"
        raise UsageError(f"handicap must be {allowed} on a {size}x{size} board, not {stones}")
    return stones


def handicap_actions(size: int, stones: int) -> list[int]:
    near = 3 if size >= 12 else 2
    middle, far = size // 2, size - 1 - near
    corners = [(far, near), (near, far), (near, near), (far, far)]
    sides = [(middle, near), (middle, far), (far, middle), (near, middle)]
    takes_centre = stones >= 5 and stones % 2 == 1
    places = (corners + sides)[: stones - takes_centre] + [(middle, middle)] * takes_centre
    return [row * size + column for row, column in places]
