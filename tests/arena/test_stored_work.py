"""Records, tables and tournaments follow the content of their sources, not the paths."""

import json
import os
import shutil
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from planzoo.arena import Match, Tournament, play_match, play_tournament
from planzoo.cli import main
from planzoo.envs import GameRecord, Position, UsageError, make_game
from planzoo.envs.files.code_digest import code_digest
from planzoo.envs.files.identity import NOT_RULES
from planzoo.planners import EndgameTable, RandomAgent, register_agent, solve
from planzoo.planners.networks.checkpoints import SHIPPED

TESTS = Path(__file__).parents[1]
FLAT, WALLED = "----\nXXXX\n", "--X-\n" * 8 + "XXXX\n"
RUN = "platformer:time_limit=1,frame_skip=5,level="
NIM = '''
from dataclasses import dataclass
from gymnasium import spaces
from planzoo.envs import NOBODY, Game, Traits

PRIZES = [1]
SEEN = {}

def prize(stones):
    SEEN[stones] = True
    return PRIZES[0]

@dataclass(frozen=True)
class Nim(Game):
    """Take one or two."""
    stones: int = 5

    def declare(self):
        space = spaces.Box(0, 99, (1,))
        return Traits(players=2, actions=2, max_moves=self.stones, observation_space=space,
                      zero_sum=True, keys="complete")
    def initial_state(self):
        return [self.stones, 0]
    def to_move(self, state):
        return state[1] if state[0] > 0 else NOBODY
    def key(self, state):
        return 2 * state[0] + state[1]
    def legal_actions(self, state, actions):
        actions[:2] = 0, 1
        return 2
    def step(self, state, action, rewards):
        state[0] = max(0, state[0] - action - 1)
        if state[0] == 0:
            self._pay(state[1], rewards)
        state[1] = 1 - state[1]
    def _pay(self, mover, rewards):
        rewards[mover, 0] += prize(0)
        rewards[1 - mover, 0] -= prize(0)
    def observe(self, state, player, observation):
        observation[0] = state[0]
    def text(self, state):
        return "stones"
'''
HARMLESS = [
    ("Take one or two.", "The last stone wins."),
    ("PRIZES = [1]", "# a comment\nPRIZES = [ 1 ]\nUNUSED = 3"),
    ('"stones"', '"pebbles"'),
    ("SEEN = {}", "SEEN = {7: True}"),
]
HARMFUL = [
    ("[1]\nSEEN", "[2]\nSEEN"),
    ("return PRIZES", "return -PRIZES"),
    ("+= prize", "+= 1 * prize"),
]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def nim(file="nim.py", edit=("", "")):
    assert edit[0] in NIM
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(NIM.replace(*edit))
    return make_game(f"python:{file}:Nim")


def stored(file="games.json"):
    return json.loads(Path(file).read_text())


def tournament(agent, game="tictactoe", **options):
    return Tournament(game, [agent, "random"], **{"games": 2, "file": "games.json"} | options)


@pytest.mark.parametrize("edit", HARMLESS + HARMFUL)
def test_tables_and_tournaments_follow_the_rules_of_a_python_file(edit):
    solve(nim()).save("table.npz")
    tournament("random", nim()).play()
    edited = nim("moved/other.py", edit)
    for reuse in (
        lambda: EndgameTable.load("table.npz").probe(Position(edited)).value == 1,
        lambda: tournament("random", edited).result.games == 2,
    ):
        if edit in HARMLESS:
            assert reuse()
        else:
            with pytest.raises(UsageError, match="code of its rules has changed"):
                reuse()


def test_the_digest_of_code_is_the_same_under_every_python():
    assert code_digest(type(nim()), NOT_RULES) == "ea20c9344ef9d60ce4580390c3246d76"


def test_a_record_finds_its_python_file_and_notices_other_rules():
    play_match(nim("first/nim.py"), ["random", "random"], games=1, record="first")
    shutil.move("first", "second")

    def replay(edit):
        nim("second/nim.py", edit)
        record = GameRecord.load("second/game-0000.json")
        return record.replayed_returns(record.make_game(trusted=True)) == list(record.returns)

    assert replay(("", "")) and replay(HARMFUL[2])
    with pytest.raises(UsageError, match="edited since this record"):
        replay(HARMFUL[0])
    assert "No animation" in GameRecord.load("second/game-0000.json")._repr_html_()


def test_a_record_holds_its_level():
    Path("level.txt").write_text(FLAT)
    play_match(f"{RUN}level.txt", ["random"], games=1, record="games")
    Path("level.txt").write_text(WALLED)
    record = GameRecord.load("games/game-0000.json")
    assert record.make_game().portable_settings["level"][-2:] == ["----", "XXXX"]
    Path("level.txt").unlink()
    assert record.replayed_returns() == pytest.approx(record.returns)
    assert "level=level.txt" in record.spec


