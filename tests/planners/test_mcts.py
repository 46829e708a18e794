import copy
import dataclasses
import math
import pickle

import numpy as np
import pytest
from tictactoe_oracle import open_positions
from toy_games import PythonGraph, chance, graph, move, random_graph, solve

from planzoo.arena import play_match
from planzoo.envs import Position, make_game
from planzoo.planners import MCTS, UCT, UnsuitableGameError
from planzoo.planners.search.tree.storage import EDGES, NODES, NONE, ROOT, edges_of

TICTACTOE = Position(make_game("tictactoe"))
GO = Position(make_game("go", board_size=5))


def test_2000_simulations_play_tictactoe_optimally():
    agent, optimal = MCTS(simulations=2000, seed=0), 0
    for moves, values in open_positions().items():
        agent.reset()
        plan = agent.plan(TICTACTOE.after(moves))
        optimal += values[plan.action] == max(values.values())
        assert not plan.exact or plan.value == max(values.values())
    assert optimal >= 0.995 * 4520


def test_uct_is_ucb1_with_constant_two_on_scaled_returns():
    payouts = np.array([0.0, 3.0, 4.0, -5.0])
    visits = np.ones(4)
    for total in range(4, 500):
        visits[np.argmax(payouts / 5 + 2 * np.sqrt(math.log(total) / visits))] += 1
    plan = UCT(simulations=500).plan(Position(graph(move(0, *payouts), bound=5)))
    assert plan.visits.tolist() == visits.tolist()
    np.testing.assert_allclose(plan.policy, visits / 500)


def test_rollouts_of_uct_are_uniform():
    agent = UCT(simulations=1, seed=0)
    mean = np.mean([agent.plan(TICTACTOE).value for _ in range(10_000)])
    assert mean == pytest.approx(0.584921 - 0.288095, abs=0.03)


def test_proofs_give_exact_values_through_chance_and_rewards():
    for seed in range(60):
        game = random_graph(seed, height=4)
        position = Position(game)
        plan = MCTS(simulations=2_000_000, exploration=50, seed=seed).plan(position)
        expected = solve(game) * (1 - 2 * position.player)
        assert plan.exact
        np.testing.assert_allclose(plan.action_values, expected, atol=1e-6)
        assert plan.value == pytest.approx(expected.max(), abs=1e-6)


def test_a_proven_win_ends_the_search_and_a_proven_loss_is_avoided():
    win = MCTS(simulations=10_000, seed=0).plan(TICTACTOE.after([0, 3, 1, 4]))
    assert (win.action, win.value, win.exact, win.policy[2]) == (2, 1, True, 1)
    assert win.simulations <= 5
    assert {
        MCTS(simulations=60, seed=seed).act(TICTACTOE.after([0, 4, 1])) for seed in range(20)
    } == {2}


def test_interpreted_equals_compiled():
    for seed in range(5):
        compiled, interpreted = (
            MCTS(simulations=300, seed=1).plan(Position(game))
            for game in (random_graph(seed), random_graph(seed, kind=PythonGraph))
        )
        assert compiled.visits.tolist() == interpreted.visits.tolist()
        np.testing.assert_allclose(compiled.action_values, interpreted.action_values)


def test_each_of_three_players_serves_itself():
    last = move(2, ([1, 0, 0], move(2, [0, 0, 0])), ([0, 0.8, 0.5], move(2, [0, 0, 0])))
    root = move(0, [0.3, 0, 0], ([0, 0, 0], move(1, [0.6, 0.5, 0], ([0, 0, 0], last))))
    plan = MCTS(seed=0).plan(Position(graph(root, players=3, kind=PythonGraph)))
    assert plan.action_values[:2].tolist() == [0.3, 0]


