"""What a best response gains against an agent, and where the agent goes wrong."""

import contextlib
import heapq
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...envs import Game, Position, UsageError, make_game
from ...envs.core import abilities
from ...envs.core.errors import check_int
from ...envs.core.move_names import move_names
from ...envs.core.specs import format_spec
from ...planners import Agent, EndgameTable, solve
from ..matches.entrants import Entrant
from .best_response import BestResponse
from .policies import RESIGNS, ObservedPolicy, PolicyRefutedError
from .report import Grade, Mistake

MAX_POSITIONS = 1_000_000
_ROUNDS, _GAMES_A_SAMPLE, _TESTS_A_SAMPLE = 40, 4, 64


class _Choice(NamedTuple):
    """A position in which the agent has one, with the odds and the cost of each wrong move."""

    position: Position
    wrong: dict[int, tuple[float, float]]

    @property
    def expected_cost(self) -> float:
        return round(math.fsum(odds * cost for odds, cost in self.wrong.values()), 9)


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
    samples: int = 16,
    seed: int = 0,
    mistakes: int = 5,
    max_positions: int = MAX_POSITIONS,
    progress: Callable[[str, int], None] | None = None,
) -> Grade:
    """Solve the game, and ask the agent in every position that an opponent can lead it to.

    Args:
        samples: It is asked up to so many times a position, to learn what it really plays; if its
            moves vary, more often where the best response leads.
        mistakes: So many of the costliest positions are kept.
        max_positions: A larger game is refused.
        progress: Is called with a label and a count.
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
        policy, random = ObservedPolicy(player, samples, seed), np.random.default_rng([seed, 1])
        starts = [Position(game, state) for state in abilities.starts(game)]

        def report(count: int) -> None:
            if progress is not None:
                progress("positions graded", count)

        def respond(seat: int) -> tuple[BestResponse, float]:
            response = BestResponse(starts, seat, policy, max_positions, report)
            value = response.solve()
            if policy.is_exact and policy.is_mixed:  # test the policy where it matters most
                response.play(_TESTS_A_SAMPLE * samples, random)
            for _ in range(0 if policy.is_exact else _ROUNDS):
                response.play(_GAMES_A_SAMPLE * samples, random)
                value = response.solve()
            return response, value

        try:
            responses = list(map(respond, range(game.player_count)))
        except PolicyRefutedError:  # which happens at most once
            responses = list(map(respond, range(game.player_count)))
    best = float(np.mean([_value_of(start, table) for start in starts]))
    losses = [(best - value) * (1 - 2 * seat) for seat, (_, value) in enumerate(responses)]
    choices = [
        choice for seat, (each, _) in enumerate(responses) for choice in _choices(each, seat, table)
    ]
    errors = math.fsum(odds for choice in choices for odds, _ in choice.wrong.values())
    worst = heapq.nlargest(
        kept,
        (choice for choice in choices if choice.wrong),
        key=lambda choice: (choice.expected_cost, -len(choice.position.history)),
    )
    return Grade(
        game=format_spec(game.name, game.settings),
        agent=entrant.spec,
        value=best,
        seats=tuple(map(game.traits.player_name, range(game.player_count))),
        by_seat=tuple(loss if loss > 100 * table.tolerance else 0.0 for loss in losses),
        positions=len(choices),
        optimal_share=1 - errors / max(len(choices), 1),
        is_exact=policy.is_exact,
        mistakes=tuple(_mistake(choice, table) for choice in worst),
    )


def _value_of(position: Position | None, table: EndgameTable) -> float:
    """The first player's. None stands for a finished game."""
    entry = None if position is None else table.probe(position)
    if position is None or entry is None:
        return 0.0
    return -entry.value if position.player == 1 else entry.value


def _choices(response: BestResponse, seat: int, table: EndgameTable) -> Iterator[_Choice]:
    values = {node: _value_of(position, table) for node, position in response.positions.items()}
    for node, position in response.positions.items():
        edges = response.edges[node]
        if position.player == seat and (len(position.legal_actions) > 1 or RESIGNS in edges):
            wrong = {}
            for move, (target, reward) in edges.items():
                cost = (values[node] - reward - values.get(target, 0)) * (1 - 2 * seat)
                if cost > 2 * table.tolerance:
                    wrong[move] = response.odds[node][move], cost
            yield _Choice(position, wrong)


def _mistake(choice: _Choice, table: EndgameTable) -> Mistake:
    position, wrong = choice
    move = max(wrong, key=lambda each: math.prod(wrong[each]))
    names, sign = move_names(position) | {RESIGNS: "resign"}, 1 - 2 * position.player
    values = {action: sign * step.value for action, step in table.steps(position).items()}
    top = max(values.values()) - table.tolerance
    return Mistake(
        position=position,
        move=names[move],
        probability=wrong[move][0],
        cost=wrong[move][1],
        best=tuple(names[action] for action in values if values[action] >= top),
    )
