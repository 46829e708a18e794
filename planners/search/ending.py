"""Bends a plan to a game's advice on when to stop, and gives up a lost game.

Once the result is certain all moves look alike, so a search alone would stop at any time or never.
"""

import dataclasses
import math

import numpy as np

from ...envs import Game, Position
from ...envs.core.abilities import Ending
from ..agent import Plan
from .walk import Valuation

FEWEST_VISITS_TO_RESIGN = 500
# The search overrules the advice where following it would cost this share of the returns' range.
_COST_OF_STOPPING, _COST_OF_GOING_ON = 0.05, 0.25


def advised(game: Game, plan: Plan, player: int, ending: Ending, valuation: Valuation) -> Plan:
    spread = valuation.win - valuation.loss
    if spread == math.inf or (plan.exact and plan.value > valuation.loss):
        return plan
    values, stop = plan.action_values, ending.action
    if ending.gains is not None and plan.action != stop:
        value = np.fmin(values[stop], ending.gains[player] @ valuation.weights)
        if value >= plan.value - _COST_OF_STOPPING * spread:
            return _with_action(game, plan, stop, plan.value if plan.exact else value, valuation)
    elif ending.gains is None and plan.action == stop:
        others = np.where(np.arange(len(values)) == stop, 0, plan.policy)
        action = int(others.argmax())
        if others.any() and values[action] >= plan.value - _COST_OF_GOING_ON * spread:
            changed = _with_action(game, plan, action, values[action], valuation)
            return dataclasses.replace(changed, policy=others / others.sum())
    return plan


def playing_on(plan: Plan, position: Position, ending: Ending) -> Plan:
    """For a policy with no search, which can't see that to stop with more to play for would lose.
    It then makes its next likeliest move."""
    stop = ending.action
    others = np.where(np.arange(len(plan.policy)) == stop, 0, plan.policy)
    if plan.action != stop or ending.gains is not None or not others.any():
        return plan
    ended, rewards = position.step(stop)
    while not ended.is_over:
        ended, rewards = ended.step(stop)
    if rewards[position.player] @ position.weights > 0:
        return plan
    return dataclasses.replace(plan, action=int(others.argmax()), policy=others / others.sum())


def _with_action(game: Game, plan: Plan, action: int, value: float, valuation: Valuation) -> Plan:
    values, weights = plan.action_values.copy(), valuation.weights
    values[action] = value
    parts = value / weights if len(weights) == 1 and weights[0] else weights * math.nan
    return dataclasses.replace(
        plan,
        action=action,
        value=float(value),
        policy=Plan.certain(action, len(values)).policy,
        action_values=values,
        objectives=dict(zip(game.traits.objectives, parts.tolist(), strict=True)),
    )


def is_hopeless(plan: Plan, valuation: Valuation, share: float) -> bool:
    """Whether the plan's value is surely within `share` of the range above a loss."""
    visits = 0 if plan.visits is None else plan.visits.sum()
    is_sure = plan.exact or visits >= FEWEST_VISITS_TO_RESIGN
    return bool(is_sure and plan.value < valuation.loss + share * (valuation.win - valuation.loss))
