"""What a best response gains against an agent, and where the agent goes wrong."""

import contextlib
import heapq
import math
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from ...envs import CHANCE, NOBODY, Game, Position, UsageError, make_game
from ...envs.core import abilities
from ...envs.core.episode import forfeit_reward
from ...envs.core.errors import check_int
from ...envs.core.move_names import move_names
from ...envs.core.specs import format_spec
from ...planners import Agent, EndgameTable, TooLargeError, solve
from ...planners.tables.graph import END, Graph
from ...planners.tables.retrograde import Retrograde, UnsettledError
from ...planners.tables.runner import Runner
from ..matches.entrants import Entrant
from .policies import RESIGNS, ObservedPolicy, PolicyRefutedError
from .report import Grade, Mistake

MAX_POSITIONS = 1_000_000


def exploitability(game: str | Game, agent: str | Agent, **options: Any) -> float:
    """What a best response to the agent gains over the game's value, as the mean over the seats.

    It is 0 for perfect play. For a lone player it is what the agent leaves of the best return.
    The options are those of `grade`.
    """
    return grade(game, agent, **options).exploitability


def grade(
    game: str | Game,
    agent: str | Agent,
    *,
    samples: int = 32,
    seed: int = 0,
    mistakes: int = 5,
    max_positions: int = MAX_POSITIONS,
    progress: Callable[[str, int], None] | None = None,
) -> Grade:
    """Solve the game, and ask the agent in every position that an opponent can lead it to.

    It is asked up to `samples` times a position, to learn what it really plays. The `mistakes`
    costliest positions are kept. `progress` is called with a label and a count.
    """
    game, entrant = make_game(game), Entrant(agent)
    if entrant.is_human:
        raise UsageError("human can't be graded: it would be asked about every position")
    samples, kept = check_int("samples", samples, 1), check_int("mistakes", mistakes, 0)
    with contextlib.ExitStack() as stack:
        player = entrant.open(game)
        stack.callback(entrant.close, player)
        table = solve(game, max_positions=max_positions, progress=progress)
        seed = check_int("seed", seed, 0, 2**63) + entrant.seed
        policy = ObservedPolicy(player, samples, seed)
        while True:
            grader = _Grader(game, table, policy, kept, max_positions, progress)
            with contextlib.suppress(PolicyRefutedError):
                by_seat = tuple(map(grader.loss_in, range(game.player_count)))
                break
    return Grade(
        game=format_spec(game.name, game.settings),
        agent=entrant.spec,
        value=grader.value,
        seats=tuple(map(game.traits.player_name, range(game.player_count))),
        by_seat=by_seat,
        positions=len(grader.shares),
        optimal_share=math.fsum(grader.shares) / len(grader.shares) if grader.shares else 1.0,
        is_exact=policy.is_exact,
        mistakes=tuple(entry[-1] for entry in sorted(grader.worst, reverse=True)),
    )


