"""Bayesian search, against exact conditioning, sampled posteriors and solved trees."""

import copy
import itertools
import math
import pickle
import threading
from dataclasses import dataclass, field
from statistics import NormalDist

import fresh_process
import numpy as np
import pytest
from toy_games import PythonGraph, graph, move, random_graph, solve

from planzoo.envs import NOBODY, Position, UsageError, make_game
from planzoo.envs.compiling import specialise
from planzoo.envs.random_tree import RandomTree
from planzoo.envs.random_tree.rules import MOVES, PATH
from planzoo.envs.tictactoe import TicTacToe
from planzoo.planners import MCTS, Bayes, UnsuitableGameError, make_agent
from planzoo.planners.bayes import best_play_gain
from planzoo.planners.bayes.gaussians import evidence_of_sign, greater

TRUE_MODEL = {"step": 1, "prior_deviation": 1}


@dataclass(frozen=True)
class WatchedTree(RandomTree):
    """Notes the score at the end of every game that is played."""

    seen: dict = field(default_factory=dict, compare=False)
    compiled = False
    trusted = True  # or the games of the check before its first use would be noted too

    def step(self, state, action, rewards):
        super().step(state, action, rewards)
        if state[MOVES] == self.depth:
            self.seen[tuple(state[PATH:].tolist())] = self.score(state)


class PythonTicTacToe(TicTacToe):
    compiled = False


def tree(seed, **settings):
    return Position(RandomTree(tree_seed=seed, **settings))


def all_nodes(game):
    moves = range(game.branching)
    return [way for n in range(game.depth + 1) for way in itertools.product(moves, repeat=n)]


def covariance(ways, others):
    """Under the model: the root's variance, and 1 for each move that two nodes share."""
    shared = [
        [
            sum(way[: n + 1] == other[: n + 1] for n in range(min(len(way), len(other))))
            for other in others
        ]
        for way in ways
    ]
    return 1.0 + np.array(shared)


def best_play(leaves, axes):
    """The root's action values, from an array whose last axes are the moves."""
    for level in range(axes - 1, 0, -1):
        leaves = (np.max, np.min)[level % 2](leaves, axis=-1)
    return leaves


def play_all(game, states, ways, rewards):
    for row in range(len(ways)):
        for action in ways[row]:
            game.step(states[row], action, rewards[row])


def true_values(game):
    ways = np.indices([game.branching] * game.depth).reshape(game.depth, -1).T.copy()
    arguments = np.tile(game.initial_state(), (len(ways), 1)), ways, np.zeros((len(ways), 2, 1))
    specialise(play_all, game, *arguments)(*arguments)
    return best_play(arguments[2][:, 0, 0].reshape([game.branching] * game.depth), game.depth)


@pytest.mark.parametrize(
    ("branching", "depth", "mean", "deviation"),
    [
        *((2, 0, 0, 0), (2, 1, 0.563, 0.825), (2, 2, 0.168, 1.063), (2, 6, 0.246, 1.355)),
        *((3, 5, 0.963, 1.057), (5, 4, 0.256, 0.847), (10, 3, 1.596, 0.682)),
    ],
)
def test_delta_matches_two_million_samples(branching, depth, mean, deviation):
    assert best_play_gain(depth, branching) == pytest.approx((mean, deviation), abs=0.05)


def test_delta_has_settled_where_its_table_ends():
    for depth in (60, 61):
        assert best_play_gain(depth + 1000, 2) == pytest.approx(best_play_gain(depth, 2), abs=1e-6)


def test_the_maximum_of_independent_values_has_clarks_mean_at_every_gap():
    for gap in np.linspace(-6, 6, 1201):
        exact = gap * NormalDist().cdf(gap) + NormalDist().pdf(gap)
        assert greater((gap, 0, 0.5), (0, 0, 0.5), 1)[0] == pytest.approx(exact, abs=1e-7)


