"""The script that trains the 19x19 weights."""

import runpy
from pathlib import Path

import pytest

from planzoo.envs import make_game
from planzoo.planners import make_agent
from planzoo.planners.networks import read_checkpoint
from planzoo.training.algorithms.alphago.stages import Stages


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / "go_weights.py"))


def test_its_last_run_is_that_of_the_shipped_weights(script):
    agent = make_agent("alphago")
    agent.check(make_game(script["GAME"]))
    shipped, runs = agent.checkpoint.run, script["RUNS"]
    assert Stages(**shipped["recipe"]) == Stages(blocks=8, **script["COMMON"] | runs["last"])
    assert shipped["seed"] == len(runs) - 1


def test_each_run_starts_from_the_one_before_and_a_second_call_resumes(script, tmp_path):
    (large := tmp_path / "large.sgf").write_text("(;SZ[19];B[pd];W[dd];B[pq])")
    (small := tmp_path / "small.sgf").write_text("(;SZ[9];B[ee];W[cc])")
    brief = script["lengths"](1, 0, 0, 0) | {"steps": 1, "batch": 4, "width": 8, "held_out": 0}
    runs = {name: script["RUNS"][name] | brief | {"blocks": 1} for name in ("first", "third")}
    last = read_checkpoint(script["train_all"]([large], [small], tmp_path, runs=runs))
    assert last.run["sources"]["start"] == read_checkpoint(tmp_path / "first").files["weights"]
    assert last.run["sources"]["games_of_size_9"] == 1
    again = read_checkpoint(script["train_all"]([large], [small], tmp_path, runs=runs))
    assert again.files == last.files
