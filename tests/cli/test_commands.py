import io
import json
import os
import shlex
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
from arena_games import Crasher
from PIL import Image

from planzoo.arena import demo
from planzoo.cli import main
from planzoo.envs import game_names
from planzoo.planners import agent_names, register_agent


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def planzoo(line, status=0):
        assert main(shlex.split(line)) == status
        return capsys.readouterr()

    return planzoo


def test_the_version_is_the_projects(run):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert run("--version").out == f"planzoo {project['version']}\n"


def test_match_json_has_the_promised_fields(run):
    summary = json.loads(run("match tictactoe mcts:simulations=500 random --games 6 --json").out)
    planner, baseline = summary["agents"]
    assert (summary["games"], planner["spec"], planner["losses"]) == (6, "mcts:simulations=500", 0)
    assert 1 < summary["distinct_games"] <= 6
    assert planner["wins"] == baseline["losses"] == 6 - planner["draws"]
    assert planner["interval"][0] < planner["score"] <= planner["interval"][1]
    assert planner["mean_return"] == -baseline["mean_return"] > 0
    assert planner["seconds_per_move"] > 0
    assert [seat["games"] for seat in planner["by_seat"]] == [3, 3]


@pytest.mark.parametrize(
    "line, cause",
    [
        ("mtach", "No such command"),
        ("--verbose", "See --help"),
        ("replay .", "is a folder; name one record"),
        ("match tictactoe", "Missing argument"),
        ("match tictacto random random", "did you mean 'tictactoe'"),
        ("match go:board_size=1 random random", "from 2 to 25"),
        ("match go:komi=nan random random", "komi"),
        ("match tictactoe random '[/bold]\x1b'", "'[/bold]\\x1b'"),
        ("match tictactoe random mcts:simulation=3", "did you mean 'simulations'"),
        ("match tictactoe random", "each seat"),
        ("match coin_race alphabeta random", "can't play coin_race"),
        ("match tictactoe random random --games 0", "games must be"),
        ("match tictactoe random random --games many", "--games"),
        ("match tictactoe random random --seed -1", "seed must be"),
        ("match tictactoe random random --openings 9", "openings must be"),
        ("match tictactoe random random --workers 0", "workers must be"),
        ("match tictactoe human random --workers 2", "several workers"),
        ("tournament tictactoe random", "at least two"),
        ("tournament tictactoe random random --out .", "is a folder"),
        ("tournament tictactoe random random --out a --csv a", "same file"),
        ("play tictactoe random random random", "2 seat"),
        ("replay a.sgf --gif ./a.sgf --overwrite", "would replace a.sgf itself"),
        ("match CartPole-v1 random", "write gym:CartPole-v1"),
        ("replay missing.json", "missing.json"),
        ("replay missing.sgf", "missing.sgf"),
        ("gtp mtcs", "did you mean 'mcts'"),
        ("gtp random --ko super", "unknown ko"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(run, line, cause):
    printed = run(line, status=2)
    assert not printed.out
    assert printed.err.count("\n") == 1
    assert cause in printed.err


def test_list_describes_everything_registered(run):
    listing, text = json.loads(run("list --json").out), run("list").out
    assert [each["name"] for each in listing["games"]] == game_names()
    assert [each["name"] for each in listing["agents"]] == agent_names()
    assert not [each for each in listing["agents"] if "Not available" in each["summary"]]
    assert "board_size=9" in text


def test_a_recorded_match_replays_as_text_json_and_gif(run):
    assert "2 distinct" in run("match coin_race:rounds=2 random random --games 2 --record r").out
    summary = json.loads(run("replay r/game-0001.json --json").out)
    assert summary["finished"]
    assert summary["final_position"] in run("replay r/game-0001.json --text").out
    run("replay r/game-0001.json --gif again.gif")
    assert Image.open("again.gif").n_frames == len(summary["history"]) + 1
    assert "--overwrite" in run("replay r/game-0000.json --gif again.gif", status=2).err
    run("replay r/game-0001.json --gif again.gif --overwrite")


def test_replay_warns_of_a_game_that_has_changed(run, tmp_path):
    run("match go:board_size=3,komi=99 random random --games 1 --record .")
    assert "The moves earn" not in run("replay game-0000.json --json").err
    file = tmp_path / "game-0000.json"
    file.write_text(file.read_text().replace("99.0", "-99.0"))
    assert "The moves earn [1.0, -1.0]" in run("replay game-0000.json --json").err


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_play_refuses_and_replay_prints(run, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    assert "no display" in run("play tictactoe", status=2).err
    run("match tictactoe random random --games 1 --record .")
    assert "X to move" in run("replay game-0000.json").out


def test_a_generated_level_replays_from_its_record(run):
    game = "platformer:players=2,time_limit=3,action_noise=0.2"
    run(f"match {game} random random --games 1 --record .")
    printed = run("replay game-0000.json --json")
    assert json.loads(printed.out)["finished"]
    assert "The moves earn" not in printed.err


def test_people_play_in_the_terminal(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("0\n3\n1\n4\n2\n"))
    printed = run("match tictactoe human human --games 1 --json")
    assert json.loads(printed.out)["agents"][0]["wins"] == 1
    assert "X wins" in printed.err


def test_a_tournament_reports_forfeits_and_resumes(run, tmp_path):
    register_agent("crasher", Crasher)
    line = "tournament tictactoe random crasher --csv table.csv"
    assert "forfeited 2 game(s), the first by ZeroDivisionError: [bold]oops" in (
        run(f"{line} --games 2 --out games.json").out
    )
    resumed = run(f"{line} --games 4 --out games.json --json")
    assert "Resuming: 2 of 4" in resumed.err
    assert len(json.loads(resumed.out)["forfeits"]) == 4
    assert (tmp_path / "table.csv").read_text("utf-8-sig").splitlines()[1].startswith('"random",')
    assert "already exists" in run(line, status=2).err


def test_the_demo_covers_every_game_and_can_run_twice(run, monkeypatch, tmp_path):
    shown = {each.game.partition(":")[0] for each in demo.MATCHES}
    assert shown == {"tictactoe", "coin_race", "go", "platformer"}
    monkeypatch.setattr(demo, "MATCHES", [demo.MATCHES[-1]._replace(games=4)])
    monkeypatch.setattr(demo, "WITH_NETWORKS", [demo.WITH_NETWORKS[-1]._replace(games=2)])
    printed = run("demo --workers 1").out
    assert "tictactoe alphazero random" in printed
    assert "Skipped" not in printed
    for name in ("tictactoe", "tictactoe-alphazero"):
        assert Image.open(tmp_path / "demo" / f"{name}.gif").n_frames > 5
    monkeypatch.setitem(sys.modules, "torch", None)
    (tmp_path / "demo" / "tictactoe.gif").write_text("mine")
    printed = run("demo").out
    run("demo")
    assert (tmp_path / "demo" / "tictactoe.gif").read_text() == "mine"
    assert len(list((tmp_path / "demo").glob("tictactoe-?.gif"))) == 1
    assert "tictactoe alphabeta random" in printed
    assert "Skipped the shipped alphago, alphazero and muzero, as each needs torch" in printed
    assert "tictactoe alphazero" not in printed


def test_help_imports_no_game():
    code = "import sys, planzoo.cli; planzoo.cli.main([]); sys.exit('numpy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "tournament" in done.stdout


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
def test_ctrl_c_stops_the_workers_and_prints_the_games_so_far(tmp_path):
    file = tmp_path / "games.json"
    words = "-m planzoo.cli tournament tictactoe random random --games 20000 --workers 2 --json"
    with subprocess.Popen(
        [sys.executable, *words.split(), "--out", file],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not file.exists() and process.poll() is None:
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        out, err = process.communicate(timeout=60)  # it ends only once the workers have too
    assert process.returncode == 130
    assert "Traceback" not in err
    assert json.loads(out)["games"] == len(json.loads(file.read_text())["results"]) > 0


def test_the_first_game_of_a_collection_shows_without_the_rest_being_read(run, tmp_path):
    (tmp_path / "games.sgf").write_text("(;SZ[3];B[aa])(;SZ[3];B[bb])(;SZ[3];B[cc];W[cc])")
    assert "first of several games" in run("replay games.sgf --text").err
    assert "game 3" in run("replay games.sgf --json", status=2).err


def test_sgf_replays_as_json_text_and_gif(run, tmp_path):
    games = "(;SZ[5]KM[650]PB[José]RE[B+R];B[ba];W[aa];B[ab];W[])(;SZ[3];W[bb])"
    (tmp_path / "GAMES.SGF").write_bytes(games.encode("latin-1"))
    printed = run("replay GAMES.SGF --json")
    assert json.loads(printed.out) == {
        "games": [
            {"board_size": 5, "komi": 6.5, "moves": 4, "black": ["B5", "A4"], "white": []},
            {"board_size": 3, "komi": 7.5, "moves": 1, "black": [], "white": ["B2"]},
        ]
    }
    assert "read KM[650] as a komi of 6.5" in printed.err
    assert run("replay GAMES.SGF --text").out.endswith("Black: José\nResult: B+R\n")
    run("replay GAMES.SGF --game 2 --gif second.gif")
    assert Image.open("second.gif").n_frames == 2
    assert "from 1 to 2" in run("replay GAMES.SGF --game 3", status=2).err
