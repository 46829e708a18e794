"""Asks a planner about a position, and gathers what it knows."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...envs import Position, UsageError
from ...envs.core.errors import check_int
from ...planners import Agent, Plan, SearchNode, make_agent
from ...planners.human import Human
from .findings import Candidate
from .moves import Moves, play_moves, starting_point
from .names import namer_at
from .report import Analysis
from .trees import from_movers_side, lines_in

MOST_LEAVES = 100_000
_LINES = 16


def analyze(
    source: Any,
    agent: str | Agent,
    moves: Moves = (),
    *,
    at: int | None = None,
    seed: int = 0,
    depth: int = 3,
    width: int = 3,
) -> Analysis:
    """Plan in a game or its spec, an env, a `Position`, a `GameRecord` or an `SgfGame`.

    `at` counts a record's moves, and `moves` follow. `depth` and `width` limit the tree shown.
    """
    random = np.random.default_rng(check_int("seed", seed, 0, 2**64 - 1))
    start, played = starting_point(source, at, random)
    position = play_moves(start, moves, random)
    if position.is_over:
        raise UsageError("the game is over, so there is nothing to analyze; leave out a move")
    _check_tree_size(position, depth, width)
    with contextlib.ExitStack() as stack:
        if isinstance(agent, Agent):
            name = agent.name
        else:
            name, agent = agent, make_agent(agent, seed=seed)
            stack.callback(agent.close)
        if isinstance(agent, Human):
            raise UsageError("human has no search to show; name a planner, such as mcts")
        plan = agent.plan(position)
        lines = agent.lines(_LINES)
        tree = agent.search_tree(depth, width)
        first_level = agent.search_tree(1, position.game.traits.actions)
    tree = None if tree is None else from_movers_side(position, tree)
    first_level = None if first_level is None else from_movers_side(position, first_level)
    candidates = _candidates(position, plan, first_level, [*lines, *lines_in(tree)])
    return Analysis(
        position=position,
        agent=name,
        plan=plan,
        candidates=candidates,
        tree=tree if tree and tree.children else _tree_of(position, plan, candidates, width),
        played=played if position is start else None,
    )


def _check_tree_size(position: Position, depth: int, width: int) -> None:
    widest = max(len(position.legal_actions), position.game.traits.outcomes, 2)
    if min(check_int("width", width, 1), widest) ** check_int("depth", depth, 1, 40) > MOST_LEAVES:
        raise UsageError(
            f"a tree of depth {depth} and width {width} may have more than {MOST_LEAVES:,} "
            "leaves; ask for less"
        )


def _candidates(
    position: Position, plan: Plan, root: SearchNode | None, lines: Sequence[Sequence[int]]
) -> tuple[Candidate, ...]:
    nodes = {} if root is None else {child.action: child for child in root.children}
    bounds = position.game.traits.return_bounds(position.weights)
    all_visits = plan.visits if plan.visits is not None and plan.visits.any() else None
    candidates, namer = [], namer_at(position)
    for action in position.legal_actions:
        node = nodes.get(action) or SearchNode(side=position.player)
        value, bound = float(plan.action_values[action]), node.bound
        if math.isnan(value) and node.side == position.player:
            value = node.value
        else:
            bound = "none"
        exact = node.exact or (plan.exact and action == plan.action)
        visits = node.visits if all_visits is None else int(all_visits[action])
        if plan.deviations is not None:
            deviation = float(plan.deviations[action])
        else:
            deviation = math.nan if exact else _sampling_error(value, visits, *bounds)
        line = next((line for line in lines if line and line[0] == action), [action])
        candidates.append(
            Candidate(
                action=action,
                name=namer.name(position.player, action),
                value=value,
                bound=bound,
                exact=exact,
                deviation=deviation,
                visits=visits,
                policy=float(plan.policy[action]),
                prior=node.probability,
                line=tuple(map(int, line)),
            )
        )

    def merit(each: Candidate) -> tuple[bool, int, float, bool, float]:
        value = -math.inf if math.isnan(each.value) else each.value
        return (
            each.action == plan.action,
            each.visits or 0,
            value,
            each.bound == "none",
            each.policy,
        )

    if plan.action not in position.legal_actions:
        raise UsageError(f"the agent chose {plan.action!r}, which is no legal action here")
    return tuple(sorted(candidates, key=merit, reverse=True))


def _sampling_error(value: float, visits: int | None, low: float, high: float) -> float:
    """The deviation of a Beta belief, were each visit an independent win or loss."""
    if not (visits and low <= value <= high and 0 < high - low < math.inf):
        return math.nan
    share = ((value - low) / (high - low) * visits + 1) / (visits + 2)
    return (high - low) * math.sqrt(share * (1 - share) / (visits + 3))


def _tree_of(
    position: Position, plan: Plan, candidates: Sequence[Candidate], width: int
) -> SearchNode:
    """One level, for an agent that shows no tree, or plays by its policy alone."""
    weighed = [each for each in candidates if each is candidates[0] or each.is_weighed]
    children = tuple(
        SearchNode(
            action=each.action,
            mover=position.step(each.action)[0].player,
            side=position.player,
            value=each.value,
            exact=each.exact,
            visits=each.visits,
            probability=each.policy if math.isnan(each.value) and each.policy < 1 else math.nan,
        )
        for each in weighed[:width]
    )
    return SearchNode(
        mover=position.player,
        side=position.player,
        value=plan.value,
        exact=plan.exact,
        children=children,
        omitted=len(weighed) - len(children),
    )
