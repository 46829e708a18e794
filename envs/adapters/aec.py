"""Any game as a PettingZoo AEC env."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ..core.episode import Episode
from ..core.errors import UsageError
from ..core.game import NOBODY, Game
from ..core.position import check_action, illegal_action
from .host import SetByReset
from .multi_agent import MultiAgentHost
from .rewards import Floats


class GameEnv(MultiAgentHost, AECEnv[str, Any, Any]):
    """A PettingZoo AEC env of a game's spec, with agents `player_0`, `player_1` and so on.

    It takes `render_mode`, `on_illegal`, `max_cycles`, `vector_reward`, `compact_observations`,
    `weights` by player, and the game's settings. In a game with illegal actions, an observation is
    `{"observation", "action_mask"}`.
    """

    if not TYPE_CHECKING:
        agents = agent_selection = rewards = terminations = truncations = infos = SetByReset()

    def __init__(self, game: str | Game, **keywords: Any) -> None:
        super().__init__(game, **keywords)
        self._has_objectives = self.game.objective_count > 1
        if self._has_masks:
            mask_space = spaces.Box(0, 1, (self.game.traits.actions,), np.int8)
            space = spaces.Dict({"observation": self._format.space, "action_mask": mask_space})
            self.observation_spaces = self._for_each_agent(space)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        episode = self._reset(seed, options)
        self.rewards = {agent: self._no_reward() for agent in self.agents}
        self._cumulative_rewards = {agent: self._no_reward() for agent in self.agents}
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: dict(self._episode_info) for agent in self.agents}
        self._objectives = np.zeros((self.game.player_count, self.game.objective_count))
        if self._has_objectives:
            self._report(self._objectives, 0)
        self.agent_selection = self.possible_agents[max(episode.player, 0)]
        self._skip_agent_selection = None  # type: ignore[assignment]
        self._turns = [0] * len(self._seats)
        self._show()

    def observe(self, agent: str) -> Any:
        episode = self.episode
        seat = self._seats.get(agent)
        if seat is None:
            raise UsageError(f"there is no agent {agent!r}; choose from {self.possible_agents}")
        if not self._has_masks:
            return self._observe(seat)
        if seat == episode.player:
            mask = episode.mask.copy()
        elif self.game.hides_choices and episode.is_playing(seat):
            mask = episode.mask_of(seat).copy()
        else:
            mask = np.zeros_like(episode.mask)
        return {"observation": self._observe(seat), "action_mask": mask}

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
        is_legal = episode.mask[action]
        if is_legal:
            objectives = episode.play_unchecked(action)
            rewards = self._rewards(objectives)
        elif self.on_illegal == "raise":
            raise illegal_action(episode.game, action, episode.mask)
        else:
            rewards, objectives = self._pay_forfeit(seat, action)
        if self._has_objectives:
            self._report(objectives, seat)
        if not is_legal:
            self.infos[agent] = self.infos[agent] | {"illegal_action": action}
        self._pay(agent, rewards)
        self._turns[seat] += 1
        self._pass_turn(episode)
        self._show()

    def _no_reward(self) -> Any:
        return np.zeros(self.game.objective_count, np.float32) if self.vector_reward else 0.0

    def _clear_rewards(self) -> None:
        self.rewards = {agent: self._no_reward() for agent in self.rewards}

    def _report(self, objectives: Floats, mover: int) -> None:
        """Like the reward that `last()` gives, these add up from the agent's latest move."""
        self._objectives[mover] = 0.0
        self._objectives += objectives
        totals, info = self._objectives.copy(), self._episode_info
        self.infos = {
            each: info | {"objectives": totals[self._seats[each]]} for each in self.agents
        }

    def _pay(self, mover: str, rewards: Any) -> None:
        owed, latest = self._cumulative_rewards, {}
        owed[mover] = 0.0
        for agent in owed:
            latest[agent] = reward = rewards[self._seats[agent]]
            owed[agent] = owed[agent] + reward  # a new array, since the last one was handed out
        self.rewards = latest

    def _pass_turn(self, episode: Episode) -> None:
        is_over = episode.player == NOBODY
        if is_over:
            following = (self.agents.index(self.agent_selection) + 1) % len(self.agents)
            self.agent_selection = self.agents[following]
        else:
            self.agent_selection = self.possible_agents[episode.player]
            is_last_turn = self._turns[episode.player] == self.max_cycles
            self._is_truncated = episode.is_overlong or is_last_turn
        if is_over or self._is_truncated or episode.players_leave_early:
            for agent in self.agents:
                self.terminations[agent], self.truncations[agent] = self._ends(self._seats[agent])
            if not (is_over or self._is_truncated):
                self._deads_step_first()