def test_the_maximum_has_the_sampled_moments():
    random = np.random.default_rng(0)
    score, first, second = random.standard_normal((3, 400_000)) * np.sqrt([[2], [0.3], [1.5]])
    best = np.maximum(0.4 + 0.2 * score + first, -0.3 + 0.9 * score + second)
    slope, offset = np.polyfit(score, best, 1)
    sampled = offset, slope, np.var(best - slope * score)
    assert greater((0.4, 0.2, 0.3), (-0.3, 0.9, 1.5), 2) == pytest.approx(sampled, abs=0.005)


@pytest.mark.parametrize(("sign", "steps"), [(1, 0), (-1, 0), (1, 5), (-1, 5)])
def test_a_sign_gives_the_sampled_moments(sign, steps):
    random = np.random.default_rng(0)
    scores = random.normal(0.7, math.sqrt(2), 400_000)
    kept = scores[sign * random.normal(scores, math.sqrt(steps)) > 0]
    precision, shift = evidence_of_sign(sign, steps, 0.7, 2)
    variance = 1 / (precision + 1 / 2)
    moments = (shift + 0.7 / 2) * variance, variance
    assert moments == pytest.approx((kept.mean(), kept.var()), abs=0.015)


@pytest.mark.parametrize("descent", ["sample", "uct"])
@pytest.mark.parametrize(("branching", "depth", "rollouts"), [(2, 5, 1), (2, 5, 12), (3, 4, 40)])
def test_scores_equal_exact_conditioning_at_every_node(branching, depth, rollouts, descent):
    game = WatchedTree(branching, depth, tree_seed=rollouts)
    agent = Bayes(
        simulations=rollouts, descent=descent, step=2, prior_mean=0.5, prior_deviation=1, seed=0
    )
    plan = agent.plan(Position(game))
    seen, nodes = dict(game.seen), all_nodes(game)
    assert len(seen) == plan.visits.sum() > rollouts / 2
    assert plan.nodes < len(nodes)
    weights = np.linalg.solve(covariance(seen, seen), covariance(seen, nodes)).T
    means = 0.5 + weights @ (np.array(list(seen.values())) - 0.5)
    variances = 4 * np.diag(covariance(nodes, nodes) - weights @ covariance(seen, nodes))
    beliefs = [agent.belief(way) for way in nodes]
    np.testing.assert_allclose([each.score.mean for each in beliefs], means, atol=1e-9)
    np.testing.assert_allclose([each.score.deviation**2 for each in beliefs], variances, atol=1e-9)
    passing = [sum(end[: len(way)] == way for end in seen) for way in nodes]
    assert [each.visits for each in beliefs] == passing


@pytest.mark.parametrize("observe", ["score", "sign"])
@pytest.mark.parametrize("seed", range(3))
def test_beliefs_are_near_the_sampled_posterior(seed, observe):
    game = WatchedTree(3, 3, tree_seed=seed)
    agent = Bayes(simulations=8, observe=observe, descent="sample", seed=seed, **TRUE_MODEL)
    agent.plan(Position(game))
    seen, nodes = dict(game.seen), all_nodes(game)
    columns, ends = [nodes.index(way) for way in seen], np.array(list(seen.values()))
    spread = np.linalg.cholesky(covariance(nodes, nodes))
    random = np.random.default_rng(0)
    trees = (
        random.standard_normal((200_000 if observe == "sign" else 20_000, len(nodes))) @ spread.T
    )
    if observe == "sign":
        trees = trees[(trees[:, columns] * ends > 0).all(axis=1)]
    else:
        weights = np.linalg.solve(covariance(seen, seen), covariance(seen, nodes))
        trees += (ends - trees[:, columns]) @ weights
    assert len(trees) > 200

    def values_of(node, way):
        """By the method's definition, Delta at the edge of the stored tree is a fresh draw."""
        scores = trees[:, nodes.index(way)]
        if node.children:
            below = [values_of(child, (*way, child.action)) for child in node.children]
            values = (np.max, np.min)[len(way) % 2](below, axis=0)
        else:
            gains = np.zeros((len(trees), *[3] * (3 - len(way))))
            for level in range(2, len(way) - 1, -1):
                gains = (np.max, np.min)[level % 2](random.normal(gains), axis=-1)
            values = scores + gains
        belief = agent.belief(way)
        sampled = scores.mean(), scores.std(), values.mean(), values.std()
        errors.append(np.abs(np.subtract([*belief.score, *belief.value], sampled)))
        return values

    errors = []
    values_of(agent.search_tree(3, 3), ())
    # In steps. A Gaussian misses the skew of a maximum, and of a score whose sign is known.
    assert np.max(errors) < 0.2
    assert np.mean(errors) < (0.06 if observe == "sign" else 0.015)


