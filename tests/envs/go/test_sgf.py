import gzip
import re
import tracemalloc
import warnings

import numpy as np
import pettingzoo
import pytest
from sgfmill import boards, sgf

from planzoo.arena import play_match
from planzoo.envs import Position, UsageError, make_game
from planzoo.envs.files.records import GameRecord
from planzoo.envs.go import SgfGame, SgfWarning, iterate_sgf, load_sgf, sgf_syntax
from planzoo.envs.go.board import BLACK, EMPTY, WHITE
from planzoo.envs.go.replay import MOST_MOVES, Move, Replay

pytestmark = pytest.mark.filterwarnings("error::planzoo.envs.go.SgfWarning")

PLAIN = "(;GM[1]SZ[9]KM[6.5];B[ee];W[cc];B[gc])"
PLAIN_SUMMARY = {"board_size": 9, "komi": 6.5, "moves": 3, "black": ["G7", "E5"], "white": ["C7"]}
KO = "(;SZ[5]AB[ba][ab][bc]AW[ca][bb][db][cc];B[cb]"


@pytest.fixture
def load_all(tmp_path):
    def loaded(content, name="game.sgf"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_sgf(tmp_path / name)

    return loaded


@pytest.fixture
def load(load_all):
    def loaded(*arguments):
        [record] = load_all(*arguments)
        return record

    return loaded


def stones(record):
    summary = record.summary()
    return " ".join(summary["black"]), " ".join(summary["white"])


@pytest.mark.parametrize(
    ("written", "komi"),
    [
        ("AP[foxwq]KM[375]", 7.5),
        ("AP[GNU Go:3.8]AP[foxwq]KM[50]", 0.5),
        ("AP[foxwq]KM[350]", 7),
        ("RU[Chinese]KM[350]", 7),
        ("KM[650]", 6.5),
        ("KM[750]", 7.5),
        ("KM[6,5]", 6.5),
        ("KM[3.75]", 7.5),
        ("KM[]", 7.5),
        ("KM[nan]", 7.5),
        (f"KM[{'9' * 400}]", 7.5),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_odd_komi_is_guessed_with_a_warning(load, written, komi):
    with pytest.warns(SgfWarning, match=f"game.sgf, game 1: read KM.* komi of {komi}"):
        assert load(f"(;SZ[9]{written})").komi == komi


@pytest.mark.parametrize(
    ("written", "komi"),
    [
        ("KM[90]", 90),
        ("KM[100]", 100),
        ("KM[ -2.50 ]", -2.5),
        ("AP[foxwq]KM[0]", 0),
        ("", 7.5),
        ("KM[3.5]", 3.5),
        ("HA[2]AB[aa][bb]", 0),
        ("RE[B+3]", 0),
        ("RE[B+2.5]", 7.5),
    ],
)
def test_a_real_komi_stays(load, written, komi):
    assert load(f"(;SZ[9]{written})").komi == komi


def test_the_default_size_passes_and_rectangles(load):
    record = load("(;AB[aa:bc];B[];W[tt];B[ss])")
    assert record.board_size == 19
    assert record.moves == (Move(BLACK, 361), Move(WHITE, 361), Move(BLACK, 360))
    assert stones(record) == ("A19 B19 A18 B18 A17 B17 T1", "")
    assert stones(load("(;SZ[21:21];B[tt])")) == ("U2", "")


def test_a_handicap_game(load):
    record = load("(;SZ[9]HA[2]AB[cg][gc];W[ee])")
    assert stones(record) == ("G7 C3", "E5")
    assert (record.position(0).player, record.position().player) == (WHITE, BLACK)
    assert record.make_game().handicap == 2
    assert load("(;SZ[9]HA[2]AB[cg][gc])").position().player == WHITE
    assert load("(;SZ[9]AB[aa]PL[W])").position().player == WHITE


@pytest.mark.parametrize(
    ("text", "black", "white", "mover"),
    [
        ("(;SZ[9];AB[cg][gc];W[ee])", "G7 C3", "E5", BLACK),
        ("(;SZ[9];B[aa];W[bb];AE[aa]AB[bb]AW[cc];B[dd])", "B8 D6", "C7", WHITE),
        ("(;SZ[9]HA[2];B[cg];B[gc];W[ee])", "G7 C3", "E5", BLACK),
        ("(;SZ[9];W[aa];W[bb])", "", "A9 B8", BLACK),
        (KO + ";W[bb];B[cb];W[bb])", "B5 A4 B3", "C5 B4 D4 C3", BLACK),
        ("(;SZ[9];B[];W[];B[aa];W[bb])", "A9", "B8", BLACK),
        ("(;SZ[9]AW[ba][bb][ac];B[aa];B[ab])", "", "B9 B8 A7", WHITE),
        ("(;SZ[9];B[aa];AW[ab][ba])", "", "B9 A8", WHITE),
    ],
    ids=["late", "edits", "handicap", "twice", "ko", "passes", "suicide", "smothered"],
)
def test_irregular_play_is_replayed_as_recorded(load, text, black, white, mover):
    record = load(text)
    assert stones(record) == (black, white)
    *before, last = record.positions()
    assert [each.player for each in before] == [move.colour for move in record.moves]
    assert last.player == mover
    assert load(record.encode()) == record


@pytest.mark.parametrize("size", [2, 5])
def test_lawless_play_past_the_move_limit_agrees_with_sgfmill(size):
    random, peer = np.random.default_rng(0), boards.Board(size)
    replay = Replay(make_game("go", board_size=size))
    for _ in range(1000):
        colour = int(random.integers(2))
        action = int(random.choice(np.flatnonzero(replay.game.stones(replay.state) == EMPTY)))
        replay.take(Move(colour, action))
        peer.play(*divmod(action, size), "bw"[colour])
        theirs = [[["b", "w", None].index(each) for each in row] for row in peer.board]
        assert replay.game.stones(replay.state).tolist() == theirs
        assert replay.position().observation[..., 0].sum() == sum(
            row.count(1 - colour) for row in theirs
        )


def test_an_env_starts_from_any_move_with_its_ko_and_history(load):
    record = load(KO + ";W[ee];B[ae];W[bb])")
    env = pettingzoo.make("aec", "planzoo/go-v0", board_size=5)
    for moves, may_retake in ((1, False), (3, True)):
        env.reset(options={"position": record.position(moves)})
        assert env.agent_selection == "player_1"
        assert env.last()[0]["action_mask"][6] == may_retake
    with pytest.raises(UsageError, match="from 0 to 4"):
        record.position(5)
    with pytest.raises(UsageError, match="can't be changed"):
        record.position(board_size=9)
    plain = load(PLAIN).position(2, komi=7.5)
    played = Position(make_game("go")).after([40, 20])
    assert (plain.game, plain.history) == (played.game, played.history)
    assert np.array_equal(plain.state, played.state)


NAMES = [
    ("utf-8-sig", "UTF-8", "井山裕太", "Müller"),
    ("utf-16", "UTF-16", "井山裕太", "이세돌"),
    ("utf-16-be", "UTF-16", "柯洁", "Müller"),
    ("shift_jis", "Shift_JIS", "井山裕太", "一力遼"),
    ("shift_jis", "SJIS", "山田十", "本因坊秀策能"),  # both end in a byte 0x5C
    ("cp932", "Shift_JIS", "髙尾紳路", "松江"),  # Windows's additions, and a byte 0x5D
    ("gbk", "GB2312", "李喆", "常昊"),
    ("gb2312", "GB2312", "柯洁", "古力"),
    ("gb2312", "gb2312", "聂卫平", "芈昱廷"),
    ("euc-kr", "EUC-KR", "이세돌", "박정환"),
    ("big5", "Big5", "周俊勳", "許皓鋐"),
    ("latin-1", "ISO-8859-1", "José", "Jürgen Conceição"),
    ("latin-1", "latin1", "René", "Gérard"),
    ("cp1252", "windows-1252", "Ann\u2019s", "5½"),
]


@pytest.mark.parametrize(("encoding", "label", "black", "white"), NAMES)
def test_declared_names_read_right_and_moves_whatever_is_declared(
    load, encoding, label, black, white
):
    def record(declared):
        header = f"CA[{declared}]" * bool(declared) + f"PB[{black}]PW[{white}]SZ"
        text = PLAIN.replace("SZ", header).replace(";W", f"C[{black}];W")
        return load(
            text.replace(";B[gc]", f"C[({white}) [{black}\\]];B[gc]C[{white}]").encode(encoding)
        )

    assert record(label).player_names == (black, white)
    for declared in (label, None, "UTF-8", "ISO-8859-1", "Shift_JIS", "GB2312", "UTF-16", "zlib"):
        with warnings.catch_warnings(action="ignore"):
            assert record(declared).summary() == PLAIN_SUMMARY, declared


@pytest.mark.parametrize("encoding", ["cp932", "gbk", "big5"])
def test_no_character_whose_second_byte_is_a_mark_hides_a_move(load_all, encoding):
    pairs = (bytes([lead, mark]) for lead in range(0x81, 0xFF) for mark in b"\\]")
    wide = [each for each in pairs if len(each.decode(encoding, "replace")) == 1]
    texts = [text for each in wide for text in (each, b"(%b) x" % each, b"\x82\xcc" + 2 * each)]
    games = [PLAIN.encode().replace(b";W", b"C[%b];W" % text) for text in texts]
    assert len(wide) > 80
    assert [each.history for each in load_all(b"".join(games))] == [(40, 20, 24)] * len(games)


def test_only_a_guessed_encoding_is_warned_of(load):
    assert load("(;CA[koi8-r]PB[Иван])".encode("koi8-r")).player_names[0] == "Иван"
    assert load("(;CA[SJIS]PB[十\\])".encode("shift_jis")).player_names[0] == "十"
    also_utf8 = "(;CA[GB2312]PB[时越]BR[九段])".encode("gbk")  # the name alone would be valid
    assert load(also_utf8).player_names[0] == "时越"
    for declared in ("", "CA[UTF-8]"):
        with pytest.warns(SgfWarning, match="doesn't declare its true encoding"):
            record = load(f"(;{declared}PB[井山裕太]PW[一力遼])".encode("shift_jis"))
        assert record.player_names == ("井山裕太", "一力遼")


def test_a_collection_may_mix_encodings_and_hold_broken_text(load_all):
    games = [f"(;CA[{label}]PB[{name}])".encode(code) for code, label, name, _ in NAMES[3:]]
    records = load_all(b"".join(games) + "(;SZ[9]PB[井山裕太]C[井".encode()[:-1] + b"])")
    names = [*(row[2] for row in NAMES[3:]), "井山裕太"]
    assert [each.player_names[0] for each in records] == names


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("mail.sgf", f"My game (see [1]) (;-)\n{PLAIN}\nBye (for now) :)"),
        ("old.sgf", "(;GaMe[1]SiZe[9]KoMi[6.5]AddBlack[];Black[ee];White[cc];Black[gc])"),
        ("bare.sgf", PLAIN.replace("(;", "(")),
        ("windows.SGF", PLAIN.replace(";", "\r\n;") + "\r\n\x1a"),
        ("zipped.sgf.gz", gzip.compress(PLAIN.encode())),
        ("forks.sgf", "(;SZ[9]KM[6.5]C[(;B[aa\\])];B[ee](;W[cc](;B[gc])(;B[aa]))(;W[ee]))"),
        ("deep.sgf", PLAIN[:-1] + "(;C[on]" * 5000 + ")(;B[aa])" * 4999 + "))"),
    ],
    ids=lambda value: value if str(value).lower().endswith((".sgf", ".gz")) else "",
)
def test_files_as_people_save_them(load, name, content):
    assert load(content, name).summary() == PLAIN_SUMMARY


def test_moves_after_the_end_are_warned_of(load):
    with pytest.warns(SgfWarning, match="game 1: moves follow its closing bracket"):
        assert load(PLAIN + ";W[aa])").summary() == PLAIN_SUMMARY


def test_many_games_in_a_file(load_all):
    records = load_all(f"{PLAIN}(SZ[5]AddBlack[aa])\nand then\n{PLAIN}(;)")
    assert [each.board_size for each in records] == [9, 5, 9, 19]
    assert stones(records[1]) == ("A5", "")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.sgf",
            PLAIN + "(;SZ[9];B[ee];W[cc];B[cc])",
            ", game 2, move 3: the point C7 is occupied",
        ),
        ("a.sgf", PLAIN + "(;SZ[9];B[ee];W[c", ", game 2, after move 1: the file is cut off"),
        ("a.sgf", PLAIN[:-1] + "(;W[aa]", ", game 1, after move 4: the file is cut off"),
        ("a.sgf", PLAIN + "(;G", ", game 2, after move 0: the file is cut off"),
        ("a.sgf", "(;SZ[9];B[ee];W[jj])", ", game 1, move 2: [jj] is no point of a 9x9 board"),
        ("a.sgf", "(;PB[Ann [3d]];B[aa])", ", game 1, after move 0: '];B[aa])' is outside any"),
        ("a.sgf", "(;SZ[9:13])", ", game 1, before move 1: SZ[9:13] is no square board"),
        ("a.sgf", "(;SZ[52])", ", game 1, before move 1: SZ[52] is no square board"),
        ("a.sgf", "(;GM[11])", ", game 1, before move 1: GM[11] is another game"),
        ("a.sgf", "(;SZ[2]" + ";B[]" * 20_001 + ")", f", game 1, move {MOST_MOVES + 1}: a game"),
        (
            "a.gib",
            "\\HS\n\\[GAMEBLACKNAME=A (3D)\\]\nSTO 0 2 1 3 3",
            " is no SGF file: it is in Ty",
        ),
        ("a.sgf", "", " is no SGF file"),
        ("a.sgf", bytes(range(256)), " is no SGF file"),
        ("a.sgf.gz", gzip.compress(PLAIN.encode())[:-9], " is cut off or damaged"),
    ],
    ids=lambda value: value[:50] if str(value).startswith((",", " ")) else "",
)
def test_an_error_names_the_file_game_move_and_cause(load_all, name, content, message):
    with pytest.raises(UsageError, match=re.escape(name + message)):
        load_all(content, name)


