"""Evaluators, policies and endgame tables, in every search that takes them."""

import functools
import math
import pickle

import fresh_process
import numpy as np
import pytest
from tictactoe_oracle import open_positions
from toy_games import PythonGraph, chance, end, graph, move, random_graph, solve

from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import (
    MCTS,
    AlphaBeta,
    Evaluator,
    Expectiminimax,
    Minimax,
    RandomGames,
    UnsuitableGameError,
    make_agent,
    tables,
)

TICTACTOE = Position(make_game("tictactoe"))
SEARCHES = ["minimax", "alphabeta", "expectiminimax", "mcts"]
PLAIN = {"transpositions": False, "ordering": False}


def best_first(position):
    """A graph's exact policy."""
    values = solve(position.game, position.state[0]) * (1 - 2 * position.player)
    return np.pad(np.exp(values), (0, 4 - len(values)))


def likes(*cells):
    return lambda position: [2.0 ** -cells.index(each) if each in cells else 0 for each in range(9)]


def likes_the_centre(position):
    own, other = position.observation[1, 1]
    return 0.5 * (own - other)


@pytest.mark.parametrize(("branching", "depth"), [(2, 7), (3, 5), (4, 4)])
def test_a_perfect_policy_makes_alphabeta_read_the_minimal_tree(branching, depth):
    random = np.random.default_rng(0)

    def subtree(level):
        if level == depth:
            return random.uniform(-1, 1), end()
        return 0, move(level % 2, *(subtree(level + 1) for _ in range(branching)))

    start = Position(graph(subtree(0)[1], with_chance=False, kind=PythonGraph))
    ordered, plain = (
        AlphaBeta(depth=depth, policy=policy, **PLAIN).plan(start) for policy in (best_first, None)
    )
    assert ordered.leaves == branching ** math.ceil(depth / 2) + branching ** (depth // 2) - 1
    assert ordered.leaves < plain.leaves
    assert (ordered.value, ordered.exact) == (solve(start.game).max(), True)


def test_no_policy_changes_a_value():
    for seed in range(20):
        start, noise = Position(random_graph(seed)), np.random.default_rng(seed)
        policy = functools.partial(lambda noise, position: noise.random(4), noise)
        plan = Expectiminimax(depth=4, policy=policy, value_all=False).plan(start)
        expected = solve(start.game, depth=4) * (1 - 2 * start.player)
        assert plan.value == pytest.approx(expected.max()) == expected[plan.action]


@pytest.mark.parametrize("name", SEARCHES)
def test_top_k_searches_only_the_policys_best_legal_moves_and_proves_nothing(name):
    position = TICTACTOE.after([0, 3, 1, 4])  # 2 wins at once
    settings = {"value_all": True} if name == "alphabeta" else {}
    plan = make_agent(name, policy=likes(0, 5, 8, 2), top_k=2, **settings).plan(position)
    assert np.flatnonzero(~np.isnan(plan.action_values)).tolist() in ([5], [5, 8])
    assert (plan.action, plan.exact) == (5, False)
    assert make_agent(name, policy=likes(0, 5, 8, 2), top_k=3).act(position) == 2


@pytest.mark.parametrize("name", SEARCHES)
def test_a_policy_with_all_its_weight_on_a_taken_cell_still_gives_a_legal_move(name):
    plan = make_agent(name, policy=likes(4), top_k=1).plan(TICTACTOE.after([4]))
    assert plan.action != 4
    assert plan.policy.sum() == 1


@pytest.mark.parametrize("name", SEARCHES)
def test_one_evaluator_serves_every_search_from_either_side(name):
    for moves in ([], [0]):
        agent = make_agent(name, depth=1, evaluator=likes_the_centre, seed=0)
        plan = pickle.loads(pickle.dumps(agent)).plan(TICTACTOE.after(moves))
        assert (plan.action, plan.value, plan.exact) == (4, 0.5, False)


@pytest.mark.parametrize("name", ["expectiminimax", "mcts"])
def test_an_evaluator_is_asked_after_chance_with_the_history(name):
    seen = set()

    def by_outcome(position):
        seen.add(position.history)
        return (-0.8, 0.4)[position.history[1]]

    later = move(1, 0)
    game = graph(move(0, (0, chance((0.75, (0, later)), (0.25, (0, later))))), kind=PythonGraph)
    plan = make_agent(name, depth=1, evaluator=by_outcome, seed=0).plan(Position(game))
    assert plan.value == pytest.approx(0.5, abs=0.01)
    assert seen == {(0, 0), (0, 1)}


@pytest.mark.parametrize("name", SEARCHES)
def test_a_real_win_outranks_a_guess_of_one(name):
    agent = make_agent(name, depth=1, evaluator=lambda position: -1, policy=likes(8, 7, 6, 5))
    assert agent.act(TICTACTOE.after([0, 3, 1, 4])) == 2


def test_random_games_give_the_known_mean():
    random, games = np.random.default_rng(0), RandomGames(20_000)
    assert games.values([TICTACTOE], random) == [pytest.approx(0.584921 - 0.288095, abs=0.02)]
    gamble = graph(move(1, (0, chance((0.75, 1), (0.25, -1)))), kind=PythonGraph)
    assert RandomGames(2000).values([Position(gamble)], random) == [pytest.approx(-0.5, abs=0.06)]


@pytest.mark.parametrize("name", SEARCHES)
def test_random_games_from_a_spec_pick_the_centre_and_follow_the_seed(name):
    spec = f"{name}:depth=1,evaluator=random:games=500" + ",simulations=30" * (name == "mcts")
    one, other = (make_agent(spec, seed=0).plan(TICTACTOE) for _ in range(2))
    assert (one.action, one.value) == (4, other.value)


def test_a_function_from_a_file(tmp_path):
    (tmp_path / "guess.py").write_text("def corner(at):\n    return -0.5 * (at.history == (8,))\n")
    spec = f"alphabeta:depth=1,evaluator='python:{tmp_path / 'guess.py'}:corner'"
    assert make_agent(spec).act(TICTACTOE) == 8
    with pytest.raises(UsageError, match="did you mean 'corner'"):
        make_agent(spec.replace("corner", "corners"))


def test_siblings_are_valued_in_batches_with_the_same_result():
    class Batched(Evaluator):
        batch_size = 16

        def values(self, positions, random):
            sizes.append(len(positions))
            return [likes_the_centre(each) + each.history[0] / 100 for each in positions]

    class Single(Batched):
        batch_size = 1

    for kind in (AlphaBeta, Minimax):
        sizes = []
        single = kind(depth=3, evaluator=Single(), seed=0).plan(TICTACTOE)
        calls, sizes = len(sizes), []
        batched = kind(depth=3, evaluator=Batched(), seed=0).plan(TICTACTOE)
        np.testing.assert_array_equal(batched.action_values, single.action_values)
        assert batched.nodes == single.nodes
        assert len(sizes) < calls
    assert sizes == [7] * 72


class Counted(Evaluator):
    batch_size = 16

    def __init__(self):
        self.valued, self.rated, self.sizes = [], [], []

    def values(self, positions, random):
        self.valued += [each.history for each in positions]
        self.sizes.append(len(positions))
        return [likes_the_centre(each) / 2 for each in positions]

    def policies(self, positions):
        self.rated += [each.history for each in positions]
        return np.ones((len(positions), 9))


@pytest.mark.parametrize("depth", [None, 2])
def test_mcts_asks_in_batches_and_about_each_position_once(depth):
    evaluator = Counted()
    agent = MCTS(simulations=600, depth=depth, evaluator=evaluator, seed=0)
    plan = agent.plan(TICTACTOE)
    assert (plan.action, plan.simulations, plan.visits.sum()) == (4, 600, 600)
    if depth is None:
        agent.plan(TICTACTOE.after([4, 0]))  # whose kept nodes have been asked about
    assert len(set(evaluator.valued)) == len(evaluator.valued) > 60
    assert len(set(evaluator.rated)) == len(evaluator.rated)
    assert 3 < np.mean(evaluator.sizes) <= 16


def test_batches_leave_mcts_sound_and_fixed_by_its_seed():
    for moves, values in list(open_positions().items())[::150]:
        one, other = (MCTS(simulations=3000, evaluator=Counted(), seed=1) for _ in range(2))
        if len(moves) >= 4:
            plan = one.plan(TICTACTOE.after(moves))
            assert (plan.exact, plan.value) == (True, max(values.values()))
            assert plan.visits.tolist() == other.plan(TICTACTOE.after(moves)).visits.tolist()


def test_an_evaluator_that_draws_is_asked_again():
    plan = MCTS(depth=1, simulations=3000, evaluator=RandomGames(1), seed=0).plan(TICTACTOE)
    assert (plan.action, plan.value) == (4, pytest.approx(0.5, abs=0.1))


def test_an_evaluators_own_error_gets_out_and_the_agent_goes_on():
    def fails_once(position):
        if not failures:
            failures.append(position)
            raise KeyboardInterrupt
        return 0

    failures, agent = [], MCTS(simulations=50, evaluator=fails_once)
    with pytest.raises(KeyboardInterrupt):
        agent.plan(TICTACTOE)
    assert agent.plan(TICTACTOE).visits.sum() == 50


def test_mcts_tries_a_policys_favourite_first():
    agents = (MCTS(simulations=1, policy=likes(7), seed=seed) for seed in range(10))
    assert {agent.act(TICTACTOE) for agent in agents} == {7}


@pytest.mark.parametrize("epsilon", [0, 0.4, 1])
def test_rollouts_are_epsilon_greedy(epsilon):
    ladder = move(0, 0, 0, 0, 0.02)
    for _ in range(49):
        ladder = move(0, (0, ladder), (0, ladder), (0, ladder), (0.02, ladder))
    start = Position(graph(move(0, (0, ladder)), kind=PythonGraph))
    agent = MCTS(
        simulations=1, rollout_policy=lambda at: [1, 1, 1, 2], epsilon=epsilon, reuse=False, seed=0
    )
    mean = np.mean([agent.plan(start).value for _ in range(20)])
    assert mean == pytest.approx(1 - 0.75 * epsilon, abs=0.04)


@pytest.mark.parametrize("name", ["alphabeta", "mcts"])
@pytest.mark.parametrize("answer", [[1] * 8, [-1] * 9, [math.nan] * 9, "centre", None])
def test_a_bad_policy_is_refused(name, answer):
    with pytest.raises(UsageError, match="9 finite numbers"):
        make_agent(name, policy=lambda position: answer).plan(TICTACTOE)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("alphabeta:top_k=3", "needs policy="),
        ("mcts:epsilon=0.2", "needs rollout_policy="),
        ("alphabeta:policy=random", "must rate the moves"),
        ("alphabeta:evaluator=random:games=0", "games must be"),
        ("alphabeta:evaluator=random:game=5", "did you mean 'games'"),
        ("mcts:evaluator=nowhere", "no checkpoint.json in nowhere"),
        ("alphabeta:table=false", "table"),
    ],
)
def test_bad_settings_name_the_mend(spec, message):
    with pytest.raises(UsageError, match=message):
        make_agent(spec)


