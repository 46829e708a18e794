import contextlib
import io
import subprocess
import sys
import threading
import time

import pytest

from planzoo.arena.gtp import GTPEngine
from planzoo.arena.gtp import player as gtp_player
from planzoo.envs import UsageError
from planzoo.planners import MCTS, Agent, Plan, register_agent
from planzoo.planners.gtp_clock import Clock, TimeControl


class Controller:
    def __init__(self, agent="random", **options):
        self.engine = GTPEngine(agent, seed=0, **options)

    def __call__(self, *commands):
        """The last reply's text. Every command must succeed."""
        for command in commands:
            reply = self.engine.answer(command)
            assert reply.startswith("= "), (command, reply)
            assert reply.index("\n\n") == len(reply) - 2
        return reply[2:-2]

    def refusal(self, command):
        before = self("showboard")
        reply = self.engine.answer(command)
        assert reply.startswith("? "), reply
        assert self("showboard") == before
        return reply[2:].strip()

    def set_up(self, diagram):
        rows = diagram.split()
        self(f"boardsize {len(rows)}")
        for row, marks in enumerate(rows):
            for letter, mark in zip("ABCDEFGHJ", marks, strict=False):
                if mark != ".":
                    self(f"play {'b' if mark == 'X' else 'w'} {letter}{len(rows) - row}")


@pytest.fixture
def gtp():
    return Controller()


class Talker(Agent):
    def choose(self, position, stop):
        print("thinking")
        return Plan.certain(position.legal_actions[0], position.game.traits.actions)


def test_ids_comments_empty_lines_and_nothing_but_replies():
    lines = "\ufeff7 protocol_version\r\n\n \t\n# hello\n8 foo\nPLAY\tB  a9 # corner\n9\n"
    lines += "10 genmove white\nquit\nname\n"
    replies = io.StringIO()
    with contextlib.redirect_stdout(replies):
        GTPEngine(Talker()).serve(io.StringIO(lines), replies)
    expected = ["=7 2", "?8 unknown command", "= ", "?9 unknown command", "=10 B9", "= ", ""]
    assert replies.getvalue().split("\n\n") == expected


def test_the_command_ends_with_its_input_and_survives_any_bytes():
    script = b"name\n\xff\xfe\nboardsize 5\ngenmove b\ngenmove b\nundo\nundo\nprotocol_version"
    words = [sys.executable, "-m", "planzoo.cli", "gtp", "random", "--seed", "1"]
    done = subprocess.run(words, input=script, capture_output=True, check=True)
    replies = done.stdout.decode().split("\n\n")
    assert [reply[:1] for reply in replies] == [*"=?======", ""]
    assert (replies[0], replies[-2]) == ("= planzoo", "= 2")


def test_every_listed_command_is_known(gtp):
    names = gtp("list_commands").split("\n")
    assert {gtp(f"known_command {name}") for name in names} == {"true"}
    assert gtp("known_command close") == "false"
    assert gtp("version")[0].isdigit()
    for name in names:
        assert gtp.engine.answer(f"{name} x x x x") == f"? {refusal_of(name)}\n\n"


def refusal_of(name):
    return "cannot load file" if name == "loadsgf" else "syntax error"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("play w e5", "illegal move"),
        ("play w K1", "illegal move"),
        ("play w A0", "illegal move"),
        ("play w I1", "syntax error"),
        ("play red A1", "syntax error"),
        ("genmove", "syntax error"),
        ("boardsize 26", "unacceptable size"),
        ("boardsize nine", "syntax error"),
        ("komi nan", "syntax error"),
        ("lz-analyze b often", "syntax error"),
        ("fixed_handicap 2", "board not empty"),
        ("fixed_handicap 10", "invalid number of stones"),
        ("place_free_handicap 81", "invalid number of stones"),
        ("set_free_handicap A1 A1", "bad vertex list"),
        ("set_free_handicap A1 pass", "bad vertex list"),
        ("time_settings -1 0 0", "syntax error"),
        ("final_status_list undead", "syntax error"),
    ],
)
def test_a_refused_command_changes_nothing(gtp, command, message):
    gtp("play b e5")
    assert gtp.refusal(command) == message


