"""The recipe for each learner and game: general rules first, then the game's own presets.

A game class may have `training_presets`: settings under the name of a learner, or under `all` for
every learner. Under `game`, a function of the settings given says which others suit learning.
Under `carrying_on` are settings, by learner, for a run that starts from trained weights.
"""

import math
from collections.abc import Mapping
from typing import Any

from ...envs import Game, game_names, make_game
from ...envs.core.specs import parse_settings, split_spec
from ...envs.registry import game_factory
from ...planners.networks.design import board_of
from ...planners.networks.inputs import BOARD, IMAGE, Reader, has_planes_first
from ...planners.search.leaves.rules_model import unfit_for_rules_search
from ..playing.environments import Environment
from ..selfplay.recipe import Recipe

LAYERS = ("width", "blocks", "convolutional", "planes_first", "features")
"""The settings that shape our own networks."""

# For envs of other libraries, which can't carry presets of their own: by id, or by its namespace.
_OUTSIDE: dict[str, dict[str, dict[str, Any]]] = {
    # Varied openings and long returns keep it from settling on a slow drift off the screen. It
    # remembers the whole run, since once it balances only the early games show it a fall.
    "gym:CartPole-v1": {
        "muzero": {
            "iterations": 80,
            "games": 96,
            "batch": 128,
            "replay": 125_000,
            "n_steps": 20,
            "openings": 15,
        }
    },
    "gym:MinAtar": {
        "muzero": {"iterations": 480, "simulations": 8, "reanalysis": 0, "unroll": 2, "bins": 31}
    },
    # The deep treasures are found only by long random openings.
    "gym:deep-sea-treasure-v0": {
        "muzero": {
            "iterations": 140,
            "games": 64,
            "moves": 32,
            "steps": 64,
            "batch": 128,
            "learning_rate": 3e-3,
            "simulations": 8,
            "reanalysis": 0.5,
            "unroll": 2,
            "n_steps": 3,
            "openings": 12,
            "wander": 0.1,
        }
    },
}
# Trained weights have much to lose: small steps, and values from the search, since games are few.
_CARRYING_ON = {"iterations": 60, "learning_rate": 2e-4, "n_steps": 4, "sharpness": 0.1}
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
    if not isinstance(game, str) or (name := split_spec(game)[0]) not in game_names():
        return game
    if (for_learning := _presets_of(game_factory(name)).get("game")) is None:
        return game
    given = parse_settings(split_spec(game)[1])
    return make_game(name, **for_learning(given) | given)


def preset_for(algorithm: str, environment: Environment, has_own_network: bool) -> Recipe:
    tuned = _OUTSIDE.get(environment.name.partition("/")[0]) or _presets_of(environment.game)
    settings = {
        **_general(algorithm, environment),
        **tuned.get("all", {}),
        **tuned.get(algorithm, {}),
    }
    space = environment.traits.observation_space
    if has_own_network:
        settings = {name: value for name, value in settings.items() if name not in LAYERS}
    elif algorithm == "muzero" and any(part.kind == IMAGE for part in Reader(space).parts):
        settings |= _IMAGES
    return Recipe(**settings)


def for_carrying_on(algorithm: str, environment: Environment) -> dict[str, Any]:
    """What changes in a preset when the run starts from trained weights."""
    tuned: dict[str, Any] = _presets_of(environment.game).get("carrying_on", {}).get(algorithm, {})
    return _CARRYING_ON | tuned


def _presets_of(game: Any) -> Mapping[str, Any]:
    return getattr(game, "training_presets", {})


def _general(algorithm: str, environment: Environment) -> dict[str, Any]:
    traits = environment.traits
    parts = Reader(traits.observation_space).parts
    looks_planes_first = any(kind == BOARD and has_planes_first(shape) for kind, shape in parts)
    planes_first = getattr(environment.game, "planes_first", looks_planes_first)
    settings: dict[str, Any] = {"planes_first": planes_first}
    is_alone = traits.players == 1 or traits.simultaneous  # each seat then learns on its own
    if is_alone:
        settings |= _LONE_PLAYER
    else:
        settings |= {"openings": 4, "wander": 0.02}
        if math.prod(board_of(parts, planes_first) or ()) > 9:
            settings |= {"convolutional": True, "width": 32, "blocks": 2, "batch": 128}
    if algorithm == "actor_critic":
        assert environment.game is not None
        can_search = unfit_for_rules_search(environment.game) is None
        settings |= {"simulations": 16 * can_search, "n_steps": 1, "wander": 0.1, "replay": 30_000}
        settings["entropy"] = 0.1 if traits.players > 1 else 0.002
    if algorithm == "muzero":
        if is_alone:
            settings["reanalysis"] = 1.0
        if traits.chance != "none":
            # Spare outcomes split the real ones, and blur their values.
            settings["outcomes"] = min(traits.outcomes or 4, 32)
    return settings
