"""What must hold for all planners alike."""

import math
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import fresh_process
import numpy as np
import pettingzoo
import pytest
from pettingzoo.utils import wrappers
from tictactoe_oracle import open_positions
from toy_games import Graph, PythonGraph, chance, graph, move

from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import (
    Agent,
    Plan,
    UnsuitableGameError,
    make_agent,
    register_agent,
)

TAKE_CHANCE = ["expectiminimax:depth=3", "uct:simulations=500", "mcts:simulations=500"]
SEARCHES = ["minimax:depth=2", "alphabeta:depth=2", "bayes:simulations=200", *TAKE_CHANCE]


def started(name, seed=0, **settings):
    env = wrappers.OrderEnforcingWrapper(pettingzoo.make("aec", f"planzoo/{name}-v0", **settings))
    env.reset(seed=seed)
    return env


@pytest.mark.parametrize("spec", ["random", *SEARCHES])
@pytest.mark.parametrize("name", ["tictactoe", "coin_race", "go"])
def test_plays_a_legal_game_or_refuses_with_the_reason(name, spec):
    env = started(name, on_illegal="raise", **{"board_size": 4} if name == "go" else {})
    agent = make_agent(spec, seed=0)
    if name == "coin_race" and spec.startswith(("minimax", "alphabeta", "bayes")):
        with pytest.raises(UnsuitableGameError, match="has chance moves; use expectiminimax"):
            agent.plan(env)
        return
    while not any(env.terminations.values()):
        mask = env.last()[0]["action_mask"]
        before = pickle.dumps(env)
        plan = agent.plan(env)
        assert pickle.dumps(env) == before
        assert plan.policy.sum() == pytest.approx(1)
        assert plan.policy[plan.action] > 0
        assert not plan.policy[mask == 0].any()
        assert np.isnan(plan.action_values[mask == 0]).all()
        if spec != "random":
            assert plan.value == plan.action_values[plan.action] == plan.objectives["outcome"]
        env.step(plan.action)
    with pytest.raises(UsageError, match="game is over"):
        agent.plan(env)


@pytest.mark.parametrize("spec", [*TAKE_CHANCE, "alphazero:simulations=8", "muzero:simulations=8"])
def test_the_plan_does_not_depend_on_the_envs_seed(spec):
    plans = [make_agent(spec, seed=1).plan(started("coin_race", seed)) for seed in range(100)]
    assert len({(plan.action, plan.action_values.tobytes()) for plan in plans}) == 1


@pytest.mark.parametrize("spec", SEARCHES)
def test_reset_with_a_seed_is_a_new_agent(spec):
    position = Position(make_game("go", board_size=4))
    used = make_agent(spec, seed=5)
    used.plan(position)
    used.reset(seed=1)
    again, fresh = used.plan(position), make_agent(spec, seed=1).plan(position)
    assert (again.action, again.nodes) == (fresh.action, fresh.nodes)
    np.testing.assert_array_equal(again.action_values, fresh.action_values)


@pytest.mark.parametrize("kind", [Graph, PythonGraph])
@pytest.mark.parametrize("player", [0, 1])
@pytest.mark.parametrize("spec", TAKE_CHANCE)
def test_moving_again_after_chance_keeps_the_sign(spec, player, kind):
    again = move(player, 1 - 2 * player)
    game = graph(move(player, 0, (0, chance((0.5, (0, again)), (0.5, (0, again))))), kind=kind)
    plan = make_agent(spec, seed=0).plan(Position(game))
    assert (plan.action, plan.value) == (1, 1)


@pytest.mark.parametrize("spec", ["minimax", "alphabeta"])
def test_moving_twice_keeps_the_sign(spec):
    game = graph(move(1, 0, (0, move(1, 1, -1))), with_chance=False, kind=PythonGraph)
    plan = make_agent(spec).plan(Position(game))
    assert (plan.action, plan.value) == (1, 1)