@pytest.fixture(scope="module")
def solved_trees():
    return [(tree(seed), true_values(RandomTree(tree_seed=seed))) for seed in range(500)]


@pytest.fixture(scope="module")
def tuned_uct_regret(solved_trees):
    # The best of the settings that benchmarks/bayes.py tries on other trees.
    uct = MCTS(simulations=200, exploration=0.5, choose_by="value", solve=False, seed=0)
    return np.mean([values.max() - values[uct.act(start)] for start, values in solved_trees])


@pytest.mark.parametrize("settings", [{}, {"descent": "sample"}], ids=["uct", "sample"])
def test_on_its_own_trees_it_is_calibrated_and_beats_uct(settings, solved_trees, tuned_uct_regret):
    agent = Bayes(simulations=200, seed=0, **settings)
    hits, widths, regrets = [], [], []
    for start, values in solved_trees:
        plan = agent.plan(start)
        regrets.append(values.max() - values[plan.action])
        reach = 1.645 * plan.deviations[plan.action]
        intervals = [(plan.value - reach, plan.value + reach), agent.interval()]
        hits.append([low <= values.max() <= high for low, high in intervals])
        widths.append(np.diff(intervals))
    assert all(0.8 <= share <= 0.97 for share in np.mean(hits, axis=0))
    prior_width = 2 * 1.645 * math.hypot(1, best_play_gain(6, 3).deviation)
    assert np.mean(widths, axis=0).max() < prior_width / 5
    assert np.mean(regrets) < tuned_uct_regret


def test_the_fitted_step_and_the_values_follow_the_games_scale():
    agent, start = Bayes(simulations=300, seed=0), tree(0, depth=12)
    plain = agent.plan(start)
    assert agent.step == pytest.approx(1, abs=0.15)
    step = agent.step
    agent.reset(seed=0)
    scaled = agent.plan(start.with_weights([1024]))
    assert agent.step == pytest.approx(1024 * step)
    np.testing.assert_allclose(scaled.action_values, 1024 * plain.action_values)
    np.testing.assert_allclose(scaled.deviations, 1024 * plain.deviations)
    assert scaled.objectives["outcome"] == pytest.approx(plain.value)


def test_a_simulations_work_follows_its_path_and_not_the_tree():
    """Counts the lines of Python that a simulation runs, early and late in one search."""
    source = """
        import itertools, sys
        from planzoo.envs import Position, make_game
        from planzoo.planners import Bayes

        lines, start = itertools.count(), Position(make_game("random_tree:branching=4,depth=8"))

        def count(frame, event, argument):
            next(lines)
            if event == "call" and frame.f_code.co_name == "_reach_leaf":
                print(next(lines))
            return count

        sys.settrace(count)
        Bayes(simulations=1500, descent="uct", seed=0).plan(start)
    """
    work = np.diff(
        [int(each) for each in fresh_process.run(source, NUMBA_DISABLE_JIT=1)[0].split()]
    )
    assert len(work) == 1499
    assert work[-30:].mean() < 2.5 * work[33:63].mean()  # in a tree 30 times the size


@pytest.mark.parametrize("observe", ["score", "sign"])
@pytest.mark.parametrize("descent", ["sample", "uct"])
def test_compiled_and_plain_python_agree(descent, observe):
    plans = [
        Bayes(simulations=80, descent=descent, observe=observe, seed=3).plan(
            Position(kind(3, 8, tree_seed=1)).after([2])
        )
        for kind in (RandomTree, WatchedTree)
    ]
    np.testing.assert_array_equal(plans[0].visits, plans[1].visits)
    np.testing.assert_allclose(plans[0].action_values, plans[1].action_values)


