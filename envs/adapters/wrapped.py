"""What the wrappers around our envs mean for a planner, which searches the game itself.

It can follow a wrapper that weighs the objectives, and ignore one that leaves best play as it is.
Any other is refused by name.
"""

import copy
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import TimeLimit
from pettingzoo import AECEnv, ParallelEnv

from ..core.errors import UsageError
from ..core.position import Position
from ..positions import position_of
from .host import Host
from .step_source import AEC_RESULTS, CHANGES_ACTIONS, ChangesPlayError, read_step

_INNER = ("env", "aec_env", "venv")

# The libraries' harmless wrappers whose source is too involved for `read_step`.
_HARMLESS = {
    "gymnasium": {"Autoreset", "PassiveEnvChecker", "ArrayConversion", "NormalizeReward"},
    "stable_baselines3": {"VecEnv", "VecNormalize"},
    "pettingzoo": {
        *("OrderEnforcingWrapper", "TerminateIllegalWrapper", "CaptureStdoutWrapper"),
        *("NanNoopV1", "NanNoopParallelV1", "NanRandomV1", "NanRandomParallelV1"),
        *("MultiEpisodeEnv", "MultiEpisodeParallelEnv", "BlackDeathParallelV4"),
        *("aec_to_parallel_wrapper", "parallel_to_aec_wrapper"),
        *("turn_based_aec_to_parallel_wrapper",),
    },
    "supersuit": {"black_death_par", "aec_observation_lambda", "aec_reward_lambda"},
}
_HARMLESS_MODIFIERS = (
    "FrameStackModifier",
    "MaxObsModifier",
    "DelayObsModifier",
    "NanRandomModifier",
)


def position_to_plan(source: Any, agent: str | None = None, *, searches: bool = True) -> Position:
    """`position_of`, for an action to be given to `source`; in a parallel env, for `agent`.

    An agent that doesn't look ahead needs only that its actions keep their meaning.
    """
    if isinstance(source, Position):
        return source
    *wrappers, env = layers_of(source)
    if not isinstance(env, Host):
        return position_of(source)  # another library's env is copied with its wrappers
    for layer in wrappers:
        if _is_named(layer, "pettingzoo", "parallel_to_aec_wrapper"):
            agent = agent or layer.agent_selection
    position = position_of(source) if agent is None else env.position(agent)
    return behind([*wrappers, env], position, searches)


def layers_of(env: Any) -> list[Any]:
    """The wrappers from the outside in, then the env itself."""
    inner = next((vars(env)[name] for name in _INNER if name in getattr(env, "__dict__", ())), None)
    return [env] if inner is None else [env, *layers_of(inner)]


def behind(layers: Sequence[Any], position: Position, searches: bool) -> Position:
    """`position` as it is paid behind `layers`: wrappers from the outside in, then their env."""
    *wrappers, env = layers
    if searches and getattr(env, "sticky_actions", False):
        raise UsageError(
            "a planner searches the game itself, and sticky_actions changes the actions; to plan "
            "as if it didn't, pass the env's position()"
        )
    weights, pays_below = None, searches
    for layer in wrappers:
        if (own := _weights_of(layer)) is not None:
            weights = own if weights is None else weights
            pays_below &= "objective_weights" not in vars(layer)  # ours drop that reward
            continue
        try:
            _check(layer, position if pays_below else None)
        except ChangesPlayError as error:
            name = type(layer).__name__
            if searches or (str(error) == CHANGES_ACTIONS and not name.startswith("Sticky")):
                raise UsageError(
                    f"a planner searches the game itself, and {name} {error}. Use a setting in "
                    "its place, such as frame_skip or weights, or plan and step in the env below "
                    "it. If it can't change best play, give it the attribute keeps_best_play = True"
                ) from None
    return position if weights is None else position.with_weights(weights)


def calling_wrappers(*methods: str) -> list[gymnasium.Wrapper[Any, Any, Any, Any]]:
    """The wrappers whose `methods` led to the present call, from the inside out.

    Gymnasium gives an env no other way to know them.
    """
    frame = sys._getframe(1).f_back  # the caller of the function that asks
    callers: dict[int, gymnasium.Wrapper[Any, Any, Any, Any]] = {}
    while frame is not None and frame.f_code.co_name in methods:
        if isinstance(caller := frame.f_locals.get("self"), gymnasium.Wrapper):
            callers[id(caller)] = caller
        frame = frame.f_back
    return list(callers.values())


