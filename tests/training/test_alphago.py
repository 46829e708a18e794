"""AlphaGo's pipeline, on records that the tests play themselves."""

import gzip
import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from planzoo.arena.workers.pool import as_pool
from planzoo.cli import main
from planzoo.envs import Position, UsageError, make_game
from planzoo.envs.go import features
from planzoo.envs.go.replay import Move
from planzoo.envs.go.sgf import SgfGame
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
from planzoo.training.playing.episodes import PLAYING
from planzoo.training.playing.symmetries import Symmetries

GAME = "go:board_size=5,komi=0.5"
BRIEF = {"steps": 2, "batch": 8, "games": 4, "width": 8, "blocks": 1, "trials": 2}
TINY = BRIEF | {
    "policy_iterations": 2,
    "rollout_iterations": 2,
    "reinforcement_iterations": 3,
    "value_iterations": 2,
    "held_out": 0.2,
}


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """Games of `mcts` against itself."""
    agent, texts = make_agent("mcts:simulations=150", seed=0), []
    for _ in range(120):
        position = Position(make_game(GAME))
        while not position.is_over:
            position = position.after([agent.act(position)])
        moves = tuple(Move(index % 2, action) for index, action in enumerate(position.history))
        texts.append(SgfGame(board_size=5, komi=0.5, steps=moves).encode())
    file = tmp_path_factory.mktemp("records") / "games.sgf"
    file.write_bytes(b"".join(texts))
    return file


@pytest.fixture(scope="module")
def tiny(records, tmp_path_factory):
    return train("alphago", GAME, tmp_path_factory.mktemp("run"), records=records, **TINY)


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


def _carrying_on(tiny, folder, **settings):
    """Its trainer, after one iteration in which several games end."""
    brief = {"games": 3, "moves": 120, "steps": 1, "batch": 8, "simulations": 4, "trials": 0}
    run = Run("alphazero", GAME, folder, start=tiny.folder, **brief | settings)
    run.train(until=1)
    return run.trainer


def test_alphazero_goes_on_learning_who_owns_each_point_at_the_end(tiny, tmp_path):
    trainer = _carrying_on(tiny, tmp_path)
    replay, game, random = trainer.replay, make_game(GAME), np.random.default_rng(0)
    rows = np.arange(1, replay.end, replay.games)
    episodes = np.split(rows, np.flatnonzero(replay.moves(rows)["status"] != PLAYING) + 1)
    assert len(episodes) > 1
    for episode in filter(len, episodes):
        moves, turns = replay.moves(episode), trainer.learner.symmetries.draw(len(episode), random)
        areas, is_known = trainer.learner._final_areas(replay, episode, turns)
        if moves["status"][-1] == PLAYING:
            assert not is_known.any()
            continue
        owners = game.owners(Position(game).after(moves["action"][:-1].tolist()).state).ravel()
        movers = moves["player"][:, np.newaxis]
        wanted = np.pad((owners == movers) * 1 - (owners == 1 - movers), ((0, 0), (0, 1)))
        assert is_known.all()
        assert (
            areas.tolist() == trainer.learner.symmetries.by_action(wanted, turns)[:, :-1].tolist()
        )
    assert trainer.learner.losses(trainer.network, replay, rows[:4], random).terms["area"].all()


def test_where_a_game_is_decided_the_network_plays_alone(tiny, tmp_path):
    replay = _carrying_on(tiny, tmp_path, decided=0.05, wander=0).replay
    rows = np.arange(replay.end)
    moves = replay.moves(rows)
    rows = rows[(moves["status"] == PLAYING) & ~moves["is_random"]]
    priors, values = tiny.network().evaluate(replay.observations(rows, 1), replay.masks(rows))
    is_own = np.isclose(replay.policies(rows), priors, atol=1e-5).all(axis=1)
    is_sure, has_choice = np.abs(values) > 0.051, replay.masks(rows).sum(axis=1) > 1
    assert 0 < is_sure.sum() < len(rows)
    assert is_own[is_sure].all()
    assert not is_own[(np.abs(values) < 0.049) & has_choice].any()
    assert (replay.moves(rows)["action"] == replay.policies(rows).argmax(axis=1))[is_sure].all()