def test_the_planners_own_weights_and_the_split_by_objective():
    root = move(0, ([4, -3], move(0, [1, -1])), ([0, -1], chance((0.5, [2, 0]), (0.5, [0, 0]))))
    position = Position(graph(root, players=1, objectives=2, bound=np.inf, kind=PythonGraph))
    greedy = MCTS(weights={"gold": 2}).plan(position)
    assert (greedy.action, greedy.value, greedy.objectives) == (0, 10, {"gold": 5, "time": -4})
    hurried = MCTS(weights=[1, 2]).plan(position)
    assert (hurried.action, hurried.value, hurried.objectives) == (1, -1, {"gold": 1, "time": -1})
    assert MCTS().act(position.with_weights(np.array([1.0, 2.0]))) == 1


@pytest.mark.parametrize("simulations", [2, 100])
def test_discounting_counts_moves_but_not_chance(simulations):
    later = move(0, (0, chance((1.0, (0.5, move(0, 1))))))
    game = graph(move(0, 0.1, (0, later)), bound=2)
    plan = MCTS(simulations=simulations, discount=0.5).plan(Position(game))
    assert plan.action_values[1] == 0.5 * 0.5 + 0.25 * 1


def test_depth_and_rollout_depth_end_in_the_games_guess():
    game = graph(
        move(0, (0, move(0, (0, move(0, 1))))), guesses=lambda count: np.arange(count) / 10
    )
    position = Position(game)
    assert MCTS(depth=1, simulations=50).plan(position).value == pytest.approx(0.1)
    assert MCTS(depth=2, simulations=1).plan(position).value == pytest.approx(0.2)
    assert MCTS(rollout_depth=0, simulations=1).plan(position).value == pytest.approx(0.1)
    assert MCTS(rollout_depth=2, simulations=1).plan(position).value == 1


def test_simulation_types_keep_the_best_rollouts():
    ladder = move(0, 0, 0.1)
    for _ in range(9):
        ladder = move(0, (0, ladder), (0.1, ladder))
    position = Position(graph(move(0, (0, ladder))))

    def mean_value(**settings):
        agent = MCTS(simulations=1, reuse=False, seed=0, **settings)
        return np.mean([agent.plan(position).value for _ in range(300)])

    # The expected best of 8 binomials (10, 1/2) is 7.2; ten stages of one move seldom miss.
    assert mean_value() == pytest.approx(0.5, abs=0.03)
    assert mean_value(simulation_type="best_of_n", rollouts=8) == pytest.approx(0.72, abs=0.03)
    assert mean_value(simulation_type="multi", rollouts=8, stage_depth=1) > 0.98


def test_a_puzzle_backs_up_its_best_line():
    risky = move(0, -1, -1, -1, (0, move(0, -1, -1, -1, 0.9)))
    game = graph(move(0, 0.5, (0, risky)), players=1, with_chance=False, kind=PythonGraph)
    settings = {"simulations": 60, "solve": False, "exploration": 4, "seed": 0}
    assert MCTS(**settings).plan(Position(game)).value == 0.9
    assert MCTS(**settings, backup="mean").plan(Position(game)).value == 0.5


def test_novelty_still_solves_a_puzzle_whose_places_all_look_alike():
    class Dark(PythonGraph):
        def observe(self, state, player, observation):
            pass

    lock = move(0, 0, 1)
    for _ in range(3):
        lock = move(0, 0, (0, lock), 0)
    game = graph(lock, players=1, with_chance=False, kind=Dark)
    plan = MCTS(novelty=True, rollout_depth=0, seed=0).plan(Position(game))
    assert (plan.value, plan.exact) == (1, True)
    with pytest.raises(UnsuitableGameError, match="one player and no chance"):
        MCTS(novelty=True).plan(TICTACTOE)


def test_final_choice_by_visits_or_by_value():
    differ = 0
    for seed in range(30):
        plain = {"simulations": 200, "rave": 0, "exploration": 1, "seed": seed}
        by_visits, by_value = (
            MCTS(**plain, choose_by=rule).plan(GO) for rule in ("visits", "value")
        )
        assert by_visits.visits[by_visits.action] == by_visits.visits.max()
        assert by_value.value == np.nanmax(by_value.action_values)
        differ += by_visits.action != by_value.action
    assert differ > 0


