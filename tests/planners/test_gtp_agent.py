import copy
import gc
import itertools
import json
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import fake_engine
import numpy as np
import pytest

from planzoo.arena import play_match, play_tournament
from planzoo.arena.windows.session import Session
from planzoo.envs import Position, UsageError, make_game
from planzoo.envs.go.board import BLACK, WHITE
from planzoo.envs.go.replay import Move, Replay, Setup
from planzoo.envs.go.sgf import load_sgf
from planzoo.planners import EngineError, GTPAgent, UnsuitableGameError, gtp, make_agent
from planzoo.planners.gtp_process import EngineProcess

GNU_GO = shutil.which("gnugo") or shutil.which("/usr/games/gnugo")
GNU_GO_FLAGS = "--mode gtp --chinese-rules --positional-superko --capture-all-dead --never-resign"
needs_gnu_go = pytest.mark.skipif(not GNU_GO, reason="GNU Go (gnugo) is not installed")
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")

START = Position(make_game("go", board_size=5))
KO_STONES = Setup(black=(1, 5, 11), white=(2, 6, 8, 12))


class Fake:
    def __init__(self, folder):
        self.log = folder / "a log; $HOME #1"

    def command(self, *answers):
        return shlex.join([sys.executable, "-S", fake_engine.__file__, str(self.log), *answers])

    def agent(self, *answers, **settings):
        return make_agent(f"gtp:{self.command(*answers)}", **settings)

    def heard(self):
        """The commands since the last call."""
        lines = self.log.read_text().splitlines()
        self.log.write_text("")
        return ", ".join(line for line in lines if not line.startswith("pid"))

    def pids(self):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [line.split()[1] for line in lines if line.startswith("pid")]

    def has_gone(self, processes):
        assert len(self.pids()) == processes
        return eventually(lambda: not any(map(is_running, self.pids())))


@pytest.fixture
def fake(tmp_path):
    return Fake(tmp_path)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def eventually(condition):
    for _ in range(6000):
        if condition():
            return True
        time.sleep(0.02)
    return False


def test_the_engine_is_told_only_what_is_new(fake):
    agent = fake.agent("c3", "chatter", "A1")
    position = START.after([0])
    assert agent.act(position) == 12
    assert fake.heard() == "boardsize 5, clear_board, komi 7.5, play black A5, genmove white"
    assert agent.act(position.after([12, 1])) == 25
    assert fake.heard() == "play black B5, genmove white, final_status_list dead"
    assert agent.act(position) == 20
    assert fake.heard() == "clear_board, komi 7.5, play black A5, genmove white"
    agent.close()
    assert fake.heard() == "quit"


def test_handicaps_set_ups_and_prisoners_are_told(fake):
    agent = fake.agent()
    agent.act(Position(make_game("go", handicap=2)))
    assert fake.heard().count("komi 7.5, play black G7, play black C3, genmove white") == 1
    game = make_game("go", board_size=5, scoring="territory")
    steps = [Setup(black=(1,), white=(0,)), Move(BLACK, 5), Move(WHITE, 25)]
    agent.act(Replay(game, steps).position())
    told = "komi 6.5, play black B5, play black A4, play white pass, genmove black"
    assert fake.heard().endswith(told)


@needs_gnu_go
def test_gnu_go_sees_a_set_up_position_with_its_ko():
    agent = make_agent(f"gtp:{GNU_GO} {GNU_GO_FLAGS} --level 1")
    position = Replay(START.game, [KO_STONES, Move(BLACK, 7)]).position()
    agent.check(position.game)
    engine = agent._running()
    agent._tell(engine, position.game, None, position)
    assert set(engine.ask("list_stones black").split()) == {"B5", "A4", "C4", "B3"}
    legal = {position.game.action_name(action) for action in position.legal_actions}
    assert "B4" not in legal
    assert {*engine.ask("all_legal white").split(), "pass"} == legal


