"""Random game trees, drawn from the model that Bayesian search assumes."""

import dataclasses
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

import numpy as np
from gymnasium import spaces

from ..core.game import NOBODY, Actions, Game, Rewards, Scratch, State
from ..core.randomness import mix, random_below, unit_of
from ..core.settings import Setting
from ..core.traits import Traits

# The state: these, and from PATH on the moves so far.
MOVES, NODE, SCORE, PATH = range(4)
UNPLAYED = -1
_SCORE_UNIT = 2.0**-40  # the state holds whole numbers
_MOVES_A_LINE = 12


def _step_into(node: int) -> int:
    """The node's own draw from N(0, 1), by Box and Muller's method, in units of the state."""
    radius = math.sqrt(-2 * math.log(1 - unit_of(node)))
    return int(radius * math.cos(math.tau * unit_of(mix(~node))) / _SCORE_UNIT)


@dataclass(frozen=True)
class RandomTree(Game):
    """A uniform tree in which every move adds a hidden N(0, 1) to the final score."""

    branching: Annotated[int, Setting("Actions in each position", 2, 1000)] = 3
    depth: Annotated[int, Setting("Moves in a game", 1, 1000)] = 6
    tree_seed: Annotated[
        int | None, Setting("One fixed tree; by default each episode draws its own", 0, 2**63 - 1)
    ] = None

    repeats_nodes: bool = field(init=False, repr=False, compare=False)
    """An action that equals the seed leads to a hash which action 0 leaves as it is."""

    name = "random_tree"
    compiled = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(repeats_nodes=(self.tree_seed or 0) < self.branching)

    def __dir__(self) -> Iterable[str]:
        # A number in some games and None in others would make two compiled types.
        return [name for name in super().__dir__() if name != "tree_seed"]

    def declare(self) -> Traits:
        return Traits(
            players=2,
            actions=self.branching,
            max_moves=self.depth,
            observation_space=spaces.Box(UNPLAYED, self.branching - 1, (self.depth,), np.int16),
            zero_sum=True,
            keys="complete",
            player_names=("Max", "Min"),
        )

    def for_episode(self, random: np.random.Generator) -> Self:
        if self.tree_seed is not None:
            return self
        return dataclasses.replace(self, tree_seed=int(random.integers(2**31)))

    def initial_state(self) -> State:
        root = mix(self.tree_seed or 0)
        return np.array([0, root, _step_into(root), *[UNPLAYED] * self.depth], np.int64)

    def to_move(self, state: State) -> int:
        return int(state[MOVES] % 2) if state[MOVES] < self.depth else NOBODY

    def legal_actions(self, state: State, actions: Actions) -> int:
        for action in range(self.branching):
            actions[action] = action
        return self.branching

    def random_action(self, state: State, scratch: Scratch) -> int:
        return random_below(scratch.rng, self.branching)

    def step(self, state: State, action: int, rewards: Rewards) -> None:
        state[PATH + state[MOVES]] = action
        state[MOVES] += 1
        state[NODE] = node = mix(state[NODE] ^ mix(action))
        state[SCORE] += _step_into(node)
        if state[MOVES] == self.depth:
            rewards[0, 0] += self.score(state)
            rewards[1, 0] -= self.score(state)

    def score(self, state: State) -> float:
        """The node's latent score for Max. Players and planners are told only the last one."""
        return float(state[SCORE] * _SCORE_UNIT)

    def observe(self, state: State, player: int, observation: Any) -> None:
        for move in range(self.depth):
            observation[move] = state[PATH + move]

    def key(self, state: State) -> int:
        # Stored tables hold the plain hash, so it stays the key wherever it is unique.
        return mix(state[NODE] ^ mix(~state[MOVES])) if self.repeats_nodes else int(state[NODE])

    def text(self, state: State) -> str:
        moves = ["." if action == UNPLAYED else str(action) for action in state[PATH:]]
        starts = range(0, self.depth, _MOVES_A_LINE)
        lines = [" ".join(moves[start : start + _MOVES_A_LINE]) for start in starts]
        mover, score = self.to_move(state), self.score(state)
        if mover == NOBODY:
            status = f"{self.traits.player_name(score < 0)} wins by {abs(score):.2f}"
        else:
            status = f"{self.traits.player_name(mover)} to move"
        return "\n".join([f"Tree {self.tree_seed or 0}", *lines, status])
