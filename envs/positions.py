"""Finds the position that an env stands at, whichever library it is from."""

import dataclasses
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

from .bridges import outside_position
from .bridges.generators import states_of
from .bridges.simulated import SimulatedGame
from .checking.first_use import checked
from .core.position import Position

Plan = TypeVar("Plan")


def position_of(source: Any) -> Position:
    """The position that an env, ours or another library's, stands at behind any wrappers."""
    if isinstance(source, Position):
        checked(source.game)
        return source
    # Gymnasium's wrappers don't forward attributes, and an outer one may have its own answer.
    layer = source
    while layer is not None:
        if _takes_no_arguments(getattr(type(layer), "position", None)):
            position = layer.position()
            if isinstance(position, Position):
                return position
        layer = getattr(layer, "aec_env" if hasattr(layer, "aec_env") else "env", None)
    return outside_position(source)


def plan_on(position: Position, choose: Callable[[Position], Plan]) -> Plan:
    """`choose(position)`, made safe for a user's game and for an env from another library.

    A plan that took such an env for deterministic is made again if the env drew a random number.
    In an env that hides a draw, `choose` may observe but not step.
    The action of a live env comes in the env's own numbers, which may be negative.
    """
    game = checked(position.game)
    if not isinstance(game, SimulatedGame):
        return choose(position)
    simulator = game.simulator
    position = _for_agents(game, position)
    before = states_of(simulator.shared.generators)
    plan: Any = choose(position)
    if not simulator.has_watched_a_plan and states_of(simulator.shared.generators) != before:
        # Either the env or the agent drew from a global generator. Only watching tells which.
        simulator.has_watched_a_plan = True
        with simulator.watching():
            plan = choose(position)
    if simulator.is_random and not position.game.has_chance:
        plan = choose(_for_agents(game, position))
    if game.lowest_action:
        plan = dataclasses.replace(plan, action=simulator.api.action_numbers[plan.action])
    return cast(Plan, plan)


def _for_agents(game: SimulatedGame, position: Position) -> Position:
    if game.for_agents() is position.game:
        return position
    history, weights = position.history, position.weights
    return Position(game.for_agents(), position.state, history=history, weights=weights)


def _takes_no_arguments(method: Any) -> bool:
    """Another library's env may have a `position` of its own, which means something else."""
    if not isinstance(method, FunctionType):
        return False
    return method.__code__.co_argcount - len(method.__defaults__ or ()) <= 1
