"""Any game as a PettingZoo AEC env."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ..core.episode import Episode
from ..core.errors import NotResetError, UsageError
from ..core.game import NOBODY, Game
from ..core.position import Position, check_action, illegal_action
from .host import Host


class _SetByReset:
    """Stands in for an attribute until `reset` sets it. `__getattr__` would slow every look-up."""

    def __get__(self, env: object, owner: type) -> Any:
        if env is None:
            return self
        raise NotResetError("the env has no game yet; call reset() first")


class GameEnv(Host, AECEnv[str, Any, Any]):
    """Where players move at once every action is legal, so observations come without a mask."""

    if not TYPE_CHECKING:
        agents = agent_selection = rewards = terminations = truncations = infos = _SetByReset()

    def __init__(
        self,
        game: str | Game,
        *,
        render_mode: str | None = None,
        on_illegal: str = "lose",
        max_cycles: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(game, settings, render_mode, on_illegal, max_cycles)
        traits = self.game.traits
        self.possible_agents = [f"player_{player}" for player in range(traits.players)]
        self._seats = {agent: player for player, agent in enumerate(self.possible_agents)}
        self._has_objectives, self._has_masks = len(traits.objectives) > 1, not traits.simultaneous
        space = traits.observation_space
        if self._has_masks:
            mask_space = spaces.Box(0, 1, (traits.actions,), np.int8)
            space = spaces.Dict({"observation": space, "action_mask": mask_space})
        self.observation_spaces = {agent: copy.deepcopy(space) for agent in self._seats}
        self.action_spaces = {agent: spaces.Discrete(traits.actions) for agent in self._seats}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        episode = self._begin(seed, options)
        self.agents = [agent for agent, seat in self._seats.items() if episode.is_playing(seat)]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}
        if self._has_objectives:
            self._objectives = np.zeros((self.game.player_count, self.game.objective_count))
            self._report_objectives()
        self.agent_selection = self.possible_agents[max(episode.player, 0)]
        self._skip_agent_selection = None  # type: ignore[assignment]
        self._turns = [0] * len(self._seats)
        self._truncated = False
        self._show()

    def observe(self, agent: str) -> Any:
        episode = self.episode
        seat = self._seats.get(agent)
        if seat is None:
            raise UsageError(f"there is no agent {agent!r}; choose from {self.possible_agents}")
        if not self._has_masks:
            return episode.observe(seat)
        on_turn = seat == episode.player and not self._truncated
        mask = episode.mask.copy() if on_turn else np.zeros_like(episode.mask)
        return {"observation": episode.observe(seat), "action_mask": mask}

    def position(self) -> Position:
        position = super().position()
        if self._truncated:
            raise UsageError("the episode was truncated; call reset() to start another")
        return position

    def step(self, action: Any) -> None:
        episode = self.episode
        if not self.agents:
            raise UsageError("the game is over; call reset() to start another")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise UsageError(f"the game is over for {agent}; step with None, or call reset()")
            self._was_dead_step(None)
            return
        action = check_action(episode.game, action)
        seat = episode.player
        if episode.mask[action]:
            vectors = episode.play_unchecked(action)
            rewards = vectors.dot(episode.weights).tolist()
            if self._has_objectives:
                # Like the reward that `last()` gives, these add up from the agent's latest move.
                self._objectives[seat] = 0.0
                self._objectives += vectors
                self._report_objectives()
        elif self.on_illegal == "raise":
            raise illegal_action(episode.game, action, episode.mask)
        else:
            rewards = episode.forfeit()
            self.infos[agent] = {"illegal_action": action}
        self._pay(agent, rewards)
        self._turns[seat] += 1
        self._pass_turn(episode)
        self._show()

    def _report_objectives(self) -> None:
        vectors = self._objectives.copy()
        self.infos = {agent: {"objectives": vectors[self._seats[agent]]} for agent in self.agents}

    def _pay(self, mover: str, rewards: list[float]) -> None:
        owed, latest = self._cumulative_rewards, {}
        owed[mover] = 0.0
        for agent in owed:
            latest[agent] = reward = rewards[self._seats[agent]]
            owed[agent] += reward
        self.rewards = latest

    def _pass_turn(self, episode: Episode) -> None:
        if episode.player == NOBODY:
            self.terminations = dict.fromkeys(self.agents, True)
            following = (self.agents.index(self.agent_selection) + 1) % len(self.agents)
            self.agent_selection = self.agents[following]
            return
        self.agent_selection = self.possible_agents[episode.player]
        self._truncated = episode.is_overlong or self._turns[episode.player] == self.max_cycles
        if self._truncated or episode.players_leave_early:
            for agent in self.agents:
                self.terminations[agent] = not episode.is_playing(self._seats[agent])
                self.truncations[agent] = self._truncated and not self.terminations[agent]
            if not self._truncated:
                self._deads_step_first()
