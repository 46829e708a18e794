"""The training settings that were tuned for this game, by learner."""

_SHORT_GAMES = {"games": 256, "moves": 8, "replay": 30_000}

PRESETS = {
    "actor_critic": _SHORT_GAMES | {"iterations": 60, "openings": 8},
    "alphazero": _SHORT_GAMES | {"iterations": 80, "n_steps": 2, "openings": 8},
    "muzero": {
        **_SHORT_GAMES,
        "iterations": 110,
        "n_steps": 2,
        "openings": 6,
        "wander": 0.1,
        "softening": 1.2,
        "learning_rate": 4e-3,
    },
}
