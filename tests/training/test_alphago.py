"""AlphaGo's pipeline, on records that the tests play themselves."""

import gzip
import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from tiny_alphago import GAME, TINY, first_losses

from planzoo.cli import main
from planzoo.envs import Position, UsageError, make_game
from planzoo.envs.go import features
from planzoo.planners import make_agent
from planzoo.planners.networks import read_checkpoint
from planzoo.planners.networks.factories import new_network
from planzoo.training import Run, train
from planzoo.training.algorithms.alphago import losses
from planzoo.training.algorithms.alphago.games import Played, collect, samples_of
from planzoo.training.algorithms.alphago.policy_games import (
    Annotated,
    GamesTask,
    PolicyGames,
)
from planzoo.training.algorithms.alphago.records import read_records
from planzoo.training.algorithms.alphago.stages import STAGES, Stages
from planzoo.training.algorithms.alphago.targets import lambda_returns
from planzoo.training.playing.symmetries import Symmetries


def test_each_stage_learns_its_part(records, tmp_path):
    lengths = {
        "policy_iterations": 2,
        "rollout_iterations": 1,
        "reinforcement_iterations": 4,
        "value_iterations": 2,
        "steps": 40,
    }
    sizes = {"batch": 64, "games": 128, "width": 16, "blocks": 1, "held_out": 0.15}
    run = Run("alphago", GAME, tmp_path, records=records, **lengths, **sizes)
    run.train()
    at = {point["iteration"]: point for point in run.curve}
    assert at[0]["accuracy"] < 0.1
    assert at[2]["accuracy"] > 0.2
    assert at[2]["rollout_accuracy"] < 0.2 < at[3]["rollout_accuracy"]
    assert at[7]["score"] > 0.55
    assert at[3]["accuracy"] == at[7]["accuracy"] != at[7]["reinforced_accuracy"] > 0.15
    assert at[9]["value_error"] < 0.8 * at[0]["value_error"]
    assert Image.open(tmp_path / "curve.png").height > 900


@pytest.mark.parametrize("stop", [1, 2, 3, 6, 8])
def test_a_run_resumed_in_any_stage_ends_the_same(records, tiny, tmp_path, stop):
    train("alphago", GAME, tmp_path, records=records, until=stop, **TINY)
    make_agent("alphago", checkpoint=tmp_path, simulations=4).plan(Position(make_game(GAME)))
    assert train("alphago", GAME, tmp_path, records=[records]).files == tiny.files


def test_records_may_move_but_not_change(records, tiny, tmp_path):
    folder = shutil.copytree(tiny.folder, tmp_path / "run")
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "A.SGF.gz").write_bytes(gzip.compress(records.read_bytes() * 2))
    assert train("alphago", GAME, folder, records=tmp_path / "new", until=10).run["iteration"] == 10
    (tmp_path / "new" / "b.sgf").write_text("(;SZ[5];B[aa];W[bb])")
    with pytest.raises(UsageError, match="holds another run, with records"):
        Run("alphago", GAME, folder, records=tmp_path / "new")
    assert str(records.parent) not in (folder / "checkpoint.json").read_text()
    assert "--records games.sgf" in tiny.run["command"]


def test_records_are_split_by_game_and_replayed_as_played(records):
    game = make_game(GAME)
    training, held_out, *_ = read_records(game, [records], 0.3)
    whole = [
        {tuple(each) for each in np.split(side.actions, side.first_row[1:])}
        for side in (training, held_out)
    ]
    assert not whole[0] & whole[1]
    assert 0.15 < len(whole[1]) / (len(whole[0]) + len(whole[1])) < 0.45
    rows = np.flatnonzero(training.game == 3)
    samples, position = samples_of(game, training, rows), Position(game)
    for observation, mask, action in zip(*samples[:3], strict=True):
        np.testing.assert_array_equal(observation, position.observation)
        np.testing.assert_array_equal(mask, position.action_mask)
        position = position.after([action])
    np.testing.assert_array_equal(samples.areas[0], -samples.areas[1])
    assert samples.results[0] == -samples.results[1] == training.results[3]