@pytest.mark.parametrize("descent", ["sample", "uct"])
@pytest.mark.parametrize("seed", range(6))
def test_it_proves_games_with_repeated_turns_and_rewards_on_the_way(seed, descent):
    game = random_graph(seed, chance_share=0, height=4, kind=PythonGraph)
    values = solve(game) * (1 - 2 * game.movers[0])
    agent = Bayes(descent=descent, seed=0)
    plan = agent.plan(Position(game))
    assert plan.exact
    assert plan.simulations < 1000
    assert plan.value == pytest.approx(values.max()) == values[plan.action]
    assert plan.deviations[plan.action] == 0
    best = agent.search_tree(2, 1).children[0]
    reward = game.payoffs[0, plan.action, game.movers[0], 0]
    assert [each.value + reward for each in best.children] in ([], [pytest.approx(plan.value)])


@pytest.mark.parametrize("observe", ["score", "sign"])
def test_it_proves_wins_draws_and_losses(observe):
    start, agent = Position(PythonTicTacToe()), Bayes(simulations=3000, observe=observe, seed=0)
    for moves, value, actions in [
        ([0, 3, 1, 4], 1, {2}),
        ([0, 4, 8], 0, {1, 3, 5, 7}),
        ([0, 1, 4, 8, 6], -1, {2, 3, 5, 7}),
    ]:
        plan = agent.plan(start.after(moves))
        assert (plan.value, plan.exact) == (value, True)
        assert set(np.flatnonzero(plan.policy)) <= actions
        assert plan.action in actions


def test_a_proven_sign_is_not_an_exact_return():
    plan = Bayes(observe="sign", seed=0).plan(tree(0, depth=2))
    assert plan.value == np.sign(true_values(RandomTree(3, 2, 0)).max())
    assert not plan.exact


@pytest.mark.parametrize("player", [0, 1])
@pytest.mark.parametrize("weight", [1, -2])
def test_a_margin_is_observed_in_place_of_the_return(player, weight):
    class WinnerTakesAll(WatchedTree):
        def step(self, state, action, rewards):
            super().step(state, action, np.zeros((2, 1)))
            if self.to_move(state) == NOBODY:
                rewards += np.sign(self.score(state)) * np.array([[1], [-1]])

        def margin(self, state):
            return self.score(state)

    agents = [Bayes(simulations=1, weights=[weight], seed=0) for _ in range(2)]
    plans = [
        agent.plan(Position(kind(tree_seed=0)).after([0] * player))
        for agent, kind in zip(agents, (WinnerTakesAll, WatchedTree), strict=True)
    ]
    margin, earned = (agent.belief().score.mean for agent in agents)
    assert margin == pytest.approx(earned / abs(weight))
    assert np.abs(plans[0].action_values).max() < 1


def test_the_plan_the_lines_and_the_top_of_the_tree_tell_one_story():
    agent, start = Bayes(simulations=6, seed=0), tree(2, branching=8).after([1])
    assert (agent.lines(3), agent.search_tree(2, 2)) == ([], None)
    plan = agent.plan(start)
    assert 0 in plan.visits
    for action in start.legal_actions:
        expected = plan.action_values[action], plan.deviations[action]
        assert agent.belief([action]).value == pytest.approx(expected)
    assert plan.policy.sum() == pytest.approx(1)
    lines, top = agent.lines(3), agent.search_tree(2, 3)
    assert [line[0] for line in lines] == [child.action for child in top.children]
    assert lines[0][0] == plan.action
    assert (top.mover, top.side, top.omitted, top.visits) == (1, 1, 5, 6)
    assert (top.value, top.deviation) == agent.belief().value
    assert top.children[0].deviation == plan.deviations[plan.action]
    end = agent.belief([7] * 5)
    assert end.value == end.score
    reach = 1.645 * end.value.deviation
    expected = end.value.mean - reach, end.value.mean + reach
    assert agent.interval([7] * 5) == pytest.approx(expected, abs=reach / 5)


