"""Endgame tables against exact solutions, and what they refuse."""

import dataclasses
import json
import pickle
import threading
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from cyclic_games import cyclic_graph, returns_by_strategy
from pig import Pig
from tictactoe_oracle import open_positions
from toy_games import Graph, PythonGraph, chance, end, graph, move, random_graph
from toy_games import solve as recursive_values

from planzoo.envs import CHANCE, Position, UsageError, make_game, position_of
from planzoo.envs.tictactoe import TicTacToe
from planzoo.planners import EndgameTable, TableAgent, UnsuitableGameError, make_agent, solve
from planzoo.planners.tables import StoppedError, TooLargeError

SAMPLE = Path(__file__).parent / "files" / "table-version-1.npz"
SMALL_RACE = "coin_race:rounds=2,max_stride=3,p_heads=0.7"


@pytest.fixture(scope="module")
def tictactoe():
    return solve("tictactoe")


def at(game, node):
    return Position(game, np.array([node]))


def looping(player, *branches, reward=0):
    """A node whose first move leads back to itself."""
    node = move(player, *branches)
    node[1].insert(0, (1.0, reward, node))
    return node


def with_traits(game_class, **changes):
    def declare(self):
        return dataclasses.replace(game_class.declare(self), **changes)

    return type("Changed", (game_class,), {"declare": declare, "compiled": False, "trusted": True})


def test_tictactoe_equals_minimax_everywhere(tictactoe):
    start, agent = Position(make_game("tictactoe")), TableAgent(tictactoe, seed=0)
    minimax = make_agent("minimax")
    assert len(tictactoe) == len(open_positions()) == 4520
    for moves, values in open_positions().items():
        position = start.after(moves)
        plan = agent.plan(position)
        assert {action: plan.action_values[action] for action in position.legal_actions} == values
        np.testing.assert_array_equal(plan.action_values, minimax.plan(position).action_values)
        assert plan.value == tictactoe.probe(position).value == max(values.values())
        # The winner hurries, the loser holds out, and a draw fills the board.
        best = [each for each in values if values[each] == plan.value]
        later = [tictactoe.probe(position.after([each])).distance for each in best]
        assert plan.depth == 1 + (max if plan.value < 0 else min)(later)
        assert later[best.index(plan.action)] == plan.depth - 1


@pytest.mark.parametrize(
    ("settings", "values"),
    [
        ((1, 1, 0.5), [0, 0]),
        ((1, 2, 0.5), [-0.5] * 4),
        ((3, 2, 0.5), [-0.1875] * 4),
        ((2, 3, 0.7), [-0.5846, -0.7454, -0.4964, -0.8756, -0.1926, -1.0814]),
        ((8, 3, 0.6), [-0.150439, -0.210707, -0.120068, -0.241296, -0.0865483439, -0.271132]),
    ],
)
def test_coin_race_has_its_exact_values(settings, values):
    start = Position(make_game("coin_race:rounds={},max_stride={},p_heads={}".format(*settings)))
    plan = make_agent("table").plan(start)
    assert plan.action_values == pytest.approx(values, abs=1e-6)
    assert plan.value == pytest.approx(max(values), abs=1e-10)
    assert (plan.exact, plan.depth) == (True, 2 * settings[0])


@pytest.mark.parametrize("kind", [Graph, PythonGraph])
def test_rewards_on_the_way_and_repeated_turns_match_the_recursion(kind):
    for seed in range(10):
        game = random_graph(seed, height=5, kind=kind)
        expected = (1 - 2 * game.movers[0]) * recursive_values(game)
        assert TableAgent().plan(Position(game)).action_values == pytest.approx(expected)


@pytest.mark.parametrize("players", [1, 2])
@pytest.mark.parametrize("paying_share", [0, 0.2])
@pytest.mark.parametrize("chance_share", [0, 0.4])
def test_cycles_match_the_best_of_all_strategies(chance_share, paying_share, players):
    solved = 0
    for seed in range(120, 160):
        game = cyclic_graph(
            seed, chance_share=chance_share, paying_share=paying_share, players=players
        )
        returns, strategies = returns_by_strategy(game)
        values = returns.min(axis=1).max(axis=0)
        if np.abs(values).max() > 1e4:
            with pytest.raises(UnsuitableGameError, match="cycle"):
                solve(game)
            continue
        table, solved = solve(game), solved + 1
        assert table.values == pytest.approx(values[table.keys], abs=1e-4)
        # The agent's moves must also get those values, against every strategy.
        agent = TableAgent(table, seed=seed)
        for player in range(players):
            moves = tuple(
                agent.act(at(game, node)) if mover == player else 0
                for node, mover in enumerate(game.movers)
            )
            got = returns.take(strategies[player].index(moves), axis=player)
            assert (got.max if player else got.min)(axis=0) == pytest.approx(values, abs=1e-4)
    assert solved >= 10


