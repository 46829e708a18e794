"""Who sits in the other seats: one agent, or a pool that each episode draws from."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ..envs import Game, Position, UsageError
from ..envs.adapters.batch import Batch
from ..envs.adapters.batch_kernels import Numbers
from ..planners import Agent, RandomAgent, make_agent
from ..planners.many import ManyPositions

Opponent: TypeAlias = str | Agent | Sequence[str | Agent] | None


@runtime_checkable
class ActsOnObservations(Protocol):
    """An agent, such as a bare network, that can move in many games at once."""

    def act_on(self, observations: Any, masks: NDArray[np.int8]) -> Sequence[int]:
        """A legal action for each row of a batch."""


class Opponents:
    """Agents made here from specs are closed here; those handed in stay their owner's."""

    def __init__(self, game: Game, opponent: Opponent) -> None:
        if game.player_count == 1 and opponent is not None:
            raise UsageError(f"{game.name} has one player here, so it takes no opponent")
        members = opponent if isinstance(opponent, list | tuple) else [opponent]
        if not members:
            raise UsageError("the pool of opponents is empty; put a spec or an agent in it")
        self.given = opponent
        self._own: list[Agent] = []
        try:
            self.agents = [self._agent(game, member) for member in members]
        except BaseException:
            self.close()
            raise
        pairs = zip(members, self.agents, strict=True)
        self.names = [given if isinstance(given, str) else agent.name for given, agent in pairs]
        self.plays_randomly = np.array([type(agent) is RandomAgent for agent in self.agents])
        """Uniform moves are drawn by the env itself, in compiled code."""

    def _agent(self, game: Game, member: object) -> Agent:
        if member is None or isinstance(member, str):
            member = make_agent("random" if member is None else member)
            self._own.append(member)
        if not isinstance(member, Agent):
            raise UsageError(
                f"an opponent is a spec, an agent or a list of them, not {type(member).__name__}; "
                "wrap a Stable-Baselines3 model as SB3Agent(model)"
            )
        member.check(game)
        return member

    def seed(self, seed: int) -> None:
        seeds = np.random.SeedSequence(seed).generate_state(len(self.agents)).tolist()
        for agent, own_seed in zip(self.agents, seeds, strict=True):
            agent.reset(own_seed)

    def act(self, member: int, position: Position) -> int:
        action = self.agents[member].act(position)
        return self._checked(member, action, position.action_mask)

    def answer(self, member: int, batch: Batch, rows: Numbers) -> Sequence[int]:
        agent, masks = self.agents[member], batch.columns.masks[:, 0][rows]
        if isinstance(agent, ActsOnObservations):
            actions = agent.act_on(batch.observe(rows, as_chooser=True), masks)
        elif all(batch.games[row] is batch.game for row in rows.tolist()):
            actions = agent.act_in_all(_positions_in(batch, rows))
        else:
            actions = [agent.act(batch.position(row)) for row in rows.tolist()]
        pairs = zip(actions, masks, strict=True)
        return [self._checked(member, action, mask) for action, mask in pairs]

    def close(self) -> None:
        for agent in self._own:
            agent.close()

    def _checked(self, member: int, action: Any, mask: NDArray[np.int8]) -> int:
        if not (isinstance(action, int | np.integer) and 0 <= action < len(mask) and mask[action]):
            raise UsageError(
                f"the opponent {self.names[member]} chose {action!r}, which is not a legal "
                "action; mend the agent, then call reset()"
            )
        return int(action)


def _positions_in(batch: Batch, rows: Numbers) -> ManyPositions:
    states, players = batch.columns.states, batch.columns.slots["chooser"][rows].astype(np.int64)
    chosen = states[rows] if isinstance(states, np.ndarray) else [states[row] for row in rows]
    return ManyPositions(batch.game, chosen, players, lambda index: batch.position(rows[index]))