def test_a_full_tree_stops_growing_and_the_search_goes_on():
    plans = [
        Bayes(simulations=rollouts, memory_mb=0.01, seed=0).plan(tree(0, depth=30))
        for rollouts in (300, 30_000)
    ]
    assert plans[0].nodes == plans[1].nodes < 10_000 / 78
    assert plans[1].visits.sum() == 30_000
    assert np.isfinite(plans[1].action_values).all()


def test_seconds_or_a_stop_event_end_a_huge_search():
    start, stop = tree(0, depth=40), threading.Event()
    assert Bayes(seconds=0.01).plan(start).simulations > 0
    threading.Timer(0.05, stop.set).start()
    assert Bayes(simulations=10**9).plan(start, stop=stop).simulations < 10**9


def test_an_interrupted_search_leaves_no_beliefs_and_a_working_agent():
    class Interrupting(WatchedTree):
        def step(self, state, action, rewards):
            super().step(state, action, rewards)
            if len(self.seen) == 9 and self.seen.setdefault("fired", True):
                raise KeyboardInterrupt

    agent, start = Bayes(simulations=30), Position(Interrupting(tree_seed=0))
    with pytest.raises(KeyboardInterrupt):
        agent.plan(start)
    with pytest.raises(UsageError, match=r"call plan\(\) first"):
        agent.belief()
    agent.reset(seed=1)
    fresh = Bayes(simulations=30, seed=1).plan(start)
    np.testing.assert_array_equal(agent.plan(start).action_values, fresh.action_values)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
def test_a_copy_plays_like_the_original(clone):
    agent, start = Bayes(simulations=50, seed=0), tree(0)
    agent.plan(start)
    twin = clone(agent)
    np.testing.assert_array_equal(twin.plan(start).action_values, agent.plan(start).action_values)


def test_a_game_that_loops_for_ever_gets_an_answer():
    loop = (0, [])
    loop[1].extend([(1.0, 0, loop)] * 2)
    plan = Bayes(simulations=40, seed=0).plan(
        Position(graph(loop, with_chance=False, kind=PythonGraph))
    )
    assert (plan.simulations, plan.exact) == (40, False)
    assert abs(plan.value) <= 1


def test_a_reward_that_is_infinite_is_reported():
    class Broken(WatchedTree):
        def score(self, state):
            return math.inf

    with pytest.raises(UsageError, match="NaN or infinite"):
        Bayes().plan(Position(Broken()))


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        (make_game("coin_race"), "chance moves; use expectiminimax or mcts"),
        (make_game("platformer:players=2"), "move at once"),
        (make_game("platformer"), "zero-sum for two"),
        (graph(move(0, [1, 1]), with_chance=False), "zero-sum for two"),
    ],
)
def test_unsuitable_games_are_refused_with_the_reason(game, reason):
    with pytest.raises(UnsuitableGameError, match=reason):
        Bayes().check(game)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("observe=margin", "score, sign"),
        ("descent=thompson", "uct, sample"),
        ("step=0", "step must be"),
        ("prior_deviation=-1", "prior_deviation must be"),
        ("prior_mean=nan", "prior_mean must be"),
        ("simulations=0", "simulations must be"),
        ("weights=[coins=1]", "unknown objective"),
    ],
)
def test_bad_settings_name_the_mend(settings, message):
    with pytest.raises(UsageError, match=message):
        make_agent(f"bayes:{settings}").plan(tree(0))


def test_bad_questions_name_the_mend():
    agent = Bayes(simulations=5, seed=0)
    agent.plan(tree(0))
    for actions, message in [
        ([3], "from 0 to 2"),
        ([0] * 7, "game is over"),
        (1, "list of actions"),
    ]:
        with pytest.raises(UsageError, match=message):
            agent.belief(actions)
    with pytest.raises(UsageError, match="share must be"):
        agent.interval(share=90)