def test_a_win_is_not_put_off_for_ever():
    game = graph(looping(0, (0, move(1, 1, (0, move(0, 1))))))
    plan = TableAgent().plan(Position(game))
    assert plan.action_values[:2].tolist() == [1, 1]
    assert (plan.action, plan.depth, plan.policy[1]) == (1, 3, 1)


def test_a_loss_that_can_be_put_off_for_ever_is_a_draw():
    game = graph(looping(1, 1))
    assert solve(game).probe(Position(game)) == (0, None)
    assert TableAgent().act(Position(game)) == 0


def test_a_reward_is_fetched_even_if_the_game_then_never_ends():
    game = graph(looping(0, (0, looping(0, (1, looping(0))))), players=1)
    assert solve(game).probe(Position(game)) == (1, None)
    assert [TableAgent().act(at(game, node)) for node in (0, 1)] == [1, 1]


def test_a_bait_that_costs_more_later_is_left():
    root = looping(0)
    root[1].append((1.0, 1, move(0, (0, move(0, (-2, root))))))
    game = graph(root, players=1, bound=2)
    assert TableAgent().plan(Position(game)).action_values[:2].tolist() == [0, -1]


@pytest.mark.parametrize(("back", "reason"), [(1, "without end"), (-1, "no definite total")])
def test_cycles_without_a_total_are_refused(back, reason):
    root = move(0)
    root[1].append((1.0, 1, move(0, (back, root))))
    with pytest.raises(UnsuitableGameError, match=reason):
        solve(graph(root, players=1))


def test_pig_matches_value_iteration_on_the_odds_of_winning():
    goal, odds = 8, np.zeros((8, 8, 8))  # by the mover's score, the other's, and the pot

    def after(own, other, pot):
        return 1 if own + pot >= goal else odds[own, other, pot]

    for _ in range(60):
        for own, other, pot in np.ndindex(odds.shape):
            if own + pot < goal:
                roll = (
                    1 - odds[other, own, 0] + sum(after(own, other, pot + n) for n in range(2, 7))
                )
                odds[own, other, pot] = max(roll / 6, 1 - odds[other, own + pot, 0])
    value = solve(Pig(goal)).probe(Position(Pig(goal))).value
    assert (value + 1) / 2 == pytest.approx(odds[0, 0, 0], abs=1e-12)


def test_a_lone_player_gets_what_value_iteration_over_gymnasiums_table_gives():
    env = gymnasium.make("FrozenLake-v1")
    env.reset(seed=0)
    values = np.zeros(16)
    for _ in range(100):
        values = [
            max(
                sum(p * (r + values[to] * (not done)) for p, to, r, done in each)
                for each in moves.values()
            )
            for moves in env.unwrapped.P.values()
        ]
    assert TableAgent().plan(env).value == pytest.approx(values[0], abs=1e-12)


def test_objectives_follow_the_weights(tmp_path):
    gamble = chance((0.5, ([[4, -1]], end())), (0.5, ([[0, -3]], end())))
    root = looping(0, ([[1, -1]], end()), ([[0, 0]], gamble), reward=[[0, -1]])
    start = Position(graph(root, players=1, objectives=2, bound=9, kind=PythonGraph))
    agent = TableAgent()
    assert agent.plan(start.with_weights([1, 0.5])).objectives == {"gold": 2, "time": -2}
    assert agent.plan(start.with_weights([1, 2])).objectives == {"gold": 1, "time": -1}
    file = solve(start.game, weights={"gold": 1}).save(tmp_path / "gold.npz")
    assert TableAgent(file, weights=[1, 0]).plan(start).objectives == {"gold": 2, "time": -2}
    with pytest.raises(UnsuitableGameError, match=r"for the weights \[1.0, 0.0\]"):
        TableAgent(file).plan(start)


def test_roots_choose_the_positions_and_tables_join(tictactoe):
    start = Position(make_game("tictactoe"))
    roots = [start.after([0, 1]), start.after([1, 0])]
    parts = [solve(start.game, roots=[root]) for root in roots]
    assert parts[0].probe(roots[0]) == tictactoe.probe(roots[0])
    assert parts[0].probe(roots[1]) is None
    with pytest.raises(UnsuitableGameError, match="not in its table"):
        TableAgent(parts[0]).plan(roots[1])
    assert [TableAgent(parts).plan(root).value for root in roots] == [1, 0]
    assert len(EndgameTable.join(parts)) == len(solve(start.game, roots=roots)) < len(tictactoe)
    with pytest.raises(UsageError, match="can't join"):
        TableAgent([tictactoe, SAMPLE])
    with pytest.raises(UsageError, match="a root is of tictactoe"):
        solve("coin_race", roots=roots)
    with pytest.raises(UsageError, match="nothing to solve"):
        solve("tictactoe", roots=[start.after([0, 3, 1, 4, 2])])


