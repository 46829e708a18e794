"""The two protocols of the generalisation benchmark: train on a fixed set, test on other levels."""

from typing import Any, NamedTuple

FIRST_TEST_LEVEL, TEST_LEVELS = 1_000_000, 1000


class BenchmarkProtocol(NamedTuple):
    """`train` and `test` are the platformer's settings, and `steps` is the budget of env steps.

    Add `observation` yourself, and `look="varied"` with `pixels`.
    """

    train: dict[str, Any]
    test: dict[str, Any]
    steps: int


def _protocol(levels: int, difficulty: list[int], steps: int) -> BenchmarkProtocol:
    shared = {
        "difficulty": difficulty,
        "frame_skip": 4,
        "time_limit": 50,
        "weights": {"distance": 0.01, "status": 3, "hurts": -1},
    }
    test = {"levels": TEST_LEVELS, "first_level": FIRST_TEST_LEVEL}
    return BenchmarkProtocol({"levels": levels} | shared, test | shared, steps)


PROTOCOLS = {"easy": _protocol(200, [0, 2], 1_000_000), "hard": _protocol(500, [3, 10], 10_000_000)}
