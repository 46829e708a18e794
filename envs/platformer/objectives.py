"""The 15 things that a player is scored on, and the usual weights for them."""

DEFAULT_WEIGHTS = {
    "distance": 0.1,
    "status": 1024.0,
    "time_left": 2.0,
    "mode": 32.0,
    "coins": 16.0,
    "flowers": 64.0,
    "mushrooms": 58.0,
    "green_mushrooms": 1.0,
    "hidden_blocks": 24.0,
    "kills": 42.0,
    "kills_by_stomp": 12.0,
    "kills_by_fire": 4.0,
    "kills_by_shell": 17.0,
    "stomps": 1.0,
    "hurts": -42.0,
}
RACE_WEIGHTS = {"status": 1.0}
PROGRESS_WEIGHTS = {"distance": 1.0, "status": 1024.0, "hurts": -42.0}

OBJECTIVES = tuple(DEFAULT_WEIGHTS)
OBJECTIVE_COUNT = len(OBJECTIVES)
(
    DISTANCE,
    STATUS,
    TIME_LEFT,
    MODE,
    COINS,
    FLOWERS,
    MUSHROOMS,
    GREEN_MUSHROOMS,
    HIDDEN_BLOCKS,
    KILLS,
    KILLS_BY_STOMP,
    KILLS_BY_FIRE,
    KILLS_BY_SHELL,
    STOMPS,
    HURTS,
) = range(OBJECTIVE_COUNT)


def weight_presets(objectives: tuple[str, ...], is_race: bool) -> dict[str, dict[str, float]]:
    presets = {
        "default": RACE_WEIGHTS if is_race else DEFAULT_WEIGHTS,
        "progress": PROGRESS_WEIGHTS,
    }
    return {
        preset: {name: weight for name, weight in weights.items() if name in objectives}
        for preset, weights in presets.items()
    }