def test_one_number_cannot_value_three_players():
    game = graph(move(0, [1, 0, 0]), players=3, kind=PythonGraph)
    with pytest.raises(UnsuitableGameError, match="zero-sum pair"):
        MCTS(evaluator=lambda position: 0).plan(Position(game))


def test_searches_import_no_torch():
    source = """
        import sys
        from planzoo.planners import make_agent
        make_agent("mcts:evaluator=random")
        print("torch" in sys.modules)
    """
    assert fresh_process.run(source)[0] == "False\n"


@pytest.mark.parametrize("name", ["alphabeta:value_all=true", "mcts"])
def test_a_table_ends_the_search_with_exact_values(name):
    start = TICTACTOE.after([0, 1])
    table = tables.solve(start.game, roots=[start.after([each]) for each in start.legal_actions])
    assert table.probe(start) is None
    plan = make_agent(name, table=table, depth=1, seed=0).plan(start)
    expected = np.array([open_positions()[0, 1].get(cell, math.nan) for cell in range(9)])
    valued = ~np.isnan(plan.action_values)
    np.testing.assert_array_equal(plan.action_values[valued], expected[valued])
    assert (plan.value, plan.exact, plan.nodes <= 8) == (1, True, True)
    with pytest.raises(UnsuitableGameError, match="table is for tictactoe"):
        make_agent(name, table=table).plan(Position(make_game("go", board_size=2)))


