"""What is kept of each move beyond its mean, for the rules that read it.

Updates take no lock: one that is lost leaves a mean a mean.
"""

from typing import NamedTuple

from ....envs import CHANCE
from ....envs.compiling import by_reference
from ...buffers import Column
from ..tree.storage import edges_of
from ..walk import LOGGED, LONGEST_LOG, Walk

_UNPLAYED = -1


@by_reference
class Spread(NamedTuple):
    """Of the returns that were backed up through each edge."""

    mean: Column
    variance: Column


def note_spread(spread: Spread, walk: Walk, depth: int) -> None:
    tree = walk.tree
    for step in range(1, depth + 1):
        if tree.mover[walk.nodes[step - 1]] != CHANCE:
            edge, share = walk.edges[step], 1 / tree.visits[walk.nodes[step]]
            error = walk.gains[step] - spread.mean[edge]
            spread.mean[edge] += share * error
            spread.variance[edge] = (1 - share) * (spread.variance[edge] + share * error * error)


@by_reference
class Rave(NamedTuple):
    visits: Column
    mean: Column
    first_player: Column  # by action: who took it first, from some step on


def credit_later_moves(rave: Rave, walk: Walk, depth: int) -> None:
    """Credit a move with each simulation in which its player made it later on."""
    tree, first_player = walk.tree, rave.first_player
    first_player[:] = _UNPLAYED
    for index in range(min(walk.counts[LOGGED], LONGEST_LOG) - 1, -1, -1):
        if walk.log[index, 1] >= 0:
            first_player[walk.log[index, 0]] = walk.log[index, 1]
    for step in range(depth - 1, -1, -1):
        node, gain = walk.nodes[step], walk.gains[step + 1]
        mover = tree.mover[node]
        if mover == CHANCE:
            continue
        first_player[tree.action[walk.edges[step + 1]]] = mover
        for edge in edges_of(tree, node):
            # Half are, and a branch would be guessed wrong as often.
            is_credited = first_player[tree.action[edge]] == mover
            visits = rave.visits[edge] + is_credited
            rave.visits[edge] = visits
            rave.mean[edge] += is_credited * (gain - rave.mean[edge]) / max(visits, 1)
