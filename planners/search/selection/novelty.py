"""Steers a puzzle's search away from places that it has already reached by a better way.

A place is what the player observes. An edge is closed once it leads only to such places, or to
the end. Closing cuts nothing off, since an observation need not be the whole state: some
simulations ignore it, and all do once every edge is closed.
"""

import functools
import math
import zlib
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ....envs import NOBODY, Game, UsageError
from ....envs.compiling import by_reference, native, whole
from ....envs.compiling.parts import Pinned, call, part
from ....envs.core.randomness import mix
from ....envs.core.traits import parts_of
from ...buffers import Column, States
from ..descent import Select
from ..leaves.rules import CURRENT, Rules
from ..tree.storage import EDGES, NONE, ROOT, Tree, edges_of
from ..walk import Walk
from .interface import Selection, Selector

_FEWEST_SLOTS, _MOST_SLOTS = 2**14, 2**18
_UNSTEERED_EVERY = 4  # simulations


@by_reference
class Novelty(NamedTuple):
    find_place: int  # a part
    closed: Column  # by edge
    views: Column  # (view, objective): the weights under each of which a better way is as good
    gained: Column  # (step, view): this simulation's return so far; NaN once it isn't steered
    # The best way to each place, in a hash table where the newest place wins a slot:
    place: Column
    edge: Column
    gain: Column  # (slot, view)
    depth: Column


@by_reference
class Steered(NamedTuple):
    inner: Any
    novelty: Novelty


@by_reference
class Sight(NamedTuple):
    states: States
    observation: Any
    words: Column  # the observation's memory


class WithNovelty(Selection):
    """Another selection, overruled where it picks a closed edge. It serves one walk at a time.

    `by_objective` says that a better way gains as much of each objective, not just of their sum.
    """

    def __init__(self, inner: Selection, by_objective: bool = False) -> None:
        self._by_objective, self.node_columns = by_objective, inner.node_columns
        self._inner, self.rule = inner, inner.rule
        self.edge_columns, self.reads_log = inner.edge_columns + 1, inner.reads_log

    def attach(self, walk: Pinned, rules: Rules | None) -> Selector:
        assert rules is not None
        tree, find_place = rules.walk.tree, rules.part(_find_place, _new_sight(rules))
        slots = min(max(1 << tree.most_nodes.bit_length(), _FEWEST_SLOTS), _MOST_SLOTS)
        weights = rules.walk.valuation.weights
        views = np.eye(len(weights)) if self._by_objective else np.array([weights])
        self._novelty = novelty = Novelty(
            find_place=find_place.handle,
            closed=tree.edge_notes[-1],
            views=views,
            gained=np.zeros((len(rules.walk.nodes), len(views))),
            place=np.zeros(slots, np.int64),
            edge=np.zeros(slots, np.int32),
            gain=np.zeros((slots, len(views))),
            depth=np.zeros(slots, np.int32),
        )
        inner = self._inner.attach(walk, rules)
        return Selector(
            _preferring_open(inner.select),
            Steered(inner.own, novelty),
            learners=(*inner.learners, part(_close_finished, novelty, walk)),
            arrive=part(_note_arrival, novelty, walk, find_place),
        )

    def start(self, tree: Tree) -> None:
        self._novelty.closed[: tree.counters[EDGES]] = 0
        self._novelty.place[:] = 0
        self._inner.start(tree)

    def failure(self) -> UsageError | None:
        return self._inner.failure()


def _new_sight(rules: Rules) -> Sight:
    space = rules.game.traits.observation_space
    blanks = [np.zeros(each.shape or (), each.dtype) for each in parts_of(space)]
    starts = np.cumsum([0, *(-(-blank.nbytes // 8) for blank in blanks)])
    words = np.zeros(starts[-1], np.int64)
    views = tuple(
        np.ndarray(blank.shape, blank.dtype, words, 8 * start)
        for blank, start in zip(blanks, starts, strict=False)
    )
    return Sight(rules.states, views if isinstance(space, spaces.Dict) else views[0], words)


def _find_place(game: Game, sight: Sight) -> int:
    sight.words[:] = 0
    game.observe(sight.states[CURRENT], 0, sight.observation)
    return _digest(sight.words)


@functools.cache
def _preferring_open(inner: Select) -> Select:
    def select(own: Steered, walk: Walk, node: int, depth: int) -> int:
        """The inner choice, or if that is closed, the least tried edge that isn't."""
        tree, novelty = walk.tree, own.novelty
        best = chosen = inner(own.inner, walk, node, depth)
        if chosen == NONE or not novelty.closed[chosen] or not _is_steered(tree, novelty, depth):
            return chosen
        for edge in edges_of(tree, node):
            is_open = tree.tries[edge] > 0 and not novelty.closed[edge]
            if is_open and (best == chosen or tree.tries[edge] < tree.tries[best]):
                best = edge
        return best

    return select


def _is_steered(tree: Tree, novelty: Novelty, depth: int) -> bool:
    return tree.visits[ROOT] % _UNSTEERED_EVERY != 0 and not math.isnan(novelty.gained[depth, 0])


def _note_arrival(novelty: Novelty, walk: Walk, depth: int) -> None:
    """Close the walk's last edge if another got here as soon, with as much gained."""
    node, edge, valuation = walk.nodes[depth], walk.edges[depth], walk.valuation
    gain = novelty.gained[depth]
    for view in range(len(gain)):
        reward = 0.0
        for objective in range(len(valuation.weights)):
            reward += novelty.views[view, objective] * walk.rewards[depth, 0, objective]
        gain[view] = novelty.gained[depth - 1, view] + reward * valuation.discount ** (depth - 1)
    # A place that was claimed below a closed edge would be explored by nobody.
    may_claim = not (math.isnan(gain[0]) or novelty.closed[edge])
    if may_claim and walk.tree.mover[node] != NOBODY:
        novelty.closed[edge] = _is_beaten(novelty, call(novelty.find_place), edge, depth)
    if novelty.closed[edge]:
        gain[:] = math.nan


def _is_beaten(novelty: Novelty, place: int, edge: int, depth: int) -> bool:
    slot, is_as_good, is_better = place & (len(novelty.place) - 1), True, False
    gain, known = novelty.gained[depth], novelty.gain[slot]
    for view in range(len(gain)):
        is_as_good &= known[view] >= gain[view]
        is_better |= known[view] > gain[view]
    if novelty.place[slot] == place and is_as_good:
        if novelty.depth[slot] <= depth:
            return bool(novelty.edge[slot] != edge)
        if is_better:
            return False
    novelty.place[slot], novelty.edge[slot], novelty.depth[slot] = place, edge, depth
    for view in range(len(gain)):
        known[view] = gain[view]
    return False


def _digest_by_words(words: Column) -> int:
    digest = 0
    for word in words:
        digest = mix(digest ^ word)
    return whole(digest)


@native(_digest_by_words)
def _digest(words: Column) -> int:
    return mix(zlib.crc32(words))


def _close_finished(novelty: Novelty, walk: Walk, depth: int) -> None:
    """Close the walk's edges below which nothing is left to explore."""
    tree = walk.tree
    for step in range(depth, 0, -1):
        node, edge = walk.nodes[step], walk.edges[step]
        still_open = 0
        for below in edges_of(tree, node):
            still_open += novelty.closed[below] == 0
        may_grow = tree.edge_count[node] == 0 and tree.visits[node] == 1
        if tree.proven[edge] or tree.mover[node] == NOBODY or not (still_open or may_grow):
            novelty.closed[edge] = 1
        if not novelty.closed[edge]:
            return
