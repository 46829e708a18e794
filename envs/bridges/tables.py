"""Gymnasium's toy-text envs publish all their transitions, so they need no copies: they compile."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium.wrappers import TimeLimit
from numpy.typing import NDArray

from ..core.game import CHANCE, NOBODY, Actions, Probabilities, Rewards, Scratch, State
from ..core.randomness import mix, random_below
from ..core.traits import Traits
from .apis import UnfitEnvError
from .bridge import EnvBridge, Origin
from .known_envs import is_named, is_transparent, layers_of

# The state.
CELL, MOVES_LEFT, PENDING, HAS_ENDED = range(4)
NO_ACTION = -1
LONGEST_GUESS = 1_000
"""Moves past which the guess at a cell's worth looks no further."""


class Transitions(NamedTuple):
    """Indexed by cell, action and outcome; `counts` by the first two."""

    counts: NDArray[np.int32]
    probabilities: NDArray[np.float64]
    following: NDArray[np.int32]
    rewards: NDArray[np.float64]
    ends: NDArray[np.bool_]


def has_table(env: Any) -> bool:
    """Whether a step is known to do nothing but draw from the env's table `P`."""
    *wrappers, core = layers_of(env)
    return (
        is_named(type(core), "gymnasium", "FrozenLakeEnv", "CliffWalkingEnv", "TaxiEnv")
        and not getattr(core, "fickle_passenger", False)
        and all(is_transparent(each) or type(each) is TimeLimit for each in wrappers)
        and not any("step" in vars(layer) for layer in (*wrappers, core))
    )


@dataclass(frozen=True, eq=False, repr=False)
class TableGame(EnvBridge):
    table: Transitions
    rollout_means: NDArray[np.float64]
    """By moves left and cell: what random moves gain on average."""
    goals: NDArray[np.bool_]
    """By cell: whether it is one of the endings that pay best."""
    is_random: bool
    first_cell: int
    first_moves_left: int
    starts_ended: bool

    compiled = True

    def initial_state(self) -> State:
        moves_left = 0 if self.starts_ended else self.first_moves_left
        return np.array([self.first_cell, moves_left, NO_ACTION, self.starts_ended], np.int32)

    def to_move(self, state: State) -> int:
        if state[PENDING] != NO_ACTION:
            return CHANCE
        return 0 if state[MOVES_LEFT] else NOBODY

    def legal_actions(self, state: State, actions: Actions) -> int:
        for action in range(self.table.counts.shape[1]):
            actions[action] = action
        return int(self.table.counts.shape[1])

    def random_action(self, state: State, scratch: Scratch) -> int:
        return random_below(scratch.rng, self.table.counts.shape[1])

    def chance_outcomes(self, state: State, outcomes: Actions, probabilities: Probabilities) -> int:
        count = int(self.table.counts[state[CELL], state[PENDING]])
        for outcome in range(count):
            outcomes[outcome] = outcome
            probabilities[outcome] = self.table.probabilities[state[CELL], state[PENDING], outcome]
        return count

    def step(self, state: State, action: int, rewards: Rewards) -> None:
        outcome = 0
        if self.is_random:
            if state[PENDING] == NO_ACTION:
                state[PENDING] = action
                return
            action, outcome = state[PENDING], action
        cell = state[CELL]
        rewards[0, 0] += self.table.rewards[cell, action, outcome]
        state[CELL] = self.table.following[cell, action, outcome]
        state[HAS_ENDED] = self.table.ends[cell, action, outcome]
        state[MOVES_LEFT] = 0 if state[HAS_ENDED] else state[MOVES_LEFT] - 1
        state[PENDING] = NO_ACTION

    def observe(self, state: State, player: int, observation: Any) -> None:
        observation[()] = state[CELL]

    def has_won(self, state: State, player: int) -> bool:
        return bool(self.goals[state[CELL]])

    def is_truncated(self, state: State, player: int) -> bool:
        return bool(state[MOVES_LEFT] == 0 and not state[HAS_ENDED])

    def key(self, state: State) -> int:
        return mix(mix(mix(state[CELL]) ^ int(state[MOVES_LEFT])) ^ int(state[PENDING]))

    def evaluate(self, state: State, rewards: Rewards) -> None:
        """What a random rollout estimates, without its noise, which drowns a rare reward."""
        moves, cell = min(state[MOVES_LEFT], len(self.rollout_means) - 1), state[CELL]
        action = state[PENDING]
        if action == NO_ACTION:
            rewards[0, 0] += self.rollout_means[moves, cell]
            return
        table = self.table
        for outcome in range(table.counts[cell, action]):
            gain = table.rewards[cell, action, outcome]
            if not table.ends[cell, action, outcome]:
                gain += self.rollout_means[moves - 1, table.following[cell, action, outcome]]
            rewards[0, 0] += table.probabilities[cell, action, outcome] * gain

    def text(self, state: State) -> str:
        return f"State {state[CELL]}, {state[MOVES_LEFT]} moves left"


