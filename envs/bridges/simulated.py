"""An outside env as a game, stepped through a simulator."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core.errors import UsageError
from ..core.game import CHANCE, NOBODY, Actions, Rewards, Scratch
from ..core.randomness import mix, random_below
from .apis import Turn
from .bridge import EnvBridge
from .simulators import NO_ACTION, EnvState, Simulator


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedGame(EnvBridge):
    """In a random env a move has two halves: `step` notes it, and `resolve_chance` plays it."""

    simulator: Simulator
    start: EnvState
    refusal: str | None = None
    """Set on the copy that an agent gets, if a look ahead would use what the player can't see."""

    @property
    def lowest_action(self) -> int:
        """A live env's negative actions are taken by their own numbers too."""
        return min(self.simulator.api.action_numbers) if self.origin.is_live else 0

    @property
    def as_known_now(self) -> Self:
        """Itself; or with chance, if the env has turned out to draw since the game was made."""
        return self._with_chance if self.simulator.is_random and not self.has_chance else self

    @cached_property
    def _with_chance(self) -> Self:
        traits = dataclasses.replace(self.declared, chance="sampled", search_defaults={})
        return dataclasses.replace(self, declared=traits)

    @cached_property
    def _sealed(self) -> Self:
        return dataclasses.replace(self, refusal=self.simulator.why_not_to_search)

    def for_agents(self) -> Self:
        game = self.as_known_now
        return game._sealed if self.simulator.why_not_to_search and not game.refusal else game

    def for_episode(self, random: np.random.Generator) -> Self:
        return super().for_episode(random).as_known_now

    def initial_state(self) -> EnvState:
        return self.start.copy()

    def copy_state(self, state: EnvState) -> EnvState:
        return state.copy()

    def to_move(self, state: EnvState) -> int:
        if state.pending != NO_ACTION:
            return CHANCE
        return state.turn.mover if state.moves < self.declared.max_moves else NOBODY

    def is_playing(self, state: EnvState, player: int) -> bool:
        return self.to_move(state) != NOBODY and state.turn.playing[player]

    def is_truncated(self, state: EnvState, player: int) -> bool:
        turn = state.turn
        is_late = state.moves >= self.declared.max_moves and turn.mover != NOBODY
        return player in turn.truncated or (is_late and turn.playing[player])

    def legal_actions(self, state: EnvState, actions: Actions) -> int:
        for index, action in enumerate(state.turn.legal):
            actions[index] = action
        return len(state.turn.legal)

    def random_action(self, state: EnvState, scratch: Scratch) -> int:
        legal = state.turn.legal
        return legal[random_below(scratch.rng, len(legal))]

    def step(self, state: EnvState, action: int, rewards: Rewards) -> None:
        if self.refusal:
            raise UsageError(f"planners can't look ahead in {self.name}: {self.refusal}")
        if self.has_chance:
            state.pending = int(action)
        else:
            self._advance(state, int(action), (self._unforeseen + state.moves) % 2**31, rewards)

    @cached_property
    def _unforeseen(self) -> int:
        """Seeds a draw that no trial reached. A plan that meets one is made again, with chance."""
        return mix(self.origin.settings.get("seed") or 0)

    def resolve_chance(self, state: EnvState, scratch: Scratch, rewards: Rewards) -> int:
        action, state.pending = state.pending, NO_ACTION
        return self._advance(state, action, random_below(scratch.rng, 2**31 - 1), rewards).label()

    def _advance(self, state: EnvState, action: int, seed: int, rewards: Rewards) -> Turn:
        turn = self.simulator.advance(state, action, seed)
        for player, reward in turn.paid:
            for objective, amount in enumerate(np.ravel(reward).tolist()):
                rewards[player, objective] += amount
        return turn

    def observe(self, state: EnvState, player: int, observation: Any) -> None:
        seen = self._seen(state, player)
        if seen is not None:
            self.simulator.api.write(seen, player, observation)
        elif self.player_count == 1 and state.moves == 0:
            raise UsageError(
                f"{self.name} can't tell its present observation, which this agent needs; give the "
                "env a _get_obs() method, or play it by its gym:ID spec"
            )

    def _seen(self, state: EnvState, player: int) -> Any:
        turn = state.turn
        if turn.observation is not None and turn.mover in (player, NOBODY):
            return turn.observation
        try:
            return self.simulator.ask(state, self.simulator.api.observe, player)
        except (KeyError, ValueError):
            if self.is_playing(state, player):
                raise
            return None  # PettingZoo lets an env forget an agent that has left

    def action_name(self, action: int) -> str:
        return str(self.simulator.api.action_numbers[action])

    def text(self, state: EnvState) -> str:
        mover = self.to_move(state)
        if mover >= 0:
            status = f"{self.traits.player_name(mover)} to move"
        else:
            status = "Game over" if mover == NOBODY else "Chance to move"
        return f"{_describe(self._seen(state, max(state.turn.mover, 0)))}\n{status}".lstrip("\n")


def _describe(seen: Any) -> str:
    """A board of planes as a grid that marks each cell's first full plane; anything else as is."""
    if getattr(seen, "ndim", 0) == 3 and max(seen.shape[:2]) <= 25 and seen.max() <= 1:
        marks = np.where(seen[..., 0], "X", np.where(seen[..., 1:2].any(axis=2), "O", "."))
        return "\n".join(" ".join(row) for row in marks)
    return "" if seen is None else str(seen)
