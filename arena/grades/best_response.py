"""The best response to an agent: its moves become chance's, and the game that is left is solved."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...envs import CHANCE, NOBODY, Position, UsageError
from ...envs.core.episode import forfeit_reward
from ...planners import TooLargeError
from ...planners.tables.graph import END, Graph
from ...planners.tables.retrograde import Retrograde, UnsettledError
from ...planners.tables.runner import Runner
from .policies import RESIGNS, ObservedPolicy


class Edge(NamedTuple):
    target: int
    reward: float
    """The first player's."""


class BestResponse:
    """Against the agent in one seat. Nodes count from 1; `END` is every finished game."""

    def __init__(
        self,
        starts: list[Position],
        seat: int,
        policy: ObservedPolicy,
        max_positions: int,
        on_position: Callable[[int], object],
    ) -> None:
        self._game, self._seat, self._policy = starts[0].game, seat, policy
        self._max_positions, self._on_position = max_positions, on_position
        self._nodes: dict[int, int] = {}
        self.positions: dict[int, Position] = {}
        self.edges: dict[int, dict[int, Edge]] = {}
        self.odds: dict[int, dict[int, float]] = {}
        """Of each move of the agent's or of chance's."""
        self._waiting: deque[int] = deque()
        self._starts = [self._node_of(start) for start in starts]

    def solve(self) -> float:
        """The first player's value, by the agent's odds as they are now known."""
        while self._waiting:
            self._expand(self._waiting.popleft())
        nodes = range(1, len(self.positions) + 1)
        movers = [CHANCE if node in self.odds else self.positions[node].player for node in nodes]
        counts = np.array([0, *(len(self.edges[node]) for node in nodes)], np.int32)
        targets, rewards, odds = np.transpose(
            [
                (*edge, self.odds[node][move] if node in self.odds else 0)
                for node in nodes
                for move, edge in self.edges[node].items()
            ]
        ).copy()
        graph = Graph(
            np.array([NOBODY, *movers], np.int8),
            np.cumsum(counts, dtype=np.int32) - counts,
            counts,
            targets.astype(np.int32),
            rewards[:, np.newaxis],
            odds,
        )
        try:
            solution = Retrograde(graph, rewards, self._game.traits.max_moves, Runner()).solve()
        except UnsettledError as error:
            raise UsageError(f"can't grade this agent in {self._game.name}: {error}") from None
        self._values = solution.values
        return float(solution.values[self._starts].mean())

    def play(self, games: int, random: np.random.Generator) -> None:
        """Play the last solution against the agent, and count its moves.

        A best response to counted odds seeks out the positions where the counts wrong the agent.
        These are then the ones that get more samples.
        """
        asked = set()
        for node in random.choice(self._starts, games).tolist():
            for _ in range(self._game.traits.max_moves):
                if node not in self.edges:
                    break
                position, edges = self.positions[node], self.edges[node]
                if position.player == self._seat:
                    asked.add(node)
                    move = self._policy.ask_again(position)
                elif node in self.odds:
                    move = random.choice(list(self.odds[node]), p=list(self.odds[node].values()))
                else:
                    worth = [each.reward + self._values[each.target] for each in edges.values()]
                    move = list(edges)[np.argmax(np.multiply(worth, 1 - 2 * position.player))]
                node = edges[move].target if move in edges else END
        self._waiting.extend(sorted(asked))

    def _node_of(self, position: Position) -> int:
        if position.is_over:
            return END
        node = self._nodes.setdefault(position.key, len(self._nodes) + 1)
        if node > self._max_positions:
            raise TooLargeError(f"grading takes over max_positions={self._max_positions:,}")
        if node not in self.positions:
            self.positions[node] = position
            self._waiting.append(node)
        return node

    def _expand(self, node: int) -> None:
        position = self.positions[node]
        self._on_position(len(self.edges))
        if position.player in (self._seat, CHANCE):
            odds = position.chance_outcomes or self._policy.odds(position)
            self.odds[node] = {move: each for move, each in odds.items() if each > 0}
        known = self.edges.get(node, {})
        self.edges[node] = {
            move: known.get(move) or self._edge(position, move)
            for move in self.odds.get(node) or position.legal_actions
        }

    def _edge(self, position: Position, move: int) -> Edge:
        weights = position.weights
        if move == RESIGNS and position.player != CHANCE:
            return Edge(END, forfeit_reward(self._game, weights) * (1 - 2 * position.player))
        following, rewards = position.step(move)
        return Edge(self._node_of(following), float(rewards[0] @ weights))
