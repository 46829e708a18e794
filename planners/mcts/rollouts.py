"""Values a leaf by playing on from it."""

import math

from ...envs import CHANCE, NOBODY, Game
from ...envs.compiling import outlined
from ...envs.core.game import Rewards, Scratch, State
from ..buffers import add_scaled, clear, copy_state, weigh, whole
from ..tree.backup import Valuation
from ..tree.rave import UNPLAYED
from .options import BEST, CURRENT, TRIAL, Options, Worker

# The worker's spare reward tables.
_STEP, _TRIAL, _BEST, _GUESS = range(4)


def who_moves(game: Game, options: Options, state: State) -> int:
    """Where all move at once, a simulation is over when the planner's own game is."""
    if game.hides_choices and not game.is_playing(state, options.player):
        return NOBODY
    return game.to_move(state)


def play_unplanned(
    game: Game, options: Options, scratch: Scratch, state: State, mover: int, rewards: Rewards
) -> int:
    """Make a move outside the tree, and return it."""
    if not (game.has_chance and mover == CHANCE):
        action = unplanned_action(game, options, scratch, state)
    elif options.determinises:
        action = likeliest_outcome(game, scratch, state)
    else:
        return game.resolve_chance(state, scratch, rewards)
    game.step(state, action, rewards)
    return action


def likeliest_outcome(game: Game, scratch: Scratch, state: State) -> int:
    best = 0
    for index in range(game.chance_outcomes(state, scratch.actions, scratch.probabilities)):
        if scratch.probabilities[index] > scratch.probabilities[best]:
            best = index
    return whole(scratch.actions[best])


def unplanned_action(game: Game, options: Options, scratch: Scratch, state: State) -> int:
    if options.guided:
        return game.rollout_action(state, scratch)
    return game.random_action(state, scratch)


def estimate(game: Game, valuation: Valuation, options: Options, worker: Worker, moves: int) -> int:
    """Add to the worker's returns what up to `moves` more moves gain, and a guess at the rest.

    Returns the generator's state at the start of the rollout that counted.
    """
    seed: int = worker.scratch.rng[0]
    if options.plays_out and game.play_out(worker.states[CURRENT], worker.scratch, worker.returns):
        return seed
    moves = min(moves, options.rollout_depth)
    if options.rollouts == 1 or moves == 0:
        state = worker.states[CURRENT]
        scale = _roll(game, valuation, options, worker, state, moves, worker.returns)
    else:
        scale, seed = _roll_in_stages(game, valuation, options, worker, moves)
    if options.guided and scale > 0:
        clear(game, worker.spare[_GUESS])
        game.evaluate(worker.states[CURRENT], worker.spare[_GUESS])
        add_scaled(game, worker.returns, worker.spare[_GUESS], scale)
    return seed


@outlined
def _roll(
    game: Game,
    valuation: Valuation,
    options: Options,
    worker: Worker,
    state: State,
    moves: int,
    returns: Rewards,
) -> float:
    """Play `moves` moves. Returns the discount on whatever follows: 0 if the game has ended."""
    discount, spare = valuation.discount, worker.spare[_STEP]
    mover = who_moves(game, options, state)
    # The tree discounts on reaching a player's turn, so after chance that is still to do.
    scale, next_scale = 1.0, discount if mover == CHANCE else 1.0
    while mover != NOBODY:
        if mover == options.player or (mover != CHANCE and not game.hides_choices):
            if moves <= 0:
                return next_scale
            moves -= 1
            scale, next_scale = next_scale, next_scale * discount
        if discount != 1:
            clear(game, spare)
        rewards = returns if discount == 1 else spare
        action = play_unplanned(game, options, worker.scratch, state, mover, rewards)
        if options.rave and mover != CHANCE and worker.first_player[action] == UNPLAYED:
            worker.first_player[action] = mover
        if discount != 1:
            add_scaled(game, returns, spare, scale)
        mover = who_moves(game, options, state)
    return 0.0


def _roll_in_stages(
    game: Game, valuation: Valuation, options: Options, worker: Worker, moves: int
) -> tuple[float, int]:
    """At each stage, go on from the continuation that is best for the player who starts it."""
    states, trial, best, guess = (
        worker.states,
        worker.spare[_TRIAL],
        worker.spare[_BEST],
        worker.spare[_GUESS],
    )
    scale, seed, all_moves = 1.0, worker.scratch.rng[0], moves
    while moves > 0 and scale > 0:
        judge = game.to_move(states[CURRENT])
        judge = options.player if judge == CHANCE or game.hides_choices else judge
        length = min(moves, options.stage_depth)
        best_value, best_scale = -math.inf, 0.0
        for attempt in range(options.rollouts):
            trial_seed = worker.scratch.rng[0]
            copy_state(game, states, CURRENT, TRIAL)
            clear(game, trial)
            clear(game, guess)
            onward = _roll(game, valuation, options, worker, states[TRIAL], length, trial)
            if options.guided and onward > 0:
                game.evaluate(states[TRIAL], guess)
            value = weigh(game, valuation.weights, trial, judge)
            value += onward * weigh(game, valuation.weights, guess, judge)
            if attempt == 0 or value > best_value:
                best_value, best_scale = value, onward
                seed = trial_seed if moves == all_moves else seed
                copy_state(game, states, TRIAL, BEST)
                clear(game, best)
                add_scaled(game, best, trial, 1.0)
        copy_state(game, states, BEST, CURRENT)
        add_scaled(game, worker.returns, best, scale)
        scale *= best_scale
        moves -= length
    return scale, seed
