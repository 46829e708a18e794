"""One simulation of Bayesian search: down the tree by the rules, a rollout, and the update."""

import math
from typing import NamedTuple

from ...envs import NOBODY, Game
from ...envs.compiling import by_reference, outlined
from ...envs.core.game import Rewards, Scratch, State
from ..buffers import States, clear, copy_state, weigh, whole
from ..tree.storage import NONE, ROOT, Tree, add_child, edge_by_action, expand
from .beliefs import BAD_RESULTS, ODD_RETURNS, Beliefs, Model, start_node
from .descent import select
from .scores import enter, note_error, observe, observe_afresh
from .updates import count_rollout, is_time_to_refit, leave, refit

# The slots for states.
START, CURRENT, TRIAL = range(3)


@by_reference
class Worker(NamedTuple):
    states: States
    scratch: Scratch
    returns: Rewards  # since the root
    unread: Rewards


def simulate(
    game: Game, tree: Tree, beliefs: Beliefs, model: Model, worker: Worker, count: int
) -> tuple[int, bool]:
    """Run up to `count` simulations. Returns how many ran, and whether more would be no use."""
    for done in range(count):
        copy_state(game, worker.states, START, CURRENT)
        clear(game, worker.returns)
        depth, moves = _descend(game, tree, beliefs, model, worker)
        rolls_out = not beliefs.proven[beliefs.nodes[depth]]
        if rolls_out and not _roll_out(game, tree, beliefs, model, worker, depth, moves):
            beliefs.tallies[BAD_RESULTS] += 1
            return done + 1, True
        for step in range(depth, -1, -1):
            leave(tree, beliefs, model, step)
        if rolls_out and is_time_to_refit(tree.visits[ROOT]):
            refit(tree, beliefs, model)
        if beliefs.proven[ROOT]:
            return done + 1, True
    return count, False


@outlined
def random_move(game: Game, guided: bool, state: State, scratch: Scratch) -> int:
    return game.rollout_action(state, scratch) if guided else game.random_action(state, scratch)


@outlined
def _play(game: Game, state: State, action: int, rewards: Rewards) -> int:
    """Returns who is next."""
    game.step(state, action, rewards)
    return whole(game.to_move(state))


def _descend(
    game: Game, tree: Tree, beliefs: Beliefs, model: Model, worker: Worker
) -> tuple[int, int]:
    """Follow edges to a new node. Returns the path's last step, and the moves made."""
    depth = 0
    while tree.edge_count[beliefs.nodes[depth]] or _grow(game, tree, beliefs, model, worker, depth):
        edge = select(tree, beliefs, model, worker.scratch.rng, depth)
        mover = _play(game, worker.states[CURRENT], whole(tree.action[edge]), worker.returns)
        is_new = tree.child[edge] == NONE
        if not _follow(tree, beliefs, depth + 1, edge, mover):
            return depth, depth + 1  # no room: this move becomes the first of the rollout
        depth += 1
        if is_new:
            break
    return depth, depth


@outlined
def _follow(tree: Tree, beliefs: Beliefs, step: int, edge: int, mover: int) -> bool:
    """Extend the path to the edge's child, made if need be, unless the tree is full."""
    if tree.child[edge] == NONE:
        if add_child(tree, edge, mover) == NONE:
            return False
        start_node(beliefs, whole(tree.child[edge]))
    enter(beliefs, step, edge, whole(tree.child[edge]))
    return True


def _grow(
    game: Game, tree: Tree, beliefs: Beliefs, model: Model, worker: Worker, depth: int
) -> bool:
    """Give the leaf its edges. Returns whether the descent can go on."""
    leaf, scratch = beliefs.nodes[depth], worker.scratch
    if depth + 1 == len(beliefs.nodes):
        return False
    count = game.legal_actions(worker.states[CURRENT], scratch.actions)
    scratch.probabilities[:count] = 1.0
    if not expand(tree, leaf, scratch.actions, scratch.probabilities, count):
        return False
    if depth > 0:
        _hand_down(game, tree, beliefs, model, worker, depth)
    return not beliefs.proven[leaf]


def _hand_down(
    game: Game, tree: Tree, beliefs: Beliefs, model: Model, worker: Worker, depth: int
) -> None:
    """Give a former leaf's rollout to the child that it went through, found by replaying a move.

    Rollouts that share moves thus share nodes, which keeps the inference exact.
    """
    node, rng = beliefs.nodes[depth], worker.scratch.rng
    copy_state(game, worker.states, CURRENT, TRIAL)
    resumed, rng[0] = rng[0], tree.seed[node]
    action = random_move(game, model.guided, worker.states[TRIAL], worker.scratch)
    seed, rng[0] = rng[0], resumed
    edge = edge_by_action(tree, node, action)
    if edge == NONE:  # rules that break their word must not lead outside the arrays
        return
    mover = _play(game, worker.states[TRIAL], whole(action), worker.unread)
    beliefs.precision[node] = beliefs.shift[node] = 0.0
    _follow(tree, beliefs, depth + 1, edge, mover)
    length = 0.0 if mover == NOBODY else max(beliefs.length[node] - 1, 1.0)
    count_rollout(tree, beliefs, model, depth + 1, depth + 1, beliefs.result[node], length)
    _keep_rollout(tree, beliefs, depth + 1, seed, beliefs.result[node])
    observe_afresh(beliefs, model, depth + 1)
    leave(tree, beliefs, model, depth + 1)


def _keep_rollout(tree: Tree, beliefs: Beliefs, step: int, seed: int, result: float) -> None:
    leaf = beliefs.nodes[step]
    tree.seed[leaf], beliefs.result[leaf] = seed, result
    beliefs.proven[leaf] = int(tree.mover[leaf] == NOBODY)


def _roll_out(
    game: Game, tree: Tree, beliefs: Beliefs, model: Model, worker: Worker, depth: int, moves: int
) -> bool:
    """Play to the end, and tell the path's last node. False if the result is no number."""
    state, scratch, node = worker.states[CURRENT], worker.scratch, beliefs.nodes[depth]
    seed, mover = scratch.rng[0], whole(game.to_move(state))
    while mover != NOBODY and moves < model.max_moves:
        action = random_move(game, model.guided, state, scratch)
        mover = _play(game, state, whole(action), worker.returns)
        moves += 1
    result = earned = float(weigh(game, model.weights, worker.returns, model.player))
    if model.sees_margin and mover == NOBODY:
        result = game.margin(state) * (1 - 2 * model.player) * _sign(model.weights[0])
    if not math.isfinite(result):
        return False
    beliefs.tallies[ODD_RETURNS] += earned != model.stake * _sign(result)
    result = _sign(result) if model.sees_sign else result
    length = 0.0 if tree.mover[node] == NOBODY else max(float(moves - depth), 1.0)
    if tree.visits[node] == 0:
        _keep_rollout(tree, beliefs, depth, seed, result)
    count_rollout(tree, beliefs, model, 0, depth, result, length)
    note_error(beliefs, depth, result, length)
    observe(beliefs, model, depth, result, length)
    return True


def _sign(number: float) -> float:
    return 0.0 if number == 0 else math.copysign(1.0, number)
