"""One MCTS simulation: down the tree by the rules, a rollout, and the backup."""

from ...envs import CHANCE, NOBODY, Game
from ...envs.core.game import Rewards, Scratch, State
from ...envs.core.randomness import random_unit, start_new_stream
from ..buffers import add_scaled, clear, copy_state, whole
from ..tables.lookup import MISSING, Lookup, gain_for, look_up
from ..tree.backup import Valuation, proven_best
from ..tree.rave import UNPLAYED, credit_later_moves
from ..tree.selection import outcome_at
from ..tree.storage import (
    NONE,
    ROOT,
    Tree,
    add_child,
    count_try,
    edge_by_action,
    expand,
    outcome_edge,
)
from .novelty import Novelty, close_finished, note_arrival, prefer_open
from .options import CURRENT, DEEPEST, START, Options, Worker
from .rollouts import estimate, likeliest_outcome, play_unplanned, unplanned_action, who_moves
from .steering import report, select

MOST_SAMPLED_OUTCOMES = 64


def simulate(
    game: Game,
    tree: Tree,
    valuation: Valuation,
    options: Options,
    worker: Worker,
    novelty: Novelty | None,
    table: Lookup | None,
    count: int,
) -> tuple[int, bool]:
    """Run up to `count` simulations. Returns how many ran, and whether the root is proven.

    Numba drops the branches for an argument that is None, so those cost nothing unless used.
    """
    for done in range(count):
        copy_state(game, worker.states, START, CURRENT)
        clear(game, worker.returns)
        if valuation.keeps_best:
            start_new_stream(worker.scratch.rng)
        if options.rave:
            worker.first_player[:] = UNPLAYED
        depth, moves, mover = _descend(game, tree, valuation, options, worker, novelty)
        leaf = worker.trail.nodes[depth]
        is_known = depth > 0 and tree.proven[worker.trail.edges[depth]] != 0
        is_open = mover != NOBODY and not is_known
        if table is not None and is_open and _add_from_table(game, table, worker):
            # Past an old leaf, a full tree has made a move that no node stands for.
            is_open, is_known = False, tree.visits[leaf] == 0
        if is_open:
            if valuation.keeps_best and tree.visits[leaf] > 0:
                worker.scratch.rng[0] = tree.seed[leaf]  # a leaf that can't grow keeps its line
            seed = estimate(game, valuation, options, worker, options.horizon - moves)
            if valuation.keeps_best:
                tree.seed[leaf] = seed
        # A full tree can leave the last node short of the game's end.
        ended = tree.mover[leaf] == NOBODY
        report(game, tree, valuation, worker, depth, bool(options.solves and (ended or is_known)))
        if options.rave:
            _back_up_rave(tree, worker, depth)
        if novelty is not None:
            close_finished(tree, novelty, worker.trail, depth)
        is_news = options.solves and depth > 0 and tree.proven[worker.trail.edges[1]]
        if is_news and proven_best(game, tree, valuation, ROOT) != NONE:
            return done + 1, True
    return count, False


def _add_from_table(game: Game, table: Lookup, worker: Worker) -> bool:
    entry = look_up(game, table, worker.states[CURRENT])
    if entry != MISSING:
        for player in range(game.player_count):
            for objective in range(game.objective_count):
                worker.returns[player, objective] += gain_for(table, entry, player, objective)
    return entry != MISSING


def _back_up_rave(tree: Tree, worker: Worker, depth: int) -> None:
    trail = worker.trail
    for step in range(depth - 1, -1, -1):
        node = trail.nodes[step]
        mover = tree.mover[node]
        if mover != CHANCE:
            worker.first_player[tree.action[trail.edges[step + 1]]] = mover
            credit_later_moves(tree, node, worker.first_player, trail.gains[step + 1])


