"""The training settings that were tuned for this game, by learner."""

PRESETS = {
    "muzero": {
        "iterations": 330,
        "replay": 60_000,
        "softening": 1.15,
        "opponent": "uct:simulations=1000",
    },
}