def test_an_engine_that_cannot_clean_up_has_its_prisoners_captured_for_it(fake, monkeypatch):
    monkeypatch.setenv("FAKE_DEAD_STONES", "A5")
    game = make_game("go", board_size=7, komi=0.5)
    rows = "X..OX.X ...OXXX OOOOX.X .O.OXXX OOOOX.X .O.OXXX OOOOX.X"
    cells = np.array(list(rows.replace(" ", "")))
    position = Position(game, game.set_up(*(np.flatnonzero(cells == mark) for mark in "XO"), WHITE))
    assert fake.agent().act(position) == game.pass_action  # no stone of Black's is at A5
    monkeypatch.setenv("FAKE_DEAD_STONES", "A7")
    agent = fake.agent(seed=0)
    action = agent.act(position)
    assert action in (1, 2, 7, 8, 9)
    assert fake.heard().endswith(f"play white {game.action_name(action)}")


@needs_gnu_go
@pytest.mark.parametrize("scoring", ["area", "territory"])
def test_dead_stones_do_not_beat_gnu_go_with_its_default_flags(scoring):
    agents = ["random", f"gtp:{GNU_GO} --mode gtp --level 1"]
    assert play_match(f"go:board_size=7,scoring={scoring}", agents, games=4).tally(0).wins == 0


@needs_gnu_go
def test_gnu_go_is_kept_from_breaking_superko():
    start = Position(make_game("go", board_size=3)).after(
        [1, 8, 5, 4, 3, 2, 7, 0, 5, 6, 1, 8, 3, 2]
    )
    agent = make_agent(f"gtp:{GNU_GO} --mode gtp --level 1")
    agent.check(start.game)
    answer = agent._choose_again(agent._running(), start.game, start, 0)
    assert answer.lower() in {start.game.action_name(each).lower() for each in start.legal_actions}


@pytest.mark.parametrize(
    ("clock", "settings", "first", "second"),
    [
        ("seconds=2", "0 2 1", "2 1", "2 1"),
        ("seconds=0.5", "0 1 2", "1 2", "0 1"),
        ("main_time=600,timeout=5", "600 0 0", "600 0", "599 0"),
        ("main_time=600 seconds=30", "600 30 1", "600 0", "599 0"),
    ],
)
def test_an_engine_is_given_its_clock(fake, monkeypatch, clock, settings, first, second):
    ticks = itertools.count(step=0.25)
    monkeypatch.setattr(gtp, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    agent = make_agent(f"gtp:{clock} {fake.command('c3', 'c4', 'c3')}")
    for position, left in ((START, first), (START.after([12, 0]), second), (START, first)):
        agent.act(position)
        heard = fake.heard()
        assert heard.endswith(f"time_left black {left}, genmove black")
        assert (f"time_settings {settings}" in heard) == (position is START)


def test_a_resignation_is_a_plan_and_loses_the_game(fake, tmp_path):
    plan = fake.agent("RESIGN").plan(START)
    assert (plan.resigns, plan.action, plan.value, plan.policy[25]) == (True, 25, -1, 1)
    spec = f"gtp:{fake.command('resign', 'resign')}"
    match = play_match("go:board_size=5,komi=-99", [spec, "random"], games=2, record=tmp_path)
    assert (match.tally(0).losses, match.tally(1).mean_return) == (2, 1)
    assert not any(result.forfeit for result in match.results)
    [first], [second] = (load_sgf(tmp_path / f"game-000{number}.sgf") for number in (0, 1))
    assert (first.result, second.result, first.player_names[0]) == ("W+R", "B+R", spec)
    session = Session(START.game, [fake.agent("resign"), make_agent("human")], make_agent("random"))
    assert eventually(lambda: session.update({}) or session.is_over)
    assert (session.resigned, session.returns.tolist()) == (BLACK, [-1, 1])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("die", "died with status 1 at `genmove white`; it last said: out of cheese"),
        ("babble", "no GTP"),
        ("Z99", "answered genmove with 'Z99', not a move"),
        ("A5", "played A5, which is illegal"),
    ],
)
def test_a_fault_is_a_clear_error(fake, answer, message):
    with pytest.raises(EngineError, match=message):
        fake.agent(answer).act(START.after([0]))