def test_alphazero_carries_on_from_its_weights(tiny, tmp_path):
    brief = {"games": 4, "moves": 5, "steps": 2, "batch": 8, "simulations": 4, "trials": 0}
    position = Position(make_game(GAME)).after([12, 7])
    seen = [position.observation[np.newaxis]], position.action_mask[np.newaxis]
    begun = train("alphazero", GAME, tmp_path, start=tiny.folder, until=0, **brief)
    np.testing.assert_equal(begun.network().evaluate(*seen), tiny.network().evaluate(*seen))
    further = train("alphazero", GAME, tmp_path, until=1)
    assert further.files != begun.files
    assert further.run["sources"] == {"start": tiny.files["weights"]}
    assert make_agent("alphazero", checkpoint=tmp_path).plan(position).simulations == 50
    with pytest.raises(UsageError, match="have width=8; leave that"):
        Run("alphazero:width=16", GAME, tmp_path / "wider", start=tiny.folder)
    with pytest.raises(UsageError, match="can't start from those weights"):
        Run("alphazero", "tictactoe", tmp_path / "other", start=tiny.folder)


def test_it_carries_on_from_its_own_weights(tiny, records, tmp_path):
    brief = {name: each for name, each in TINY.items() if name not in ("width", "blocks")}
    begun = train("alphago", GAME, tmp_path, records=records, start=tiny.folder, until=0, **brief)
    np.testing.assert_equal(begun.network().arrays(), tiny.network().arrays())
    further = train("alphago", GAME, tmp_path, records=records, until=1)
    assert further.files != begun.files
    assert further.run["sources"] == tiny.run["sources"] | {"start": tiny.files["weights"]}


def test_a_deeper_network_starts_by_playing_as_the_shallower_did(tiny, records, tmp_path):
    given = TINY | {"records": records, "start": tiny.folder}
    deeper = train("alphago", GAME, tmp_path / "deeper", until=0, **given | {"blocks": 5})
    position = Position(make_game(GAME)).after([12, 7, 6])
    seen = [position.observation[np.newaxis]], position.action_mask[np.newaxis]
    before, after = (each.network().evaluate(*seen) for each in (tiny, deeper))
    assert deeper.design.blocks == 5
    np.testing.assert_allclose(np.append(*after), np.append(*before), atol=1e-5)
    trained = train("alphago", GAME, tmp_path / "deeper", records=records, until=1).network()
    assert trained.encoder.tower.stretches[0][0].second.weight.any()
    with pytest.raises(UsageError, match="have blocks=1; give that many or more"):
        Run("alphago", GAME, tmp_path / "shallower", **given | {"blocks": 0})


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


def test_self_play_by_muon_resumes_bit_for_bit(tiny, tmp_path):
    brief = {"games": 4, "moves": 5, "steps": 2, "batch": 8, "simulations": 4, "trials": 0}
    brief |= {"muon": True, "start": tiny.folder}
    unbroken = train("alphazero", GAME, tmp_path / "unbroken", until=2, **brief)
    train("alphazero", GAME, tmp_path / "resumed", until=1, **brief)
    assert train("alphazero", GAME, tmp_path / "resumed", until=2).files == unbroken.files
    assert any(name.startswith("muon.") for name in unbroken.tensors("state"))


def test_on_the_games_own_scale_small_differences_of_value_move_the_policy_less(tiny, tmp_path):
    def distance_from_priors(rescale):
        replay = _carrying_on(tiny, tmp_path / rescale, moves=10, rescale=rescale).replay
        rows = np.arange(replay.end)
        priors, _ = tiny.network().evaluate(replay.observations(rows, 1), replay.masks(rows))
        return np.abs(replay.policies(rows) - priors).sum()

    assert 0 < distance_from_priors("bounds") < distance_from_priors("search")


def test_value_weight_scales_the_losses_of_the_value_and_the_areas_alone(tiny, tmp_path):
    brief = {"games": 3, "moves": 120, "steps": 1, "batch": 8, "simulations": 4, "trials": 0}
    usual, tripled = (
        _first_losses(
            Run(
                "alphazero",
                GAME,
                tmp_path / str(each),
                start=tiny.folder,
                value_weight=each,
                **brief,
            )
        )
        for each in (1, 3)
    )
    assert usual["value"] > 0 < usual["area"]
    assert tripled == pytest.approx(usual | {name: 3 * usual[name] for name in ("value", "area")})


def test_area_weight_scales_the_areas_loss_alone(records, tmp_path):
    usual, halved = (
        _first_losses(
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


def _first_losses(run):
    with as_pool(1).open(run.trainer.job("cpu", 1)) as workers:
        figures = run.trainer.iterate(workers, 1)
    return {name[5:]: each for name, each in figures.items() if name.startswith("loss/")}


def test_carrying_on_at_go_has_the_recipe_of_the_shipped_weights(tmp_path):
    agent = make_agent("alphazero")
    agent.check(make_game("go"))
    run = Run("alphazero", "go", tmp_path, start="alphago", trials=0)
    assert vars(run.trainer.recipe) == agent.checkpoint.run["recipe"]
    assert run.trainer.sources == agent.checkpoint.run["sources"]