def as_version_1(file):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["header.json"]) | {"version": 1}
    del header["content"], header["code"], header["settings"]["action_noise"]
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in (members | {"header.json": json.dumps(header)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize("version", [1, 2])
def test_a_table_follows_its_level(version):
    Path("level.txt").write_text(FLAT)
    solve(f"{RUN}level.txt").save("table.npz")
    if version == 1:
        as_version_1("table.npz")
    table, file = EndgameTable.load("table.npz"), "level.txt" if version == 1 else "copy.txt"
    Path(file).write_text(FLAT, newline="\r\n")
    assert table.probe(Position(make_game(RUN + file))).value > 1000
    Path("level.txt").write_text(WALLED)
    with pytest.raises(UsageError, match="its level has changed"):
        table.probe(Position(make_game(f"{RUN}level.txt")))


def source_table(file, is_edited):
    roots = None if is_edited else [Position(make_game("tictactoe")).after([4])]
    solve("tictactoe", roots=roots).save(f"{file}.npz", overwrite=True)
    return f"alphabeta:depth=1,table={file}.npz"


def source_function(file, is_edited):
    Path(f"{file}.py").write_text(f"def guess(position):\n    return {is_edited / 2}\n")
    return f"alphabeta:depth=1,evaluator='python:{file}.py:guess'"


def source_checkpoint(file, is_edited):
    from planzoo.planners import read_checkpoint

    shutil.rmtree(file, ignore_errors=True)
    checkpoint = read_checkpoint(SHIPPED / "alphazero-tictactoe").export(file)
    weights = checkpoint.tensors("weights")
    checkpoint.save({"weights": {name: each * (1 + is_edited) for name, each in weights.items()}})
    return f"alphazero:checkpoint={file},simulations=2"


def source_sb3(file, is_edited):
    from stable_baselines3 import PPO

    from planzoo.wrappers import SeatEnv

    if Path("first.zip").exists() and not is_edited:
        shutil.copy("first.zip", f"{file}.zip")
    else:
        PPO("MlpPolicy", SeatEnv("tictactoe"), seed=int(is_edited)).save(file)
    return f"sb3:checkpoint={file}"


@pytest.mark.parametrize("source", [source_table, source_function, source_checkpoint, source_sb3])
def test_a_tournament_follows_an_agents_files(source):
    tournament(spec := source("first", False)).play()
    assert tournament(source("moved", False)).result.games == 2
    before, under_way = stored(), Match("tictactoe", [spec, "random"])
    edited = source("first", True)
    with pytest.raises(UsageError, match="before its files or code changed"):
        tournament(edited, games=4).play()
    assert stored() == before
    with pytest.raises(UsageError, match="has changed since play began"):
        under_way.play()


def test_an_agent_may_say_what_it_plays_by():
    class Reader(RandomAgent):
        def content_digest(self):
            return Path("hidden").read_text()

    register_agent("reader", Reader)
    Path("hidden").write_text("one")
    assert tournament("reader").play() == tournament("reader").result
    Path("hidden").write_text("two")
    with pytest.raises(UsageError, match="reader before its files"):
        tournament("reader")


def test_a_tournament_of_version_1_is_refused_once_a_file_is_newer():
    spec = source_table("first", False)
    old = stored(TESTS / "arena/files/tournament-version-1.json")
    old["agents"][0], old["agents"][1], old["agents"][2] = spec, "random", "random #2"
    Path("games.json").write_text(json.dumps(old))
    agents = [spec, "random", "random"]
    assert Tournament("tictactoe", agents, file="games.json").result.games == 3
    os.utime("first.npz", (time.time() + 9,) * 2)
    with pytest.raises(UsageError, match=r"first\.npz is newer"):
        Tournament("tictactoe", agents, file="games.json")


def test_tournaments_that_share_a_file_keep_each_others_games():
    contests = [
        Tournament("tictactoe", ["random"] * agents, games=games, file="games.json")
        for agents, games in ((2, 30), (3, 4), (2, 9))
    ]
    rival = tournament("random", seed=7)
    with ThreadPoolExecutor() as threads:
        assert [each.games for each in threads.map(Tournament.play, contests)] == [30, 12, 9]
    assert (len(stored()["results"]), len(stored()["agents"])) == (30 + 4 + 4, 3)
    with pytest.raises(UsageError, match="another tournament, with seed 0"):
        rival.play()
    assert len(stored()["results"]) == 38


def test_a_tournament_replaces_only_its_own_csv():
    def run(words):
        return main(f"tournament tictactoe random random --csv table.csv {words}".split())

    assert run("--out games.json --games 2") == run("--out games.json --games 4") == 0
    assert (
        main(["tournament", "tictactoe", "random", "random", "--games", "6", "--out", "games.json"])
        == 0
    )
    assert run("--out games.json --games 8") == 0
    before = Path("table.csv").read_bytes()
    main(["tournament", "tictactoe", "random", "random", "--out", "other.json", "--seed", "1"])
    assert run("--out other.json --seed 1") == run("") == 2
    assert Path("table.csv").read_bytes() == before
    assert run("--overwrite") == 0


@pytest.mark.parametrize("version", [1, 2])
def test_a_sample_of_each_format_opens_and_is_stored_again(version):
    record = GameRecord.load(TESTS / f"envs/files/record-version-{version}.json")
    assert GameRecord.load(record.save("record.json")) == record
    assert record.replayed_returns() == pytest.approx(record.returns)
    EndgameTable.load(TESTS / f"planners/files/table-version-{version}.npz").save("table.npz")
    start = Position(make_game("coin_race:rounds=2,p_heads=0.7"))
    assert EndgameTable.load("table.npz").probe(start).value == pytest.approx(-0.1926)
    shutil.copy(TESTS / f"arena/files/tournament-version-{version}.json", "games.json")
    before = stored()["results"]
    result = play_tournament("tictactoe", ["random"] * 3, games=2, file="games.json")
    assert (result.games, len(result.rows()), stored()["version"]) == (6, 12, 2)
    assert all(any(old.items() <= new.items() for new in stored()["results"]) for old in before)
