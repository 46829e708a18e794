"""The recipe for each learner and game: general rules first, then what was tuned for ours."""

import math
from typing import Any

from ...envs import Game, make_game
from ...envs.core.specs import parse_settings, split_spec
from ...planners.networks.design import board_of
from ...planners.networks.inputs import IMAGE
from ..selfplay.domains import Domain
from .recipe import Recipe

# A learner sees little in one tick, learns nothing while it waits out a long clock at a wall, and
# the default weights run to thousands.
_GAME_SETTINGS: dict[str, dict[str, Any]] = {
    "platformer": {
        "frame_skip": 4,
        "time_limit": 50,
        "weights": {"distance": 0.01, "status": 3, "hurts": -1},
    },
}

_TICTACTOE = {"games": 256, "moves": 8, "replay": 30_000, "n_steps": 2}
# The coin makes whole games' results noisy, and the search averages over it.
_COIN_RACE = {"games": 256, "replay": 30_000, "n_steps": 1, "wander": 0.2}
_TUNED: dict[tuple[str, str], dict[str, Any]] = {
    ("actor_critic", "tictactoe"): {"iterations": 60, "openings": 8, "games": 256, "moves": 8},
    ("alphazero", "tictactoe"): _TICTACTOE | {"iterations": 80, "openings": 8},
    ("muzero", "tictactoe"): _TICTACTOE
    | {"iterations": 110, "openings": 6, "wander": 0.1, "softening": 1.2, "learning_rate": 4e-3},
    ("alphazero", "coin_race"): _COIN_RACE | {"iterations": 80},
    ("muzero", "coin_race"): _COIN_RACE
    | {
        "iterations": 60,
        "games": 128,
        "steps": 64,
        "learning_rate": 5e-3,
        "softening": 1.2,
        "unroll": 2,
    },
    ("muzero", "go"): {
        "iterations": 330,
        "replay": 60_000,
        "softening": 1.15,
        "opponent": "uct:simulations=1000",
    },
    # Varied openings and long returns keep it from settling on a slow drift off the screen. It
    # remembers the whole run, since once it balances only the early games show it a fall.
    ("muzero", "gym:CartPole-v1"): {
        "iterations": 80,
        "games": 96,
        "batch": 128,
        "replay": 125_000,
        "n_steps": 20,
        "openings": 15,
        "value_limit": 100.0,
    },
    ("muzero", "platformer"): {"iterations": 150},
}
# Trained weights have much to lose: small steps, and values from the search, since games are few.
CARRYING_ON = {"iterations": 60, "learning_rate": 2e-4, "n_steps": 4, "sharpness": 0.1}
_LONE_PLAYER = {
    "discount": 0.99,
    "n_steps": 10,
    "priority": 0.5,
    "sharpness": 0.1,
    "softening": 1.2,
    "wander": 0.03,
    "trials": 20,
}
# Images cost ten times as much to read and to keep.
_IMAGES = {
    "iterations": 450,
    "frames": 2,
    "games": 64,
    "batch": 128,
    "steps": 16,
    "unroll": 2,
    "replay": 30_000,
}


def with_training_settings(game: str | Game) -> str | Game:
    """The game, with the settings that suit learning wherever its spec gives none."""
    if not isinstance(game, str) or (name := split_spec(game)[0]) not in _GAME_SETTINGS:
        return game
    return make_game(name, **_GAME_SETTINGS[name] | parse_settings(split_spec(game)[1]))


def preset_for(algorithm: str, domain: Domain) -> Recipe:
    settings = _general(algorithm, domain) | _TUNED.get((algorithm, domain.name), {})
    if algorithm == "muzero" and any(part.kind == IMAGE for part in domain.reader.parts):
        settings |= _IMAGES
    return Recipe(**settings)


def _general(algorithm: str, domain: Domain) -> dict[str, Any]:
    traits, parts = domain.traits, domain.reader.parts
    limit = max(map(abs, traits.return_bounds(traits.weight_vector())))
    settings: dict[str, Any] = {"value_limit": limit if 0 < limit < math.inf else 1000.0}
    if traits.players == 1:
        settings |= _LONE_PLAYER
    else:
        settings |= {"openings": 4, "wander": 0.02}
        if math.prod(board_of(parts) or ()) > 9:
            settings |= {"convolutional": True, "width": 32, "blocks": 2, "batch": 128}
    if algorithm == "actor_critic":
        # The bonus is in units of the value limit, which is loose where nothing bounds it.
        settings |= {"simulations": 0, "n_steps": 1, "wander": 0.1, "replay": 30_000}
        settings["entropy"] = 0.1 if traits.players > 1 else 0.002
    if domain.name == "platformer":
        settings |= {"discount": 0.97, "value_limit": 20.0, "n_steps": 5}
    if algorithm == "muzero":
        if traits.players == 1:
            settings["reanalysis"] = 1.0
        if traits.chance != "none":
            # Spare outcomes split the real ones, and blur their values.
            settings["outcomes"] = min(traits.outcomes or 4, 32)
    return settings