def test_lines_and_the_tree_show_best_play(tictactoe):
    agent, start = TableAgent(tictactoe, seed=0), Position(make_game("tictactoe")).after([0, 1])
    plan = agent.plan(start)
    line, tree = agent.lines(2)[0], agent.search_tree(2, 3)
    assert (line[0], len(line)) == (plan.action, plan.depth)
    assert start.after(line[:-1]).step(line[-1])[1][0, 0] == 1
    assert (tree.value, tree.omitted, tree.children[0].action) == (1, 4, plan.action)
    assert {reply.value for reply in tree.children[0].children} == {1}
    agent = TableAgent(SAMPLE)
    agent.plan(Position(make_game(SMALL_RACE)))
    flip = agent.search_tree(2, 2).children[0]
    assert (flip.mover, len(agent.lines(1)[0])) == (CHANCE, 4)
    assert sum(each.probability * each.value for each in flip.children) == pytest.approx(flip.value)


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        ("go", "history that its keys leave out"),
        ("platformer:players=2", "move at once"),
        (with_traits(TicTacToe, keys="none")(), "no position keys"),
        (with_traits(TicTacToe, chance="sampled")(), "sampled but not listed"),
        (with_traits(TicTacToe, zero_sum=False)(), "zero-sum"),
    ],
)
def test_unsuitable_games_are_refused_with_the_reason(game, reason):
    with pytest.raises(UnsuitableGameError, match=reason):
        solve(game)
    with pytest.raises(UnsuitableGameError, match=reason):
        TableAgent().check(make_game(game))


def test_faults_in_the_rules_are_named():
    class Blind(with_traits(TicTacToe)):
        def key(self, state):
            return 0

    with pytest.raises(UsageError, match="put the mover in the key"):
        solve(Blind())
    with pytest.raises(UsageError, match="has no move"):
        solve(graph(move(0, (0, move(1)))))
    with pytest.raises(UsageError, match="NaN"):
        solve(graph(move(0, np.nan), players=1))


def test_it_refuses_past_its_limits():
    assert len(solve("tictactoe", max_positions=4520)) == 4520
    with pytest.raises(TooLargeError, match="more than max_positions=4,519"):
        solve("tictactoe", max_positions=4519)
    with pytest.raises(TooLargeError, match="more than memory_mb=5,"):
        solve("coin_race:rounds=10000", memory_mb=5)
    with pytest.raises(UnsuitableGameError, match="too large to solve on the spot"):
        make_agent("table:max_positions=100").plan(Position(make_game("tictactoe")))


def test_it_reports_progress_and_can_be_stopped():
    stop, seen = threading.Event(), []

    def progress(label, count):
        seen.append(label)
        stop.set()

    with pytest.raises(StoppedError):
        solve("coin_race:rounds=10000", progress=progress, stop=stop)
    assert seen == ["positions found"]
    agent, start = TableAgent(), Position(make_game("tictactoe"))
    assert not agent.plan(start, stop=stop).exact
    assert agent.plan(start).exact


def test_a_saved_table_is_the_same_table(tictactoe, tmp_path):
    file = tictactoe.save(tmp_path / "table")
    for copy in (EndgameTable.load(file), pickle.loads(pickle.dumps(tictactoe))):
        assert copy.save(tmp_path / "copy", overwrite=True).read_bytes() == file.read_bytes()
        assert copy.probe(Position(make_game("tictactoe"))) == (0, 9)
    np.testing.assert_array_equal(np.load(file)["values"], tictactoe.values)
    with pytest.raises(UsageError, match="already holds something else"):
        EndgameTable.load(SAMPLE).save(file)


def test_a_file_of_version_1_plays():
    plan = make_agent("table", table=SAMPLE).plan(Position(make_game(SMALL_RACE)))
    assert (plan.action, plan.value) == (4, pytest.approx(-0.1926))


@pytest.mark.parametrize("agent", ["table", "expectiminimax", "mcts"])
@pytest.mark.parametrize("game", ["tictactoe", "coin_race:rounds=2"])
def test_a_table_of_another_game_or_settings_is_refused(game, agent):
    with pytest.raises(
        UsageError, match=r"is for coin_race:rounds=2,max_stride=3,p_heads=0\.7, not"
    ):
        make_agent(agent, table=SAMPLE).plan(Position(make_game(game)))


