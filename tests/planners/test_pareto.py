"""`pareto`, against MO-Gymnasium's own fronts and against enumeration."""

import itertools

import mo_gymnasium
import numpy as np
import pytest
from scipy.optimize import linprog
from toy_games import PythonGraph, chance, graph, move

from planzoo.envs import CHANCE, Position, UsageError, make_game
from planzoo.planners import ParetoMCTS, UnsuitableGameError


def as_set(rows):
    return {tuple(np.round(np.asarray(row, float), 4).tolist()) for row in rows}


def played(position, line):
    total = 0
    for action in line:
        position, rewards = position.step(action)
        total = total + rewards[0]
    assert position.is_over
    return total


@pytest.mark.parametrize("name", ["deep-sea-treasure-concave-v0", "fruit-tree-v0"])
def test_one_plan_finds_the_whole_front_and_each_line_replays(name):
    env, agent = mo_gymnasium.make(name), ParetoMCTS(simulations=2000, seed=0)
    env.reset(seed=0)
    front = agent.plan(env).front
    assert as_set(front) == as_set(env.unwrapped.pareto_front(gamma=1))
    for point, line in zip(front, agent.lines(len(front)), strict=True):
        env.reset()
        steps = [env.step(action) for action in line]
        assert sum(step[1] for step in steps) == pytest.approx(point, abs=1e-4)
        assert steps[-1][2]


def test_a_utility_of_the_whole_return_reaches_a_hollow_in_a_live_env():
    env, total, is_over = mo_gymnasium.make("deep-sea-treasure-concave-v0"), 0, False
    env.reset(seed=0)
    agent = ParetoMCTS(simulations=500, utility=lambda gain: gain[0] * (gain[1] >= -8), seed=0)
    while not is_over:
        _, reward, is_over, *_ = env.step(agent.act(env))
        total += reward
    assert total.tolist() == [8, -8]


def random_tree(random, height, with_chance):
    def reward():
        return random.integers(0, 10, 2).tolist()

    def branch():
        if height == 1:
            return reward()
        below = [(reward(), random_tree(random, height - 1, with_chance)) for _ in range(2)]
        return (reward(), chance((0.25, below[0]), (0.75, below[1]))) if with_chance else below[0]

    return move(0, *(branch() for _ in range(2 if with_chance else 3)))


def all_expected_returns(position):
    if position.is_over:
        return [np.zeros(2)]
    odds = position.chance_outcomes
    steps = [position.step(each) for each in odds or position.legal_actions]
    after = [[gain[0] + each for each in all_expected_returns(there)] for there, gain in steps]
    if position.player != CHANCE:
        return [each for returns in after for each in returns]
    return [np.dot(list(odds.values()), choice) for choice in itertools.product(*after)]


def is_corner(point, others):
    """Whether some weights put it ahead of all the others."""
    margins = np.column_stack([others - point, np.ones(len(others))])
    bounds = [(0, 1), (0, 1), (None, None)]
    return linprog([0, 0, -1], margins, np.zeros(len(others)), [[1, 1, 0]], [1], bounds).fun < -1e-7


@pytest.mark.parametrize("with_chance", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_small_game_is_solved_exactly(seed, with_chance):
    root = random_tree(np.random.default_rng(seed), 3 if with_chance else 4, with_chance)
    settings = {"players": 1, "objectives": 2, "bound": np.inf, "with_chance": with_chance}
    start = Position(graph(root, kind=PythonGraph, **settings))
    agent = ParetoMCTS(simulations=5000, weights=[1, 3], seed=seed)
    plan, points = agent.plan(start), np.unique(all_expected_returns(start), axis=0)
    front = [each for each in points if (points >= each).all(axis=1).sum() == 1]
    if with_chance:
        front = [each for each in front if is_corner(each, points[(points != each).any(axis=1)])]
    else:
        assert as_set(played(start, line) for line in agent.lines(99)) == as_set(plan.front)
    assert (as_set(plan.front), plan.exact) == (as_set(front), True)
    assert plan.value == pytest.approx((points @ [1, 3]).max()) == plan.front[0] @ [1, 3]


def test_on_the_platformer_lines_replay_and_a_promise_is_kept():
    game = make_game("platformer:level=meadow,frame_skip=4,objectives=[time_left,coins,kills]")
    position, agent = Position(game), ParetoMCTS(simulations=300, weights=[1, 5, 5], seed=0)
    first = agent.plan(position)
    for point, line in zip(first.front, agent.lines(len(first.front)), strict=True):
        assert played(position, line) == pytest.approx(point)
    total, action = 0, first.action
    while True:
        position, rewards = position.step(action)
        total += rewards[0] @ [1, 5, 5]
        if position.is_over:
            break
        action = agent.act(position)
    assert total >= first.value - 1e-6


def test_refusals_name_the_cause():
    with pytest.raises(UnsuitableGameError, match="takes one player"):
        ParetoMCTS().check(make_game("tictactoe"))
    with pytest.raises(UsageError, match="give one of them"):
        ParetoMCTS(weights=[1, 1], utility=sum)
    start = Position(graph(move(0, [1, 2]), players=1, objectives=2, bound=9, kind=PythonGraph))
    with pytest.raises(UsageError, match="one number for a return"):
        ParetoMCTS(utility=lambda gain: gain).plan(start)


def test_the_platformers_front_has_a_quick_end_and_a_rich_one():
    start = Position(make_game("platformer:level=meadow,objectives=[time_left,coins]"))
    agent = ParetoMCTS(simulations=3000, seed=0)
    plan = agent.plan(start)
    assert plan.simulations == plan.visits.sum() == 3000 // 65  # each looks ahead
    assert plan.front[:, 0].max() > -18
    assert plan.front[plan.front[:, 0] > -35, 1].max() > 45
    for line, point in zip(agent.lines(len(plan.front)), plan.front, strict=True):
        score = start.game.score(start.after(line).state, 0)
        assert [score["time_left"], score["coins"]] == pytest.approx(point)


def test_a_game_too_short_for_looking_ahead_keeps_its_whole_budget():
    game = make_game("platformer:level=meadow,time_limit=3,objectives=[time_left,coins]")
    assert ParetoMCTS(simulations=100, seed=0).plan(Position(game)).simulations == 100


def test_lines_replay_from_a_full_tree():
    game = make_game("platformer:level=meadow,time_limit=3,objectives=[distance,coins]")
    agent = ParetoMCTS(simulations=400, memory_mb=0.02, seed=0)
    plan = agent.plan(Position(game))
    assert plan.nodes < 100
    for point, line in zip(plan.front, agent.lines(len(plan.front)), strict=True):
        assert played(Position(game), line) == pytest.approx(point)
