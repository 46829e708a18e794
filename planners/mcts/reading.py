"""Reads plans off MCTS's tree, and searches many games in one compiled call."""

import numpy as np
from numpy.typing import NDArray

from ...envs.compiling.parts import part
from ..agent import Plan, not_a_number
from ..many import ManyPositions
from ..search.choice import NOT_A_NUMBER, Choice, Many, Starts, choose, load_start, search_many
from ..search.leaves.rules import START
from ..search.simulator import Simulator
from ..search.tree.storage import NODES, ROOT

# Ctrl-C is heard between calls, so each is kept short.
_MOST_GAMES_A_CALL, _MOST_SIMULATIONS_A_CALL = 256, 5000


class Reader:
    def __init__(self, simulator: Simulator, by_value: bool) -> None:
        self.simulator, actions = simulator, simulator.rules.game.traits.actions
        columns = np.zeros(actions), np.zeros(actions, np.int64), np.zeros(actions)
        self._choice = Choice(by_value, *columns, np.zeros(1, np.bool_))
        self._choose = part(choose, self._choice, simulator.pinned)
        self._many: Many | None = None

    def plan(self, simulations: int) -> Plan:
        game, tree, choice = self.simulator.rules.game, self.simulator.walk.tree, self._choice
        if (edge := self._choose()) == NOT_A_NUMBER:
            raise not_a_number(game)
        action = tree.action.item(edge)
        gains = tree.returns[tree.child.item(edge), tree.mover.item(ROOT)].tolist()
        return Plan(
            action=action,
            value=choice.values.item(action),
            policy=choice.policy.copy(),
            action_values=choice.values.copy(),
            objectives=dict(zip(game.traits.objectives, gains, strict=True)),
            exact=choice.is_exact.item(),
            visits=choice.visits.copy(),
            simulations=simulations,
            nodes=tree.counters.item(NODES),
        )

    def actions(
        self, positions: ManyPositions, simulations: int, random: np.random.Generator
    ) -> NDArray[np.int64]:
        """Those that plans from new trees would have, one after another."""
        many = self._many or self._prepare(simulations)
        actions, size = np.empty(len(positions.players), np.int64), len(many.actions)
        for first in range(0, len(actions), size):
            count = len(actions[rows := slice(first, first + size)])
            self._starts.states[:count], many.players[:count] = (
                positions.states[rows],
                positions.players[rows],
            )
            many.seeds[:count] = random.bit_generator.random_raw((count, 2)) >> 1
            self.simulator.run(self._search, count)
            actions[rows] = many.actions[:count]
        if (actions == NOT_A_NUMBER).any():
            raise not_a_number(positions.game)
        return actions

    def _prepare(self, simulations: int) -> Many:
        simulator, slot = self.simulator, self.simulator.rules.states[START]
        size = min(max(_MOST_SIMULATIONS_A_CALL // simulations, 1), _MOST_GAMES_A_CALL)
        self._starts = Starts(np.empty((size, len(slot)), slot.dtype), slot)
        load = simulator.rules.part(load_start, self._starts)
        players, actions = np.zeros((2, size), np.int64)
        handles = load.handle, simulator.simulations.handle, self._choose.handle
        self._many = Many(*handles, simulations, players, np.zeros((size, 2), np.int64), actions)
        self._search = part(search_many, self._many, simulator.pinned, load)
        return self._many
