"""A disk that fills up, played by a limit on the size of files."""

import contextlib
import json
import shlex

import pytest

from planzoo.cli import main
from planzoo.envs import UsageError
from planzoo.envs.files import storage as files
from planzoo.planners import read_checkpoint
from planzoo.training import Run, train

resource = pytest.importorskip("resource")
TINY = {"games": 4, "moves": 5, "steps": 2, "batch": 8, "simulations": 4, "trials": 0}


@contextlib.contextmanager
def room_for(size):
    earlier = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, earlier[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, earlier)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "match go mcts:seconds=1000 random --record games",
        "tournament go mcts:seconds=1000 random --out games.json",
        "tournament go mcts:seconds=1000 random --csv table.csv",
        "analyze go mcts:seconds=1000 --picture search.png",
        "solve coin_race:rounds=1000 --out table.npz",
        "train alphago go --records never-read.sgf --out run",
        "train muzero go --out run",
        "imagine platformer",
        "demo",
    ],
)
def test_it_is_reported_before_the_work(line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with room_for(0):
        status = main(shlex.split(line))
    assert status == 2
    assert "can't write in the folder" in capsys.readouterr().err


def test_a_match_still_reports_the_games_that_ended(tmp_path, monkeypatch, capsys):
    def failing(path, content, **options):
        with room_for(10 if "0002" in path.name else 10**9):
            return files.write_file(path, content, **options)

    monkeypatch.setattr("planzoo.arena.matches.match.write_file", failing)
    assert main(shlex.split(f"match tictactoe random random --json --record {tmp_path}")) == 2
    printed = capsys.readouterr()
    assert "can't write" in printed.err
    assert json.loads(printed.out)["games"] >= 2
    assert not list(tmp_path.glob(".*"))


def test_solve_still_gives_its_answer(tmp_path, monkeypatch, capsys):
    def failing(path, content, **options):
        with room_for(10):
            return files.write_file(path, content, **options)

    monkeypatch.setattr("planzoo.planners.tables.storage.write_file", failing)
    assert main(["solve", "tictactoe", "--json", "--out", str(tmp_path / "table.npz")]) == 2
    printed = capsys.readouterr()
    assert "can't write" in printed.err
    result = json.loads(printed.out)
    assert (result["start"]["value"], result["file"]) == (0, None)
    assert not list(tmp_path.iterdir())


def test_a_failed_first_save_leaves_a_folder_that_can_be_used(tmp_path, monkeypatch):
    def failing(path, content, **options):
        with room_for(10 if path.suffix == ".json" else 10**9):
            return files.write_file(path, content, **options)

    monkeypatch.setattr("planzoo.planners.networks.checkpoints.write_file", failing)
    with pytest.raises(UsageError, match=r"can't write .*checkpoint\.json"):
        train("alphazero", "tictactoe", tmp_path, until=1, **TINY)
    monkeypatch.undo()
    assert train("alphazero", "tictactoe", tmp_path, until=1, **TINY).run["iteration"] == 1


def test_a_failed_save_leaves_the_run_as_it_was(tmp_path):
    train("alphazero", "tictactoe", tmp_path / "whole", until=2, **TINY)
    folder = tmp_path / "run"
    train("alphazero", "tictactoe", folder, until=1, **TINY)
    run = Run("alphazero", "tictactoe", folder, **TINY)
    before = contents(folder)
    with room_for(300_000), pytest.raises(UsageError, match=r"can't write .*state-"):
        run.train(until=2)  # the weights fit, and the optimiser's state doesn't
    assert contents(folder) == before
    resumed = train("alphazero", "tictactoe", folder, until=2, **TINY)
    assert resumed.files == read_checkpoint(tmp_path / "whole").files
