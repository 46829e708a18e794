"""The training settings that were tuned for this game, by learner."""

# The coin makes a game's result noisy, so values are learned from the search, which averages it.
_ONE_STEP = {"replay": 30_000, "n_steps": 1, "wander": 0.2}

PRESETS = {
    "alphazero": _ONE_STEP | {"iterations": 80, "games": 256},
    "muzero": {
        **_ONE_STEP,
        "iterations": 60,
        "steps": 64,
        "learning_rate": 5e-3,
        "softening": 1.2,
        "unroll": 2,
    },
}