@pytest.mark.parametrize("ending", ["", "\r\n", "\n\x1a", "(;B[aa])"])
def test_a_record_that_lacks_only_its_last_bracket_loads(load, ending):
    with pytest.warns(SgfWarning, match="game 1: it lacks its closing bracket"):
        assert load(PLAIN[:-1] + ending).history[:3] == (40, 20, 24)


def test_a_missing_bracket_in_a_collection_hides_no_game(load_all):
    with pytest.warns(SgfWarning, match="game 2: it lacks its closing bracket"):
        records = load_all(PLAIN + PLAIN[:-1] + "\n" + PLAIN)
    assert [each.summary() for each in records] == [PLAIN_SUMMARY] * 3


@pytest.mark.parametrize("chunk", [1, 7, 50, 333])
def test_it_does_not_matter_where_the_stream_is_cut(load_all, monkeypatch, chunk):
    games = [PLAIN.replace(";W", f"C[{'囲碁 (;B[aa' * size}];W") for size in range(40)]
    monkeypatch.setattr(sgf_syntax, "_CHUNK", chunk)
    monkeypatch.setattr(sgf_syntax, "_LOOKAHEAD", 20)
    records = load_all(("prose " * 9).join(games))
    assert [each.summary() for each in records] == [PLAIN_SUMMARY] * 40


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def test_a_collection_of_any_size_is_read_as_a_stream(tmp_path, load):
    load(PLAIN)
    file, game = tmp_path / "big.sgf.gz", PLAIN.replace(";W", f"C[{'x' * 2**16}];W")
    file.write_bytes(gzip.compress(game.encode() * 100, 1) * 4)  # 26 MB of text
    counts = []
    assert peak_megabytes(lambda: counts.extend(len(each.moves) for each in iterate_sgf(file))) < 4
    assert counts == [3] * 400