class _Grader:
    def __init__(
        self,
        game: Game,
        table: EndgameTable,
        policy: ObservedPolicy,
        kept: int,
        max_positions: int,
        progress: Callable[[str, int], None] | None,
    ) -> None:
        self._game, self._table, self._policy = game, table, policy
        self._kept, self._max_positions, self._progress = kept, max_positions, progress
        self._starts = [Position(game, state) for state in abilities.starts(game)]
        self.value = float(np.mean([self._value_of(start) for start in self._starts]))
        self.shares: list[float] = []
        """The odds of an optimal move, in each position where the agent has a choice."""
        self.worst: list[tuple[tuple[float, int, int], Mistake]] = []

    def loss_in(self, seat: int) -> float:
        """The agent's moves become chance's, and the game that is left is solved."""
        graph, starts = self._graph(seat)
        runner, moves = Runner(), self._game.traits.max_moves
        try:
            solution = Retrograde(graph, graph.rewards[:, 0], moves, runner).solve()
        except UnsettledError as error:
            raise UsageError(f"can't grade this agent in {self._game.name}: {error}") from None
        loss = (self.value - float(solution.values[starts].mean())) * (1 - 2 * seat)
        return loss if loss > 100 * self._table.tolerance else 0.0

    def _graph(self, seat: int) -> tuple[Graph, list[int]]:
        nodes: dict[int, int] = {}
        waiting: deque[Position] = deque()

        def node_of(position: Position | None) -> int:
            if position is None or position.is_over:
                return END
            if position.key not in nodes:
                nodes[position.key] = len(nodes) + 1
                waiting.append(position)
            return nodes[position.key]

        starts = list(map(node_of, self._starts))
        movers, counts, edges = [NOBODY], [0], []
        while waiting:
            if len(nodes) > self._max_positions:
                raise TooLargeError(
                    f"grading takes more than max_positions={self._max_positions:,} positions"
                )
            position = waiting.popleft()
            is_agents = position.player == seat
            odds = self._policy.odds(position) if is_agents else position.chance_outcomes
            moves = [each for each in odds if odds[each] > 0] or position.legal_actions
            steps = {move: self._step(position, move) for move in moves}
            if is_agents:
                self._judge(position, odds, steps)
            movers.append(CHANCE if is_agents else position.player)
            counts.append(len(moves))
            edges += [(node_of(to), pay, odds.get(move, 0)) for move, (to, pay) in steps.items()]
        targets, rewards, probabilities = np.array(edges).T
        sizes = np.array(counts, np.int32)
        graph = Graph(
            np.array(movers, np.int8),
            np.cumsum(sizes, dtype=np.int32) - sizes,
            sizes,
            targets.astype(np.int32),
            rewards[:, np.newaxis].copy(),
            probabilities.copy(),
        )
        return graph, starts

    def _step(self, position: Position, move: int) -> tuple[Position | None, float]:
        """Where the move leads, and what it pays the first player."""
        if move == RESIGNS and position.player != CHANCE:
            return None, forfeit_reward(self._game, position.weights) * (1 - 2 * position.player)
        following, rewards = position.step(move)
        return following, float(rewards[0] @ self._table.weights)

    def _value_of(self, position: Position | None) -> float:
        """The first player's."""
        if position is None:
            return 0.0
        entry = self._table.probe(position)
        assert entry is not None
        return -entry.value if position.player == 1 else entry.value

    def _judge(
        self,
        position: Position,
        odds: dict[int, float],
        steps: dict[int, tuple[Position | None, float]],
    ) -> None:
        if len(position.legal_actions) == 1 and RESIGNS not in odds:
            return
        best, sign = self._value_of(position), 1 - 2 * position.player
        costs = {
            move: sign * (best - pay - self._value_of(to)) for move, (to, pay) in steps.items()
        }
        wrong = {move: cost for move, cost in costs.items() if cost > 2 * self._table.tolerance}
        self.shares.append(max(0.0, 1 - math.fsum(odds[move] for move in wrong)))
        if self._progress is not None:
            self._progress("positions graded", len(self.shares))
        expected = math.fsum(odds[move] * cost for move, cost in wrong.items())
        rank = (round(expected, 9), -len(position.history), -len(self.shares))
        if wrong and self._kept and (len(self.worst) < self._kept or rank > self.worst[0][0]):
            move = max(wrong, key=lambda each: odds[each] * wrong[each])
            names = move_names(position) | {RESIGNS: "resign"}
            optimal = self._table.steps(position)
            top = max(sign * step.value for step in optimal.values()) - self._table.tolerance
            mistake = Mistake(
                position=position,
                move=names[move],
                probability=odds[move],
                cost=wrong[move],
                best=tuple(names[each] for each in optimal if sign * optimal[each].value >= top),
            )
            heapq.heappush(self.worst, (rank, mistake))
            if len(self.worst) > self._kept:
                heapq.heappop(self.worst)
