"""What a batch of searches found at its roots."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...envs.compiling import by_reference
from ..buffers import Column
from .backup.guesses import GUESS, note_column
from .scales import Range
from .selection.gumbel import Completion, Halving, best_by_gumbel, complete, improved_share
from .tree.storage import edges_of, visits_of
from .walk import Shape, Walk


@by_reference
class Findings(NamedTuple):
    """One row a root. Values are the mover's."""

    actions: Column
    values: Column  # of following `policies`
    policies: Column  # (root, action), like the next two
    action_values: Column
    visits: Column
    returns: Column = None  # (root, player, objective): `values` in full; the mover is player 0


def new_findings(count: int, actions: int, shape: Shape) -> Findings:
    return Findings(
        actions=np.zeros(count, np.int64),
        values=np.zeros(count),
        policies=np.zeros((count, actions)),
        action_values=np.zeros((count, actions)),
        visits=np.zeros((count, actions), np.int64),
        returns=np.zeros((count, *shape)),
    )


@by_reference
class Report(NamedTuple):
    findings: Findings
    halving: Halving
    by_gumbel: bool


@functools.cache
def reporter(value_range: Range) -> Callable[[Report, Walk, int], None]:
    def report(own: Report, walk: Walk, roots: int) -> None:
        tree, findings = walk.tree, own.findings
        for root in range(roots):
            walk.nodes[0] = root
            completion = complete(own.halving, walk, root, value_range(walk, root))
            most = _write_policy(own, walk, root, completion)
            _write_returns(findings, walk, root)
            # Halving's last round may be cut short, which leaves a finalist one visit behind.
            fewest = most - 1 if own.by_gumbel and most > 1 else most
            best = best_by_gumbel(own.halving, tree, root, completion, fewest, most)
            findings.actions[root] = tree.action[best]

    return report


def _write_policy(own: Report, walk: Walk, root: int, completion: Completion) -> int:
    """With each action's value and visits. Returns the most visits."""
    tree, findings, total, most = walk.tree, own.findings, 0.0, 0
    for action in range(findings.policies.shape[1]):
        findings.policies[root, action] = findings.visits[root, action] = 0
        findings.action_values[root, action] = np.nan
    for edge in edges_of(tree, root):
        action, visits = tree.action[edge], visits_of(tree, edge)
        share = float(visits)
        if own.by_gumbel or tree.visits[root] == 1:
            share = improved_share(tree, edge, completion)
        findings.policies[root, action], findings.visits[root, action] = share, visits
        if visits:
            findings.action_values[root, action] = tree.value[edge]
        total, most = total + share, max(most, visits)
    for edge in edges_of(tree, root):
        findings.policies[root, tree.action[edge]] /= total
    return most


def _write_returns(findings: Findings, walk: Walk, root: int) -> None:
    """An untried move is worth the root's guess, blended with the tried moves by their priors."""
    tree, shape = walk.tree, Shape(walk.rewards.shape[1], walk.rewards.shape[2])
    findings.values[root] = 0.0
    for player in range(shape.player_count):
        for objective in range(shape.objective_count):
            visits, mass, by_prior, by_policy, untried = 0, 0.0, 0.0, 0.0, 0.0
            for edge in edges_of(tree, root):
                share = findings.policies[root, tree.action[edge]]
                count = visits_of(tree, edge)
                if count:
                    gain = tree.returns[tree.child[edge], player, objective]
                    visits, mass = visits + count, mass + tree.prior[edge]
                    by_prior, by_policy = (
                        by_prior + tree.prior[edge] * gain,
                        by_policy + share * gain,
                    )
                else:
                    untried += share
            guess = tree.node_notes[root, note_column(shape, GUESS, player, objective)]
            mixed = (guess + visits * by_prior / mass) / (1 + visits) if visits else guess
            gain = findings.returns[root, player, objective] = by_policy + untried * mixed
            if player == 0:
                findings.values[root] += walk.valuation.weights[objective] * gain