def is_last_step() -> bool:
    """Whether a `TimeLimit` further out is about to truncate the `step` that asks."""
    limits = [vars(each) for each in calling_wrappers("step") if isinstance(each, TimeLimit)]
    return any(each["_elapsed_steps"] + 1 >= each["_max_episode_steps"] for each in limits)


def _weights_of(layer: Any) -> Any:
    if "objective_weights" in vars(layer):
        return layer.objective_weights
    kinds = [(kind.__module__.partition(".")[0], kind.__name__) for kind in type(layer).__mro__]
    return layer.w if ("mo_gymnasium", "LinearReward") in kinds else None


def _check(layer: Any, position: Position | None) -> None:
    """Without a position, it doesn't matter what the wrapper pays."""
    if vars(layer).get("keeps_best_play", getattr(type(layer), "keeps_best_play", False)):
        return
    ours, theirs = (getattr(each, "action_space", None) for each in layers_of(layer)[:2])
    if isinstance(ours, gymnasium.Space) and isinstance(theirs, gymnasium.Space) and ours != theirs:
        raise ChangesPlayError(CHANGES_ACTIONS)
    formulas = list(_reward_formulas(layer))
    if position is not None:
        for formula in formulas:
            _check_scales(layer, formula, position)


def _reward_formulas(layer: Any) -> Iterator[Callable[[Any, Any], Any]]:
    """Reads each `step` of the wrapper's class and of its bases, as far as they are called."""
    if _is_named(layer, "supersuit", "aec_reward_lambda"):
        yield lambda wrapper, reward: wrapper._change_reward_fn(reward)
    elif _is_named(layer, "supersuit", *(f"shared_wrapper_{x}" for x in ("aec", "parr", "gym"))):
        modifiers = vars(layer).get("modifiers", {None: vars(layer).get("modifier")}).values()
        if all(type(each).__name__ in _HARMLESS_MODIFIERS for each in modifiers):
            return
    elif isinstance(layer, AECEnv):
        own = {*vars(layer), *vars(type(layer))}
        is_conversion = _is_named(layer, "pettingzoo", "parallel_to_aec_wrapper")
        if own & {*AEC_RESULTS, "last"} and not is_conversion:
            raise ChangesPlayError("keeps rewards or terminations of its own")
    for method in ("step", "step_async", "step_wait"):
        for owner in type(layer).__mro__:
            if owner.__name__ in _HARMLESS.get(owner.__module__.partition(".")[0], ()):
                break
            if method in vars(owner):
                step = read_step(owner, method)
                if step.reward is not None:
                    yield step.reward
                if not step.calls_base_class:
                    break


def _check_scales(layer: Any, formula: Callable[[Any, Any], Any], position: Position) -> None:
    """Best play survives a positive factor. A shift or a clip changes what episodes are worth."""
    traits = position.game.traits
    reach = min(max(map(abs, traits.return_bounds(position.weights))) or 1, 1e6)
    reach *= 1 if traits.zero_sum else 2
    paid = []
    rewards = reach * np.array([1, 0, -1, 0.37, -0.11, 1e-4])
    try:
        # The copy has no env, so a formula that looks at the game fails.
        alone = copy.deepcopy(layer, {id(layers_of(layer)[1]): None})
        for reward in rewards:
            answer = formula(alone, _shaped_like_a_step(layer, reward))
            paid.append(np.ravel(list(answer.values()) if isinstance(answer, dict) else answer))
        scaled = np.array(paid, float)
    except Exception as error:  # the wrapper's own code can raise anything
        raise ChangesPlayError("may change the rewards") from error
    factors = scaled[0] / reach
    is_even = hasattr(layer, "num_envs") or np.allclose(factors, factors[0])
    if not (is_even and (factors > 0).all()) or not np.allclose(
        scaled, np.outer(rewards, factors), rtol=1e-4, atol=0
    ):
        raise ChangesPlayError("changes the rewards by more than a positive factor")


def _shaped_like_a_step(layer: Any, reward: float) -> Any:
    if isinstance(layer, ParallelEnv):
        return dict.fromkeys(layer.possible_agents, reward)
    env = layers_of(layer)[-1]
    shape = (layer.num_envs,) if hasattr(layer, "num_envs") else ()
    is_weighed = any(_weights_of(each) is not None for each in layers_of(layer))
    if getattr(env, "vector_reward", False) and not is_weighed:
        shape = (*shape, env.game.objective_count)
    return np.full(shape, reward) if shape else float(reward)


def _is_named(layer: object, package: str, *names: str) -> bool:
    """By name, so that the package needn't be installed."""
    kind = type(layer)
    return kind.__name__ in names and kind.__module__.partition(".")[0] == package
