"""What happens to a frame whatever the game is, and so is compiled once for all games.

A frame is opened, pushes its children one at a time, absorbs each one's value, and is closed.
"""

import math

from ...envs import CHANCE
from ...envs.compiling import whole
from ...envs.core.game import Rewards, Scratch
from .lines import keep_line, keep_root_line
from .records import (
    AT_LEAST,
    AT_MOST,
    EXACT,
    LEAVES,
    NO_ACTION,
    NODES,
    UNOPENED,
    Options,
    Stack,
    Transpositions,
)
from .transpositions import remember, remembered_action


def begin(objectives: int, stack: Stack, ply: int, mover: int) -> None:
    stack.counters[NODES] += 1
    stack.mover[ply] = mover
    stack.count[ply] = stack.next_child[ply] = 0
    stack.value[ply], stack.kind[ply], stack.proven[ply] = 0.0, EXACT, 1
    stack.best_action[ply], stack.line_end[ply] = NO_ACTION, ply
    for objective in range(objectives):
        stack.value_parts[ply, objective] = 0.0


def ends_here(stack: Stack, ply: int, is_over: bool) -> bool:
    """Whether the frame is a leaf: the game's end, or at the horizon."""
    at_horizon = stack.depth[ply] == 0 and stack.mover[ply] != CHANCE
    is_leaf = is_over or at_horizon or ply + 1 == len(stack.count)
    stack.counters[LEAVES] += is_leaf
    return bool(is_leaf)


def take_guess(objectives: int, options: Options, stack: Stack, ply: int, guess: Rewards) -> None:
    value = 0.0
    for objective in range(objectives):
        gain = stack.value_parts[ply, objective] = guess[options.player, objective]
        value += options.weights[objective] * gain
    stack.value[ply] = min(max(value, options.loss), options.win)


def take_children(
    options: Options, stack: Stack, known: Transpositions, ply: int, listed: Scratch, count: int
) -> None:
    """`listed` has the actions with their ratings, or the outcomes with their probabilities."""
    mover, first = stack.mover[ply], NO_ACTION
    if mover == CHANCE:
        stack.unsearched[ply] = 1.0
    else:
        stack.value[ply] = -math.inf if mover == options.player else math.inf
        first = remembered_action(known, stack.key[ply]) if known.orders else NO_ACTION
        stack.first_action[ply] = first
    for index in range(count):
        action, share = int(listed.actions[index]), listed.probabilities[index]
        if options.orders and mover != CHANCE:
            share *= math.inf if action == first else stack.cutoffs[mover, action]
        stack.actions[ply, index], stack.shares[ply, index] = action, share
    stack.count[ply] = count


def next_action(options: Options, stack: Stack, ply: int) -> int:
    if options.orders:
        _bring_forward(stack, ply, stack.next_child[ply])
    return whole(stack.actions[ply, stack.next_child[ply]])


def push(objectives: int, options: Options, stack: Stack, ply: int, rewards: Rewards) -> None:
    """Make ready the frame of the child that paid `rewards`."""
    child, reward = ply + 1, 0.0
    for objective in range(objectives):
        gain = stack.reward_parts[child, objective] = rewards[options.player, objective]
        reward += options.weights[objective] * gain
    alpha, beta = _child_window(options, stack, ply)
    stack.reward[child] = reward
    stack.alpha[child], stack.beta[child] = alpha - reward, beta - reward
    stack.depth[child] = stack.depth[ply] - (stack.mover[ply] != CHANCE)
    stack.count[child] = UNOPENED


def _bring_forward(stack: Stack, ply: int, index: int) -> None:
    """One step of a selection sort, since a cutoff usually spares the rest."""
    actions, shares = stack.actions, stack.shares
    best = index
    for other in range(index + 1, stack.count[ply]):
        if shares[ply, other] > shares[ply, best]:
            best = other
    actions[ply, index], actions[ply, best] = actions[ply, best], actions[ply, index]
    shares[ply, index], shares[ply, best] = shares[ply, best], shares[ply, index]


def _child_window(options: Options, stack: Stack, ply: int) -> tuple[float, float]:
    """The values of the next child, its reward included, outside which it can't matter."""
    alpha, beta, value = stack.alpha[ply], stack.beta[ply], stack.value[ply]
    if not options.prunes or (ply == 0 and options.values_all):
        return -math.inf, math.inf
    if stack.mover[ply] == options.player:
        return max(alpha, value), beta
    if stack.mover[ply] != CHANCE:
        return alpha, min(beta, value)
    # Star1: the outcomes after this one are taken at their best, and at their worst.
    probability = stack.shares[ply, stack.next_child[ply]]
    at_worst, at_best = _rest_of_chance(options, stack, ply)
    return (alpha - value - at_best) / probability, (beta - value - at_worst) / probability