def test_one_game_of_endless_text_is_refused_and_the_next_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(sgf_syntax, "MAX_GAME_LENGTH", 2**20)
    (tmp_path / "a.sgf").write_text(f"(;C[{'x' * 3 * 2**20}]){PLAIN}")
    faults = []
    [record] = iterate_sgf(tmp_path / "a.sgf", on_fault=faults.append)
    assert record.summary() == PLAIN_SUMMARY
    assert "game 1, after move 0: its text is longer than 1 MiB" in str(*faults)


def test_the_frames_of_a_long_game_take_memory_in_proportion_to_its_moves(load):
    record = load("(;SZ[19]AB[ba][ab][bc]AW[ca][bb][db][cc]" + ";B[cb];W[bb]" * 1500 + ")")
    frames = []
    assert peak_megabytes(lambda: frames.append(record.frames())) < 6  # whole states take 250
    for move in (3000, 0, 1501, 1500, 2999):
        assert np.array_equal(frames[0][move], record.position(move).state)


def test_a_recorded_match_is_also_sgf_that_sgfmill_reads(tmp_path):
    spec = "go:board_size=7,handicap=2,komi=0.5,max_moves=20"
    play_match(spec, ["random", "random:seed=1"], games=1, record=tmp_path)
    record = GameRecord.load(tmp_path / "game-0000.json")
    *_, last = record.positions()
    peer = sgf.Sgf_game.from_bytes((tmp_path / "game-0000.sgf").read_bytes())
    assert (peer.get_size(), peer.get_komi(), peer.get_handicap()) == (7, 0.5, 2)
    assert peer.get_root().get_setup_stones()[0] == {(2, 2), (4, 4)}
    assert peer.get_root().get("RE") == last.game.result(last.state)
    assert peer.get_player_name("w") == "random:seed=1"
    colour, (row, column) = peer.get_main_sequence()[1].get_move()
    assert (colour, (6 - row) * 7 + column) == ("w", record.history[0])
    [again] = load_sgf(tmp_path / "game-0000.sgf")
    assert again == SgfGame.of(record)
    assert np.array_equal(again.position().observe(0), last.observe(0))


def test_written_names_and_komi_stay_as_they_are(load):
    names = ("mcts:weights=[a=1]];B[aa])碁];W[", "C:\\囲碁\\")
    record = SgfGame(board_size=9, komi=375, steps=(Move(BLACK, 81),), player_names=names)
    peer = sgf.Sgf_game.from_bytes(record.encode())
    assert (peer.get_player_name("b"), peer.get_player_name("w")) == names
    assert load(record.encode()) == record


def test_our_scorer_gives_every_numeric_result_of_cgos(go_records):
    records = load_sgf(go_records / "cgos-9x9.sgf.gz")
    assert (len(records), sum(len(each.moves) for each in records)) == (3536, 228_015)
    scored = [each for each in records if each.result[2:3].isdigit()]
    assert len(scored) == 453
    for record in scored:
        last = record.position()
        assert last.game.result(last.state) == record.result.removesuffix(".0")
