"""Each example runs briefly, as its own script would, in a folder of its own."""

import re
import runpy
import sys
from pathlib import Path

import fresh_process
import pytest
from PIL import Image

from planzoo.envs import Position, make_game
from planzoo.planners import make_agent

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.chdir(tmp_path)

    def run(command):
        monkeypatch.setattr(sys, "argv", command.split())
        runpy.run_path(str(EXAMPLES / sys.argv[0]), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_four_games(run):
    run("four_games.py --frames 6")
    assert Image.open("four-games.gif").n_frames == 6


def test_step_envs():
    # It registers a name, which must not stay behind for other tests.
    source = f"""
import runpy, sys
sys.path.insert(0, {str(EXAMPLES)!r})
sys.argv = ["step_envs.py", "--steps", "30"]
runpy.run_path({str(EXAMPLES / "step_envs.py")!r}, run_name="__main__")
"""
    counts = re.findall(r"a batch played ([\d,]+) games", fresh_process.run(source)[0])
    assert len(counts) == 2 and all(int(count.replace(",", "")) > 1024 for count in counts)


def test_planner_baselines(run):
    output = run("planner_baselines.py --episodes 30")
    means = [float(mean) for mean in re.findall(r"(\S+) ±", output)]
    assert len(means) == 7 and min(means[2:4]) > means[0]


def test_maskable_ppo(run):
    assert "mean return against random" in run("maskable_ppo.py --steps 64 --games 2 --seeds 0")
    assert Image.open("runs/maskable_ppo/curve.png").size == (768, 432)
    agent = make_agent("sb3:checkpoint=runs/maskable_ppo/seed-0.zip")
    assert abs(agent.plan(Position(make_game("tictactoe"))).value) > 0


def test_self_play(run):
    assert run("self_play.py --rounds 2 --steps 1 --games 2").count("steps") == 2


def test_ppo_team(run):
    output = run("ppo_team.py --minutes 0 --levels 1 --planner random")
    assert re.search(r"PPO finishes [01] of 1 .*\n.*random finish 0 of 1", output)


def test_ppo_platformer(run):
    assert re.search(r"After 8,192 .* of 1 unseen", run("ppo_platformer.py --minutes 0 --levels 1"))
    assert Image.open("runs/ppo_platformer/curve.png").size == (768, 432)


def test_objective_weights(run):
    rows = run("objective_weights.py --levels 1 --simulations 20 --time-limit 2").splitlines()[1:]
    assert len(rows) == 4 and all(float(row.split()[2]) > 0 for row in rows)