def _rest_of_chance(options: Options, stack: Stack, ply: int) -> tuple[float, float]:
    index = stack.next_child[ply]
    if index + 1 == stack.count[ply]:
        return 0.0, 0.0
    rest = max(stack.unsearched[ply] - stack.shares[ply, index], 1e-300)
    return rest * options.loss, rest * options.win


def absorb(objectives: int, options: Options, stack: Stack, ply: int) -> None:
    child = ply + 1
    value = min(max(stack.reward[child] + stack.value[child], options.loss), options.win)
    # Rounding must not let a mere bound pass for a value inside the window.
    alpha, beta = _child_window(options, stack, ply)
    if stack.kind[child] == AT_MOST:
        value = min(value, max(alpha, options.loss))
    elif stack.kind[child] == AT_LEAST:
        value = max(value, min(beta, options.win))
    if stack.mover[ply] == CHANCE:
        _absorb_outcome(objectives, options, stack, ply, value, alpha, beta)
    else:
        _absorb_move(objectives, options, stack, ply, value)
    stack.next_child[ply] += 1


def _absorb_move(objectives: int, options: Options, stack: Stack, ply: int, value: float) -> None:
    child, action = ply + 1, stack.actions[ply, stack.next_child[ply]]
    maximises = stack.mover[ply] == options.player
    stack.proven[ply] &= stack.proven[child]
    if ply == 0:
        stack.root_values[action] = value if stack.kind[child] == EXACT else math.nan
        keep_root_line(stack, action)
    if value > stack.value[ply] if maximises else value < stack.value[ply]:
        stack.value[ply], stack.best_action[ply] = value, action
        keep_line(stack, ply)
        for objective in range(objectives):
            gain = stack.reward_parts[child, objective] + stack.value_parts[child, objective]
            stack.value_parts[ply, objective] = gain
    if not options.prunes or (ply == 0 and options.values_all):
        return
    if maximises:
        cuts = value >= min(stack.beta[ply], options.win)
    else:
        cuts = value <= max(stack.alpha[ply], options.loss)
    if cuts:
        if ply == 0 and stack.proven[child] and not stack.proven[ply]:
            _forget_guesses(stack, action)
        stack.next_child[ply] = stack.count[ply]
        stack.proven[ply] = stack.proven[child]  # the result now rests on this move alone
        depth = min(stack.depth[ply], 1000)
        stack.cutoffs[stack.mover[ply], action] += depth * depth


def _forget_guesses(stack: Stack, winning_action: int) -> None:
    """An exact plan must not show the other moves' guessed values as if they were exact too."""
    for action in range(len(stack.root_values)):
        if action != winning_action:
            stack.root_values[action] = math.nan


def _absorb_outcome(
    objectives: int,
    options: Options,
    stack: Stack,
    ply: int,
    value: float,
    alpha: float,
    beta: float,
) -> None:
    child, probability = ply + 1, stack.shares[ply, stack.next_child[ply]]
    at_worst, at_best = _rest_of_chance(options, stack, ply)
    stack.proven[ply] &= stack.proven[child]
    stack.unsearched[ply] -= probability
    if _is_likeliest_so_far(stack, ply):
        keep_line(stack, ply)
    stack.value[ply] += probability * value
    for objective in range(objectives):
        gain = stack.reward_parts[child, objective] + stack.value_parts[child, objective]
        stack.value_parts[ply, objective] += probability * gain
    if value <= alpha:
        stack.value[ply] = min(stack.value[ply] + at_best, stack.alpha[ply])
        stack.next_child[ply] = stack.count[ply]
    elif value >= beta:
        stack.value[ply] = max(stack.value[ply] + at_worst, stack.beta[ply])
        stack.next_child[ply] = stack.count[ply]


def _is_likeliest_so_far(stack: Stack, ply: int) -> bool:
    index, likelier = stack.next_child[ply], 0
    for earlier in range(index):
        likelier += stack.shares[ply, earlier] >= stack.shares[ply, index]
    return likelier == 0


def close(objectives: int, stack: Stack, known: Transpositions, ply: int) -> None:
    if stack.value[ply] <= stack.alpha[ply]:
        stack.kind[ply] = AT_MOST
    elif stack.value[ply] >= stack.beta[ply]:
        stack.kind[ply] = AT_LEAST
    if known.orders or known.cuts:
        remember(objectives, stack, known, ply)
