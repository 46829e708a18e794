import csv
import json
import shlex
import shutil
from pathlib import Path

import pytest
from arena_games import Always, Bids
from PIL import Image
from pool_jobs import QUICK_START

from planzoo.arena import LocalPool, Sweep, play_match, play_sweep
from planzoo.arena.sweeps.braces import expand
from planzoo.cli import main
from planzoo.envs import UsageError
from planzoo.planners import register_agent

BUDGETS = ["uct:simulations={2,40}", "random"]


def untimed(rows):
    return [row | {"thinking_seconds": 0} for row in rows]


@pytest.mark.parametrize(
    "spec, specs, last",
    [
        ("uct", ["uct"], {}),
        (
            "a:x={1, 2},y={3..4}",
            ["a:x=1,y=3", "a:x=1,y=4", "a:x=2,y=3", "a:x=2,y=4"],
            {"x": 2, "y": 4},
        ),
        ("a:w={[b=1,c=2],[b=3]}", ["a:w=[b=1,c=2]", "a:w=[b=3]"], {"w": "[b=3]"}),
        ("a:w=[b={1,1e3}]", ["a:w=[b=1]", "a:w=[b=1e3]"], {"b": 1000}),
        ("{a,b:x={1,2}}", ["a", "b:x=1", "b:x=2"], {"x": 2}),
        ("a:x='{1,2}',y={'3,4'}", ["a:x='{1,2}',y='3,4'"], {"y": "3,4"}),
    ],
)
def test_braces(spec, specs, last):
    assert [each.spec for each in expand(spec)] == specs
    assert expand(spec)[-1].settings == last


@pytest.mark.parametrize("spec", ["a:x={1,2", "a:x={}", "a:x={1,,2}", "a:x={3..1}", "a:x={1]"])
def test_broken_braces_are_refused(spec):
    with pytest.raises(UsageError, match=r"braces|range"):
        expand(spec)


def test_a_sweep_is_its_matches_on_any_workers():
    sweep = play_sweep("tictactoe", BUDGETS, seeds=2, seed=5, games=4)
    alone = [
        row | {"simulations": budget}
        for budget in (2, 40)
        for seed in (5, 6)
        for row in play_match(
            "tictactoe", [f"uct:simulations={budget}", "random"], games=4, seed=seed
        ).rows()
    ]
    pool = LocalPool(2, QUICK_START)
    shared = play_sweep("tictactoe", BUDGETS, seeds=2, seed=5, games=4, workers=pool)
    assert untimed(sweep.rows()) == untimed(alone) == untimed(shared.rows())
    scores = [row["score"] for row in alone if row["agent"] == "uct:simulations=40"]
    assert sweep.summary()[1]["score"] == sum(scores) / 8


def test_each_agent_before_the_opponents_is_studied_in_turn():
    register_agent("always", Always)
    sweep = play_sweep(Bids(2), ["always:action={0,2}", "random", "always:action={1,2}"], games=2)
    assert [(row["agent"], row["opponent_action"]) for row in sweep.summary()][::2] == [
        ("always:action=0", 1),
        ("always:action=2", 1),
        ("random", 1),
    ]
    assert [row["score"] for row in sweep.summary()[:4]] == [0, 0, 1, 0.5]
    alone = play_sweep(Bids(1), ["always:action={0..2}", Always(1)], games=2)
    assert [row["mean_return"] for row in alone.summary()] == [0, 1, 2, 1]
    assert len(alone.figure().axes) == 2


def test_a_sweep_resumes_grows_and_keeps_other_games(tmp_path):
    def interrupt(result):
        if result.fixture.number == 2:
            raise KeyboardInterrupt

    file, played = tmp_path / "sweep.json", []
    other = Sweep("coin_race:rounds={1,2}", ["random", "random"], games=2, file=file)
    with pytest.raises(KeyboardInterrupt):
        Sweep("tictactoe", BUDGETS, games=4, file=file).play(on_game=interrupt)
    other.play()
    wider = ["uct:simulations={9,2,40}", "random"]
    resumed = Sweep("tictactoe", wider, games=4, seeds=2, file=file).play(on_game=played.append)
    assert len(played) == 3 * 2 * 4 - 3
    assert untimed(resumed.rows()) == untimed(
        play_sweep("tictactoe", wider, games=4, seeds=2).rows()
    )
    assert Sweep("coin_race:rounds=2", ["random", "random"], games=2, file=file).result.games == 2


def test_the_first_format_resumes(tmp_path):
    file = shutil.copy(Path(__file__).parent / "files" / "sweep-version-1.json", tmp_path)
    assert Sweep("coin_race:rounds={1,2}", ["random", "random"], file=file).result.games == 4


def test_the_command_writes_its_tables_and_figure_and_replaces_only_those(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    line = f"sweep tictactoe {shlex.join(BUDGETS)} --csv a.csv --rows b.csv --picture c.png --json"
    for seeds in (1, 2):
        capsys.readouterr()
        assert main(shlex.split(f"{line} --out games.json --seeds {seeds}")) == 0
    printed = json.loads(capsys.readouterr().out)["combinations"]
    summary, rows = (
        list(csv.DictReader(Path(name).read_text("utf-8-sig").splitlines()))
        for name in ("a.csv", "b.csv")
    )
    assert [float(row["score_low"]) for row in summary] == [row["score_low"] for row in printed]
    assert len(rows) == 2 * 2 * 10 * 2
    with Image.open("c.png") as picture:
        assert picture.width > 800
    assert main(shlex.split(f"{line} --out other.json")) == 2
    assert "a.csv already exists" in capsys.readouterr().err


def test_names_stay_text_in_the_figure_the_csv_and_the_notebook(tmp_path):
    agent = Always(1)
    agent.name = r"=<b>$\nosuch{$"
    sweep = play_sweep(Bids(1), [agent, "random"], games=2)
    assert "nosuch" in sweep.save_picture(tmp_path / "figure.svg").read_text()
    assert "\"'=<b>" in sweep.to_csv()
    assert "=&lt;b&gt;" in sweep._repr_html_()
