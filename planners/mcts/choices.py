"""Which settings MCTS takes for a game, and which it refuses."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs import Game, UsageError
from ...envs.core.abilities import PredictsActions
from ..evaluators import Guidance
from ..search.user_rules import check_reads
from .settings import Tuning

_FOR_ONE_CHOOSER = (
    "selection",
    "try_all",
    "rave",
    "bias",
    "rescale",
    "backup",
    "choose_by",
    "novelty",
)


def is_puzzle(game: Game) -> bool:
    return game.player_count == 1 and not game.has_chance


def tuning_for(game: Game, given: Mapping[str, Any], guidance: Guidance) -> Tuning:
    """The user's settings, over the game's, over the general ones."""
    defaults: dict[str, Any] = {}
    if is_puzzle(game):  # the best return seen can be had again, so the mean only misleads
        defaults |= {"backup": "max", "choose_by": "value"}
    if game.hides_choices and game.traits.zero_sum:  # any one move can be exploited
        defaults["simultaneous"] = "regret_matching"
    defaults |= game.traits.search_defaults
    is_for_one = "simultaneous" not in given and any(name in given for name in _FOR_ONE_CHOOSER)
    if is_for_one and defaults.get("simultaneous") != "predicted":
        defaults["simultaneous"] = "rollout"
    replaces_rollouts = guidance.evaluator is not None and guidance.rollout_policy is None
    if replaces_rollouts:
        defaults["rollout_depth"] = 0
    # RAVE learns from rollouts, and a game's exploration goes with its rule.
    if (replaces_rollouts or "selection" in given) and defaults.pop("rave", 0):
        defaults.pop("exploration", None)
    tuning = Tuning(**{**defaults, **given})
    if not tuning.is_by_turns(game):
        return tuning
    if tuning.simultaneous != game.traits.search_defaults.get("simultaneous"):
        defaults.pop("exploration", None)
    kept = {name: each for name, each in defaults.items() if name not in _FOR_ONE_CHOOSER}
    return Tuning(**{**kept, **given})


def check_fit(
    game: Game,
    weights: NDArray[np.float64],
    tuning: Tuning,
    given: Mapping[str, Any],
    guidance: Guidance,
) -> str | None:
    """Raises for settings that contradict each other. Returns why the game doesn't suit them."""
    _check_agreement(game, tuning, given)
    loss, win = game.traits.return_bounds(weights)
    is_duel = game.player_count == 2 and game.traits.zero_sum and not game.hides_choices
    if given.get("outcomes") == "likeliest" and game.samples_chance:
        return "outcomes=likeliest needs chance outcomes that can be listed"
    if given.get("simultaneous") == "predicted" and not isinstance(game, PredictsActions):
        return "simultaneous=predicted needs a game with predicted_action()"
    if given.get("novelty") and not is_puzzle(game):
        return "novelty needs one player and no chance"
    if given.get("rave") and win - loss == math.inf:
        return "rave needs bounds on the return; use rave=0"
    if given.get("resign") and (win - loss == math.inf or game.player_count < 2):
        return "resign needs an opponent, and bounds on the return"
    if guidance.evaluator is not None and not (is_duel or game.player_count == 1):
        return "an evaluator's one number values only a lone player or a zero-sum pair in turn"
    return None


def _check_agreement(game: Game, tuning: Tuning, given: Mapping[str, Any]) -> None:
    if "rollouts" in given and tuning.simulation_type == "regular":
        raise UsageError("rollouts needs simulation_type=best_of_n or multi")
    if given.get("bias") and not tuning.rave and "selection" not in given:
        raise UsageError("bias needs rave")
    if "stage_depth" in given and tuning.simulation_type != "multi":
        raise UsageError("stage_depth needs simulation_type=multi")
    if tuning.is_by_turns(game):
        for name in given.keys() & _FOR_ONE_CHOOSER:
            if given[name] != getattr(Tuning, name):
                raise UsageError(
                    f"{name} needs simultaneous=rollout, as {tuning.simultaneous} has none"
                )
    elif "selection" in given:
        rule = tuning.selection_rule()
        for name in ("exploration", "rave", "bias"):
            if given.get(name) or (name == "exploration" and name in given):
                check_reads(rule, name)
