"""The one depth-first search: minimax, alpha-beta and Star1 expectiminimax by its options.

A frame is opened, pushes its children one at a time, absorbs each one's value, and is closed.
"""

import math

from ...envs import CHANCE, NOBODY, Game
from ...envs.core import abilities
from ...envs.core.randomness import mix
from ..buffers import Workspace, clear, copy_state, weigh, whole
from ..tables.lookup import MISSING, Lookup, gain_for, look_up, value_for
from .lines import keep_line, keep_root_line
from .records import (
    AT_LEAST,
    AT_MOST,
    EXACT,
    LEAVES,
    NO_ACTION,
    NODES,
    PLY,
    UNOPENED,
    Options,
    Stack,
    Transpositions,
)
from .transpositions import recall, remember, remembered_action

PAUSED, FINISHED, NEEDS_VALUE, NEEDS_ORDER, WATCHED = range(5)


def search(
    game: Game,
    options: Options,
    stack: Stack,
    known: Transpositions,
    space: Workspace,
    table: Lookup | None,
    nodes: int,
) -> int:
    """Go on from where the last call stopped, for at most `nodes` more positions."""
    ply = stack.counters[PLY]
    last_node = stack.counters[NODES] + nodes
    status = PAUSED
    while status == PAUSED:
        if stack.count[ply] == UNOPENED:
            if stack.counters[NODES] == last_node:
                break
            status = _open(game, options, stack, known, space, table, ply)
        elif stack.next_child[ply] < stack.count[ply]:
            _push(game, options, stack, space, ply)
            ply += 1
        else:
            if stack.count[ply] > 0:
                _close(game, stack, known, ply)
            if ply == 0:
                return FINISHED
            ply -= 1
            _absorb(game, options, stack, ply)
            status = WATCHED if ply < options.watched else PAUSED
    stack.counters[PLY] = ply
    return status


def _open(
    game: Game,
    options: Options,
    stack: Stack,
    known: Transpositions,
    space: Workspace,
    table: Lookup | None,
    ply: int,
) -> int:
    """List the frame's children; or settle its value at once, and leave it with none."""
    state = space.states[ply]
    mover = stack.mover[ply] = game.to_move(state)
    stack.counters[NODES] += 1
    stack.count[ply] = stack.next_child[ply] = 0
    stack.value[ply], stack.kind[ply], stack.proven[ply] = 0.0, EXACT, 1
    stack.best_action[ply], stack.line_end[ply] = NO_ACTION, ply
    for objective in range(game.objective_count):
        stack.value_parts[ply, objective] = 0.0
    if table is not None and ply > 0 and mover != NOBODY:
        entry = look_up(game, table, state)
        if entry != MISSING:
            _read_entry(game, options, stack, table, entry, ply)
            return PAUSED
    at_horizon = (stack.depth[ply] == 0 and mover != CHANCE) or ply + 1 == len(stack.count)
    if mover == NOBODY or at_horizon:
        stack.counters[LEAVES] += 1
        return PAUSED if mover == NOBODY else _guess(game, options, stack, space, ply)
    if known.orders or known.cuts:
        stack.key[ply] = mix(game.key(state))
        if ply > 0 and recall(game, stack, known, ply):
            return PAUSED
    _list_children(game, options, stack, known, space, ply)
    return NEEDS_ORDER if options.asks_order and mover != CHANCE else PAUSED


def _read_entry(
    game: Game, options: Options, stack: Stack, table: Lookup, entry: int, ply: int
) -> None:
    stack.counters[LEAVES] += 1
    stack.value[ply] = value_for(table, entry, options.player)
    for objective in range(game.objective_count):
        stack.value_parts[ply, objective] = gain_for(table, entry, options.player, objective)


def _guess(game: Game, options: Options, stack: Stack, space: Workspace, ply: int) -> int:
    stack.proven[ply] = 0
    if options.asks_value and stack.mover[ply] != CHANCE:
        return NEEDS_VALUE
    clear(game, space.rewards)
    abilities.evaluate(game, space.states[ply], space.rewards)
    value = weigh(game, options.weights, space.rewards, options.player)
    stack.value[ply] = min(max(value, options.loss), options.win)
    for objective in range(game.objective_count):
        stack.value_parts[ply, objective] = space.rewards[options.player, objective]
    return PAUSED


