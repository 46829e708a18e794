"""Selection and backup rules that users write as plain functions."""

import math
import pickle

import numpy as np
import pytest
from tictactoe_oracle import open_positions
from toy_games import PythonGraph, chance, graph, move, random_graph

from planzoo.arena import play_match
from planzoo.envs import Position, UsageError, make_game, random_unit
from planzoo.planners import MCTS, AlphaZero, make_agent

TICTACTOE = Position(make_game("tictactoe"))
PLAIN = {"solve": False, "reuse": False, "seed": 0}


def ucb1(node, move):
    return move.mean + math.sqrt(math.log(node.visits) / move.visits)


def ucb1_tuned(node, move):
    log = math.log(node.visits) / move.visits
    return move.mean + math.sqrt(log * min(1.0, move.variance + math.sqrt(2 * log)))


def power_mean(values, visits):
    return 2 * (np.sum(visits * ((values + 1) / 2) ** 4) / np.sum(visits)) ** 0.25 - 1


def uniform(observations):
    return np.zeros((len(observations), 9)), np.zeros(len(observations))


@pytest.mark.parametrize("rule", [ucb1, ucb1_tuned])
def test_a_users_rule_searches_as_the_built_in_does(rule):
    own, ours = (
        MCTS(simulations=2000, selection=each, **PLAIN).plan(TICTACTOE)
        for each in (rule, rule.__name__)
    )
    assert own.visits.tolist() == ours.visits.tolist()


@pytest.mark.parametrize("backup", ["mean", "max", power_mean])
def test_a_rule_sees_scaled_means_and_the_variance_of_returns(backup):
    def by_variance(node, move):
        is_gamble = abs(move.variance - 0.25) < 0.02 and abs(move.mean) < 0.1
        return 2 if move.visits < 20 else is_gamble * 1

    coin = chance((0.5, 2), (0.5, -2))
    start = Position(graph(move(0, 3, (0, coin), 0), bound=4))
    plan = MCTS(simulations=300, selection=by_variance, backup=backup, **PLAIN).plan(start)
    assert plan.visits.tolist() == [20, 260, 20, 0]


def test_a_rule_sees_priors_and_can_rate_untried_moves_and_draw():
    def by_prior(node, move):
        return math.log(move.prior) - math.log(-math.log(random_unit(node.rng)))

    shares = np.array([0.5, 0.3, 0.2, 0, 0, 0, 0, 0, 0])
    settings = {"selection": by_prior, "try_all": False, "policy": lambda at: shares, "depth": 1}
    plan = MCTS(simulations=3000, **settings, **PLAIN).plan(TICTACTOE)
    assert plan.visits / 3000 == pytest.approx(shares, abs=0.03)
    assert not plan.visits[3:].any()


def test_a_backup_values_a_node_from_its_moves():
    reply = move(1, -4, 2, 0)
    plan = MCTS(simulations=200, backup=power_mean, **PLAIN)
    plan.plan(Position(graph(move(0, (1, reply)), bound=8)))
    (node,) = plan.search_tree(2, 3).children
    values = np.array([-each.value / 8 for each in node.children])
    visits = np.array([each.visits for each in node.children])
    assert node.value == pytest.approx(1 - 8 * power_mean(values, visits))


@pytest.mark.parametrize(
    "settings",
    [
        {"selection": ucb1_tuned, "backup": power_mean},
        {"selection": ucb1_tuned, "backup": power_mean, "threads": 3},
        {"selection": "thompson"},
        {"selection": "puct"},
    ],
)
def test_each_rule_plays_tictactoe_well(settings):
    agent, solved = (
        MCTS(simulations=2000, **settings, **PLAIN),
        list(open_positions().items())[::20],
    )
    optimal = [
        values[agent.act(TICTACTOE.after(moves))] == max(values.values())
        for moves, values in solved
    ]
    assert np.mean(optimal) > 0.97


def test_rules_work_alike_on_compiled_and_python_games():
    agent = MCTS(simulations=200, selection=ucb1_tuned, backup=power_mean, seed=1)
    compiled, plain = (
        pickle.loads(pickle.dumps(agent)).plan(Position(random_graph(3, **kind)))
        for kind in ({}, {"kind": PythonGraph})
    )
    assert compiled.visits.tolist() == plain.visits.tolist()


def test_a_rule_replaces_a_games_own_defaults():
    plan = MCTS(simulations=26, selection=ucb1, seed=0).plan(Position(make_game("go:board_size=5")))
    assert plan.visits.tolist() == [1] * 26