def subtree_statistics(tree, node):
    edges = [edge for edge in edges_of(tree, node) if tree.child[edge] != NONE]
    below = {
        int(tree.action[edge]): (
            float(tree.value[edge]),
            subtree_statistics(tree, tree.child[edge]),
        )
        for edge in edges
    }
    return int(tree.visits[node]), tree.returns[node].tolist(), below


@pytest.mark.parametrize("start", [GO, Position(make_game("coin_race"))])
def test_the_subtree_is_kept_between_moves(start):
    agent = MCTS(simulations=5000, seed=0)
    agent.plan(start)
    tree, position, node = agent._search.tree, start, ROOT
    for _ in range(2):
        edge = max(edges_of(tree, node), key=tree.tries.__getitem__)
        position, node = position.after([tree.action[edge]]), tree.child[edge]
    kept = subtree_statistics(tree, node)
    twin = copy.deepcopy(agent)
    twin._search.move_root(position, seed=0)
    assert subtree_statistics(twin._search.tree, ROOT) == kept
    assert agent.plan(position).visits.sum() == 5000 + kept[0] - 1


def test_no_tree_is_kept_for_another_position_after_reset_or_by_uct():
    agent, uct = MCTS(simulations=300, seed=0), UCT(simulations=300)
    other_set_up = Position(GO.game, GO.game.set_up([12], [], 0))
    for position in (GO.after([3]), GO, other_set_up, Position(make_game("go", board_size=4))):
        assert agent.plan(position).visits.sum() == 300
    agent.plan(GO)
    assert agent.plan(GO).visits.sum() == 600
    agent.reset()
    assert agent.plan(GO).visits.sum() == uct.plan(GO).visits.sum() == uct.plan(GO).visits.sum()


def test_a_pickled_agent_goes_on_as_the_original_does():
    agent = MCTS(simulations=500, seed=0)
    position = GO.after([agent.act(GO)])
    twin = pickle.loads(pickle.dumps(agent))
    assert twin.plan(position).visits.tolist() == agent.plan(position).visits.tolist()


@pytest.mark.parametrize("threads", [1, 3])
def test_the_memory_cap_holds_and_the_search_goes_on(threads):
    agent, position = MCTS(simulations=20_000, memory_mb=0.05, threads=threads, seed=0), GO
    for _ in range(4):
        plan = agent.plan(position)
        tree = agent._search.tree
        used = tree.counters[NODES] * tree.node_bytes + tree.counters[EDGES] * tree.edge_bytes
        assert 45_000 < used <= 50_000
        assert plan.simulations == 20_000
        position = position.after([plan.action])


@pytest.mark.parametrize("start", [TICTACTOE, GO])
def test_threads_share_one_consistent_tree(start):
    agent = UCT(simulations=30_000, threads=4, seed=0)
    plan = agent.plan(start)
    assert plan.simulations == plan.visits.sum() == 30_000
    tree = agent._search.tree
    children = tree.child[: tree.counters[EDGES]]
    made = children != NONE
    assert sorted(children[made]) == list(range(1, tree.counters[NODES]))
    assert np.array_equal(tree.tries[: len(children)][made], tree.visits[children[made]])


def test_the_first_of_two_budgets_ends_the_search():
    assert MCTS(simulations=50, seconds=1000).plan(GO).simulations == 50
    assert 1 <= MCTS(simulations=10**9, seconds=0.01).plan(GO).simulations < 10**9
    assert MCTS().plan(GO).simulations == 1000


def test_lines_start_with_the_most_visited_and_are_legal():
    agent = MCTS(simulations=2000, seed=0)
    assert agent.lines(5) == []
    plan = agent.plan(GO)
    lines = agent.lines(5)
    assert plan.visits[lines[0][0]] == plan.visits.max()
    assert len({GO.after(line).history for line in lines}) == 5


