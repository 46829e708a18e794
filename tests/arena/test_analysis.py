import json
import math

import numpy as np
import pettingzoo
import pytest
from arena_games import Always, Bids
from PIL import Image
from tictactoe_oracle import open_positions

from planzoo.arena import analyze, play_match
from planzoo.arena.analysis import heat_map
from planzoo.envs import CHANCE, Position, UsageError, make_game
from planzoo.envs.files.records import GameRecord
from planzoo.envs.go.sgf import load_sgf
from planzoo.planners import Agent, Plan, SearchNode, make_agent
from planzoo.planners.display import value_text


class Scripted(Agent):
    """Reports the values and the tree that it is given."""

    def __init__(self, values, tree=None, visits=None):
        super().__init__()
        self.values, self.tree, self.visits = values, tree, visits

    def choose(self, position, stop):
        action = max(self.values, key=self.values.get)
        plan = Plan.certain(action, position.game.traits.actions)
        plan.action_values[list(self.values)] = list(self.values.values())
        return Plan(**vars(plan) | {"value": self.values[action], "visits": self.visits})

    def search_tree(self, depth, width):
        return self.tree


def nodes_of(node):
    return [node, *(each for child in node["children"] for each in nodes_of(child))]


@pytest.mark.parametrize("agent", ["minimax", "alphabeta", "mcts", "bayes", "table"])
def test_what_is_called_exact_is_true_of_the_solved_game(agent):
    some = list(open_positions().items())[3::400]
    for moves, truth in some:
        analysis = analyze("tictactoe", agent, moves)
        assert {each.action for each in analysis.candidates} == set(truth)
        assert analysis.candidates[0].action == analysis.plan.action == analysis.main_line[0]
        for each in (each for each in analysis.candidates if each.exact):
            gap = truth[each.action] - each.value
            assert {"none": gap == 0, "at_most": gap <= 0, "at_least": gap >= 0}[each.bound]
        for each in analysis.candidates:
            analysis.position.after(each.line)  # raises unless the line can be played
    assert analysis.candidates[0].exact


def test_the_plan_is_the_agents_own():
    analysis = analyze("tictactoe", "uct:simulations=300", "4", seed=5)
    plan = make_agent("uct:simulations=300", seed=5).plan(analysis.position)
    assert {each.action: each.visits for each in analysis.candidates} == {
        action: plan.visits[action] for action in range(9) if action != 4
    }
    assert [each.visits for each in analysis.candidates] == sorted(plan.visits, reverse=True)[:8]
    assert analysis.candidates[0].deviation < analysis.candidates[-1].deviation


def test_the_tree_has_max_chance_and_min_nodes_and_the_known_values():
    game = "coin_race:rounds=2,max_stride=3,p_heads=0.7"
    report = analyze(game, "expectiminimax", depth=3, width=2).to_dict()
    values = {each["action"]: each["value"] for each in report["candidates"]}
    known = [-0.5846, -0.7454, -0.4964, -0.8756, -0.1926, -1.0814]
    assert [values[action] for action in range(6)] == pytest.approx(known, abs=1e-4)
    root = report["tree"]
    toss = next(child for child in root["children"] if child["name"] == report["move"] == "heads 3")
    assert (root["kind"], root["omitted"], toss["kind"]) == ("max", 4, "chance")
    assert [(each["kind"], each["probability"]) for each in toss["children"]] == [
        ("min", 0.7),
        ("min", pytest.approx(0.3)),
    ]
    mean = sum(each["probability"] * each["value"] for each in toss["children"])
    assert toss["value"] == pytest.approx(mean)


def test_alpha_beta_shows_its_cutoffs_and_minimax_has_none():
    def pruned(agent):
        report = analyze("tictactoe", agent, "0 4").to_dict()
        json.dumps(report, allow_nan=False)
        return sum(node["pruned"] for node in nodes_of(report["tree"]))

    assert pruned("alphabeta") > 0 == pruned("minimax")


def test_a_rivals_values_are_turned_to_the_movers_side():
    replies = [SearchNode(action=move, side=1, value=move / 10) for move in (1, 2)]
    moves = (
        SearchNode(action=4, mover=1, side=1, value=-0.5, children=tuple(replies)),
        SearchNode(action=0, mover=1, side=1, value=0.25, bound="at_least"),
    )
    tree = SearchNode(mover=0, side=0, value=0.5, children=moves)
    analysis = analyze("tictactoe", Scripted({4: 0.5}, tree))
    assert [(each.value, each.bound) for each in analysis.leading(9)] == [
        (0.5, "none"),
        (-0.25, "at_most"),
    ]
    assert analysis.main_line == (4, 2)


