"""Steers a puzzle's search away from places that it has already reached by a better way.

A place is what the player observes. An edge is closed once it leads only to such places, or to
the end. Closing cuts nothing off, since an observation need not be the whole state: some
simulations ignore it, and all do once every edge is closed.
"""

import math
import zlib
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ...envs import NOBODY, Game
from ...envs.compiling import by_reference, native
from ...envs.core.randomness import mix
from ...envs.core.traits import parts_of
from ..buffers import Column, weigh
from ..tree.backup import Trail, Valuation
from ..tree.storage import EDGES, NONE, ROOT, Tree, edges_of
from .options import CURRENT, DEEPEST, Worker

_FEWEST_SLOTS, _MOST_SLOTS = 2**14, 2**18
_UNSTEERED_EVERY = 4  # simulations


@by_reference
class Novelty(NamedTuple):
    observation: Any
    words: Column  # the observation's memory
    closed: Column  # by edge
    gained: Column  # by step of this simulation: the return so far; NaN once it isn't steered
    # The best way to each place, in a hash table where the newest place wins a slot:
    place: Column
    edge: Column
    gain: Column
    depth: Column


def new_novelty(game: Game, tree: Tree) -> Novelty:
    space = game.traits.observation_space
    parts = parts_of(space)
    blanks = [np.zeros(part.shape or (), part.dtype) for part in parts]
    starts = np.cumsum([0, *(-(-blank.nbytes // 8) for blank in blanks)])
    words = np.zeros(starts[-1], np.int64)
    views = tuple(
        np.ndarray(blank.shape, blank.dtype, words, 8 * start)
        for blank, start in zip(blanks, starts, strict=False)
    )
    slots = min(max(1 << len(tree.visits).bit_length(), _FEWEST_SLOTS), _MOST_SLOTS)
    return Novelty(
        observation=views if isinstance(space, spaces.Dict) else views[0],
        words=words,
        closed=np.zeros(len(tree.tries), np.uint8),
        gained=np.zeros(DEEPEST + 1),
        place=np.zeros(slots, np.int64),
        edge=np.zeros(slots, np.int32),
        gain=np.zeros(slots),
        depth=np.zeros(slots, np.int32),
    )


def forget_places(novelty: Novelty, tree: Tree) -> None:
    """Call it before the root moves, which renumbers the edges."""
    novelty.closed[: tree.counters[EDGES]] = 0
    novelty.place[:] = 0


def prefer_open(tree: Tree, novelty: Novelty, node: int, chosen: int, depth: int) -> int:
    """`chosen`, or if that is closed, the least tried edge that isn't."""
    if chosen == NONE or not novelty.closed[chosen] or not _is_steered(tree, novelty, depth):
        return chosen
    best = chosen
    for edge in edges_of(tree, node):
        is_open = tree.tries[edge] > 0 and not novelty.closed[edge]
        if is_open and (best == chosen or tree.tries[edge] < tree.tries[best]):
            best = edge
    return best


def _is_steered(tree: Tree, novelty: Novelty, depth: int) -> bool:
    return tree.visits[ROOT] % _UNSTEERED_EVERY != 0 and not math.isnan(novelty.gained[depth])


def note_arrival(
    game: Game, tree: Tree, valuation: Valuation, novelty: Novelty, worker: Worker, depth: int
) -> None:
    """Close the trail's last edge if another got here as soon, with as much gained."""
    node, edge = worker.trail.nodes[depth], worker.trail.edges[depth]
    reward = weigh(game, valuation.weights, worker.step_rewards[depth], 0)
    gain = novelty.gained[depth - 1] + reward * valuation.discount ** (depth - 1)
    # A place that was claimed below a closed edge would be explored by nobody.
    may_claim = not (math.isnan(gain) or novelty.closed[edge])
    if may_claim and tree.mover[node] != NOBODY:
        novelty.words[:] = 0
        game.observe(worker.states[CURRENT], 0, novelty.observation)
        novelty.closed[edge] = _is_beaten(novelty, _digest(novelty.words), edge, gain, depth)
    novelty.gained[depth] = math.nan if novelty.closed[edge] else gain


def _is_beaten(novelty: Novelty, place: int, edge: int, gain: float, depth: int) -> bool:
    slot = place & (len(novelty.place) - 1)
    if novelty.place[slot] == place and novelty.gain[slot] >= gain:
        if novelty.depth[slot] <= depth:
            return bool(novelty.edge[slot] != edge)
        if novelty.gain[slot] > gain:
            return False
    novelty.place[slot], novelty.edge[slot] = place, edge
    novelty.gain[slot], novelty.depth[slot] = gain, depth
    return False


def _digest_by_words(words: Column) -> int:
    digest = 0
    for word in words:
        digest = mix(digest ^ word)
    return digest


@native(_digest_by_words)
def _digest(words: Column) -> int:
    return mix(zlib.crc32(words))


def close_finished(tree: Tree, novelty: Novelty, trail: Trail, depth: int) -> None:
    """After a backup, close the trail's edges below which nothing is left to explore."""
    for step in range(depth, 0, -1):
        node, edge = trail.nodes[step], trail.edges[step]
        still_open = 0
        for below in edges_of(tree, node):
            still_open += novelty.closed[below] == 0
        may_grow = tree.edge_count[node] == 0 and tree.visits[node] == 1
        if tree.proven[edge] or tree.mover[node] == NOBODY or not (still_open or may_grow):
            novelty.closed[edge] = 1
        if not novelty.closed[edge]:
            return
