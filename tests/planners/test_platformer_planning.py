import numpy as np
import pytest

from planzoo.envs import Episode, Position, make_game
from planzoo.envs.core.referee import referee_of
from planzoo.envs.platformer.route import SKY
from planzoo.planners import MCTS, UnsuitableGameError, make_agent

PROGRESS = {"distance": 1, "status": 1024, "hurts": -42}
DEAD_END = """
------------------------------------------
------------------------------------------
------------------------------------------
------------------------------------------
------------------------------------------
------------------------------------------
----------XXXXXXXXXXXXXXXXXXXXX-----------
------------------------------X-----------
------------------------------X-----------
-----XX-----------------------X-----------
-----XX-------------M---------X---------F-
XXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXX
"""


def play(settings, **agent_settings):
    game = make_game("platformer", **{"time_limit": 100, **settings})
    episode = Episode.begin(game, np.random.default_rng(0))
    agents = [
        MCTS(**{"simulations": 40, "seed": seat, **agent_settings}) for seat in range(game.players)
    ]
    while not episode.is_over:
        episode.play(agents[episode.player].act(episode.position()))
    return [game.score(episode.state, seat) for seat in range(game.players)]


def total(objective, weights):
    levels = [{"difficulty": 10, "level_seed": seed} for seed in range(12)]
    scores = [play(level, weights=weights, simulations=300)[0] for level in levels]
    assert [score["status"] for score in scores] == [1] * len(levels)
    return sum(score[objective] for score in scores)


def test_weights_change_what_it_does():
    assert total("coins", PROGRESS | {"coins": 100}) >= 2 * total("coins", "progress")
    assert 3 * total("kills", PROGRESS | {"kills": -100}) < total(
        "kills", PROGRESS | {"kills": 100}
    )


@pytest.mark.parametrize("kind", ["regular", "best_of_n", "multi"])
def test_each_simulation_type_finishes_a_designed_level(kind):
    assert play({"level": "fortress"}, simulation_type=kind)[0]["status"] == 1


