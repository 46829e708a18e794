"""The training settings that were tuned for this game, by learner."""

PRESETS = {
    "carrying_on": {
        "alphazero": {
            "iterations": 470,
            "steps": 24,
            "batch": 256,
            "learning_rate": 8e-4,
            "muon": True,
            "value_weight": 3,
            "replay": 200_000,
            "priority": 0.5,
            "n_steps": 6,
            "simulations": 32,
            "considered": 6,
            "sharpness": 0.4,
            "exploration": 0.7,
            "rescale": "bounds",
            "decided": 0.95,
            "openings": 2,
            "wander": 0.01,
        }
    },
    "muzero": {
        "iterations": 330,
        "replay": 60_000,
        "softening": 1.15,
        "opponent": "uct:simulations=1000",
    },
}
