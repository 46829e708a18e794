"""RAVE: a move is also credited with the simulations in which its player made it later on.

That estimate is quick but biased, so it fades as the move's own visits grow (Gelly and Silver,
"Monte-Carlo tree search and rapid action value estimation in computer Go", 2011).
"""

import math

from ...envs.core.game import MUST_TRY
from ..buffers import Column
from .backup import Valuation
from .storage import NONE, Tree, edges_of

UNPLAYED = -1
# The game's rating of a move counts as this many visits.
_PRIOR_VISITS = 15.0


def select_by_rave(
    tree: Tree, valuation: Valuation, node: int, reach: float, equivalence: float, can_grow: bool
) -> int:
    """No edge has to be tried first: priors and RAVE pick among the untried."""
    bonus = reach * math.sqrt(math.log(max(tree.visits[node], 1)))
    loss, win = valuation.loss, valuation.win
    best, best_score = NONE, -math.inf
    for edge in edges_of(tree, node):
        if tree.tries[edge] == 0 and not can_grow:
            continue
        if tree.tries[edge] == 0 and tree.prior[edge] >= MUST_TRY:
            return edge
        visits, rave_visits = tree.tries[edge] + _PRIOR_VISITS, tree.rave_visits[edge]
        guess = loss + (win - loss) * tree.prior[edge] / (1 + tree.prior[edge])
        mean = (tree.tries[edge] * tree.value[edge] + _PRIOR_VISITS * guess) / visits
        trust = rave_visits / (rave_visits + visits + rave_visits * visits / equivalence)
        score = mean + trust * (tree.rave_value[edge] - mean)
        if bonus:
            score += bonus / math.sqrt(visits)
        if tree.proven[edge]:
            score = tree.value[edge] if tree.value[edge] > valuation.sure_loss else -math.inf
        is_better = (score > best_score) | (best == NONE)
        best, best_score = best + is_better * (edge - best), max(score, best_score)
    return best


def credit_later_moves(tree: Tree, node: int, first_player: Column, value: float) -> None:
    """`first_player` says who first took each action from this node on. Needs no lock: a lost
    update leaves a mean a mean."""
    mover = tree.mover[node]
    for edge in edges_of(tree, node):
        # Half are, and a branch would be guessed wrong as often.
        is_credited = first_player[tree.action[edge]] == mover
        visits = tree.rave_visits[edge] + is_credited
        tree.rave_visits[edge] = visits
        tree.rave_value[edge] += is_credited * (value - tree.rave_value[edge]) / max(visits, 1)
