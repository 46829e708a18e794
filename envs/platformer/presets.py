"""The training settings that were tuned for this game: its own, all learners', and by learner."""

PRESETS = {
    # A learner sees little in one tick, and learns nothing while it waits out a long clock.
    "game": {
        "frame_skip": 4,
        "time_limit": 50,
        "weights": {"distance": 0.01, "status": 3, "hurts": -1},
    },
    "all": {"discount": 0.97, "n_steps": 5},
    "muzero": {"iterations": 150},
}