def test_rave_credits_a_move_with_its_later_uses():
    game = graph(move(0, *[(0, move(0, 0, 0, 0, 0.5))] * 4))
    agent = MCTS(simulations=1, rave=100, seed=0)
    for _ in range(20):
        agent.reset()
        plan, tree = agent.plan(Position(game)), agent._search.tree
        visits, means = tree.edge_notes
        credited = np.flatnonzero(visits[:4]).tolist()
        assert plan.action in credited
        assert (3 in credited) == (plan.value == 0.5)
        assert set(means[credited]) == {plan.value}


def test_gos_own_defaults_beat_uct_with_ten_times_the_simulations():
    result = play_match(
        "go:board_size=7", ["mcts:simulations=200", "uct:simulations=2000"], games=10
    )
    assert result.tally(0).wins >= 9


def test_the_likeliest_outcome_alone_is_followed_on_request():
    position = Position(graph(move(0, 0.6, (0, chance((0.75, 1), (0.25, -1))))))
    plan = MCTS(outcomes="likeliest", seed=0).plan(position)
    assert (plan.action, plan.value, plan.exact) == (1, 1, False)


def test_max_backups_never_lose_a_line_that_a_rollout_found():
    ladder = move(0, 0, 0.03)
    for _ in range(29):
        ladder = move(0, (0, ladder), (0.03, ladder))
    agent, position = (
        MCTS(simulations=3, backup="max", choose_by="value", seed=0),
        Position(graph(ladder)),
    )
    gained, promises = 0.0, []
    while not position.is_over:
        plan = agent.plan(position)
        promises.append(gained + plan.value)
        position, rewards = position.step(plan.action)
        gained += rewards[0, 0]
    assert np.all(np.diff(promises) > -1e-9)
    assert gained == pytest.approx(promises[-1])
    assert promises[-1] > promises[0]


@pytest.mark.parametrize("settings", [{}, {"backup": "max"}, {"simulation_type": "multi"}])
def test_chance_after_the_last_move_is_inside_the_depth(settings):
    position = Position(graph(move(0, 0.4, (0, chance((0.75, 1), (0.25, -1))))))
    plan = MCTS(depth=1, seed=0, **settings).plan(position)
    assert (plan.action, plan.value) == (1, 0.5)


def test_a_rollout_from_a_chance_node_discounts_the_next_move():
    position = Position(graph(move(0, (0, chance((1.0, (0, move(0, 1))))))))
    assert MCTS(simulations=1, discount=0.5).plan(position).value == 0.5


def test_reaching_the_bound_proves_nothing_under_discounting():
    soon, late = move(0, -1), move(0, (0, move(0, (0, move(0, -1)))))
    position = Position(graph(move(0, (2, soon), (2, late))))
    assert {MCTS(discount=0.5, seed=seed).plan(position).value for seed in range(5)} == {1.875}


def test_a_full_tree_spends_its_simulations_on_the_moves_that_it_has():
    plan = MCTS(simulations=3000, memory_mb=0.02, seed=0).plan(GO)
    assert plan.visits.sum() == 3000


def test_a_full_tree_keeps_its_best_line():
    ladder = move(0, 0, 0.03)
    for _ in range(29):
        ladder = move(0, (0, ladder), (0.03, ladder))
    settings = {"memory_mb": 0.005, "backup": "max", "choose_by": "value", "seed": 0}
    values = [
        MCTS(simulations=count, **settings).plan(Position(graph(ladder))).value
        for count in (20, 80, 320, 1280)
    ]
    assert np.all(np.diff(values) > -1e-9)


def test_a_game_that_others_can_end_unseen_is_valued_for_the_planner():
    class Hidden(PythonGraph):
        trusted = True  # its nodes have fewer than all moves

        def declare(self):
            return dataclasses.replace(super().declare(), simultaneous=True)

    goes_on = move(1, (0, move(0, (0, move(1, 1, 1)), (0, move(1, -1, -1)))), 0)
    position = Position(graph(move(0, (0, goes_on)), kind=Hidden, with_chance=False))
    agents = (MCTS(simulations=300, simultaneous="rollout", seed=seed) for seed in range(12))
    assert min(agent.plan(position).value for agent in agents) > 0.35