def test_a_record_counts_as_far_as_our_rules_follow_it(tmp_path, caplog):
    games = [
        "(;SZ[5]HA[2]AB[bb][dd];W[cc];B[bc])",
        "(;SZ[5];B[aa];W[bb];W[cc];B[dd])",
        "(;SZ[5];B[ba];W[ee];B[ab];W[aa];B[cc])",
        "(;SZ[5];B[cc];AW[aa];W[bb])",
        "(;SZ[5])",
        "(;SZ[5];B[cc];W[zz])",
        "(;SZ[9];B[ee])",
    ]
    (tmp_path / "odd.sgf").write_text("".join(games))
    training = read_records(make_game(GAME), [tmp_path], 0).training
    assert sorted(np.bincount(training.game)) == [1, 2, 2, 3]
    assert len(training.starts) == 2
    assert "odd.sgf, game 6, move 2" in caplog.text
    assert "left out 1 games not on 5x5" in caplog.text


def test_returns_trace_back_from_the_result_and_stop_at_a_random_move():
    values, no = np.array([0.1, 0.2, 0.4], np.float32), np.zeros(3, bool)
    game = Annotated(Played(None, None, 0.5, 1.0, None), values, ~no, no)
    assert lambda_returns(game, 1).tolist() == [1, 1, 1]
    assert lambda_returns(game, 0.5) == pytest.approx([0.45, 0.7, 1])
    detour = game._replace(is_random=np.array([False, True, False]))
    assert lambda_returns(detour, 1) == pytest.approx([0.2, 0.2, 1])


def test_a_stage_can_be_left_out_and_the_last_goes_on():
    stages = Stages(
        policy_iterations=2, rollout_iterations=0, reinforcement_iterations=1, value_iterations=0
    )
    moments = [("policy", 0), ("policy", 1), ("reinforcement", 0), ("reinforcement", 1)]
    assert [stages.at(iteration) for iteration in range(4)] == moments


def test_gradients_in_bfloat16_point_the_same_way(tiny):
    network, position = tiny.network(), Position(make_game(GAME)).after([12, 7, 6])
    seen, gradients = [position.observation[np.newaxis]], []
    played = network.evaluate(seen, position.action_mask[np.newaxis])
    for network.learns_in_bfloat16 in (False, True):
        logits = network.outputs(seen).logits
        gradients += torch.autograd.grad(logits[0, 3], network.encoder.stems[0].weight)
    exact, rough = (each.flatten() for each in gradients)
    assert 0 < (exact - rough).norm() < 0.2 * exact.norm()
    np.testing.assert_equal(network.evaluate(seen, position.action_mask[np.newaxis]), played)


def test_one_network_plays_any_board_and_reads_komi(tiny):
    network = tiny.network()

    def value(spec):
        start = Position(make_game(spec))
        seen = [start.observation[np.newaxis]], start.action_mask[np.newaxis]
        policies, values = network.for_game(start.game).evaluate(*seen)
        assert policies.shape == (1, start.game.traits.actions)
        as_trained = network.for_game(make_game("go", board_size=start.game.board_size, komi=3))
        assert as_trained.outputs(
            seen[0], np.array([start.game.komi])
        ).values.item() == pytest.approx(values[0], abs=1e-5)
        return values[0]

    for size in (7, 13, 19):
        assert len({value(f"go:board_size={size},komi={komi}") for komi in (0.5, 7.5)}) == 2
    agent = make_agent("alphago", checkpoint=tiny.folder, simulations=4)
    for size in (7, 5):
        assert agent.plan(Position(make_game("go", board_size=size))).visits.sum() == 4


def test_a_record_keeps_its_own_winner_and_komi_in_a_few_bytes_a_move(tmp_path):
    results = ("W+R", "B+2.5", "B+T")
    games = [f"(;SZ[5]KM[3]RE[{each}];B[cc];W[a{'abc'[n]}])" for n, each in enumerate(results)]
    (tmp_path / "games.sgf").write_text("".join(games))
    read = read_records(make_game(GAME), [tmp_path], 0, own_komi=True).training
    by_reply = np.argsort(read.actions[1::2])
    assert read.komi[by_reply].tolist() == [3, 3, 0.5]
    assert read.results[by_reply][:2].tolist() == [-1, 1]
    assert len(read.starts) == 1
    assert read.actions.itemsize + read.game.itemsize == 6


def test_an_untrained_policy_fills_no_eye_in_self_play():
    game = make_game(GAME)
    design = Stages(width=8, blocks=1).design(game)
    weights = new_network("alphazero", design, 0).arrays()
    _, games = PolicyGames(design, "cpu", 1)(GamesTask(0, game, 0, 8, 1.0, weights, None, True))
    played = collect([each.played for each in games])
    samples = samples_of(game, played, np.arange(len(played.actions)))
    eyes = features.expand(samples.observations)[..., features.EYE].reshape(-1, 25)
    on_board = samples.actions < 25
    assert eyes.any()
    assert not eyes[on_board, samples.actions[on_board]].any()
    np.testing.assert_array_equal(played.results, np.sign(played.areas.sum(axis=1) - played.komi))
    assert len(set(played.komi)) > 2


