"""The agent that plays from an endgame table."""

import threading
from collections.abc import Sequence

import numpy as np

from ...envs import CHANCE, Game, Position
from ...envs.core.errors import check_float, check_int
from ...envs.core.traits import Weights
from ..agent import Agent, Plan, in_turn
from ..many import ManyPositions
from ..search_node import SearchNode, check_tree_size
from .explorer import MOST_MEMORY_MB, TooLargeError
from .identity import identify
from .runner import StoppedError
from .setting import TableSetting, open_table
from .solver import obstacle, position_limit, solve
from .table import EndgameTable, Step

ON_THE_SPOT_POSITIONS = 3_000_000
ON_THE_SPOT_MEMORY_MB = 300
_LONGEST_LINE = 100
_MOST_STATES_KEPT = 100_000


class TableAgent(Agent):
    """Perfect play from an endgame table. Given none, it solves a small game on the spot.

    Args:
        table: An `EndgameTable`, its file, or a list of them.
        max_positions, memory_mb: Limits on what it solves on the spot.
        weights: Of the game's objectives; by default the env's.
    """

    name = "table"

    def __init__(
        self,
        table: TableSetting = None,
        *,
        max_positions: int | None = None,
        memory_mb: float = ON_THE_SPOT_MEMORY_MB,
        weights: Weights | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed=seed)
        self._given = open_table(table)
        self._built: EndgameTable | None = None  # outlives reset(), since no plan depends on it
        self._max_positions, self._weights = max_positions, weights
        self._memory_mb = check_float("memory_mb", memory_mb, 1, MOST_MEMORY_MB)
        if max_positions is not None:
            check_int("max_positions", max_positions, 1)
        self._best_moves: tuple[Game | None, dict[bytes, list[int]]] = None, {}
        self._last: tuple[EndgameTable, Position, Plan] | None = None

    def check(self, game: Game) -> None:
        if reason := obstacle(game):
            raise self.refuse(game, f"{reason}; use mcts")
        game.traits.weight_vector(self._weights)
        if self._given is not None:
            self._given.check(game)

    def choose(self, position: Position, stop: threading.Event) -> Plan:
        self._last = None
        if self._weights is not None:
            position = position.with_weights(self._weights)
        try:
            table = self._table_for(position, stop) if self._given is None else self._given
        except StoppedError:
            action = int(self.random.choice(position.legal_actions))
            return Plan.certain(action, position.game.traits.actions)
        plan = table.plan(position, self.random, position.weights)
        if plan is None:
            raise self.refuse(
                position.game,
                "this position is not in its table; to search as far as the table, give that to "
                "alphabeta, expectiminimax or mcts as table=FILE",
            )
        self._last = table, position, plan
        return plan

    @in_turn
    def act_in_all(self, many: ManyPositions) -> Sequence[int]:
        """A state's best moves are looked up once."""
        if not isinstance(many.states, np.ndarray):
            return super().act_in_all(many)
        if self._best_moves[0] is not many.game or len(self._best_moves[1]) > _MOST_STATES_KEPT:
            self._best_moves = many.game, {}
        known, actions = self._best_moves[1], []
        draws = self.random.random(len(many.states)).tolist()
        for row, state in enumerate(map(bytes, many.states)):
            if state not in known:
                luck = self.random.bit_generator.state  # or what is kept would change later draws
                known[state] = np.flatnonzero(self.plan(many.make(row)).policy).tolist()
                self.random.bit_generator.state = luck
            actions.append(known[state][int(draws[row] * len(known[state]))])
        return actions

    def _table_for(self, position: Position, stop: threading.Event) -> EndgameTable:
        game, table = position.game, self._built
        if (
            table is not None
            and table.game == identify(game)
            and np.array_equal(table.weights, position.weights)
            and table.probe(position) is not None
        ):
            return table
        limit = position_limit(game, self._max_positions, ON_THE_SPOT_POSITIONS)
        try:
            self._built = solve(
                game,
                roots=[position],
                weights=position.weights,
                max_positions=limit,
                memory_mb=self._memory_mb,
                stop=stop,
            )
        except TooLargeError as error:
            raise self.refuse(game, f"it is too large to solve on the spot, as {error}") from None
        return self._built

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._last = None

    def lines(self, count: int) -> list[list[int]]:
        """Best play after each of the best moves, with chance doing what is likeliest."""
        if self._last is None:
            return []
        table, position, plan = self._last
        actions = _ranked(position, table.steps(position), [plan.action])
        return [_line(table, position, action) for action in actions[:count]]

    def search_tree(self, depth: int, width: int) -> SearchNode | None:
        depth, width = check_tree_size(depth, width)
        if self._last is None:
            return None
        table, root, plan = self._last
        side = root.player

        def node(position: Position, levels: int, **facts: float | None) -> SearchNode:
            steps = table.steps(position) if levels and not position.is_over else {}
            first = [plan.action] if position is root else []
            if steps and position.player != CHANCE:
                first += table.best_of(steps, position.player)
            children = tuple(
                node(
                    position.step(action)[0],
                    levels - 1,
                    action=action,
                    value=(1 - 2 * side) * steps[action].value + 0.0,
                    probability=position.chance_outcomes.get(action, np.nan),
                )
                for action in _ranked(position, steps, first)[:width]
            )
            return SearchNode(
                mover=position.player,
                side=side,
                exact=True,
                children=children,
                omitted=len(steps) - len(children),
                **facts,  # type: ignore[arg-type]
            )

        return node(root, depth, value=plan.value)


def _ranked(position: Position, steps: dict[int, Step], first: list[int]) -> list[int]:
    """`first`, and then the rest from the mover's best, or chance's likeliest, down."""
    sign = 1 - 2 * position.player
    worth = position.chance_outcomes or {each: sign * step.value for each, step in steps.items()}
    return list(dict.fromkeys([*first, *sorted(steps, key=lambda each: -worth[each])]))


def _line(table: EndgameTable, position: Position, action: int) -> list[int]:
    line, seen = [action], set()
    position, _ = position.step(action)
    while not position.is_over and position.key not in seen and len(line) < _LONGEST_LINE:
        seen.add(position.key)
        if odds := position.chance_outcomes:
            action = max(odds, key=odds.__getitem__)
        else:
            action = table.best_of(table.steps(position), position.player)[0]
            line.append(action)
        position, _ = position.step(action)
    return line