def test_it_walks_out_of_a_dead_end(tmp_path):
    path = tmp_path / "dead_end.txt"
    path.write_text(DEAD_END)
    game = make_game("platformer", level=path).for_search()
    along_the_floor = game.itinerary.to_goal[0, 12:30, SKY + int(game.layout.start_y) // 16, 0]
    assert np.all(np.diff(along_the_floor) > 0)
    assert play({"level": path}, weights="progress")[0]["status"] == 1


def test_two_planners_share_a_level():
    level = {"players": 2, "difficulty": 5, "level_seed": 0}
    scores = play(level, weights="progress", simulations=300)
    assert [score["status"] for score in scores] == [1, 1]


def test_a_planner_never_sees_the_others_choice_for_the_tick():
    plans = set()
    for choice in (0, 7, 11):
        episode = Episode.begin(
            make_game("platformer:players=2,level=meadow"), np.random.default_rng(0)
        )
        episode.play(choice)
        plans.add(MCTS(simulations=50, seed=0).plan(episode.position()).action_values.tobytes())
    assert len(plans) == 1


@pytest.mark.parametrize("outcomes", ["likeliest", "all"])
def test_the_plan_splits_its_value_by_objective_under_its_own_weights(outcomes):
    game = make_game("platformer:level=meadow,weights=progress,action_noise=0.1")
    plan = MCTS(weights={"coins": 5, "distance": 0.5}, outcomes=outcomes, seed=0).plan(
        Position(game)
    )
    assert list(plan.objectives) == list(game.traits.objectives)
    assert plan.value == pytest.approx(
        5 * plan.objectives["coins"] + plan.objectives["distance"] / 2
    )


def test_minimax_refuses_players_who_move_at_once():
    with pytest.raises(UnsuitableGameError, match="move at once"):
        make_agent("alphabeta").check(make_game("platformer:players=2"))


@pytest.mark.parametrize("spec", ["players=1", "players=2", "action_noise=0.1"])
def test_the_best_line_runs_on_through_its_rollout(spec):
    game = make_game(f"platformer:level=meadow,{spec}")
    agent = MCTS(simulations=100, seed=0)
    plan, lines = agent.plan(Position(game)), agent.lines(8)
    assert lines[0][0] == plan.action
    assert len({line[0] for line in lines}) == 8
    assert len(lines[0]) > 20
    if spec == "players=1":  # it earns just what the plan was valued by
        end = Position(game).after(lines[0]).state
        assert game.score(end, 0)["coins"] == plan.objectives["coins"]
        guess = referee_of(game.for_search()).evaluate(end)[0]
        gains = np.array(list(game.score(end, 0).values())) + guess
        assert gains @ game.traits.weight_vector() == pytest.approx(plan.value)


def test_an_edited_level_file_is_another_game(tmp_path):
    path, agent = tmp_path / "level.txt", MCTS(simulations=20)
    for text in (DEAD_END, DEAD_END.replace("X-----------\n", "------------\n")):
        path.write_text(text)
        position = Position(make_game("platformer", level=path))
        agent.reset(seed=0)
        assert agent.plan(position).value == MCTS(simulations=20, seed=0).plan(position).value


def test_predicted_others_leave_a_search_only_its_own_luck():
    """A line of the planner's own moves is worth the same whatever the seed."""
    position = Position(make_game("platformer:play=race,level=meadow"))

    def values(seed, simultaneous):
        agent = MCTS(simulations=13, rollout_depth=0, simultaneous=simultaneous, seed=seed)
        return agent.plan(position).action_values.tolist()

    assert values(0, "predicted") == values(1, "predicted") == values(2, None)
    assert len({tuple(values(seed, "rollout")) for seed in range(8)}) > 1


def test_a_selection_rule_of_ones_choice_keeps_the_prediction():
    position = Position(make_game("platformer:play=race,level=meadow"))
    plans = [
        MCTS(simulations=60, selection="ucb1", simultaneous=each, seed=0).plan(position)
        for each in (None, "predicted")
    ]
    assert plans[0].action_values.tolist() == plans[1].action_values.tolist()
    with pytest.raises(UnsuitableGameError, match="predicted_action"):
        MCTS(simultaneous="predicted").check(make_game("tictactoe"))


@pytest.mark.parametrize(
    "level", [{"level": "gatehouse"}, {"level": "ramparts"}, {"difficulty": 6, "level_seed": 0}]
)
def test_two_planners_who_search_separately_finish_as_a_team(level):
    scores = play({"play": "team", "weights": "progress", **level}, simulations=100)
    assert [score["status"] for score in scores] == [1, 1]


@pytest.mark.parametrize("frame_skip", [2, 4, 6])
def test_held_actions_do_not_make_it_run_out_the_clock(frame_skip):
    settings = {"difficulty": 7, "frame_skip": frame_skip, "time_limit": 50, "weights": "progress"}
    for seed in range(4):
        assert play(settings | {"level_seed": seed}, simulations=200)[0]["status"] == 1


def test_a_short_clock_makes_it_leave_prizes():
    for seed in range(3):
        level = {"difficulty": 10, "level_seed": seed, "time_limit": 28}
        assert play(level, simulations=100)[0]["status"] == 1


@pytest.mark.parametrize("objective", ["hidden_blocks", "flowers", "kills_by_fire"])
def test_it_goes_out_of_its_way_for_what_the_weights_pay(objective):
    level = {
        "level": [
            "--------?-------2-------?",
            "",
            "",
            "M" + "-" * 40 + "g----g" + "-" * 12 + "F",
            "X" * 62,
        ],
        "weights": "progress",
    }
    keen = play(level, weights=PROGRESS | {objective: 500}, simulations=200)[0]
    assert keen["status"] == 1
    assert keen[objective] > play(level)[0][objective] == 0


@pytest.mark.parametrize(
    "settings",
    [
        {"objectives": ["time_left", "coins", "kills"]},
        {"objectives": ["time_left", "coins", "kills"], "time_limit": 35, "frame_skip": 6},
        {"weights": {"coins": 1}},
    ],
)
def test_it_plays_to_the_goal_with_no_weight_on_status(settings):
    score = play({"level": "meadow", **settings}, simulations=100)[0]
    assert score["status"] == 1
    assert score["coins"] > 10