def table_game(env: Any, origin: Origin, moves_left: int) -> TableGame:
    """The game that starts where `env` stands."""
    core = env.unwrapped
    table = _read_table(core.P, int(core.observation_space.n), int(core.action_space.n))
    cell = int(core.s)
    if not (
        0 <= min(cell, table.following.min()) <= max(cell, table.following.max()) < len(core.P)
    ):
        raise UnfitEnvError("its state `s` or its table `P` names a state that doesn't exist")
    most = int(table.counts.max())
    on_the_way, at_the_end = table.rewards * ~table.ends, table.rewards * table.ends
    traits = Traits(
        players=1,
        actions=table.counts.shape[1],
        max_moves=max(moves_left, 1),
        observation_space=core.observation_space,
        chance="listed" if most > 1 else "none",
        outcomes=most,
        objectives=("reward",),
        min_return=float(moves_left * on_the_way.min(initial=0) + at_the_end.min(initial=0)),
        max_return=float(moves_left * on_the_way.max(initial=0) + at_the_end.max(initial=0)),
        keys="complete",
        search_defaults={"rollout_depth": 0, "choose_by": "value", "novelty": most == 1},
    )
    starts_at_random = np.count_nonzero(core.initial_state_distrib) > 1
    return TableGame(
        origin,
        traits,
        bool(starts_at_random),
        table=table,
        rollout_means=_rollout_means(table, min(max(moves_left, 1), LONGEST_GUESS)),
        goals=_goals(table),
        is_random=most > 1,
        first_cell=cell,
        first_moves_left=max(moves_left, 0),
        starts_ended=cell in table.following[table.ends],
    )


def _goals(table: Transitions) -> NDArray[np.bool_]:
    pays_best = table.rewards == table.rewards.max(where=table.ends, initial=-np.inf)
    return np.isin(np.arange(len(table.counts)), table.following[table.ends & pays_best])


def _rollout_means(table: Transitions, moves: int) -> NDArray[np.float64]:
    cells, actions = table.counts.shape
    odds = table.probabilities.reshape(cells, -1) / actions
    at_once = (odds * table.rewards.reshape(cells, -1)).sum(axis=1)
    goes_on, following = odds * ~table.ends.reshape(cells, -1), table.following.reshape(cells, -1)
    means = np.zeros((moves + 1, cells))
    for left in range(moves):
        means[left + 1] = at_once + np.vecdot(goes_on, means[left][following])
    return means


def _read_table(transitions: Any, cells: int, actions: int) -> Transitions:
    merged = [
        _merge(transitions[cell][action]) for cell in range(cells) for action in range(actions)
    ]
    counts = np.array([len(each) for each in merged], np.int32).reshape(cells, actions)
    if not counts.all():
        raise UnfitEnvError("its table `P` has an action with no outcome")
    rows = np.zeros((cells * actions, counts.max(), 4))
    for row, outcomes in zip(rows, merged, strict=True):
        row[: len(outcomes)] = [(chance, *outcome) for outcome, chance in outcomes.items()]
    chances, following, rewards, ends = rows.T.reshape(4, -1, cells, actions).transpose(0, 2, 3, 1)
    return Transitions(
        counts,
        np.ascontiguousarray(chances),
        np.ascontiguousarray(following, np.int32),
        np.ascontiguousarray(rewards),
        np.ascontiguousarray(ends, np.bool_),
    )


def _merge(listed: Any) -> dict[tuple[Any, ...], float]:
    """Each outcome once: two ways of slipping into a wall are the same thing."""
    merged: dict[tuple[Any, ...], float] = {}
    for probability, *outcome in listed:
        if probability > 0:
            merged[tuple(outcome)] = merged.get(tuple(outcome), 0.0) + probability
    return merged
