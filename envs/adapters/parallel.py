"""Any game whose players move at once, or that has one player, as a PettingZoo parallel env."""

import copy
from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import ParallelEnv

from ..core.errors import NotResetError, UsageError
from ..core.game import Game
from ..core.position import Position, check_action
from .host import Host

Infos = dict[str, dict[str, Any]]


class ParallelGameEnv(Host, ParallelEnv[str, Any, Any]):
    """Observations are bare. A game with illegal actions has its mask in `info["action_mask"]`."""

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
        if traits.players > 1 and not traits.simultaneous:
            raise UsageError(f"the players of {self.game.name} take turns; use its AEC env")
        self.possible_agents = [f"player_{player}" for player in range(traits.players)]
        self._seats = {agent: player for player, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {
            agent: copy.deepcopy(traits.observation_space) for agent in self._seats
        }
        self.action_spaces = {agent: spaces.Discrete(traits.actions) for agent in self._seats}

    def __getattr__(self, name: str) -> Any:
        if name in ("agents", "episode"):
            raise NotResetError("the env has no game yet; call reset() first")
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], Infos]:
        episode = self._begin(seed, options)
        self.agents = [agent for agent, seat in self._seats.items() if episode.is_playing(seat)]
        self._cycles = 0
        self._show()
        return self._observations(), self._infos()

    def position(self, agent: str | None = None) -> Position:
        """The game as `agent` faces it. Leave the name out only where one agent is playing."""
        if not self.agents and not self.episode.is_over:
            raise UsageError("the episode was truncated; call reset() to start another")
        if agent is None and len(self.agents) > 1:
            raise UsageError(
                f"{len(self.agents)} agents move at once; say for which: "
                f"agent.plan(env.unwrapped.position({self.agents[0]!r}))"
            )
        if agent is not None and agent not in (self.agents or self.possible_agents):
            raise UsageError(f"no agent {agent!r} is playing; choose from {self.agents}")
        return self.episode.position(None if agent is None else self._seats[agent])

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        episode = self.episode
        choices = self._check(actions)
        if episode.mask[choices[0]] or self.on_illegal == "raise":
            rewards, infos = self._play(choices)
        else:
            rewards, infos = episode.forfeit(), self._infos()
            infos[self.agents[0]]["illegal_action"] = choices[0]
        self._cycles += 1
        is_cut = episode.is_overlong or self._cycles == self.max_cycles
        ended = {agent: not episode.is_playing(self._seats[agent]) for agent in self.agents}
        result = (
            self._observations(),
            {agent: rewards[self._seats[agent]] for agent in self.agents},
            ended,
            {agent: is_cut and not ended[agent] for agent in self.agents},
            infos,
        )
        self.agents = [agent for agent in self.agents if not (is_cut or ended[agent])]
        self._show()
        return result

    def _check(self, actions: Mapping[str, Any]) -> list[int]:
        """The playing agents' actions in seat order. Those of agents that have left are ignored."""
        if not self.agents:
            raise UsageError("the game is over; call reset() to start another")
        if not isinstance(actions, Mapping):
            raise UsageError(f"step takes a dict with an action for each of {self.agents}")
        for agent in actions:
            if agent not in self._seats:
                raise UsageError(f"there is no agent {agent!r}; choose from {self.possible_agents}")
        for agent in self.agents:
            if agent not in actions:
                raise UsageError(f"{agent} has no action; give one for each of {self.agents}")
        return [check_action(self.game, actions[agent]) for agent in self.agents]

    def _play(self, choices: list[int]) -> tuple[list[float], Infos]:
        vectors = self.episode.play(choices[0])
        for choice in choices[1:]:
            vectors += self.episode.play(choice)
        infos = self._infos()
        if vectors.shape[1] > 1:
            for agent, info in infos.items():
                info["objectives"] = vectors[self._seats[agent]]
        return vectors.dot(self.episode.weights).tolist(), infos

    def _observations(self) -> dict[str, Any]:
        return {agent: self.episode.observe(self._seats[agent]) for agent in self.agents}

    def _infos(self) -> Infos:
        if self.game.traits.simultaneous:
            return {agent: {} for agent in self.agents}
        return {agent: {"action_mask": self.episode.mask.copy()} for agent in self.agents}
