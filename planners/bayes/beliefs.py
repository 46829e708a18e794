"""What Bayesian search keeps beside the tree, and what its kernels are told.

Scores and values are the planning player's, and count every reward from the root on. Means are in
the game's units. Precisions are per squared step, so they outlast a new estimate of the step.
"""

from typing import NamedTuple

import numpy as np

from ...envs.compiling import by_reference
from ..buffers import Column
from ..search.walk import Walk
from .gains import gain_table

# The tallies.
STEP, SQUARED_ERRORS, ERRORS, SHORTEST, LONGEST, ODD_RETURNS, BAD_RESULTS = range(7)


@by_reference
class Model(NamedTuple):
    weights: Column
    prior_precision: float  # of the root's score
    prior_mean: float
    fits_step: bool
    sees_margin: bool  # whether a result is the game's margin, instead of its return
    sees_sign: bool  # whether a result is only the sign of that
    pays_by_sign: bool  # either of those: all wins are then worth the same
    stake: float  # what such a win is worth
    sure_loss: float  # the results that nothing is worse than, or better
    sure_win: float
    samples: bool  # whether the descent samples the beliefs, or follows UCT
    exploration: float


@by_reference
class Beliefs(NamedTuple):
    tallies: Column
    gains: Column
    # By node, as views of the tree's notes:
    precision: Column  # these two are the evidence on its score from the rollouts through it
    shift: Column
    offset: Column  # these three are its value, given its score
    slope: Column
    variance: Column
    length: Column  # the mean of the moves that its rollouts had left
    result: Column  # of a leaf's rollout, or of best play once the node is proven
    proven: Column
    # By step of the walk:
    nodes: Column  # the walk's own, like the next
    edges: Column
    outside_precision: Column  # the prior, and the rollouts that avoid the step's node
    outside_shift: Column
    beside_precision: Column  # the parent's evidence without this node's share
    beside_shift: Column


BY_NODE = ("precision", "shift", "offset", "slope", "variance", "length", "result", "proven")
_BY_STEP = ("outside_precision", "outside_shift", "beside_precision", "beside_shift")


def new_beliefs(walk: Walk) -> Beliefs:
    return Beliefs(
        tallies=np.zeros(BAD_RESULTS + 1),
        gains=gain_table(),
        nodes=walk.nodes,
        edges=walk.edges,
        **dict(zip(BY_NODE, walk.tree.node_notes.T, strict=True)),
        **{name: np.zeros(len(walk.nodes)) for name in _BY_STEP},
    )