@pytest.mark.parametrize("spec", ["expectiminimax", "uct:simulations=5000", "mcts"])
def test_chance_is_averaged(spec):
    game = graph(move(0, 0.4, (0, chance((0.75, 1), (0.25, -1)))))
    plan = make_agent(spec, seed=0).plan(Position(game))
    assert plan.action == 1
    assert plan.value == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    "spec", ["uct:simulations=10000", "mcts:simulations=10000", "expectiminimax"]
)
def test_a_game_that_loops_for_ever_gets_an_answer(spec):
    standing_still = (0, [])
    standing_still[1].extend([(1.0, 0, standing_still)] * 2)
    plan = make_agent(spec, seed=0).plan(Position(graph(standing_still)))
    assert (plan.value, plan.exact) == (0, False)


def test_minimax_reports_a_game_that_never_ends():
    loop = (0, [])
    loop[1].append((1.0, 0, loop))
    with pytest.raises(UsageError, match="don't end within 200 moves"):
        make_agent("minimax").plan(Position(graph(loop, with_chance=False, kind=PythonGraph)))


@pytest.mark.parametrize("spec", ["minimax", "alphabeta", "expectiminimax"])
def test_the_minimax_family_refuses_games_that_are_not_duels(spec):
    game = graph(move(0, [1, 1]), with_chance=False, kind=PythonGraph)
    with pytest.raises(UnsuitableGameError, match="zero-sum"):
        make_agent(spec).plan(Position(game))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("mtcs", "did you mean 'mcts'"),
        ("mcts:simulation=5", "did you mean 'simulations'"),
        ("mcts:simulations=0", "from 1 to"),
        ("mcts:simulations=1.5", "whole number"),
        ("mcts:seconds=nan", "seconds must be a number"),
        ("mcts:seconds=-1", "seconds must be a number"),
        ("mcts:exploration=inf", "exploration must be"),
        ("mcts:choose_by=best", "visits, value"),
        ("mcts:reuse=2", "true or false"),
        ("mcts:threads=0", "threads"),
        ("mcts:weights=[coins=1]", "unknown objective 'coins'"),
        ("mcts:weights=[outcome=nan]", "the weight of outcome"),
        ("uct:exploration=1", "no setting 'exploration'"),
        ("alphabeta:depth=0", "depth must be"),
        ("alphabeta:evaluator=3", "must be a function"),
        ("random:seed=-1", "seed must be"),
    ],
)
def test_bad_specs_name_the_mend(spec, message):
    with pytest.raises(UsageError, match=message):
        make_agent(spec).plan(started("tictactoe"))


def test_planning_needs_a_running_game():
    agent = make_agent("mcts")
    with pytest.raises(UsageError, match=r"call reset\(\) first"):
        agent.plan(pettingzoo.make("aec", "planzoo/go-v0"))
    with pytest.raises(UsageError, match="chance is to move"):
        agent.plan(Position(make_game("coin_race")).after([0]))
    with pytest.raises(UsageError, match="not str"):
        agent.plan("go")


def test_a_users_agent_gets_a_name():
    class Last(Agent):
        def choose(self, position, stop):
            return Plan.certain(position.legal_actions[-1], position.game.traits.actions)

    register_agent("last", Last)
    plan = make_agent("last", seed=0).plan(started("tictactoe"))
    assert plan.action == 8
    assert math.isnan(plan.value)
    with pytest.raises(UsageError, match="already registered"):
        register_agent("last", lambda: Last())


@pytest.mark.parametrize("spec", ["mcts:simulations=1000000000,threads=2", "alphabeta:depth=50"])
def test_a_stop_event_ends_a_huge_search_with_a_legal_move(spec):
    env, stop = started("go"), threading.Event()
    threading.Timer(0.1, stop.set).start()
    assert 0 <= make_agent(spec).plan(env, stop=stop).action <= 81


@pytest.mark.parametrize(
    "spec", ["mcts:simulations=1000000000,threads=2", "alphabeta:seconds=1e5", "bayes:seconds=1e5"]
)
def test_ctrl_c_ends_a_huge_search_and_the_planner_still_works(spec):
    process = fresh_process.start(f"""
        import signal, threading
        from planzoo.envs import Position, make_game
        from planzoo.planners import make_agent
        signal.signal(signal.SIGINT, signal.default_int_handler)
        agent, go, stop = make_agent({spec!r}), Position(make_game("go")), threading.Event()
        stop.set()
        agent.plan(go, stop=stop)
        threading.Timer(0.3, print, ["searching"], {{"flush": True}}).start()
        try:
            agent.plan(go)
        except KeyboardInterrupt:
            print(agent.plan(go.after([40, 81])).action, threading.active_count())
    """)
    assert process.stdout.readline() == "searching\n"
    process.send_signal(signal.SIGINT)
    assert fresh_process.finish(process)[0] == "81 1\n"  # passing wins on the spot