def test_the_doubt_from_visits_is_that_of_a_beta_belief():
    stats = pytest.importorskip("scipy.stats")
    analysis = analyze("tictactoe", Scripted({0: 0.5, 1: -1}, visits=np.array([40, 1, *[0] * 7])))
    expected = [2 * stats.beta(31, 11).std(), 2 * stats.beta(1, 2).std()]
    assert [each.deviation for each in analysis.leading(9)] == pytest.approx(expected)


@pytest.mark.parametrize(
    "game, moves, history",
    [
        ("tictactoe", "4, 0 8", (4, 0, 8)),
        ("tictactoe", np.array([4, 0]), (4, 0)),
        ("go:board_size=5", ["c3", "PASS", 0], (12, 25, 0)),
        ("coin_race", "heads 3 tails tails 1 heads", (4, 1, 1, 0)),
        ("coin_race", ["heads 3", 1, "5", 0], (4, 1, 5, 0)),
    ],
)
def test_moves_are_read_by_name_or_number(game, moves, history):
    assert analyze(game, "random", moves).position.history == history


def test_chance_left_open_is_drawn_by_the_seed():
    tosses = [analyze("coin_race", "random", "heads 1", seed=s).position.history for s in range(20)]
    assert set(tosses) == {(0, 0), (0, 1)}
    assert analyze("coin_race", "random", "heads 1", seed=7).position.history == tosses[7]


def test_an_env_is_analyzed_where_it_stands():
    env = pettingzoo.make("aec", "planzoo/tictactoe-v0")
    env.reset(seed=0)
    env.step(4)
    assert analyze(env, "random", [0]).position.history == (4, 0)
    assert env.agent_selection == "player_1"


def test_a_record_is_entered_by_players_moves(tmp_path):
    play_match("coin_race:rounds=2", ["random", "random"], games=1, record=tmp_path)
    record = GameRecord.load(tmp_path / "game-0000.json")
    for at, entries in ((0, 0), (1, 2), (None, 6)):
        analysis = analyze(record, "random", at=at)
        assert analysis.position.history == record.history[:entries]
        assert analysis.played == record.history[entries]
        assert analysis.played in [each.action for each in analysis.leading(1)]
    assert analyze(record, "random", [0], at=0).played is None
    with pytest.raises(UsageError, match="from 0 to 3"):
        analyze(record, "random", at=4)


def test_an_sgf_position_has_its_setup_and_its_recorded_mover(tmp_path):
    (tmp_path / "a.sgf").write_text("(;SZ[5]AB[aa];W[cc];W[dd])")
    (record,) = load_sgf(tmp_path / "a.sgf")
    report = analyze(record, "random", at=1).to_dict()
    assert (report["player"], report["played"]) == (1, "D2")
    assert {"A5", "C3"}.isdisjoint(each["name"] for each in report["candidates"])
    assert analyze(record, "random").played is None


@pytest.mark.parametrize("game", ["tictactoe", "go:board_size=5", "coin_race"])
def test_the_heat_map_colours_each_move_where_it_is_played(game):
    analysis = analyze(game, Scripted({1: 0.8, 2: 0.0, 5: -0.8}))
    view, picture = analysis.position.game.view(), np.asarray(analysis.heat_map())

    def commonest(pixels, action):
        area = view.action_area(action)
        inside = pixels[area.top : area.bottom, area.left : area.right].reshape(-1, 3)
        colours, counts = np.unique(inside, axis=0, return_counts=True)
        return tuple(colours[counts.argmax()])

    scale = [heat_map.BEST, heat_map.MIDDLING, heat_map.WORST]
    assert [commonest(picture, action) for action in (1, 2, 5)] == scale
    assert commonest(picture, 3) == commonest(view.picture(analysis.position.state), 3)


def test_a_move_with_only_a_bound_is_not_coloured_like_the_best():
    analysis = analyze("tictactoe", "alphabeta:transpositions=false", "0 4 8")
    colours = heat_map.colours_of(analysis)
    assert heat_map.BOUNDED in colours.values()
    assert heat_map.BEST not in (colours[2], colours[6])  # the corners lose


def test_a_bare_policy_is_shown_by_its_probabilities():
    class Instinct(Agent):
        def choose(self, position, stop):
            policy, nothing = np.array([0.1, 0.7, 0.2, *[0] * 6]), np.full(9, math.nan)
            return Plan(action=1, policy=policy, action_values=nothing, visits=np.zeros(9, int))

    analysis = analyze("tictactoe", Instinct())
    assert [(each.action, each.visits) for each in analysis.leading(9)] == [
        (move, None) for move in (1, 2, 0)
    ]
    assert [node.probability for node in analysis.tree.children] == [0.7, 0.2, 0.1]
    colours = heat_map.colours_of(analysis)
    assert heat_map.LIKELIEST == colours[1] < colours[2] < colours[0] < heat_map.UNLIKELY