def _list_children(
    game: Game, options: Options, stack: Stack, known: Transpositions, space: Workspace, ply: int
) -> None:
    state, mover = space.states[ply], stack.mover[ply]
    actions, shares = space.scratch.actions, space.scratch.probabilities
    if mover == CHANCE:
        count = game.chance_outcomes(state, actions, shares)
        stack.unsearched[ply] = 1.0
    else:
        count = game.legal_actions(state, actions)
        stack.value[ply] = -math.inf if mover == options.player else math.inf
        first = remembered_action(known, stack.key[ply]) if known.orders else NO_ACTION
        stack.first_action[ply] = first
        if options.orders:
            shares[:count] = 1.0
            abilities.rate_actions(game, state, actions[:count], shares[:count])
            for index in range(count):
                action = int(actions[index])
                shares[index] *= math.inf if action == first else stack.cutoffs[mover, action]
    for index in range(count):
        stack.actions[ply, index], stack.shares[ply, index] = int(actions[index]), shares[index]
    stack.count[ply] = count


def _push(game: Game, options: Options, stack: Stack, space: Workspace, ply: int) -> None:
    index, child = stack.next_child[ply], ply + 1
    if options.orders:
        _bring_forward(stack, ply, index)
    copy_state(game, space.states, ply, child)
    clear(game, space.rewards)
    game.step(space.states[child], whole(stack.actions[ply, index]), space.rewards)
    reward = stack.reward[child] = weigh(game, options.weights, space.rewards, options.player)
    for objective in range(game.objective_count):
        stack.reward_parts[child, objective] = space.rewards[options.player, objective]
    alpha, beta = _child_window(options, stack, ply)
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


def _absorb(game: Game, options: Options, stack: Stack, ply: int) -> None:
    child = ply + 1
    value = min(max(stack.reward[child] + stack.value[child], options.loss), options.win)
    # Rounding must not let a mere bound pass for a value inside the window.
    alpha, beta = _child_window(options, stack, ply)
    if stack.kind[child] == AT_MOST:
        value = min(value, max(alpha, options.loss))
    elif stack.kind[child] == AT_LEAST:
        value = max(value, min(beta, options.win))
    if stack.mover[ply] == CHANCE:
        _absorb_outcome(game, options, stack, ply, value, alpha, beta)
    else:
        _absorb_move(game, options, stack, ply, value)
    stack.next_child[ply] += 1


def _absorb_move(game: Game, options: Options, stack: Stack, ply: int, value: float) -> None:
    child, action = ply + 1, stack.actions[ply, stack.next_child[ply]]
    maximises = stack.mover[ply] == options.player
    stack.proven[ply] &= stack.proven[child]
    if ply == 0:
        stack.root_values[action] = value if stack.kind[child] == EXACT else math.nan
        keep_root_line(stack, action)
    if value > stack.value[ply] if maximises else value < stack.value[ply]:
        stack.value[ply], stack.best_action[ply] = value, action
        keep_line(stack, ply)
        for objective in range(game.objective_count):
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
        stack.cutoffs[stack.mover[ply], action] += min(stack.depth[ply], 1000) ** 2


def _forget_guesses(stack: Stack, winning_action: int) -> None:
    """An exact plan must not show the other moves' guessed values as if they were exact too."""
    for action in range(len(stack.root_values)):
        if action != winning_action:
            stack.root_values[action] = math.nan


def _absorb_outcome(
    game: Game, options: Options, stack: Stack, ply: int, value: float, alpha: float, beta: float
) -> None:
    child, probability = ply + 1, stack.shares[ply, stack.next_child[ply]]
    at_worst, at_best = _rest_of_chance(options, stack, ply)
    stack.proven[ply] &= stack.proven[child]
    stack.unsearched[ply] -= probability
    if _is_likeliest_so_far(stack, ply):
        keep_line(stack, ply)
    stack.value[ply] += probability * value
    for objective in range(game.objective_count):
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


def _close(game: Game, stack: Stack, known: Transpositions, ply: int) -> None:
    if stack.value[ply] <= stack.alpha[ply]:
        stack.kind[ply] = AT_MOST
    elif stack.value[ply] >= stack.beta[ply]:
        stack.kind[ply] = AT_LEAST
    if known.orders or known.cuts:
        remember(game, stack, known, ply)