def test_children_started_after_a_threaded_search_find_the_same_move(tmp_path):
    (tmp_path / "family.py").write_text("""
from planzoo.envs import Position, make_game
from planzoo.planners import MCTS

def search(threads=1):
    plan = MCTS(simulations=2000, threads=threads, seed=0).plan(Position(make_game("go")))
    return plan.action, plan.value
""")
    source = """
        import multiprocessing, family
        family.search(threads=2)
        for method in multiprocessing.get_all_start_methods():
            with multiprocessing.get_context(method).Pool(1) as pool:
                pool.apply(family.search, [2])
                print(pool.apply(family.search) == family.search())
    """
    assert set(fresh_process.run(source, cwd=tmp_path)[0].split()) == {"True"}


@pytest.mark.parametrize("spec", ["expectiminimax:depth=1", "mcts:depth=2,backup=max"])
def test_a_guess_that_is_nan_is_reported(spec, monkeypatch):
    root = move(0, (0, move(0, (0, move(0, 1)))))
    game = graph(root, guesses=lambda count: np.full(count, math.nan))
    monkeypatch.setattr(type(game), "trusted", True)  # so that the search is the one to find it
    with pytest.raises(UsageError, match="NaN"):
        make_agent(spec).plan(Position(game))


def test_a_position_checks_its_weights_and_player():
    start = Position(make_game("tictactoe")).after([0, 3, 1, 4])
    for weights in ([2], np.array([2]), np.array([2], np.float32), {"outcome": 2}):
        assert make_agent("mcts").plan(start.with_weights(weights)).value == 2
    for weights in (np.array([math.nan]), np.ones(2)):
        with pytest.raises(UsageError, match="weight"):
            start.with_weights(weights)
    with pytest.raises(UsageError, match="no move to choose"):
        Position(start.game, player=1)


@pytest.mark.parametrize(
    ("game", "spec", "message"),
    [
        ("tictactoe", "mcts:rollouts=9", "rollouts needs simulation_type"),
        ("tictactoe", "mcts:simulation_type=best_of_n,stage_depth=2", "stage_depth needs"),
        ("tictactoe", "table:memory_mb=1e9", "memory_mb must be"),
        ("platformer:level=meadow,difficulty=9", "random", "difficulty is for generated levels"),
        ("platformer:alphabet=vglc", "random", "give level too"),
    ],
)
def test_a_setting_that_could_not_act_is_refused(game, spec, message):
    with pytest.raises(UsageError, match=message):
        make_agent(spec).check(make_game(game))


def test_an_agent_that_returns_a_bare_action_is_told_what_to_return():
    class Hasty(Agent):
        def choose(self, position, stop):
            return 4

    with pytest.raises(UsageError, match=r"Hasty.choose\(\) must return a Plan"):
        Hasty().act(Position(make_game("tictactoe")))


@pytest.mark.parametrize("spec", ["alphabeta", "mcts:simulations=100000", "table", "bayes"])
def test_threads_that_share_an_agent_get_right_answers(spec):
    solved = [each for each in open_positions().items() if len(each[0]) == 6][::10]
    start, agent = Position(make_game("tictactoe")), make_agent(spec, seed=0)

    def value(moves):
        plan = agent.plan(start.after(moves))
        agent.lines(2), agent.search_tree(1, 2), agent.reset()
        return plan.value

    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(value, [moves for moves, _ in solved]))
    assert values == [max(each.values()) for _, each in solved]


@pytest.mark.parametrize("spec", ["bayes:simulations=50", "mcts:simulations=50,evaluator=random"])
def test_ctrl_c_while_the_weights_change_leaves_the_agent_sound(spec, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    start, agent = Position(make_game("tictactoe")), make_agent(spec, seed=0)
    first = agent.plan(start)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("planzoo.planners.search.simulator.Parts", lambda **_: interrupt())
        agent.plan(start.with_weights([0.5]))
    agent.reset(0)
    assert agent.plan(start).visits.tolist() == first.visits.tolist()
