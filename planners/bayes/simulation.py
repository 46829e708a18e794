"""Bayesian search's share of a simulation: which edge to follow, and what a rollout teaches."""

import math
from typing import NamedTuple

from ...envs import NOBODY, Game
from ...envs.compiling import by_reference, outlined, whole
from ...envs.compiling.parts import call
from ...envs.core import abilities
from ...envs.core.randomness import Rng
from ..buffers import clear, copy_state
from ..search.leaves.rules import CURRENT, STAGE, Play
from ..search.selection.arithmetic import log, sqrt
from ..search.selection.by_rule import select_untried
from ..search.tree.storage import NONE, ROOT, Tree, add_child, edge_by_action, edges_of, has_room
from ..search.walk import LOGGED, PLAYER, SEED, Walk
from .beliefs import BAD_RESULTS, ODD_RETURNS, STEP, Beliefs, Model
from .gaussians import draw
from .scores import enter, note_error, observe, observe_afresh, score_at
from .updates import count_rollout, is_time_to_refit, leave, refit
from .values import given_parent, side_of, untried_gain


@by_reference
class Inference(NamedTuple):
    beliefs: Beliefs
    model: Model
    draw_move: int  # these three are the game's parts
    mover_after: int
    note_margin: int


def mover_after(game: Game, play: Play, action: int) -> int:
    """The walk's own state stays as it is."""
    copy_state(game, play.states, CURRENT, STAGE)
    game.step(play.states[STAGE], action, play.spare)
    clear(game, play.spare)
    return whole(game.to_move(play.states[STAGE]))


def note_margin(game: Game, play: Play) -> None:
    play.scratch.probabilities[0] = abilities.margin(game, play.states[CURRENT])


# The way down


def select(own: Inference, walk: Walk, node: int, step: int) -> int:
    """A proven edge has nothing left to tell, so none is followed."""
    tree, beliefs, model = walk.tree, own.beliefs, own.model
    if step > 0:
        enter(beliefs, step, walk.edges[step], node)
        if tree.visits[node] == 1 and _is_untried(tree, node):
            _hand_down(own, walk, step)
    if beliefs.proven[node]:
        tree.proven[walk.edges[step]] = 1
        return NONE
    if model.samples and tree.visits[node] > 0:
        return _select_by_sampling(tree, beliefs, walk.rng, step)
    # Results spread this far, so `exploration` means what it does on returns in [-1, 1].
    spread = 1.0 if model.sees_sign else beliefs.tallies[STEP] * math.sqrt(beliefs.length[ROOT])
    best, best_score = NONE, -math.inf
    for edge in edges_of(tree, node):
        if tree.tries[edge] == 0:
            return select_untried(tree, node, walk.rng)
        bonus = model.exploration * spread * sqrt(log(tree.visits[node]) / tree.tries[edge])
        score = -math.inf if tree.proven[edge] else tree.value[edge] + bonus
        if score > best_score or best == NONE:
            best, best_score = edge, score
    return best


def _is_untried(tree: Tree, node: int) -> bool:
    tries = 0
    for edge in edges_of(tree, node):
        tries += tree.tries[edge]
    return tries == 0


def _select_by_sampling(tree: Tree, beliefs: Beliefs, rng: Rng, step: int) -> int:
    """The best move in one joint draw of the children's values."""
    node = beliefs.nodes[step]
    side = side_of(tree, node)
    mean, variance = score_at(beliefs, step)
    score = draw(rng, mean, variance * beliefs.tallies[STEP] * beliefs.tallies[STEP])
    best, best_value, untried = NONE, -math.inf, 0
    for edge in edges_of(tree, node):
        if tree.child[edge] == NONE:
            untried += 1
        elif not tree.proven[edge]:
            offset, slope, variance = given_parent(beliefs, whole(tree.child[edge]))
            value = side * draw(rng, offset + slope * score, variance)
            if value > best_value or best == NONE:
                best, best_value = edge, value
    if untried:
        mean, variance = untried_gain(tree, beliefs, node, untried)
        if draw(rng, side * score + mean, variance) > best_value or best == NONE:
            return select_untried(tree, node, rng)
    return best