def test_a_table_from_before_the_rules_changed_is_noticed(tictactoe):
    class Reversed(with_traits(TicTacToe)):
        name = TicTacToe.name

        def step(self, state, action, rewards):
            super().step(state, action, rewards)
            rewards *= -1

    with pytest.raises(UsageError, match="disagrees with the rules"):
        TableAgent(tictactoe).plan(Position(Reversed()).after([0, 3, 1, 4, 8, 7]))


def test_damage_anywhere_in_a_file_is_reported_or_harmless(tmp_path):
    content, file = SAMPLE.read_bytes(), tmp_path / "damaged.npz"
    whole, refusals = EndgameTable.load(SAMPLE), 0
    for place in range(0, len(content), 13):
        flipped = content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :]
        for damaged in (flipped, content[:place]):
            file.write_bytes(damaged)
            try:
                table = EndgameTable.load(file)
            except UsageError as error:
                refusals += "damaged.npz" in str(error)
                continue
            assert table.game == whole.game
            for name in ("keys", "values", "distances"):
                np.testing.assert_array_equal(getattr(table, name), getattr(whole, name))
    assert refusals > 1.8 * len(content) / 13


def test_damage_to_an_arrays_header_is_reported(tmp_path):
    with zipfile.ZipFile(SAMPLE) as whole, zipfile.ZipFile(tmp_path / "open.npz", "w") as damaged:
        for name in whole.namelist():
            damaged.writestr(name, whole.read(name).replace(b"), }", b"(, }"))
    with pytest.raises(UsageError, match="is damaged"):
        EndgameTable.load(tmp_path / "open.npz")


def test_a_table_of_one_map_is_not_used_on_another():
    maps = ["SFG", "FHF", "FFF"], ["SFF", "FHF", "FFG"]
    near, far = (gymnasium.make("FrozenLake-v1", desc=each, is_slippery=False) for each in maps)
    near.reset(seed=0), far.reset(seed=0)
    agent = TableAgent()
    assert [agent.plan(env).depth for env in (near, far, near)] == [2, 4, 2]
    with pytest.raises(UnsuitableGameError, match="that table is for"):
        solve(position_of(near).game).probe(far)


def test_two_openspiel_problems_share_no_position():
    chess = pytest.importorskip("pyspiel").load_game("chess")
    fens = "7k/8/5K2/8/8/8/8/R7 w - - 0 1", "7k/8/5K2/8/8/8/8/Q7 w - - 0 1"
    assert len({position_of(chess.new_initial_state(fen)).key for fen in fens}) == 2


def test_other_files_are_refused(tmp_path):
    table = EndgameTable.load(SAMPLE)
    dataclasses.replace(table, values=table.values[1:]).save(tmp_path / "short.npz")
    np.savez(tmp_path / "arrays.npz", keys=table.keys)
    with zipfile.ZipFile(tmp_path / "newer.npz", "w") as archive:
        archive.writestr(
            "header.json", json.dumps({"format": "planzoo endgame table", "version": 3})
        )
    for name, message in [
        ("short.npz", "don't fit together"),
        ("arrays.npz", "is no planzoo endgame table"),
        ("newer.npz", "version 3.*upgrade planzoo"),
        ("missing.npz", "no such file"),
    ]:
        with pytest.raises(UsageError, match=message):
            TableAgent(tmp_path / name)
    with pytest.raises(UsageError, match="table must be a file"):
        make_agent("table:table=true")


@pytest.mark.parametrize("spec", ["expectiminimax:depth=1", "mcts:simulations=200"])
@pytest.mark.parametrize("kind", [Graph, PythonGraph])
def test_searches_that_reach_a_table_get_exact_values(spec, kind):
    for seed in range(4):
        game = random_graph(seed, kind=kind)
        start = Position(game)
        table = solve(game, roots=[start.after([each]) for each in start.legal_actions])
        plan = make_agent(spec, table=table, seed=0).plan(start)
        assert table.probe(start) is None
        assert plan.exact
        assert plan.value == pytest.approx(max((1 - 2 * start.player) * recursive_values(game)))


@pytest.mark.parametrize("spec", ["alphabeta:depth=1", "mcts:simulations=5"])
def test_searches_inside_a_table_make_progress(spec):
    game = graph(looping(0, (0, move(1, (0, move(0, 1))))), with_chance=False, kind=PythonGraph)
    plans = [make_agent(spec, table=solve(game), seed=n).plan(Position(game)) for n in range(8)]
    assert {(plan.action, plan.value) for plan in plans} == {(1, 1)}