def test_ko_and_suicide_are_illegal(gtp):
    gtp.set_up(".XO.. XO.O. .XO.. ..... .....")
    gtp("play b C4")
    assert gtp.refusal("play w B4") == gtp.refusal("play w A5") == "illegal move"
    gtp("play w E1", "play b D1", "play w B4")


def test_one_colour_twice_play_after_two_passes_and_undo_to_the_start():
    gtp, boards = Controller("mcts:simulations=20"), []
    for command in ("genmove b", "genmove b", "play w pass", "play b PASS", "genmove w") * 2:
        boards.append(gtp("showboard"))
        gtp(command)
    while boards:
        assert gtp("undo", "showboard") == boards.pop()
    assert gtp.refusal("undo") == "cannot undo"


def test_play_goes_on_past_the_move_limit(gtp):
    gtp("boardsize 2")
    answers = {gtp(f"genmove {'bw'[move % 2]}") for move in range(200)}
    assert answers == {"A1", "A2", "B1", "B2", "pass"}


def test_komi_keeps_the_board_and_reg_genmove_plays_nothing(gtp):
    before = gtp("play b e5", "showboard")
    assert gtp("reg_genmove w", "komi 0.5", "showboard") == before.replace("7.5", "0.5")


def test_handicaps(gtp):
    assert gtp("boardsize 19", "fixed_handicap 5") == "D4 Q16 D16 Q4 K10"
    assert "White to move" in gtp("showboard")
    assert gtp.refusal("undo") == "cannot undo"
    assert gtp("clear_board", "set_free_handicap a1 T19", "showboard").count(" X") == 2
    for size, stones in ((19, 13), (5, 2), (3, 8)):
        placed = gtp(f"boardsize {size}", f"place_free_handicap {stones}")
        assert len(set(placed.split())) == gtp("showboard").count(" X") == stones


def test_loadsgf(gtp, tmp_path):
    file = tmp_path / "my game.sgf"
    file.write_text("(;SZ[7]KM[2]AB[aa];W[bb];B[cc];W[dd])(;SZ[9];B[cut off")
    whole = gtp(f"loadsgf {file}", "showboard")
    assert "Komi 2\n" in whole
    assert " 4 . . .(O). . . 4" in whole
    assert gtp(f"loadsgf {file} 99", "showboard") == whole
    assert gtp("undo", "showboard") == gtp(f"loadsgf {file} 3", "showboard")
    assert gtp.refusal(f"loadsgf {tmp_path}") == "cannot load file"


WALLS = ".X.XO.O.. XXXXOOOOO ...XO.... ...XO.X.. .O.XO.... ...XO.... ...XO.... XXXXOOOOO .X.XO.O.."
SEKI = "X.OX.X. X.OXXXX XXOXOOO OOOXO.O XXXXOOO .X.XO.O XXXXOOO"


@pytest.mark.parametrize(("scoring", "score"), [("area", "W+16.5"), ("territory", "W+14.5")])
def test_dead_stones_are_left_out_of_the_score(scoring, score):
    gtp = Controller(scoring=scoring)
    gtp.set_up(WALLS)
    before = gtp("play b pass", "play w pass", "showboard")
    assert gtp("final_status_list dead").split("\n") == ["G6", "B5"]
    assert len(gtp("final_status_list alive").split()) == len(WALLS.replace(".", "")) - 8 - 2
    assert (gtp("final_status_list seki"), gtp("final_score")) == ("", score)
    assert gtp("showboard") == before


def test_any_komi_is_accepted_and_counted(gtp):
    assert gtp("play b e5", "komi 2000.5", "final_score") == "W+1919.5"


@pytest.mark.parametrize("last_move", ["play w pass", "play w J1"])
def test_under_territory_scoring_dead_stones_are_not_captured(last_move):
    gtp = Controller("mcts:simulations=1000", rules="japanese")
    gtp.set_up(
        ".O..XO.O. ....XOOOO XXXXXO.O. ..X.XOOOO ..XXXO.O. XXX.XOOOO ..XXXO.O. ..X.XOOOO ..XXXO.O."
    )
    before = gtp("komi 11.5", last_move, "final_score")
    assert before.startswith("B+")
    assert (gtp("genmove b"), gtp("final_score")) == ("pass", before)


def candidates(line):
    """Each one's fields, and its line of play."""
    for info in line.split("info ")[1:]:
        fields, _, moves = info.partition(" pv ")
        yield dict(zip(fields.split()[::2], fields.split()[1::2], strict=True)), moves.split()