def test_a_network_search_takes_the_same_rules():
    agent = AlphaZero(network=uniform, simulations=600, selection=ucb1_tuned, backup=power_mean)
    assert agent.act(TICTACTOE.after([0, 4, 1])) == 2
    with pytest.raises(UsageError, match=r"never reads node\.exploration"):
        AlphaZero(network=uniform, selection=ucb1, exploration=5)


def test_rules_from_a_file_reach_workers_and_outside_games(tmp_path):
    file = tmp_path / "rules.py"
    file.write_text("def evenly(node, move):\n    return -move.visits\n")
    spec = f"mcts:simulations=70,solve=false,selection=python:{file}:evenly"
    four = Position(make_game("openspiel:connect_four"))
    assert make_agent(spec).plan(four).visits.tolist() == [10] * 7
    assert play_match("tictactoe", [spec, "random"], games=10, workers=2).tally(0).score > 0.6


def test_formulas_that_work_in_python_work_compiled():
    def fussy(node, move):
        twice = math.log(math.log(node.visits))  # NaN below, while some move is untried
        bonus = math.sqrt(math.log(0.05) / (-2 * move.visits)) + math.sqrt(twice)
        return move.mean + bonus * math.sqrt(1 - move.mean**2) + np.random.random()  # noqa: NPY002

    def by_powers(values, visits):
        return np.dot(values, visits**8) / np.sum(visits**8)

    settings = {"selection": fussy, "backup": by_powers, "weights": [0.1], "depth": 3, **PLAIN}
    one, other = (MCTS(simulations=5000, **settings).plan(TICTACTOE.after([4])) for _ in range(2))
    assert one.visits.tolist() == other.visits.tolist()
    assert np.nanmax(np.abs(one.action_values)) <= 0.1 + 1e-9


FAVOURITE = 0


def test_a_changed_constant_is_not_stale(monkeypatch):
    def favours(node, move):
        return move.action == FAVOURITE

    for cell in (0, 7):
        monkeypatch.setitem(globals(), "FAVOURITE", cell)
        assert MCTS(simulations=30, selection=favours, **PLAIN).act(TICTACTOE) == cell


def line_after_start(function, lines):
    return f"test_own_rules.py, line {function.__code__.co_firstlineno + lines}:"


def test_a_rule_that_cannot_be_compiled_names_its_line():
    def misspelt(node, move):
        bonus = 1 / move.visits
        return move.average + bonus

    def silent(values, visits):
        values.max()

    def importing(node, move):
        import math

        return math.pi

    with pytest.raises(UsageError, match=r"IMPORT_NAME.*test_own_rules\.py"):
        MCTS(selection=importing).plan(TICTACTOE)
    with pytest.raises(UsageError, match=f"{line_after_start(misspelt, 2)}.*average"):
        MCTS(selection=misspelt).plan(TICTACTOE)
    with pytest.raises(UsageError, match=f"{line_after_start(silent, 0)} it must return one"):
        MCTS(backup=silent).plan(TICTACTOE)


def test_nan_names_its_line_and_stops_every_thread():
    def root_of_mean(node, move):
        root = math.sqrt(move.mean)
        return root + 1 / move.visits

    def geometric(values, visits):
        logs = np.log(values)
        return np.exp(np.mean(logs))

    with pytest.raises(
        UsageError, match=f"{line_after_start(root_of_mean, 1)}.*NaN.*mean=-"
    ) as caught:
        MCTS(selection=root_of_mean, seed=0).plan(TICTACTOE)
    assert "prior" not in str(caught.value)
    with pytest.raises(UsageError, match=f"{line_after_start(geometric, 1)}.*NaN"):
        MCTS(backup=geometric, threads=3, seed=0).plan(TICTACTOE)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"selection": "ucb"}, "did you mean 'ucb1'"),
        ({"selection": lambda node: 0}, r"function of \(node, move\), not of \(node\)"),
        ({"backup": np.mean}, r"plain function of \(values, visits\)"),
        ({"selection": ucb1, "exploration": 2}, "never reads node.exploration"),
        ({"selection": lambda node, move, *, c=1: c}, "no keyword-only"),
        ({"try_all": False}, "ucb1 can't score an untried move"),
        ({"selection": "puct", "rave": 100}, "never reads node.rave"),
    ],
)
def test_a_bad_setting_names_the_cause(settings, message):
    with pytest.raises(UsageError, match=message):
        MCTS(**settings).plan(TICTACTOE)