def test_it_runs_on_professional_19x19_records(go_records, tmp_path):
    file = go_records / "professional-19x19.sgf.gz"
    lengths = ",".join(f"{stage}_iterations=1" for stage in STAGES)
    spec = f"alphago:{lengths},steps=8,batch=16,games=2,width=16,blocks=1,trials=0,held_out=0.01"
    game = "go:board_size=19,max_moves=300"
    assert main(["train", spec, game, "--records", str(file), "--out", str(tmp_path)]) == 0
    assert read_checkpoint(tmp_path).run["curve"][-1]["rollout_accuracy"] > 0.1
    plan = make_agent("alphago", checkpoint=tmp_path, simulations=8).plan(Position(make_game(game)))
    assert plan.visits.sum() == 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["alphago", "go"], "name some with --records"),
        (["alphago", "tictactoe", "--records", "RECORDS"], "learns from records of Go"),
        (["alphago", "go", "--records", "RECORDS"], "of other sizes, so set go:board_size=N"),
        (["alphago", "go", "--records", "missing.sgf"], "missing.sgf"),
        (
            ["alphago:policy_iterations=0", GAME, "--records", "RECORDS"],
            "policy_iterations must be",
        ),
        (["alphago:unroll=3", GAME, "--records", "RECORDS"], "unroll"),
        (["alphazero:unroll=2", GAME], "unroll is a setting of muzero"),
        (["alphazero:temperature=2", GAME], "temperature acts only under root=puct"),
        (["muzero:root=puct,sharpness=1", GAME], "sharpness acts only under root=gumbel"),
        (["alphazero:areas=true", GAME], "areas comes only with"),
        (["muzero", GAME, "--records", "RECORDS"], "only alphago learns from records"),
        (["muzero", GAME, "--start", "alphago"], "only alphago and alphazero can start"),
        (["alphazero", "tictactoe", "--start", "alphago"], "no shipped alphago fits"),
        (["alphazero:features=go", "tictactoe"], "needs Go's observations"),
    ],
)
def test_a_mistake_is_one_line_and_makes_no_folder(records, tmp_path, capsys, arguments, message):
    arguments = [str(records) if each == "RECORDS" else each for each in arguments]
    assert main(["train", *arguments, "--out", str(tmp_path / "run")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_checkpoint_cannot_name_other_features(tiny, tmp_path):
    index = tiny.export(tmp_path / "copy").folder / "checkpoint.json"
    fields = json.loads(index.read_text())
    fields["design"]["features"] = "os:system"
    index.write_text(json.dumps(fields))
    with pytest.raises(UsageError, match="features"):
        make_agent("alphago", checkpoint=index)


def test_a_sample_has_the_two_moves_that_follow_it_in_its_own_game():
    game = make_game(GAME)
    start, areas = game.initial_state(), np.zeros(25)
    games = collect([Played(start, np.array(each), 0.5, 1, areas) for each in ([3, 4, 5], [6, 7])])
    samples = samples_of(game, games, np.arange(5))
    assert samples.replies.tolist() == [[4, 5], [5, 25], [25, 25], [7, 25], [25, 25]]
    symmetries = Symmetries(game, Stages().design(game))
    turned = losses.turned(samples, symmetries, np.random.default_rng(1))
    turns = symmetries.draw(5, np.random.default_rng(1))
    assert (
        turned.replies[:, 1].tolist() == symmetries.actions(samples.replies[:, 1], turns).tolist()
    )
    assert turned.replies[0].tolist() != [4, 5]


def test_area_weight_scales_the_areas_loss_alone(records, tmp_path):
    usual, halved = (
        first_losses(
            Run(
                "alphago",
                GAME,
                tmp_path / str(each),
                records=[records],
                area_weight=each,
                **TINY | {"steps": 1},
            )
        )
        for each in (1, 0.5)
    )
    assert usual["area"] > 0
    assert halved == pytest.approx(usual | {"area": usual["area"] / 2})


def test_carrying_on_at_go_has_the_recipe_of_the_shipped_weights(tmp_path):
    agent = make_agent("alphazero")
    agent.check(make_game("go"))
    for name, start in {"first": "alphago", "second": agent.checkpoint.folder}.items():
        run = Run("alphazero", "go", tmp_path / name, start=start, trials=0)
        assert vars(run.trainer.recipe) == agent.checkpoint.run["recipe"]