def test_mistakes_are_refused_before_play(fake):
    with pytest.raises(UnsuitableGameError, match="for go alone"):
        fake.agent().check(make_game("tictactoe"))
    with pytest.raises(UnsuitableGameError, match="unacceptable size"):
        fake.agent().check(make_game("go", board_size=13))
    for spec, message in (
        ("gtp", "needs an engine's command line"),
        ("gtp:engine 'open", "no closing quotation"),
        ("gtp:timeout=0 engine", "timeout must be"),
        (f"gtp:{fake.log.parent}/absent --depth=1,2", "can't start .*absent.*no such file"),
    ):
        with pytest.raises(UsageError, match=message):
            make_agent(spec).check(START.game)


def test_a_dead_engine_forfeits_in_a_tournament_and_is_started_again(fake):
    league = play_tournament("go:board_size=5", [f"gtp:{fake.command('die')}", "random"], games=2)
    assert ["out of cheese" in each["reason"] for each in league.forfeits] == [True, True]


@needs_proc
def test_a_silent_engine_is_ended_with_its_children(fake):
    engine = EngineProcess(shlex.split(fake.command("spawn", "hang")), 600)
    engine.ask("genmove b")
    engine._timeout = 0.2  # only now, since starting is slow on a busy machine
    with pytest.raises(EngineError, match=r"didn't answer `genmove b` within 0\.2 s"):
        engine.ask("genmove b")
    assert not engine.is_usable
    assert eventually(lambda: not any(map(is_running, fake.pids())))
    with pytest.raises(EngineError, match=r"within 0\.001 s"):
        make_agent(f"gtp:timeout=0.001 {fake.command('hang')}").act(START)


@needs_proc
def test_closing_or_dropping_an_agent_leaves_no_process(fake):
    agent = GTPAgent(shlex.split(fake.command("spawn")))
    agent.act(START)
    twin = copy.deepcopy(agent)
    agent.close()
    assert fake.has_gone(2)
    twin.act(START)
    del twin
    gc.collect()
    assert fake.has_gone(4)


@needs_proc
def test_a_terminated_match_leaves_no_process(fake):
    words = ["-m", "planzoo.cli", "match", "go", f"gtp:{fake.command('hang')}", "random", "--json"]
    with subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE) as process:
        assert eventually(lambda: len(fake.pids()) == 3)
        process.send_signal(signal.SIGTERM)
        assert json.loads(process.communicate(timeout=60)[0])["games"] == 0
    assert fake.has_gone(3)


@needs_gnu_go
def test_a_whole_game_of_our_engine_against_gnu_go(tmp_path):
    """Both speak GTP, and GNU Go then reads our SGF."""
    ours = f"gtp:timeout=600 {shlex.quote(sys.executable)} -m planzoo.cli gtp mcts:simulations=200"
    theirs = f"{GNU_GO} {GNU_GO_FLAGS} --level 1"
    match = play_match("go", [ours, f"gtp:{theirs}"], games=1, record=tmp_path)
    [record] = load_sgf(tmp_path / "game-0000.sgf")
    last = record.position()
    assert min(match.results[0].moves) > 15
    assert last.is_over or record.result == "W+R"
    judge = EngineProcess(theirs.split(), 600)
    judge.ask(f"loadsgf {tmp_path / 'game-0000.sgf'}")
    for colour in ("black", "white"):
        assert set(judge.ask(f"list_stones {colour}").split()) == set(record.summary()[colour])


@needs_gnu_go
def test_the_seed_decides_gnu_gos_game():
    def opening(seed):
        agent.reset(seed)
        position = Position(make_game("go"))
        for _ in range(4):
            position = position.after([agent.act(position)])
        return position.history

    agent = make_agent(f"gtp:{GNU_GO} {GNU_GO_FLAGS} --level 1")
    openings = [opening(seed) for seed in range(4)]
    assert len(np.unique(openings, axis=0)) > 1
    assert opening(0) == openings[0]