def test_analysis_lists_candidates_with_the_movers_chances():
    gtp = Controller("mcts:simulations=300")
    before = gtp("boardsize 5", "komi -30", "showboard")
    for colour, is_ahead in (("b", True), ("w", False)):
        found = list(candidates(gtp(f"lz-analyze {colour}")))
        assert [int(fields["order"]) for fields, _ in found] == list(range(len(found)))
        assert all(fields["move"] == moves[0] for fields, moves in found)
        assert (int(found[0][0]["winrate"]) > 5000) == is_ahead
    assert gtp("showboard") == before
    _, info, played = gtp("lz-genmove_analyze b 50").split("\n")
    assert played == f"play {next(candidates(info))[0]['move']}"
    assert "White to move" in gtp("showboard")


@pytest.mark.parametrize("agent", ["mcts:simulations=50", "random"])
def test_live_analysis_reports_until_the_next_command(agent):
    replies = io.StringIO()

    def lines():
        yield "3 lz-analyze b interval 1"
        deadline = time.monotonic() + 300
        while replies.getvalue().count("\n") < 4 and time.monotonic() < deadline:
            time.sleep(0.01)
        yield from ("4 name", "lz-analyze 1")

    GTPEngine(agent, seed=0).serve(lines(), replies)
    analysis, name, last, rest = replies.getvalue().split("\n\n")
    opening, *reports = analysis.split("\n")
    assert (opening, name, last[:13], rest) == ("=3 ", "=4 planzoo", "= \ninfo move ", "")
    visits = [sum(int(fields["visits"]) for fields, _ in candidates(each)) for each in reports]
    assert len(visits) >= 3
    assert visits[-1] > visits[0] or agent == "random"


def test_a_seki_is_not_dead(gtp):
    gtp.set_up(SEKI)
    assert gtp("final_status_list dead") == ""
    assert gtp("final_status_list seki").split("\n") == ["A7 A6 A5 B5", "C7 C6 C5 A4 B4 C4"]


def test_a_person_cannot_be_the_engine():
    with pytest.raises(UsageError, match="carries GTP"):
        GTPEngine("human")


@pytest.fixture
def timers(monkeypatch):
    """The seconds of each timer that was set."""
    seconds, real_timer = [], threading.Timer

    def timer(interval, function):
        seconds.append(interval)
        return real_timer(interval, function)

    monkeypatch.setattr(gtp_player.threading, "Timer", timer)
    return seconds


@pytest.mark.parametrize("spec", ["mcts:simulations=1000000000", "alphabeta", "alphabeta:depth=4"])
def test_the_clock_ends_any_search(timers, spec):
    gtp = Controller(spec)
    gtp("time_settings 1 0 0", "genmove b", "time_left w 0 0", "genmove w")
    assert timers[0] < 0.05
    assert timers[1] <= 0


def test_only_an_agent_without_a_budget_takes_all_its_time(timers):
    class Spy(MCTS):
        def choose(self, position, stop):
            plan = super().choose(position, stop)
            searches.append("stopped" if stop.is_set() else plan.simulations)
            return plan

    searches = []
    register_agent("spy", Spy)
    Controller("spy:simulations=30")("time_settings 0 600 1", "genmove b")
    bare = Controller("spy")
    bare("time_settings 0 1 1", "genmove b", "time_settings 0 1 0", "time_left w 0 0", "genmove w")
    assert searches == [30, "stopped", 1000]
    assert len(timers) == 2


@pytest.mark.parametrize(
    "control",
    [TimeControl(60), TimeControl(0, 1, 1), TimeControl(30, 10, 5), TimeControl(5, 30, 1)],
)
def test_the_allowance_uses_the_clock_and_never_overruns_it(control):
    clock, main, period, stones, spent = Clock(control), control.main, control.period, 0, 0
    for move in range(100):
        seconds = clock.allowance(max(81 - 2 * move, 10)) + 0.02
        clock.charge(seconds)
        spent, main = spent + seconds, main - seconds
        if main < 0:
            period, main, stones = period + main, 0, stones + 1
            assert period > 0
            if stones == control.stones:
                period, stones = control.period, 0
    assert spent > 0.7 * (control.main + 80 * control.period / max(control.stones, 1))
