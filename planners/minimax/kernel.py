"""The one depth-first search: minimax, alpha-beta and Star1 expectiminimax by its options.

Only what asks the game is here, since it is compiled for each. The rest is in `frames.py`.
"""

from ...envs import CHANCE, NOBODY, Game
from ...envs.compiling import whole
from ...envs.core import abilities
from ...envs.core.randomness import mix
from ..buffers import Workspace, clear, copy_state
from ..tables.lookup import MISSING, Lookup, gain_for, look_up, value_for
from . import frames
from .records import (
    LEAVES,
    NODES,
    PLY,
    UNOPENED,
    Options,
    Stack,
    Transpositions,
)
from .transpositions import recall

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
            action = frames.next_action(options, stack, ply)
            copy_state(game, space.states, ply, ply + 1)
            clear(game, space.rewards)
            game.step(space.states[ply + 1], action, space.rewards)
            frames.push(game.objective_count, options, stack, ply, space.rewards)
            ply += 1
        else:
            if stack.count[ply] > 0:
                frames.close(game.objective_count, stack, known, ply)
            if ply == 0:
                return FINISHED
            ply -= 1
            frames.absorb(game.objective_count, options, stack, ply)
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
    mover = whole(game.to_move(state))
    frames.begin(game.objective_count, stack, ply, mover)
    if table is not None and ply > 0 and mover != NOBODY:
        entry = look_up(game, table, state)
        if entry != MISSING:
            _read_entry(game, options, stack, table, entry, ply)
            return PAUSED
    if frames.ends_here(stack, ply, mover == NOBODY):
        return PAUSED if mover == NOBODY else _guess(game, options, stack, space, ply)
    if known.orders or known.cuts:
        stack.key[ply] = mix(game.key(state))
        if ply > 0 and recall(game.objective_count, stack, known, ply):
            return PAUSED
    actions, shares = space.scratch.actions, space.scratch.probabilities
    if mover == CHANCE:
        count = game.chance_outcomes(state, actions, shares)
    else:
        count = game.legal_actions(state, actions)
        if options.orders:
            shares[:count] = 1.0
            abilities.rate_actions(game, state, actions[:count], shares[:count])
    frames.take_children(options, stack, known, ply, space.scratch, whole(count))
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
    frames.take_guess(game.objective_count, options, stack, ply, space.rewards)
    return PAUSED
