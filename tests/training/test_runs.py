"""Runs and their checkpoints: resuming, interrupting, and what is refused."""

import importlib.util
import json
import shutil
import signal
from pathlib import Path

import fresh_process
import gymnasium
import numpy as np
import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from planzoo.cli import main
from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import RandomAgent, UnsuitableGameError, make_agent
from planzoo.planners.networks import checkpoints, read_checkpoint
from planzoo.training import Run, train

BRIEF = {"games": 4, "moves": 5, "steps": 2, "batch": 8, "simulations": 4, "trials": 0}
TINY = BRIEF | {"width": 8, "replay": 60}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train("alphazero", "tictactoe", tmp_path_factory.mktemp("run"), until=1, **TINY).folder


@pytest.fixture
def folder(trained, tmp_path):
    return Path(shutil.copytree(trained, tmp_path / "run"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_four_iterations_equal_two_a_new_process_and_two(tmp_path):
    runs = [
        ("alphazero:root=puct", "coin_race"),
        ("muzero:frames=2,reanalysis=1,priority=0.5", "coin_race"),
        ("muzero:frames=3", "CartPole-v1"),
    ]
    for index, run in enumerate(runs):
        train(*run, tmp_path / f"halves{index}", until=2, **TINY)
    fresh_process.run(f"""
        from planzoo.training import train
        for index, run in enumerate({runs}):
            train(*run, {str(tmp_path)!r} + f"/halves{{index}}", until=4, **{TINY})
    """)
    for index, run in enumerate(runs):
        whole = train(*run, tmp_path / f"whole{index}", until=4, **TINY)
        # The names are digests of the weights, and of the optimiser, memory and open games.
        assert read_checkpoint(tmp_path / f"halves{index}").files == whole.files
        assert train(*run, tmp_path / f"whole{index}", until=5, **TINY).files != whole.files


def test_ctrl_c_saves_and_the_run_goes_on_as_if_it_had_not_stopped(tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    run = Run("alphazero", "tictactoe", tmp_path / "stopped", **TINY)
    with pytest.raises(KeyboardInterrupt):
        run.train(on_iteration=lambda at: at.iteration == 2 and signal.raise_signal(signal.SIGINT))
    assert read_checkpoint(tmp_path / "stopped").run["iteration"] == 2
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    resumed, whole = (
        train("alphazero", "tictactoe", tmp_path / name, until=3, **TINY)
        for name in ("stopped", "whole")
    )
    assert resumed.files == whole.files


@pytest.mark.parametrize("writes", [0, 1, 2])
def test_killed_in_the_middle_of_a_save_the_last_checkpoint_loads(folder, monkeypatch, writes):
    before, write_file, written = read_checkpoint(folder), checkpoints.write_file, []

    def dying(path, content, **options):
        if len(written) == writes:
            (folder / ".0123456789abcdef.part").write_bytes(content[: len(content) // 2])
            raise SystemExit
        written.append(write_file(path, content, **options))

    run = Run("alphazero", "tictactoe", folder, **TINY)
    with pytest.raises(SystemExit):
        run.train(
            until=2, on_iteration=lambda _: monkeypatch.setattr(checkpoints, "write_file", dying)
        )
    monkeypatch.undo()
    assert read_checkpoint(folder).files == before.files
    assert train("alphazero", "tictactoe", folder, until=2, **TINY).run["iteration"] == 2
    assert len(list(folder.glob("*.safetensors"))) == 2
    assert not list(folder.glob("*.part"))


@pytest.mark.parametrize(
    ("algorithm", "game", "changes", "difference"),
    [
        ("muzero", "tictactoe", {}, "algorithm alphazero instead of muzero"),
        ("alphazero", "coin_race", {}, "game tictactoe instead of coin_race"),
        ("alphazero", "tictactoe", {"seed": 1}, "seed 0 instead of 1"),
        ("alphazero", "tictactoe", {"width": 16}, "width 8 instead of 16"),
    ],
)
def test_another_run_never_overwrites_one(folder, algorithm, game, changes, difference):
    before = contents(folder)
    with pytest.raises(UsageError, match=f"holds another run, with {difference}"):
        train(algorithm, game, folder, until=2, **TINY | changes)
    assert contents(folder) == before


def test_two_runs_never_share_a_folder(folder):
    first, second = (Run("alphazero", "tictactoe", folder, **TINY) for _ in range(2))

    def intrude(_):
        with pytest.raises(UsageError, match="another process is training"):
            second.train(until=3)

    first.train(until=2, on_iteration=intrude)
    with pytest.raises(UsageError, match="another run has written"):
        second.train(until=3)


def edit(**changes):
    def apply(folder):
        document = json.loads((folder / "checkpoint.json").read_text())
        for name, value in changes.items():
            document[name] = document[name] | value if isinstance(value, dict) else value
        (folder / "checkpoint.json").write_text(json.dumps(document))

    return apply


def weights_of(folder):
    return next(folder.glob("weights-*"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: weights_of(folder).write_bytes(b"cut"), "is cut off or changed"),
        (lambda folder: weights_of(folder).unlink(), "can't read weights-"),
        (lambda folder: (folder / "checkpoint.json").write_text('{"form'), "isn't whole JSON"),
        (lambda folder: (folder / "checkpoint.json").unlink(), "there is no checkpoint.json"),
        (edit(version=3), "upgrade planzoo"),
        (edit(design={"width": 2000}), "don't fit the design"),
        (edit(design={"width": "wide"}), "width must be a whole number"),
        (edit(design=None), "is damaged"),
        (edit(search={"depth": 3}), "is damaged"),
        (edit(files={"weights": "../weights.safetensors"}), "is no file of a checkpoint"),
        (edit(algorithm="muzero"), "is muzero's, not alphazero's"),
    ],
)
def test_a_damaged_checkpoint_is_refused_with_the_cause(folder, damage, message):
    damage(folder)
    with pytest.raises(UsageError, match=message):
        make_agent("alphazero", checkpoint=folder)


def test_a_run_that_has_lost_its_json_is_not_trained_over(folder):
    (folder / "checkpoint.json").unlink()
    before = contents(folder)
    with pytest.raises(UsageError, match="holds weights but no checkpoint"):
        train("alphazero", "tictactoe", folder, until=1, **TINY)
    assert contents(folder) == before


@pytest.mark.parametrize("writes", [1, 2, 3])
def test_a_run_that_died_in_its_first_save_starts_again(trained, tmp_path, monkeypatch, writes):
    write_file, written = checkpoints.write_file, []

    def dying(path, content, **options):
        if len(written) == writes:
            raise SystemExit
        written.append(write_file(path, content, **options))

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(checkpoints, "write_file", dying)
        train("alphazero", "tictactoe", tmp_path, until=1, seed=1, **TINY)
    again = train("alphazero", "tictactoe", tmp_path, until=1, **TINY)
    assert again.files == read_checkpoint(trained).files
    assert contents(tmp_path).keys() == contents(trained).keys()


def test_two_new_runs_in_one_folder_keep_the_first(tmp_path):
    first, second = (Run("alphazero", "tictactoe", tmp_path, seed=n, **TINY) for n in range(2))
    saved = first.train(until=1)
    with pytest.raises(UsageError, match="another run has written"):
        second.train(until=1)
    assert read_checkpoint(tmp_path).files == saved.files


def test_a_checkpoint_that_was_trained_on_is_not_called_damaged(folder):
    earlier = read_checkpoint(folder)
    train("alphazero", "tictactoe", folder, until=2)
    with pytest.raises(UsageError, match="has been trained on since"):
        earlier.network()


def test_a_saved_opponent_runs_no_code_unasked(folder, tmp_path, capsys):
    code, marker = tmp_path / "guess.py", tmp_path / "marker"
    code.write_text(f"open({str(marker)!r}, 'w').close()\ndef guess(position): return 0.0\n")
    opponent = f"alphabeta:depth=1,evaluator='python:{code}:guess'"
    recipe = read_checkpoint(folder).run["recipe"] | {"opponent": opponent}
    edit(run={"recipe": recipe})(folder)
    command = ["train", "alphazero", "tictactoe", "--out", str(folder), "--until", "1"]
    assert main(command) == 2
    assert "--trust" in capsys.readouterr().err
    make_agent("alphazero", checkpoint=folder).act(Position(make_game("tictactoe")))
    assert not marker.exists()
    assert main([*command, "--trust"]) == 0
    assert marker.exists()
    assert Run("alphazero", "tictactoe", folder, opponent=opponent).iteration == 1


def test_a_run_is_tied_to_its_levels_content_and_not_its_path(tmp_path):
    level = tmp_path / "level.txt"
    level.write_text("--------\nXXXXXXXX\n")
    train("muzero", f"platformer:level='{level}'", tmp_path / "run", until=1, **TINY)
    moved = level.rename(tmp_path / "moved.txt")
    assert Run("muzero", f"platformer:level='{moved}'", tmp_path / "run").iteration == 1
    level.write_text("--------\nXXXX--XX\n")
    with pytest.raises(UsageError, match="its level has changed"):
        Run("muzero", f"platformer:level='{level}'", tmp_path / "run")


def test_a_run_is_tied_to_the_code_of_its_game(tmp_path):
    source = (
        "from planzoo.envs.tictactoe import TicTacToe\n"
        "class Mine(TicTacToe):\n"
        "    compiled = False\n"
        "    def has_won(self, state, player): return {}\n"
    )
    file = tmp_path / "mine.py"
    file.write_text(source.format(False))
    train("alphazero", f"python:{file}:Mine", tmp_path / "run", until=0, **TINY)
    file.write_text("# A comment changes nothing.\n" + source.format(False))
    Run("alphazero", f"python:{file}:Mine", tmp_path / "run")
    file.write_text(source.format(True))
    with pytest.raises(UsageError, match="the code of its rules has changed"):
        Run("alphazero", f"python:{file}:Mine", tmp_path / "run")


def test_an_export_plays_the_same_and_is_never_trained_over(folder, tmp_path):
    exported, start = (
        read_checkpoint(folder).export(tmp_path / "small"),
        Position(make_game("tictactoe")),
    )
    plans = [
        make_agent("alphazero", checkpoint=each).plan(start) for each in (folder, exported.folder)
    ]
    np.testing.assert_array_equal(*(plan.policy for plan in plans))
    with pytest.raises(UsageError, match="for playing only"):
        train("alphazero", "tictactoe", exported.folder)
    with pytest.raises(UsageError, match="isn't empty"):
        exported.export(folder)


def test_an_export_in_half_precision_is_half_the_size_and_plays_alike(folder, tmp_path):
    whole = read_checkpoint(folder)
    both = (whole, whole.export(tmp_path / "half", half=True))
    start = Position(make_game("tictactoe"))
    before, after = (sum(a.nbytes for a in each.tensors("weights").values()) for each in both)
    assert after == before / 2
    agents = (make_agent("alphazero:simulations=0", checkpoint=each.folder) for each in both)
    np.testing.assert_allclose(*(each.plan(start).policy for each in agents), atol=0.002)


def test_the_json_reads_as_an_editor_saves_it(folder):
    index, position = folder / "checkpoint.json", Position(make_game("tictactoe"))
    plan = make_agent("alphazero", checkpoint=folder).plan(position)
    index.write_text(index.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert make_agent("alphazero", checkpoint=index).plan(position).value == plan.value


def test_a_checkpoint_refuses_another_game_or_board(tmp_path):
    train("muzero", "go:board_size=4", tmp_path, until=0, **TINY)
    agent = make_agent("muzero", checkpoint=tmp_path)
    with pytest.raises(
        UnsuitableGameError, match=r"4x4x17, and 17 actions; this game has .* 5x5x17"
    ):
        agent.check(make_game("go:board_size=5"))
    with pytest.raises(UnsuitableGameError, match="is for go"):
        agent.check(make_game("tictactoe"))
    edit(design={"weights": []})(tmp_path)
    with pytest.raises(UnsuitableGameError, match="other objectives"):
        make_agent("muzero", checkpoint=tmp_path).check(make_game("go:board_size=4"))


def test_a_run_of_version_1_plays_and_resumes(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "files" / "run-version-1", tmp_path / "run")
    plan = make_agent("muzero", checkpoint=folder).plan(Position(make_game("coin_race")))
    assert plan.visits.sum() == 50
    assert train("muzero", "coin_race", folder, until=2).run["moves"] == 40


@pytest.mark.parametrize(
    ("algorithm", "game", "message"),
    [
        ("muzer0", "tictactoe", "did you mean 'muzero'"),
        ("muzero:widht=8", "tictactoe", "did you mean 'width'"),
        ("muzero:batch=0", "tictactoe", "batch must be a whole number"),
        ("muzero:opponent=minimax", "coin_race", "minimax can't play coin_race"),
        ("muzero:convolutional=true", "coin_race", "needs an observation with one board"),
        ("muzero", "Pendulum-v1", "learners need Discrete ones"),
        ("muzero", "gym:NoSuch-v0", "can't make gym:NoSuch-v0"),
        ("muzero:network='python:nowhere.py:Net'", "tictactoe", "there is no file nowhere.py"),
        ("alphazero:frames=2", "tictactoe", "setting of muzero"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_no_folder(tmp_path, capsys, algorithm, game, message):
    assert main(["train", algorithm, game, "--out", str(tmp_path / "run")]) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "run").exists()


def test_a_reward_that_is_nan_stops_training_with_the_last_checkpoint_whole(tmp_path, monkeypatch):
    def make():
        return gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda _: np.nan)

    spec = gymnasium.envs.registration.EnvSpec("Broken-v0", make)
    monkeypatch.setitem(gymnasium.registry, "Broken-v0", spec)
    with pytest.raises(UsageError, match="NaN or infinite"):
        train("muzero", "Broken-v0", tmp_path, until=2, **TINY)
    assert read_checkpoint(tmp_path).network().design.actions == 2


def test_the_command_logs_draws_and_resumes(tmp_path, capsys):
    spec = "muzero:games=4,moves=5,steps=2,batch=8,width=8,iterations=2,trials=2,opponent=random"
    command, state = ["train", spec, "tictactoe", "--out", str(tmp_path)], torch.get_rng_state()
    assert main(command) == 0
    assert "Trained:   iteration 2, 40 moves" in capsys.readouterr().out
    assert main([*command, "--minutes", "0"]) == 0
    assert "Resuming at iteration 2" in capsys.readouterr().err
    assert Image.open(tmp_path / "curve.png").width > 500
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [each.step for each in events.Scalars("evaluation/return")][:3] == [0, 1, 2]
    assert {"loss/policy", "loss/value", "loss/reward"} <= set(events.Tags()["scalars"])
    assert torch.equal(torch.get_rng_state(), state)


def test_workers_keep_their_games_from_one_iteration_to_the_next(tmp_path, monkeypatch):
    steps = tmp_path / "steps"

    def count(reward):
        with steps.open("a") as log:
            log.write(".")
        return reward

    def make():
        return gymnasium.wrappers.TransformReward(gymnasium.make("MountainCar-v0"), count)

    spec = gymnasium.envs.registration.EnvSpec("Counted-v0", make)
    monkeypatch.setitem(gymnasium.registry, "Counted-v0", spec)
    assert (
        train("muzero", "Counted-v0", tmp_path / "run", until=20, workers=2, **TINY).run["moves"]
        == 400
    )
    # While the second worker starts, the first may take its games, which it then has to replay.
    assert 400 <= len(steps.read_text()) < 800


def test_an_opponents_illegal_move_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(RandomAgent, "act", lambda agent, position: 99)
    with pytest.raises(UsageError, match="the opponent made an illegal move"):
        train("alphazero", "tictactoe", tmp_path, **TINY | {"trials": 2, "opponent": "random"})


def test_ctrl_c_in_the_last_evaluation_loses_nothing(tmp_path, monkeypatch):
    def impatient(agent, position):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)

    run = Run("alphazero", "tictactoe", tmp_path, **TINY | {"trials": 2, "opponent": "random"})
    with pytest.raises(KeyboardInterrupt):
        run.train(
            until=3, on_iteration=lambda _: monkeypatch.setattr(RandomAgent, "act", impatient)
        )
    assert read_checkpoint(tmp_path).run["iteration"] == 3


NEEDS_ATARI = pytest.mark.skipif(not importlib.util.find_spec("ale_py"), reason="needs ale-py")


@pytest.mark.parametrize(
    ("algorithm", "game"),
    [
        *((algorithm, "go:board_size=5") for algorithm in ("alphazero", "muzero")),
        ("alphazero", "platformer:time_limit=2"),
        ("alphazero", "openspiel:pig:winscore=3"),
        ("muzero", "openspiel:connect_four"),
        ("muzero", "platformer:time_limit=2,action_noise=0.1"),
        ("muzero", "platformer:time_limit=2,observation=pixels"),
        ("muzero", "platformer:time_limit=2,players=2"),
        ("muzero", "gym:FrozenLake-v1"),
        ("muzero", "Blackjack-v1"),
        ("muzero", "planzoo/TicTacToe-v0"),
        pytest.param("muzero", "ALE/Pong-v5:max_episode_steps=12", marks=NEEDS_ATARI),
    ],
)
def test_each_kind_of_game_trains_by_its_preset(tmp_path, algorithm, game):
    run = Run(
        algorithm, game, tmp_path, **BRIEF | {"trials": 2, "opponent": "random", "replay": 99}
    )
    before = {name: each.copy() for name, each in run.trainer.network.arrays().items()}
    after = run.train(until=2).tensors("weights")
    assert all(np.isfinite(each).all() for each in after.values())
    assert not any(np.array_equal(after[name], before[name]) for name in after if "weight" in name)
