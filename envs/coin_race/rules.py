"""Coin race: call a coin and pick a stride; a right call goes forward, a wrong one back."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces

from ..core.game import CHANCE, NOBODY, Actions, Game, Probabilities, Rewards, Scratch, State
from ..core.randomness import mix, random_below
from ..core.settings import Setting
from ..core.traits import Traits
from .presets import PRESETS

HEADS, TAILS = 0, 1
SIDES = ("heads", "tails")
PRIZE = 2

# The state: each player's place on the track, then these.
TURNS_DONE, LAST_ACTION, COIN = 2, 3, 4
NO_ACTION = -1
IN_THE_AIR = -1


def call_of(action: int) -> int:
    return action % 2


def stride_of(action: int) -> int:
    return action // 2 + 1


@dataclass(frozen=True)
class CoinRace(Game):
    """A race decided by calls of a biased coin."""

    rounds: Annotated[int, Setting("Turns of each player", 1, 10_000)] = 8
    max_stride: Annotated[int, Setting("The longest stride", 1, 100)] = 3
    p_heads: Annotated[float, Setting("The probability of heads", 0, 1)] = 0.6

    name = "coin_race"
    compiled = True
    view_class = f"{__package__}.view:CoinRaceView"
    training_presets = PRESETS

    def declare(self) -> Traits:
        reach = self.rounds * self.max_stride
        low = np.array([-reach, -reach, 0, 0, 0], np.float32)
        high = np.array([reach, reach, 2 * self.rounds, 1, 1], np.float32)
        return Traits(
            players=2,
            actions=2 * self.max_stride,
            max_moves=2 * self.rounds,
            observation_space=spaces.Box(low, high),
            zero_sum=True,
            chance="listed",
            outcomes=2,
            min_return=-PRIZE,
            max_return=PRIZE,
            keys="complete",
            player_names=("Red", "Blue"),
            moves_per_second=1,
        )

    def initial_state(self) -> State:
        return np.array([0, 0, 0, NO_ACTION, HEADS], np.int64)

    def to_move(self, state: State) -> int:
        if state[COIN] == IN_THE_AIR:
            return CHANCE
        return int(state[TURNS_DONE] % 2) if self.turns_left(state) else NOBODY

    def turns_left(self, state: State) -> int:
        return int(2 * self.rounds - state[TURNS_DONE])

    def legal_actions(self, state: State, actions: Actions) -> int:
        for action in range(2 * self.max_stride):
            actions[action] = action
        return 2 * self.max_stride

    def random_action(self, state: State, scratch: Scratch) -> int:
        return random_below(scratch.rng, 2 * self.max_stride)

    def chance_outcomes(self, state: State, outcomes: Actions, probabilities: Probabilities) -> int:
        count = 0
        for side, probability in ((HEADS, self.p_heads), (TAILS, 1 - self.p_heads)):
            if probability > 0:
                outcomes[count], probabilities[count] = side, probability
                count += 1
        return count

    def step(self, state: State, action: int, rewards: Rewards) -> None:
        if state[COIN] != IN_THE_AIR:
            state[LAST_ACTION], state[COIN] = action, IN_THE_AIR
            return
        state[COIN] = action
        stride = stride_of(state[LAST_ACTION])
        state[state[TURNS_DONE] % 2] += stride if call_of(state[LAST_ACTION]) == action else -stride
        state[TURNS_DONE] += 1
        if self.turns_left(state) == 0:
            prize = PRIZE * np.sign(state[0] - state[1])
            rewards[0, 0] += prize
            rewards[1, 0] -= prize

    def observe(self, state: State, player: int, observation: Any) -> None:
        observation[0] = state[player]
        observation[1] = state[1 - player]
        observation[2] = self.turns_left(state)
        observation[3] = self.to_move(state) == player
        observation[4] = self.p_heads

    def key(self, state: State) -> int:
        # Only the gap between the pieces shapes the future.
        call = state[LAST_ACTION] if state[COIN] == IN_THE_AIR else NO_ACTION
        return mix(mix(mix(state[0] - state[1]) ^ state[TURNS_DONE]) ^ call)

    def evaluate(self, state: State, rewards: Rewards) -> None:
        """The expected prize if both call the likelier side at full stride, by the normal law."""
        turns = self.turns_left(state)
        drift = abs(2 * self.p_heads - 1)
        lead = state[0] - state[1] - turns % 2 * drift * self.max_stride
        variance = turns * (1 - drift * drift) * self.max_stride**2
        prize = PRIZE * math.erf(lead / math.sqrt(2 * variance + 1e-9))
        rewards[0, 0] += prize
        rewards[1, 0] -= prize

    def action_name(self, action: int) -> str:
        return f"{SIDES[call_of(action)]} {stride_of(action)}"

    def outcome_name(self, outcome: int) -> str:
        return SIDES[outcome]

    def last_turn(self, state: State) -> str:
        """The latest call and what came of it, in words."""
        action, coin = int(state[LAST_ACTION]), int(state[COIN])
        if action == NO_ACTION:
            return ""
        caller = self.traits.player_name((state[TURNS_DONE] - (coin != IN_THE_AIR)) % 2)
        call = f"{caller} called {SIDES[call_of(action)]}"
        if coin == IN_THE_AIR:
            return f"{call} for {stride_of(action)}"
        way = "forward" if coin == call_of(action) else "back"
        return f"{call}, got {SIDES[coin]}: {way} {stride_of(action)}"

    def status(self, state: State) -> str:
        mover, turns = self.to_move(state), self.turns_left(state)
        if mover == CHANCE:
            return "The coin is in the air"
        if mover != NOBODY:
            left = "last turn" if turns == 1 else f"{turns} turns left"
            return f"{self.traits.player_name(mover)} to call, {left}"
        if state[0] == state[1]:
            return "Draw"
        return f"{self.traits.player_name(int(state[1] > state[0]))} wins"

    def text(self, state: State) -> str:
        low, high = min(*state[:2], 0) - 2, max(*state[:2], 0) + 2
        scale = -(-(high - low) // 60)
        lanes = []
        for player, name in enumerate(self.traits.player_names):
            track = ["."] * ((high - low) // scale + 1)
            track[-low // scale] = "|"
            track[(state[player] - low) // scale] = name[0]
            lanes.append(f"{name:<4} {''.join(track)} {state[player]:+d}")
        return "\n".join(filter(None, [*lanes, self.last_turn(state), self.status(state)]))