@outlined
def _hand_down(own: Inference, walk: Walk, step: int) -> None:
    """Give a former leaf's rollout to the child that it went through, found by replaying a move.

    Rollouts that share moves thus share nodes, which keeps the inference exact.
    """
    tree, beliefs, node, rng = walk.tree, own.beliefs, walk.nodes[step], walk.rng
    resumed, rng[0] = rng[0], tree.seed[node]
    action = call(own.draw_move)
    seed, rng[0] = rng[0], resumed
    edge = edge_by_action(tree, node, action)
    if edge == NONE or not has_room(tree, 1, 0):  # broken rules must not lead outside the arrays
        return
    mover = call(own.mover_after, action)
    beliefs.precision[node] = beliefs.shift[node] = 0.0
    tree.tries[edge] += 1
    enter(beliefs, step + 1, edge, add_child(tree, edge, mover))
    length = 0.0 if mover == NOBODY else max(beliefs.length[node] - 1, 1.0)
    count_rollout(tree, beliefs, step + 1, step + 1, beliefs.result[node], length)
    _keep_rollout(tree, beliefs, step + 1, seed, beliefs.result[node])
    observe_afresh(beliefs, own.model, step + 1)
    leave(tree, beliefs, own.model, step + 1)


def _keep_rollout(tree: Tree, beliefs: Beliefs, step: int, seed: int, result: float) -> None:
    leaf = beliefs.nodes[step]
    tree.seed[leaf], beliefs.result[leaf] = seed, result
    beliefs.proven[leaf] = tree.mover[leaf] == NOBODY


# The way up


def back_up(own: Inference, walk: Walk, depth: int, is_exact: int) -> int:
    """Returns whether more simulations would be no use."""
    tree, beliefs, model = walk.tree, own.beliefs, own.model
    if depth > 0 and tree.edge_count[walk.nodes[depth]] == 0:  # or else `select` has entered it
        enter(beliefs, depth, walk.edges[depth], walk.nodes[depth])
    has_rolled = not beliefs.proven[walk.nodes[depth]]
    if has_rolled and not _take_in_rollout(own, walk, depth):
        beliefs.tallies[BAD_RESULTS] += 1
        return 1
    for step in range(depth, -1, -1):
        if step > 0 and not has_rolled:
            tree.tries[walk.edges[step]] -= 1
        leave(tree, beliefs, model, step)
    if has_rolled and is_time_to_refit(tree.visits[ROOT]):
        refit(tree, beliefs, model)
    return whole(beliefs.proven[ROOT] != 0)


def _take_in_rollout(own: Inference, walk: Walk, depth: int) -> bool:
    """Tell the walk's last node. False if the result is no number."""
    tree, beliefs, model = walk.tree, own.beliefs, own.model
    node, player, earned = walk.nodes[depth], walk.counts[PLAYER], 0.0
    for step in range(depth + 1):
        for objective, weight in enumerate(model.weights):
            earned += weight * walk.rewards[step, player, objective]
    result, has_ended = earned, tree.mover[node] == NOBODY
    if model.sees_margin and (has_ended or walk.onward[0] == 0):
        call(own.note_margin)
        result = walk.odds[0] * (1 - 2 * player) * _sign(model.weights[0])
    if not math.isfinite(result):
        return False
    beliefs.tallies[ODD_RETURNS] += earned != model.stake * _sign(result)
    result = _sign(result) if model.sees_sign else result
    length = 0.0 if has_ended else max(float(walk.counts[LOGGED] - depth), 1.0)
    if tree.visits[node] == 0:
        _keep_rollout(tree, beliefs, depth, walk.counts[SEED], result)
    count_rollout(tree, beliefs, 0, depth, result, length)
    note_error(beliefs, depth, result, length)
    observe(beliefs, model, depth, result, length)
    return True


def _sign(number: float) -> float:
    return 0.0 if number == 0 else math.copysign(1.0, number)
