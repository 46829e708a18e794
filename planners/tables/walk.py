"""The kernel that visits every position once, and writes down where each move leads.

It goes depth first, so only the states that wait to be expanded are kept.
"""

from typing import NamedTuple

from ...envs import CHANCE, NOBODY, Game
from ...envs.compiling import by_reference, outlined, whole
from ...envs.core.abilities import table_key
from ...envs.core.randomness import mix
from ..buffers import Column, Workspace, clear, copy_state
from .graph import END

PAUSED, FINISHED, NEEDS_ROOM, KEYS_CLASH = range(4)

# The counters. TOP is the first free slot for a state; a root is put there, and OFFERED set.
NODES, EDGES, TOP, OFFERED, CLASHES = range(5)
EXPANDED, FIRST_WAITING = range(2)  # the slots


@by_reference
class Found(NamedTuple):
    """A `Graph` in the making, and a hash index from keys to its nodes."""

    counters: Column
    index: Column  # `END` in a free place; its length is a power of two
    keys: Column
    movers: Column
    firsts: Column
    counts: Column
    targets: Column
    rewards: Column
    probabilities: Column
    waiting: Column  # the node of each slot's state


def walk(game: Game, found: Found, space: Workspace, positions: int) -> int:
    """Go on from where the last call stopped, and expand at most `positions` more."""
    counters, width = found.counters, len(space.scratch.actions)
    if counters[OFFERED]:
        counters[OFFERED] = 0
        _admit(game, found, space)
    for _ in range(positions):
        if counters[CLASHES]:
            return KEYS_CLASH
        if counters[TOP] == FIRST_WAITING:
            return FINISHED
        if (
            counters[NODES] + width >= len(found.keys)
            or counters[EDGES] + width >= len(found.targets)
            or counters[TOP] + width >= len(found.waiting)
        ):
            return NEEDS_ROOM
        _expand(game, found, space)
    return PAUSED


def _expand(game: Game, found: Found, space: Workspace) -> None:
    counters, scratch = found.counters, space.scratch
    counters[TOP] -= 1
    node = found.waiting[counters[TOP]]
    copy_state(game, space.states, counters[TOP], EXPANDED)
    if found.movers[node] == CHANCE:
        count = game.chance_outcomes(space.states[EXPANDED], scratch.actions, scratch.probabilities)
    else:
        count = game.legal_actions(space.states[EXPANDED], scratch.actions)
    first = found.firsts[node] = counters[EDGES]
    for index in range(count):
        edge = counters[EDGES]
        if game.has_chance and found.movers[node] == CHANCE:
            if scratch.probabilities[index] == 0:
                continue
            found.probabilities[edge] = scratch.probabilities[index]
        copy_state(game, space.states, EXPANDED, counters[TOP])
        clear(game, space.rewards)
        game.step(space.states[counters[TOP]], whole(scratch.actions[index]), space.rewards)
        for objective in range(game.objective_count):
            found.rewards[edge, objective] = space.rewards[0, objective]
        found.targets[edge] = _admit(game, found, space)
        counters[EDGES] += 1
    found.counts[node] = counters[EDGES] - first


@outlined
def _admit(game: Game, found: Found, space: Workspace) -> int:
    """The node of the state in the top slot. If it is new, the state stays there to wait."""
    counters = found.counters
    state = space.states[counters[TOP]]
    mover = int(game.to_move(state))
    if mover == NOBODY:
        return END
    key = int(table_key(game, state))
    place = _place_of(found, key)
    node = whole(found.index[place])
    if node != END:
        counters[CLASHES] += found.movers[node] != mover
        return node
    node = found.index[place] = found.waiting[counters[TOP]] = whole(counters[NODES])
    found.keys[node], found.movers[node] = key, mover
    counters[NODES] += 1
    counters[TOP] += 1
    return node


def _place_of(found: Found, key: int) -> int:
    mask = len(found.index) - 1
    place = mix(key) & mask
    while found.index[place] != END and found.keys[found.index[place]] != key:
        place = (place + 1) & mask
    return place


def fill_index(found: Found) -> None:
    for node in range(END + 1, found.counters[NODES]):
        found.index[_place_of(found, found.keys[node])] = node
