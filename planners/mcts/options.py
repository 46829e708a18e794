"""What the MCTS kernels are told, and what each thread works in."""

from typing import Any, NamedTuple

from ...envs.compiling import by_reference
from ...envs.core.game import Rewards, Scratch
from ..buffers import Column, States
from ..tree.backup import Trail

DEEPEST = 1000
"""Steps below the root past which the tree doesn't grow."""

# A worker's slots for states.
START, CURRENT, TRIAL, BEST = range(4)


@by_reference
class Options(NamedTuple):
    player: int  # who is planning
    salt: int  # randomises the order of chance outcomes
    horizon: int  # players' moves from the root at which a simulation ends
    exploration: float
    rave: float  # the visits at which a move's own mean and RAVE count alike; 0 for none
    scales_by_siblings: bool
    solves: bool
    determinises: bool  # whether chance always takes its likeliest outcome
    guided: bool  # whether the game steers the rollouts, and guesses at what follows them
    ordered: bool  # whether the game rates the moves of a new node
    plays_out: bool  # whether a rollout is just a uniformly random game to the end
    rollout_depth: int
    rollouts: int  # tried at each stage, of which the best is kept
    stage_depth: int


@by_reference
class Worker(NamedTuple):
    states: States
    scratch: Scratch
    trail: Trail
    first_player: Column  # by action: who took it first, for RAVE
    # The game's methods get NumPy arrays even where the trail has memoryviews of them.
    step_rewards: Column
    returns: Rewards
    spare: Column  # four more reward tables, for rollouts
    shortcuts: Any = 0  # for an interpreted game only: see `steering`