@pytest.mark.parametrize("settings", [{}, {"policy": best_first}])
@pytest.mark.parametrize("name", ["expectiminimax", "mcts"])
def test_a_table_is_read_through_chance_and_rewards(name, settings):
    for seed in range(6):
        start = Position(random_graph(seed, height=4, kind=PythonGraph))
        below = [start.after([each]) for each in start.legal_actions]
        table = tables.solve(start.game, roots=[each for each in below if not each.is_over])
        plan = make_agent(name, table=table, depth=1, **settings).plan(start)
        assert plan.exact
        expected = solve(start.game) * (1 - 2 * start.player)
        np.testing.assert_allclose(plan.action_values, expected, atol=1e-6)


@pytest.mark.parametrize("name", SEARCHES)
def test_inside_a_table_a_search_leaves_a_cycle_and_shows_its_line(name):
    loop = (0, [])
    loop[1].extend([(1.0, 0, loop), (1.0, 0, loop), (1.0, 0, move(0, 0, 1))])
    start = Position(graph(loop, with_chance=False, kind=PythonGraph))
    agent = make_agent(name, table=tables.solve(start.game))
    assert {agent.act(start) for _ in range(5)} == {2}
    assert agent.lines(1) == [[2, 1]]
    assert agent.search_tree(1, 1).children[0].action == 2