def test_lines_are_spelled_short():
    analysis = analyze("coin_race", "random")
    assert analysis.spell((4, 4, 4, 0, 0, 1), 100) == "heads 3 x3, heads 1, heads 1, tails 1"
    assert analysis.spell((4, 4, 4, 0, 0, 1), 24) == "heads 3 x3, heads 1, ..."


@pytest.mark.parametrize("game", ["platformer:players=2", Bids(), Bids(1, 1)])
def test_games_without_a_board_get_a_sheet_too(game):
    analysis = analyze(game, Scripted({0: 1e9} if game == Bids(1, 1) else {0: math.inf, 1: -3}))
    sheet, parts = analysis.picture(), (analysis.heat_map(), analysis.tree_picture())
    assert sheet.width > sum(part.width for part in parts) - 1
    assert json.loads(json.dumps(analysis.to_dict(), allow_nan=False))["action"] == 0


def test_a_larger_tree_gets_a_larger_picture():
    small, large = (
        analyze("tictactoe", "minimax", "0 4", depth=size, width=size).tree_picture()
        for size in (2, 3)
    )
    assert large.width > small.width and large.height > 2 * small.height
    with pytest.raises(UsageError, match="ask for less depth or width"):
        analyze("tictactoe", "minimax", "0 4", depth=5, width=7).tree_picture()


def test_a_picture_replaces_only_an_earlier_analysis(tmp_path):
    ours, theirs = tmp_path / "ours.png", tmp_path / "theirs.png"
    first = analyze("tictactoe", Always(0)).save_picture(ours).read_bytes()
    analysis = analyze("tictactoe", Always(1))
    assert analysis.save_picture(ours).read_bytes() != first
    assert Image.open(ours).tobytes() == analysis.picture().tobytes()
    Image.new("RGB", (2, 2)).save(theirs)
    with pytest.raises(UsageError, match="no earlier analysis"):
        analysis.save_picture(theirs)
    assert Image.open(theirs).size == (2, 2)


@pytest.mark.parametrize(
    "value, text",
    [(0.0, "0"), (-0.0, "0"), (1.0, "+1"), (-0.1926, "-0.193"), (1234.56, "+1235"), (math.nan, "")],
)
def test_values_are_written_short(value, text):
    assert value_text(value) == text


@pytest.mark.parametrize(
    "arguments, options, cause",
    [
        (("tictactoe", "random", "4 4"), {}, "move 2: '4' is no legal move for O"),
        (("tictactoe", "random", [4, 99]), {}, "move 2: an action of tictactoe"),
        (("tictactoe", "random", 4), {}, "text or a list"),
        (("tictactoe", "random", "0 3 1 4 2"), {}, "nothing to analyze"),
        (("tictactoe", "random", "0 3 1 4 2 5"), {}, "move 6: the game is over"),
        (("coin_race", "random", "heads 1 edge"), {}, "outcomes: heads, tails"),
        (("coin_race", "alphabeta"), {}, "can't play coin_race"),
        (("tictactoe", "human"), {}, "no search to show"),
        (("tictactoe", Always(99)), {}, "no legal action"),
        (("tictactoe", "random"), {"at": 1}, "move of a record"),
        (("tictactoe", "random"), {"depth": 0}, "depth must be"),
        (("go", "random"), {"depth": 5, "width": 50}, "ask for less"),
    ],
)
def test_mistakes_are_named(arguments, options, cause):
    with pytest.raises(UsageError, match=cause):
        analyze(*arguments, **options)


def test_a_position_where_chance_is_to_move_is_played_on():
    position = Position(make_game("coin_race")).after([0])
    assert position.player == CHANCE
    assert analyze(position, "random", [1]).position.history == (0, 1)


def test_openspiels_moves_are_named_as_in_their_positions():
    state = pytest.importorskip("pyspiel").load_game("chess").new_initial_state()
    report = analyze("openspiel:chess", "alphabeta:depth=2", "e4 e5 Nf3").to_dict()
    for name in ["e4", "e5", "Nf3"]:
        state.apply_action(state.string_to_action(name))
    assert report["history"] == state.history()
    for child in report["tree"]["children"]:
        assert child["name"] == state.action_to_string(child["action"])
        for reply in child["children"]:
            assert reply["name"] == state.child(child["action"]).action_to_string(reply["action"])
    first, second = report["main_line"]
    assert state.child(state.string_to_action(first)).string_to_action(second) >= 0


def test_backgammons_moves_are_named_by_their_points():
    pytest.importorskip("pyspiel")
    analysis = analyze("openspiel:backgammon", "random", "0 24/23 13/11 1")
    assert analysis.position.history == (0, 11, 1)
    assert all("/" in each.name and " - " not in each.name for each in analysis.candidates)
