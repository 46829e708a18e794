"""Any game whose players move at once, or that has one player, as a PettingZoo parallel env."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from pettingzoo import ParallelEnv

from ..core.errors import UsageError
from ..core.game import Game
from ..core.position import Position, check_action, illegal_action
from .host import SetByReset
from .multi_agent import MultiAgentHost
from .rewards import Floats

Infos = dict[str, dict[str, Any]]


class ParallelGameEnv(MultiAgentHost, ParallelEnv[str, Any, Any]):
    """A PettingZoo parallel env of a game's spec. It takes the keywords of `GameEnv`.

    Observations are bare. A game with illegal actions has its mask in `info["action_mask"]`.
    """

    if not TYPE_CHECKING:
        agents = SetByReset()

    def __init__(self, game: str | Game, **keywords: Any) -> None:
        super().__init__(game, **keywords)
        if self.game.player_count > 1 and not self.game.traits.simultaneous:
            raise UsageError(f"the players of {self.game.name} take turns; use its AEC env")

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], Infos]:
        self._reset(seed, options)
        self._cycles = 0
        self._show()
        # TorchRL takes the keys of every info from this first one.
        nothing = np.zeros((self.game.player_count, self.game.objective_count))
        return self._observations(), self._infos(nothing)

    def position(self, agent: str | None = None) -> Position:
        """The game as `agent` faces it. Leave the name out only where one agent is playing."""
        if agent is None and len(self.agents) > 1:
            raise UsageError(
                f"{len(self.agents)} agents move at once; say for which: "
                f"agent.plan(env.unwrapped.position({self.agents[0]!r})), or play them all by "
                "agent.bind(env)"
            )
        return super().position(agent)

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any], dict[str, bool], dict[str, bool], Infos]:
        episode, seats = self.episode, self._seats
        choices = self._check(actions)
        loser = self._first_illegal(choices)
        if loser is None:
            first, *others = choices.values()
            objectives = episode.play_unchecked(first)
            for choice in others:
                objectives += episode.play_unchecked(choice)
            rewards = self._rewards(objectives)
        else:
            rewards, objectives = self._pay_forfeit(seats[loser], choices[loser])
        infos = self._infos(objectives)
        if loser is not None:
            infos[loser]["illegal_action"] = choices[loser]
        self._cycles += 1
        is_last = episode.is_overlong or self._cycles == self.max_cycles
        self._is_truncated = is_last and not episode.is_over
        ends = {agent: self._ends(seats[agent]) for agent in self.agents}
        result = (
            self._observations(),
            {agent: rewards[seats[agent]] for agent in self.agents},
            {agent: terminated for agent, (terminated, _) in ends.items()},
            {agent: truncated for agent, (_, truncated) in ends.items()},
            infos,
        )
        self.agents = [agent for agent in self.agents if not any(ends[agent])]
        self._show()
        return result

    def _check(self, actions: Mapping[str, Any]) -> dict[str, int]:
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
        return {agent: check_action(self.game, actions[agent]) for agent in self.agents}

    def _first_illegal(self, choices: dict[str, int]) -> str | None:
        for agent, choice in choices.items() if self._has_masks else ():
            mask = self._mask(agent)
            if not mask[choice] and self.on_illegal == "raise":
                raise illegal_action(self.episode.game, choice, mask)
            if not mask[choice]:
                return agent
        return None

    def _mask(self, agent: str) -> Any:
        episode, seat = self.episode, self._seats[agent]
        return episode.mask_of(seat).copy() if episode.is_playing(seat) else episode.mask * 0

    def _observations(self) -> dict[str, Any]:
        return {agent: self._observe(self._seats[agent]) for agent in self.agents}

    def _infos(self, objectives: Floats) -> Infos:
        infos = {agent: dict(self._episode_info) for agent in self.agents}
        for agent, info in infos.items():
            if self._has_masks:
                info["action_mask"] = self._mask(agent)
            if objectives.shape[1] > 1:
                info["objectives"] = objectives[self._seats[agent]]
        return infos