def _descend(
    game: Game,
    tree: Tree,
    valuation: Valuation,
    options: Options,
    worker: Worker,
    novelty: Novelty | None,
) -> tuple[int, int, int]:
    """Follow edges to a new node. Returns the steps taken, the players' moves, and who is next."""
    state, trail, scratch = worker.states[CURRENT], worker.trail, worker.scratch
    node = trail.nodes[0] = ROOT
    depth = moves = 0
    mover = _let_others_move(game, options, scratch, state, worker.returns)
    while mover != NOBODY and (moves < options.horizon or mover == CHANCE) and depth < DEEPEST:
        rewards = worker.step_rewards[depth + 1]
        clear(game, rewards)
        if game.samples_chance and mover == CHANCE:
            label = game.resolve_chance(state, scratch, rewards)
            edge = outcome_edge(tree, node, label, MOST_SAMPLED_OUTCOMES)
        else:
            is_leaf = tree.edge_count[node] == 0
            if is_leaf and not _expand(game, tree, options, scratch, state, node):
                break
            if valuation.keeps_best and is_leaf:
                edge = _retrace(game, tree, options, scratch, state, node)
            else:
                edge = select(tree, valuation, options, worker, node)
            if novelty is not None:
                edge = prefer_open(tree, novelty, node, edge, depth)
            if edge == NONE:
                break
            game.step(state, whole(tree.action[edge]), rewards)
            moves += mover != CHANCE
        mover = _let_others_move(game, options, scratch, state, rewards)
        is_new = edge == NONE or tree.child[edge] == NONE
        node = _new_child(game, tree, options, edge, mover) if is_new else tree.child[edge]
        if node == NONE:  # no room: this move becomes the first of the rollout
            add_scaled(game, worker.returns, rewards, 1.0)
            break
        count_try(tree, edge)
        depth += 1
        trail.nodes[depth], trail.edges[depth] = node, edge
        if novelty is not None:
            note_arrival(game, tree, valuation, novelty, worker, depth)
        if is_new or tree.proven[edge]:
            break
    return depth, moves, mover


def _new_child(game: Game, tree: Tree, options: Options, edge: int, mover: int) -> int:
    # Hidden choices that end the game on this visit may not on the next.
    mover = options.player if game.hides_choices else mover
    return NONE if edge == NONE else add_child(tree, edge, mover)


def _let_others_move(
    game: Game, options: Options, scratch: Scratch, state: State, rewards: Rewards
) -> int:
    """Returns who is next in the tree. Choices hidden from the planner get no nodes."""
    mover = who_moves(game, options, state)
    while game.hides_choices and mover != NOBODY and mover != options.player:
        play_unplanned(game, options, scratch, state, mover, rewards)
        mover = who_moves(game, options, state)
    return mover


def _expand(
    game: Game, tree: Tree, options: Options, scratch: Scratch, state: State, node: int
) -> bool:
    if game.has_chance and tree.mover[node] == CHANCE and options.determinises:
        scratch.actions[0] = likeliest_outcome(game, scratch, state)
        scratch.probabilities[0], count = 1.0, 1
    elif game.has_chance and tree.mover[node] == CHANCE:
        count = game.chance_outcomes(state, scratch.actions, scratch.probabilities)
    else:
        count = game.legal_actions(state, scratch.actions)
        scratch.probabilities[:count] = 1.0
        if options.ordered:
            game.rate_actions(state, scratch.actions[:count], scratch.probabilities[:count])
    return expand(tree, node, scratch.actions, scratch.probabilities, count)


def _retrace(
    game: Game, tree: Tree, options: Options, scratch: Scratch, state: State, node: int
) -> int:
    """The first move of the node's own rollout, with the generator set to play the rest again.

    A node is worth its best child, so its first child must be worth what the rollout found.
    """
    scratch.rng[0] = tree.seed[node]
    if tree.mover[node] == CHANCE:
        return outcome_at(tree, node, 0.0 if options.determinises else random_unit(scratch.rng))
    edge = edge_by_action(tree, node, unplanned_action(game, options, scratch, state))
    return int(tree.first_edge[node]) if edge == NONE else edge
